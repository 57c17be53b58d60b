"""A study's checked settings, and the labelling of its results."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from ..divergence import as_truth
from ..inference import Method
from ..limits import check_count
from ..methods.baselines import as_method
from ..methods.resampling import FutureSize, check_future_size
from ..sample import as_numbers
from ..versions import library_versions
from .block import Job, Plan, Rows
from .fingerprint import fingerprint
from .scenario import Scenario, Sweep, check_labels, check_scenarios

if TYPE_CHECKING:
    import xarray as xr

MAX_REPLICATES = 10_000_000
MAX_RESULTS = 100_000_000  # numbers kept in memory


def _check_methods(methods: Mapping[str, Any]) -> dict[str, Method]:
    if not isinstance(methods, Mapping):
        raise TypeError(f"methods must be a dict of labels to methods, not {type(methods).__name__}.")
    check_labels(methods, "method")
    return {label: as_method(method) for label, method in methods.items()}


def _check_sizes(given: list[Any]) -> tuple[FutureSize, ...]:
    for m in given:
        check_future_size(m)
    if not 0 < len(given) == len(set(given)):
        raise ValueError("m needs at least one value, and none twice.")
    return tuple("n" if m == "n" else int(m) for m in given)


def _check_quantiles(given: Any) -> ndarray:
    quantiles = np.atleast_1d(as_numbers(given, "quantiles"))
    if quantiles.ndim > 1 or not ((quantiles > 0) & (quantiles < 1)).all() or len(set(quantiles)) < len(quantiles):
        raise ValueError("The quantiles must be different probabilities between 0 and 1, such as [0.9, 0.99].")
    return quantiles


class Study:
    def __init__(
        self,
        scenarios: Mapping[str, Scenario] | Scenario,
        methods: Mapping[str, Any],
        m: Any,
        quantiles: Any,
        n_replicates: int,
        seed: int,
    ) -> None:
        check_count("n_replicates", n_replicates, 1, MAX_REPLICATES)
        self.scenarios, self.methods = check_scenarios(scenarios), _check_methods(methods)
        self.axes = scenarios.axes if isinstance(scenarios, Sweep) else None
        self.n_replicates, self.several_m = int(n_replicates), isinstance(m, list | tuple | range | ndarray)
        self.hypotheses = list(dict.fromkeys(name for each in self.scenarios.values() for name in each.named))
        # Work runs in sorted order, so the order given matters only to the labels.
        self.plan = plan = Plan(
            tuple(self.methods[label] for label in sorted(self.methods)),
            _check_sizes(list(m) if self.several_m else [m]),
            _check_quantiles(quantiles),
            max(len(scenario.hypotheses) for scenario in self.scenarios.values()),
            seed,
        )
        if plan.quantiles.size and any(as_truth(each.truth).event_shape for each in self.scenarios.values()):
            raise ValueError("Quantiles need one-dimensional values, but a truth is multivariate.")
        per_fit = len(plan.sizes) + len(plan.quantiles) + len(self.hypotheses)
        n_results = len(self.scenarios) * len(self.methods) * self.n_replicates * per_fit
        check_count("The number of results", n_results, 1, MAX_RESULTS)
        self.jobs = [Job(plan, self.scenarios[name], name, i) for i, name in enumerate(sorted(self.scenarios))]

    def _shared_settings(self) -> dict[str, Any]:
        return {"m": list(self.plan.sizes), "quantiles": self.plan.quantiles.tolist(), "seed": self.plan.seed}

    def identity(self) -> dict[str, Any]:
        """All that decides a replicate's results."""
        return self._shared_settings() | {
            "scenarios": {name: fingerprint(scenario) for name, scenario in self.scenarios.items()},
            "methods": {label: fingerprint(method) for label, method in self.methods.items()},
        }

    def _attributes(self) -> dict[str, str]:
        settings: dict[str, Any] = self._shared_settings() | {
            "n_replicates": self.n_replicates,
            "scenarios": {name: scenario.describe() for name, scenario in self.scenarios.items()},
            "methods": {label: re.sub(r" at 0x\w+", "", repr(method)) for label, method in self.methods.items()},
        }
        settings["m"] = self.plan.sizes if self.several_m else self.plan.sizes[0]
        texts = {"settings": settings, "seed": self.plan.seed, "versions": library_versions()}
        return {name: json.dumps(value) for name, value in texts.items()}

    def missing(self, blocks: list[Rows]) -> list[tuple[Job, list[int]]]:
        """Each scenario's replicates that are not among these rows."""
        wanted = np.ones((len(self.jobs), self.n_replicates), bool)
        for rows in blocks:
            within = rows.replicate < self.n_replicates
            wanted[rows.scenario[within], rows.replicate[within]] = False
        return [(job, np.flatnonzero(wanted[job.number]).tolist()) for job in self.jobs]

    def _arrange(self, rows: Rows) -> dict[str, ndarray]:
        """Each result as (scenario, method, replicate, ...), in the order given."""
        position = np.empty((len(self.jobs), self.n_replicates), int)
        within = np.flatnonzero(rows.replicate < self.n_replicates)
        position[rows.scenario[within], rows.replicate[within]] = within
        numbers, labels = {job.name: job.number for job in self.jobs}, sorted(self.methods)
        row = position[[numbers[name] for name in self.scenarios], None, :]
        column = np.array([labels.index(label) for label in self.methods])[:, None]
        arrays = {name: getattr(rows, name)[row, column] for name in Rows._fields[2:]}
        weight = np.full((*arrays["error"].shape, len(self.hypotheses)), np.nan)
        for out, own, scenario in zip(weight, arrays["weight"], self.scenarios.values(), strict=True):
            out[..., [self.hypotheses.index(name) for name in scenario.named]] = own[..., : len(scenario.hypotheses)]
        return arrays | {"weight": weight, "failed": arrays["error"] != ""}

    def label(self, rows: Rows) -> xr.Dataset:
        import xarray as xr

        arrays, plan, names = self._arrange(rows), self.plan, np.array(list(self.scenarios))
        axes = self.axes or {"scenario": names.tolist()}
        shape = tuple(map(len, axes.values()))
        coords: dict[str, Any] = {**axes, "scenario": (tuple(axes), names.reshape(shape))}
        coords |= {"method": list(self.methods), "replicate": np.arange(self.n_replicates)}
        coords["hypothesis"] = self.hypotheses
        last = {"kl": ["m"], "weight": ["hypothesis"], "exceedance": ["quantile"]}
        if self.several_m:
            coords["m"] = np.array(plan.sizes)
        else:
            arrays["kl"], last["kl"] = arrays["kl"][..., 0], []
        if plan.quantiles.size:
            coords["quantile"] = plan.quantiles
        else:
            del arrays["exceedance"]
        variables = {
            name: ((*axes, "method", "replicate", *last.get(name, [])), array.reshape(shape + array.shape[1:]))
            for name, array in arrays.items()
        }
        return xr.Dataset(variables, coords, self._attributes())
