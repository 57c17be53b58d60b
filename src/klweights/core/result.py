"""One method's result, with labels."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy import ndarray

from ..hypotheses.named import Hypotheses
from .inclusion import included_terms
from .inference import Inference, Method, predictive_of
from .problem import Problem

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False, repr=False)
class MethodResult:
    """What reports, trees and diagnostics read. `Weighing` adds the methods that call them."""

    problem: Problem
    method: Method
    seed: int
    inference: Inference

    @classmethod
    def run(cls, problem: Problem, method: Method, seed: int) -> Self:
        return cls(problem, method, seed, method.infer(problem, np.random.default_rng(seed)))

    def _labelled(self, values: ndarray, name: str, *leading: str) -> xr.DataArray:
        import xarray as xr

        return xr.DataArray(
            values.copy(), {"hypothesis": self.problem.names}, (*leading, "hypothesis"), name
        )

    @property
    def n(self) -> int:
        return self.problem.n

    @property
    def hypotheses(self) -> Hypotheses:
        return self.problem.hypotheses

    @cached_property
    def weights(self) -> xr.DataArray:
        return self._labelled(self.inference.weights, "weight")

    @cached_property
    def mcse_values(self) -> ndarray:
        mcse = self.inference.mcse
        if mcse is None:
            return np.zeros(self.problem.k)
        return mcse() if callable(mcse) else mcse

    @cached_property
    def mcse(self) -> xr.DataArray:
        """The weights' Monte Carlo standard error. For sampling uncertainty, see `replicates`."""
        return self._labelled(self.mcse_values, "mcse")

    @cached_property
    def log_likelihood(self) -> xr.DataArray:
        """Each hypothesis's maximum."""
        return self._labelled(self.problem.log_likelihood, "log_likelihood")

    @cached_property
    def log_evidence(self) -> xr.DataArray | None:
        """A Bayesian method's log marginal likelihoods, up to a shared flat prior's constant."""
        values = self.inference.log_evidence
        return None if values is None else self._labelled(values, "log_evidence")

    @cached_property
    def replicates(self) -> xr.DataArray:
        """Each resample's weights or, for m > 1, shares of its mixture. It may be empty."""
        values = self.inference.replicates
        if values is None:
            values = np.empty((0, self.problem.k))
        array = self._labelled(values, "replicates", "resample")
        if (probability := self.inference.resample_probability) is not None:
            return array.assign_coords(probability=("resample", probability))
        return array

    @cached_property
    def estimates(self) -> dict[str, dict[str, float]]:
        """The restricted maximum-likelihood fits, fixed parameters included.

        A parameter with a formula has coefficients on its link's scale, such as "mu[year]".
        """
        problem = self.problem
        fits = zip(problem.names, problem.designs, problem.reported_estimates, strict=True)
        return {
            name: dict(zip(design.names, theta.tolist(), strict=True))
            for name, design, theta in fits
        }

    @cached_property
    def inclusion(self) -> xr.DataArray:
        """For each term of the formulas, the summed weight of the hypotheses that have it."""
        import xarray as xr

        terms, has_term = included_terms(self.problem)
        return xr.DataArray(
            self.inference.weights @ has_term, {"term": np.array(terms, str)}, name="inclusion"
        )

    @cached_property
    def diagnostics(self) -> dict[str, Any]:
        """Counts of what was omitted, failed or lay on a bound, and the method's own figures."""
        hits = {
            name: [bound for bound, hit in bounds.items() if hit]
            for name, bounds in self.problem.bounds_hit(self.problem.estimates).items()
        }
        on_bound = {name: bounds for name, bounds in hits.items() if bounds}
        return {
            "n_omitted": self.problem.n_omitted,
            "on_bound": on_bound,
            **self.inference.diagnostics,
        }

    @cached_property
    def component_notes(self) -> dict[str, str]:
        """By hypothesis, what stands for an integrated component where flat priors give none."""
        return getattr(self.inference.points, "notes", {})

    @cached_property
    def predictive(self) -> Any:
        """A `Predictive` or, with covariates, what gives one by `at`."""
        return predictive_of(self.problem, self.method, self.inference)
