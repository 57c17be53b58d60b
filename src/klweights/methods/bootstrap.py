"""The thesis's weights, which minimise a bootstrap estimate of the expected KL divergence."""

import math
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy import ndarray

from ..bayes.components import Components, check_components, with_components
from ..core.inference import Inference, NotApplicable
from ..core.problem import Problem
from ..core.solver import Rows, Solver
from ..core.weight_kinds import WeightKind
from ..data.resamples import Resamples
from ..limits import check_choice
from .futures import score_futures
from .resampling import (
    Blocks,
    FutureSize,
    average_replicates,
    check_future_size,
    check_n_resamples,
    count_resamples,
    future_size,
    join_fits,
    require_spare_rows,
    resample_blocks,
)
from .stacking import check_exact, failed_refits

_EXPANSION_TOLERANCE = 1e-4  # of a held-out log density; it keeps mean weights within 0.002
_N_REPEATS = 200  # of the solve on resampled rows, for its Monte Carlo error when m > 1
_EXACT_EFFORT = 0.2  # of a global refit without one value, beside all the work on a resample


@dataclass(frozen=True, kw_only=True)
class Bootstrap:
    """Weights for the mixture of the hypotheses' fits that best predicts m future values.

    For m = 1 they are the mean, over resamples x*, of the w that maximises Σ_j log Σ_i w_i
    f_i(x*_j; fit on x* without position j). For m > 1 they maximise Σ_b log Σ_i w_i Π_j f_i(z_bj;
    fit on x_b), where x_b and z_b are independent resamples of sizes n and m.

    Parameters
    ----------
    m
        The number of future values, or "n" for as many as the data have.
    n_resamples
        The number of resamples. `inf` is the ideal bootstrap: every distinct resample, with its
        probability.
    indices
        For m = 1, the resamples themselves, as a (resample, n) array of positions in the data.
    leave_out
        For m = 1, "one" leaves out a position, so that copies of its value stay in the fit; "all"
        removes them too.
    components
        The predictive mixes the fits on the "full" data, as in the thesis; or each hypothesis's
        posterior predictive under flat priors, "integrated", which carries the parameters'
        uncertainty; or the "resampled" fits, with each resample's weights.
    exact
        Search anew for the global maximum without each value, where by default an expansion of the
        likelihood stands in for those with little influence.

    Examples
    --------
    >>> import klweights as klw
    >>> x = [-0.6, -0.1, 0.3, 0.5, 0.9, 1.7]
    >>> shift = {"null": klw.Normal(mu=0, sigma=1), "effect": klw.Normal(sigma=1)}
    >>> klw.weigh(x, shift, method=Bootstrap(n_resamples=math.inf)).weights.values.round(3)
    array([0.511, 0.489])
    """

    m: FutureSize = 1
    n_resamples: float = 1000
    indices: Any = field(default=None, repr=False)
    leave_out: Literal["one", "all"] = "one"
    components: Components | Literal["resampled"] = "full"
    exact: bool = False

    def __post_init__(self) -> None:
        check_future_size(self.m)
        check_n_resamples(self.n_resamples)
        check_choice("leave_out", self.leave_out, ("one", "all"))
        check_components(self.components, "resampled")
        if self.m != 1 and (self.indices is not None or self.leave_out == "all"):
            raise ValueError('indices and leave_out="all" apply to m = 1 only.')
        if self.indices is not None:
            indices = np.array(self.indices)
            if indices.ndim != 2 or indices.dtype.kind not in "iu" or not indices.size:
                raise ValueError("indices must be a (resample, n) array of whole numbers.")
            object.__setattr__(self, "indices", indices)
            object.__setattr__(self, "n_resamples", len(indices))

    def infer(self, problem: Problem, rng: np.random.Generator) -> Inference:
        if self.components == "resampled" or self.indices is not None:
            return with_components(problem, self._weigh(problem, rng), self.components)
        # A comparison often has the same weights on two kinds of components.
        key = replace(self, components="full"), repr(rng.bit_generator.state)
        inference, state = problem.shared(
            key, lambda: (self._weigh(problem, rng), rng.bit_generator.state)
        )
        rng.bit_generator.state = state
        return with_components(problem, inference, self.components)

    def _weigh(self, problem: Problem, rng: np.random.Generator) -> Inference:
        if self.m == 1:
            return self._average_stacking(problem, rng)
        futures = score_futures(problem, future_size(self.m, problem.n), self.n_resamples, rng)
        solve = partial(_solve, problem.solver)
        weights = solve(futures.rows)
        if self.components == "resampled":
            points = futures.mix_fits(problem, weights)
        else:
            points = problem.mix_fits(weights)
        return futures.inference(weights, points, solve=solve, n_repeats=_N_REPEATS, rng=rng)

    def _resamples(self, problem: Problem, rng: np.random.Generator) -> Blocks:
        n = problem.n
        block = problem.block_size(effort=_EXACT_EFFORT * n if self.exact else 1.0)
        indices = self.indices
        if indices is None:
            return resample_blocks(problem, self.n_resamples, n, block, rng)
        if indices.shape[1] != n or indices.min() < 0 or indices.max() >= n:
            raise ValueError(
                f"indices must have {n} columns, and hold positions from 0 to {n - 1}."
            )
        starts = range(0, count_resamples(problem, self.n_resamples, n), block)
        resamples = (problem.observations.at(indices[start : start + block]) for start in starts)
        return Blocks(resamples, len(starts))

    def _average_stacking(self, problem: Problem, rng: np.random.Generator) -> Inference:
        check_exact(problem, self.exact)
        require_spare_rows(problem)
        problem.require_fits()
        ideal = self.n_resamples == math.inf
        tolerance = 0.0 if self.exact else _EXPANSION_TOLERANCE
        every_copy = self.leave_out == "all"
        if every_copy and _has_repeated_trials(problem):
            raise NotApplicable(
                'leave_out="all" would take all the events of a group out together, as their rows '
                'are equal: use leave_out="one".'
            )

        def stack(resamples: Resamples) -> tuple[Any, ...]:
            rows, fits = problem.hold_out(resamples, every_copy, tolerance)
            chance = problem.observations.probability(resamples) if ideal else None
            return *problem.solver.solve(rows), failed_refits(rows), fits, chance

        blocks = problem.map_blocks(stack, *self._resamples(problem, rng))
        weights, skipped, failed, fits, chance = zip(*blocks, strict=True)
        replicates = np.concatenate(weights)
        n_failed = np.sum(failed, axis=0).astype(int).tolist()
        return average_replicates(
            problem,
            replicates,
            join_fits(fits),
            np.concatenate(chance) if ideal else None,
            kind=WeightKind.MIXTURE,
            resampled_components=self.components == "resampled",
            m=1,
            failed_refits=dict(zip(problem.names, n_failed, strict=True)),
            skipped_rows=int(np.concatenate(skipped)[~np.isnan(replicates[:, 0])].sum()),
        )


DEFAULT_METHOD = Bootstrap(components="integrated")


def _has_repeated_trials(problem: Problem) -> bool:
    rows = problem.observations
    has_groups = problem.covariates is not None and problem.discrete and rows.counts.max() > 1
    return bool(has_groups and len(np.unique(rows.values)) <= 2)


def _solve(solver: Solver, rows: Rows) -> ndarray:
    weights, _ = solver.solve(rows)
    return weights[0]
