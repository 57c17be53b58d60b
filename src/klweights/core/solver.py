"""The weight problem and its tie rule."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ..kernels.memory import padded
from ..kernels.weights import cross_validation, simplex, stacking
from ..kernels.weights.ties import Ties, find_ties, share_among_best

# Scores are tied within these absolute and relative errors, those of a converged fit.
_SCORE_ERROR = 1e-9
_SCORE_ROUNDING = 1e-13


class Rows(NamedTuple):
    """A block of weight problems. Arrays are padded past `sizes` with counts of zero."""

    log_density: ndarray  # (model, problem, row); NaN counts as -inf
    errors: ndarray  # (problem, model): columns that agree within their errors are tied
    counts: ndarray  # (problem, row); with one matrix, any number of rows of counts
    sizes: ndarray

    @classmethod
    def of(
        cls, log_density: ndarray, counts: ndarray | float = 1.0, error: ndarray | float = 0.0
    ) -> "Rows":
        """One problem, from a (row, model) matrix."""
        size, k = log_density.shape
        width = padded(size)
        rows = cls(
            log_density=np.zeros((k, 1, width)),
            errors=np.full((1, k), error),
            counts=np.zeros((1, width)),
            sizes=np.array([size]),
        )
        rows.log_density[:, 0, :size] = log_density.T
        rows.counts[0, :size] = counts
        return rows

    @property
    def matrix(self) -> ndarray:
        """The first problem's (row, model) matrix."""
        return np.fmax(self.log_density[:, 0, : self.sizes[0]].T, -np.inf)


class Solver:
    """Solves weight problems over models with these numbers of free parameters.

    The keys fix the order in which columns are taken, so that a problem with many optima gets the
    same one in whatever order the models are listed. `contains` says which models are strictly
    wider than which.
    """

    def __init__(
        self,
        n_free: Sequence[int],
        keys: Sequence[str] | None = None,
        contains: ndarray | None = None,
    ) -> None:
        k = len(n_free)
        self._n_free = np.array(n_free, np.intp)
        self._contains = np.zeros((k, k), bool) if contains is None else contains
        order = sorted(range(k), key=lambda i: (n_free[i], keys[i] if keys else ""))
        self._order = np.array(order, np.intp)

    def _ties(self, width: int = 0) -> Ties:
        k = len(self._order)
        return Ties(
            order=self._order,
            n_free=self._n_free,
            contains=self._contains,
            leaders=np.empty(k, np.intp),
            group=np.empty(k, np.intp),
            share=np.empty(k),
            top=np.empty(width),
        )

    def _memory(self, rows: Rows) -> tuple[Ties, simplex.Simplex]:
        width = rows.counts.shape[1]
        return self._ties(width), simplex.allocate(len(self._order), width)

    def solve(self, rows: Rows, penalty: float = 0.0) -> tuple[ndarray, ndarray]:
        """Each problem's weights, NaN with no row left, and its count of impossible rows."""
        weights = np.empty((len(rows.counts), len(self._order)))
        skipped = np.empty(len(rows.counts))
        _check(stacking.stack(*rows, float(penalty), *self._memory(rows), weights, skipped))
        return weights, skipped

    @np.errstate(divide="ignore", invalid="ignore")
    def log_weights(self, rows: Rows, penalty: float) -> ndarray:
        """One problem's log weights.

        Those that the kernel left at its floor follow from the optimality conditions.
        """
        weights = self.solve(rows, penalty)[0][0]
        floored = (weights > 0) & (weights < 2 * simplex.FLOOR)
        if not (penalty and floored.any()):
            return np.log(weights)
        matrix = rows.matrix
        shares = self._tie_shares(rows)
        pivot = weights.argmax()
        density = np.exp(matrix - matrix.max(axis=1, keepdims=True))
        mixture = (density * weights).sum(axis=1)
        slopes = np.nansum(density.T * (rows.counts[0, : len(matrix)] / mixture), axis=1)
        exact = np.log(weights[pivot] * shares / shares[pivot]) + (slopes - slopes[pivot]) / penalty
        return np.fmin(np.log(weights), np.where(floored, exact, 0.0))

    def tie_gaps(self, rows: Rows) -> ndarray:
        """For each problem, the largest difference between columns that would be merged."""
        gaps = np.empty(len(rows.sizes))
        find_ties(*rows, self._ties(rows.counts.shape[1]), gaps)
        return gaps

    def select_best(self, scores: ndarray) -> ndarray:
        """For each row, all weight to the highest score, by the tie rule; NaN if all are -inf."""
        top = scores.max(axis=1, keepdims=True)
        rounding = _SCORE_ERROR + _SCORE_ROUNDING * abs(top)
        shares = np.empty(scores.shape)
        share_among_best(scores >= top - rounding, self._ties(), shares)
        return np.where(top > -np.inf, shares, np.nan)

    def _tie_shares(self, rows: Rows) -> ndarray:
        """For one problem, each model's share of the weight of the columns equal to its own."""
        ties = self._ties(rows.counts.shape[1])
        find_ties(*rows, ties, np.empty(1))
        return ties.share

    def cross_validate(self, rows: Rows, penalties: ndarray, exact: bool = False) -> ndarray:
        """For each penalty, the sum of each row's log score under the weights without it."""
        scores = np.empty(len(penalties))
        memory = self._memory(rows)
        _check(cross_validation.cross_validate(*rows, penalties, exact, *memory, scores))
        top = rows.matrix.max(axis=1)
        return scores + (rows.counts[0, : len(top)] * top).sum(where=top > -np.inf)


def _check(solved: bool) -> None:
    if not solved:
        raise ArithmeticError("The weight solver did not reach the optimality conditions.")
