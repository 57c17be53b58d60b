"""Harris's (1989) predictive: mix over the bootstrap distribution of the fit."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ..bayes.components import Components, check_components, with_components
from ..core.inference import Inference
from ..core.problem import Problem
from ..core.weight_kinds import WeightKind
from ..data.resamples import Resamples
from ..limits import check_flag
from .resampling import (
    FIT_EFFORT,
    average_replicates,
    check_n_resamples,
    join_fits,
    resample_blocks,
)


@dataclass(frozen=True, kw_only=True)
class Harris:
    """Weigh by the share of resamples whose best fit lies in each hypothesis; mix those fits.

    A point null inside a continuous alternative is almost never the best fit, so its weight is near
    zero.

    Parameters
    ----------
    parametric
        Draw the resamples from the best fit on the data, in place of the data themselves.
    n_resamples
        The number of resamples; `inf` is the ideal nonparametric bootstrap.
    components
        The predictive mixes each resample's best fit, as Harris's does, or as in `Bootstrap`.
    """

    parametric: bool = False
    n_resamples: float = 1000
    components: Components | Literal["resampled"] = "resampled"

    def __post_init__(self) -> None:
        check_flag("parametric", self.parametric)
        check_n_resamples(self.n_resamples)
        check_components(self.components, "resampled")
        if self.parametric and self.n_resamples == math.inf:
            raise ValueError("The parametric bootstrap needs a finite n_resamples.")

    def _simulate(
        self, problem: Problem, block: int, rng: np.random.Generator
    ) -> Iterator[Resamples]:
        tied = np.flatnonzero(problem.solver.select_best(problem.log_likelihood[None]) > 0)
        if not tied.size:
            raise ValueError(
                "No single hypothesis can produce all of the data, so there is no fit to draw from."
            )
        best = min(tied, key=lambda i: repr(problem.listed[i]))
        count = int(self.n_resamples)
        covariates = problem.sample.coded
        for start in range(0, count, block):
            points = np.tile(problem.estimates[best], (min(block, count - start), 1))
            yield Resamples.of_samples(problem.models[best].simulate(points, rng), covariates)

    def infer(self, problem: Problem, rng: np.random.Generator) -> Inference:
        return with_components(problem, self._weigh(problem, rng), self.components)

    def _weigh(self, problem: Problem, rng: np.random.Generator) -> Inference:
        problem.require_fits()
        ideal = self.n_resamples == math.inf
        block = problem.block_size(effort=FIT_EFFORT)
        if self.parametric:  # each value is then drawn, and is a row of its own
            block = max(1, block * problem.observations.effort(problem.n) // problem.n)

        def fit(resamples: Resamples) -> tuple[Any, ...]:
            fits = problem.fit(resamples)
            maxima = np.transpose([fit.log_likelihood for fit in fits])
            shares = problem.solver.select_best(np.ascontiguousarray(maxima))
            return shares, fits, problem.observations.probability(resamples) if ideal else None

        blocks, n_blocks = resample_blocks(problem, self.n_resamples, problem.n, block, rng)
        blocks = self._simulate(problem, block, rng) if self.parametric else blocks
        shares, fits, chance = zip(*problem.map_blocks(fit, blocks, n_blocks), strict=True)
        probability = np.concatenate(chance) if ideal else None
        return average_replicates(
            problem,
            np.concatenate(shares),
            join_fits(fits),
            probability,
            kind=WeightKind.RESAMPLE_SHARE,
            resampled_components=True,
        )
