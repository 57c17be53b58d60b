"""Weights drawn towards equal shares by an entropy penalty that cross-validation chooses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy import ndarray

from ..bayes.components import Components, check_components, with_components
from ..core.inference import Inference, NotApplicable
from ..core.problem import Problem
from ..core.solver import Rows, Solver
from ..core.weight_kinds import WeightKind
from ..data.arrays import as_numbers
from ..limits import MAX_RESAMPLES, check_count
from .futures import score_futures
from .resampling import FutureSize, check_future_size, future_size
from .stacking import leave_one_out

MAX_PENALISED = 256  # hypotheses: the cost grows as the cube of their number
_MAX_PENALTIES = 1000
_LARGEST_PENALTY = 1e100
# The absolute and relative rounding of a cross-validation score.
_SCORE_ERROR = 1e-10
_SCORE_ROUNDING = 1e-14
_MANY_ROWS = 2000  # past this, each penalty is worth a thread
_N_REPEATS = 50  # of the whole choice on resampled rows, for its Monte Carlo error when m > 1


def _default_penalties(n_rows: float) -> ndarray:
    """From no visible effect to weights within 0.001 of equal shares."""
    return 10.0 ** np.concatenate([np.arange(-4, 3, 0.5), np.arange(3, math.log10(n_rows) + 4)])


def _choose(penalties: ndarray, scores: ndarray) -> float:
    """The best penalty, the largest among those that only rounding separates."""
    best = scores.max()
    return float(penalties[scores >= best - _SCORE_ERROR - _SCORE_ROUNDING * abs(best)].max())


def _solve(solver: Solver, penalties: ndarray, rows: Rows) -> ndarray:
    """For resampled rows. A row's copies are left out one at a time, as new draws would be."""
    weights, _ = solver.solve(rows, _choose(penalties, solver.cross_validate(rows, penalties)))
    return weights[0]


@dataclass(frozen=True, kw_only=True)
class Regularized:
    """The weights that maximise Σ_j log Σ_i w_i exp(L_ji) - λ Σ_i w_i log w_i.

    The rows L are those of `Stacking` for m = 1 and of `Bootstrap` for m > 1. Each λ is scored by
    solving without each row and scoring that row. `diagnostics` holds the chosen "penalty", and the
    curve as "penalties" and "cv_scores".

    Parameters
    ----------
    m
        The number of future values, or "n".
    penalties
        The values of λ to try. By default, half decades from 1e-4 to 1000, then decades to 1000
        times the number of rows.
    n_resamples
        The number of rows for m > 1.
    exact
        Refit and solve in full without each row, where by default expansions stand in for those
        with little influence.
    components
        The predictive mixes the fits on the "full" data, or their "integrated" posteriors.
    """

    m: FutureSize = 1
    penalties: Sequence[float] | None = None
    n_resamples: int = 1000
    exact: bool = False
    components: Components = "full"

    def __post_init__(self) -> None:
        check_future_size(self.m)
        check_components(self.components)
        check_count("n_resamples", self.n_resamples, 2, MAX_RESAMPLES)
        if self.penalties is not None:
            grid = as_numbers(self.penalties, "penalties")
            are_in_range = ((grid >= 0) & (grid <= _LARGEST_PENALTY)).all()
            if grid.ndim != 1 or not 0 < grid.size <= _MAX_PENALTIES or not are_in_range:
                raise ValueError(
                    f"penalties must be a list of 1 to {_MAX_PENALTIES} numbers, "
                    "finite and not negative."
                )
            object.__setattr__(self, "penalties", tuple(grid.tolist()))

    def infer(self, problem: Problem, rng: np.random.Generator) -> Inference:
        return with_components(problem, self._weigh(problem, rng), self.components)

    def _weigh(self, problem: Problem, rng: np.random.Generator) -> Inference:
        if problem.k > MAX_PENALISED:
            raise NotApplicable(
                f"Regularized gives every hypothesis weight, and takes up to {MAX_PENALISED}."
            )
        if self.m == 1:
            futures = None
            rows, diagnostics = leave_one_out(problem, self.exact)
        else:
            futures = score_futures(problem, future_size(self.m, problem.n), self.n_resamples, rng)
            rows = futures.rows
            diagnostics = futures.diagnostics
        solver = problem.solver
        penalties = np.array(self.penalties or _default_penalties(rows.counts.sum()))
        parts = np.split(penalties, len(penalties)) if rows.sizes[0] > _MANY_ROWS else [penalties]
        cross_validate = partial(solver.cross_validate, rows, exact=self.exact)
        scores = np.concatenate(problem.map_blocks(cross_validate, parts, len(parts)))
        penalty = _choose(penalties, scores)
        log_weights = solver.log_weights(rows, penalty)
        weights = np.exp(log_weights)
        points = problem.mix_fits(log_weights, log=True)
        curve = {"penalty": penalty, "penalties": penalties.tolist(), "cv_scores": scores.tolist()}
        if futures:
            futures = futures._replace(diagnostics=diagnostics | curve)
            solve = partial(_solve, solver, penalties)
            return futures.inference(weights, points, solve=solve, n_repeats=_N_REPEATS, rng=rng)
        return Inference(
            weights=weights,
            points=points,
            rows=(rows.matrix, problem.observations.counts),
            diagnostics=diagnostics | curve,
            kind=WeightKind.MIXTURE,
        )
