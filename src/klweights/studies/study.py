"""A study's checked settings, and the labelling of its results."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from ..data.arrays import as_numbers
from ..data.labels import without_addresses
from ..limits import check_count
from ..methods.resampling import FutureSize, check_future_size
from ..results.labelled_methods import check_methods
from ..results.versions import library_versions
from .block import Job, Plan, Work
from .outcomes import Cell, Outcomes, Results
from .scenario import Scenario, Sweep, check_scenarios

if TYPE_CHECKING:
    import xarray as xr

MAX_REPLICATES = 10_000_000
MAX_RESULTS = 100_000_000  # numbers kept in memory


class StudyWarning(UserWarning):
    """Methods failed or warned on some replicates of a study, or saved results were outdated."""


def _check_sizes(given: list[Any]) -> tuple[FutureSize, ...]:
    for m in given:
        check_future_size(m)
    if not 0 < len(given) == len(set(given)):
        raise ValueError("m needs at least one value, and none twice.")
    return tuple("n" if m == "n" else int(m) for m in given)


def _check_quantiles(given: Any) -> ndarray:
    quantiles = np.atleast_1d(as_numbers(given, "quantiles"))
    are_probabilities = ((quantiles > 0) & (quantiles < 1)).all()
    if quantiles.ndim > 1 or not are_probabilities or len(set(quantiles)) < len(quantiles):
        raise ValueError(
            "The quantiles must be different probabilities between 0 and 1, such as [0.9, 0.99]."
        )
    return quantiles


class Study:
    """Every method on every scenario. Each such pair is a cell."""

    def __init__(
        self,
        scenarios: Mapping[str, Scenario] | Scenario,
        methods: Mapping[str, Any],
        *,
        m: Any,
        quantiles: Any,
        n_replicates: int,
        seed: int,
    ) -> None:
        check_count("n_replicates", n_replicates, 1, MAX_REPLICATES)
        self.n_replicates = int(n_replicates)
        self.scenarios = check_scenarios(scenarios)
        self.axes = scenarios.axes if isinstance(scenarios, Sweep) else None
        self.several_m = isinstance(m, list | tuple | range | ndarray)
        names = (name for scenario in self.scenarios.values() for name in scenario.named)
        self.hypotheses = list(dict.fromkeys(names))
        plan = Plan(
            methods=check_methods(methods, if_empty="A study needs at least one method."),
            sizes=_check_sizes(list(m) if self.several_m else [m]),
            quantiles=_check_quantiles(quantiles),
            seed=seed,
        )
        self.plan = plan
        truths = (scenario.source().truths[0] for scenario in self.scenarios.values())
        if plan.quantiles.size and any(truth.event_shape for truth in truths):
            raise ValueError("Quantiles need one-dimensional values, but a truth is multivariate.")
        per_fit = len(plan.sizes) + len(plan.quantiles) + len(self.hypotheses)
        n_results = len(self.scenarios) * len(plan.methods) * self.n_replicates * per_fit
        check_count("The number of results", n_results, 1, MAX_RESULTS)
        self._jobs = {name: Job(plan, scenario, name) for name, scenario in self.scenarios.items()}
        self.cells = [Cell(name, label) for name in self.scenarios for label in plan.methods]

    def shared_settings(self) -> dict[str, Any]:
        """What decides a replicate's results, beside its scenario and its method."""
        plan = self.plan
        return {"m": list(plan.sizes), "quantiles": plan.quantiles.tolist(), "seed": plan.seed}

    def _attributes(self) -> dict[str, str]:
        methods = self.plan.methods
        settings = self.shared_settings() | {
            "m": self.plan.sizes if self.several_m else self.plan.sizes[0],
            "n_replicates": self.n_replicates,
            "scenarios": {name: scenario.describe() for name, scenario in self.scenarios.items()},
            "methods": {label: without_addresses(repr(methods[label])) for label in methods},
        }
        texts = {"settings": settings, "seed": self.plan.seed, "versions": library_versions()}
        return {name: json.dumps(value) for name, value in texts.items()}

    def missing(self, results: Results) -> dict[Cell, ndarray]:
        """Each cell's replicates that are not among these results."""
        missing = {}
        for cell in self.cells:
            wanted = np.ones(self.n_replicates, bool)
            for outcomes in results.get(cell, ()):
                wanted[outcomes.replicate] = False
            missing[cell] = np.flatnonzero(wanted)
        return missing

    def work_for(self, wanted: Mapping[Cell, ndarray]) -> Iterator[Work]:
        """The methods that want the same replicate run together, so that they share its fits."""
        for name, job in self._jobs.items():
            labels = sorted(self.plan.methods)
            wants = np.zeros((self.n_replicates, len(labels)), bool)
            for column, label in enumerate(labels):
                wants[wanted.get(Cell(name, label), []), column] = True
            todo = np.flatnonzero(wants.any(axis=1))
            while todo.size:
                pattern = wants[todo[0]]
                alike = (wants[todo] == pattern).all(axis=1)
                yield Work(job, tuple(compress(labels, pattern)), todo[alike].tolist())
                todo = todo[~alike]

    def _arrange(self, results: Results) -> dict[str, ndarray]:
        """Each variable as (cell, replicate, ...)."""
        joined = [Outcomes.join(results[cell]) for cell in self.cells]
        weight = np.full((len(joined), self.n_replicates, len(self.hypotheses)), np.nan)
        for out, cell, outcomes in zip(weight, self.cells, joined, strict=True):
            own = self.scenarios[cell.scenario].named
            out[:, [self.hypotheses.index(name) for name in own]] = outcomes.weight
        error = np.stack([outcomes.error for outcomes in joined])
        return {
            "kl": np.stack([outcomes.kl for outcomes in joined]),
            "weight": weight,
            "exceedance": np.stack([outcomes.exceedance for outcomes in joined]),
            "error": error,
            "warning": np.stack([outcomes.warning for outcomes in joined]),
            "failed": error != "",
        }

    def to_dataset(self, results: Results) -> xr.Dataset:
        import xarray as xr

        plan = self.plan
        arrays = self._arrange(results)
        names = np.array(list(self.scenarios))
        axes = self.axes or {"scenario": names.tolist()}
        grid = tuple(map(len, axes.values()))
        coords: dict[str, Any] = {
            **axes,
            "scenario": (tuple(axes), names.reshape(grid)),
            "procedure": list(plan.methods),
            "replicate": np.arange(self.n_replicates),
            "hypothesis": self.hypotheses,
        }
        last_dims = {"kl": ["m"], "weight": ["hypothesis"], "exceedance": ["quantile"]}
        if self.several_m:
            coords["m"] = np.array(plan.sizes)
        else:
            arrays["kl"] = arrays["kl"][..., 0]
            del last_dims["kl"]
        if plan.quantiles.size:
            coords["quantile"] = plan.quantiles
        else:
            del arrays["exceedance"]
        variables = {}
        for name, array in arrays.items():
            dims = (*axes, "procedure", "replicate", *last_dims.get(name, []))
            variables[name] = (dims, array.reshape(*grid, len(plan.methods), *array.shape[1:]))
        return xr.Dataset(variables, coords, self._attributes())
