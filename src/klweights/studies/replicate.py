"""One simulated data set, and how to get it back from a study."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from ..core.problem import Problem
from ..core.sample import Sample
from ..data.labels import without_addresses
from ..limits import check_count
from ..methods.function import as_method
from ..weighing import Weighing
from .scenario import Scenario, cell_name, check_scenarios
from .source import Source

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False)
class Replicate:
    """A study's data set `x`, and the `seed` that every method was given for it."""

    scenario: Scenario
    sample: ndarray | Sample = field(repr=False)
    seed: int

    @property
    def x(self) -> ndarray:
        return self.sample.x if isinstance(self.sample, Sample) else self.sample

    @property
    def data(self) -> dict[str, ndarray]:
        """The covariates that the hypotheses use, for each value."""
        return self.sample.columns() if isinstance(self.sample, Sample) else {}

    @classmethod
    def draw(
        cls, scenario: Scenario, source: Source, *, name: str, study_seed: int, number: int
    ) -> Replicate:
        """Only the study's seed, the scenario's name and the number decide the random stream."""
        key = hashlib.sha256(json.dumps([study_seed, name, number]).encode()).digest()
        rng = np.random.default_rng(int.from_bytes(key))
        seed = int(rng.integers(2**53))
        return cls(scenario, source.draw(rng), seed)

    def weigh(self, method: Any) -> Weighing:
        """The method's whole result, as in the study. One that failed there raises its error."""
        problem = Problem(self.sample, self.scenario.hypotheses, n_jobs=-1, progress=True)
        return Weighing.run(problem, as_method(method), self.seed)


def study_settings(runs: xr.Dataset) -> dict[str, Any]:
    if "settings" not in getattr(runs, "attrs", {}):
        raise TypeError("runs must be the Dataset that simulate returned, with its attributes.")
    return json.loads(runs.attrs["settings"])


def replay(
    runs: xr.Dataset,
    scenarios: Mapping[str, Scenario] | Scenario,
    scenario: str | Mapping[str, Any],
    replicate: int,
) -> Replicate:
    """One replicate of a study: its data `x`, and `weigh(method)` to refit them as the study did.

    Parameters
    ----------
    runs, scenarios
        What `simulate` returned, and the scenarios that it was given.
    scenario
        A scenario's name or, for a sweep, a dict of a value for each axis.
    replicate
        The replicate's number.
    """
    settings = study_settings(runs)
    named = check_scenarios(scenarios)
    name = cell_name(scenario) if isinstance(scenario, Mapping) else str(scenario)
    for known in (settings["scenarios"], named):
        if name not in known:
            raise ValueError(
                f"There is no scenario {name!r}: the names are like {next(iter(known))!r}."
            )
    described = json.dumps(named[name].describe())
    if described != without_addresses(json.dumps(settings["scenarios"][name])):
        raise ValueError(f"The scenario {name!r} differs from the one that the study ran.")
    check_count("replicate", replicate, 0, settings["n_replicates"] - 1)
    study_seed = json.loads(runs.attrs["seed"])
    return Replicate.draw(
        named[name], named[name].source(), name=name, study_seed=study_seed, number=int(replicate)
    )
