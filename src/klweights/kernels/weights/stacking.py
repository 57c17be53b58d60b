"""From log densities to weights."""

import numpy as np
from numpy import ndarray

from ..elementary import exp
from ..jit import add, kernel, routine
from ..lanes import select
from ..memory import padded, pointer
from . import columns, simplex
from .simplex import (
    WEIGHTS,
    Simplex,
)
from .ties import Ties, find_top, merge_columns


@routine
def load_problem(
    log_density: ndarray, errors: ndarray, counts: ndarray, size: int, ties: Ties, problem: Simplex
) -> tuple[int, float, float]:
    """Take NaN as -inf, and return the number of columns and the counts kept and skipped."""
    k = merge_columns(log_density, errors, counts, size, ties)[0]
    if k < len(ties.order):
        find_top(log_density, ties.leaders, k, size, ties)
    rows = padded(size)
    top = pointer(ties.top)
    given = pointer(counts)
    kept = pointer(problem.counts)
    for a in range(k):
        column = pointer(log_density[ties.leaders[a]])
        density = pointer(problem.density[a])
        for j in range(rows):
            density[j] = select(column[j] > -np.inf, exp(column[j] - top[j]), 0.0)
    n_kept = n_skipped = 0.0
    for j in range(rows):
        kept[j] = select(top[j] > -np.inf, given[j], 0.0)
        n_kept = add(n_kept, kept[j])
        n_skipped = add(n_skipped, given[j] - kept[j])
    simplex.start_uniform(problem, k)
    return k, n_kept, n_skipped


@kernel
def stack(
    log_density: ndarray,
    errors: ndarray,
    counts: ndarray,
    sizes: ndarray,
    penalty: float,
    ties: Ties,
    problem: Simplex,
    weights: ndarray,
    skipped: ndarray,
) -> bool:
    """Solve a problem for each row of counts, on its own (model, row) matrix or a shared one.

    Return whether all were solved. A problem with no row left gets NaN weights.
    """
    for b in range(counts.shape[0]):
        own = b % log_density.shape[1]
        k, n_kept, skipped[b] = load_problem(
            log_density[:, own], errors[own], counts[b], sizes[own], ties, problem
        )
        rows = padded(sizes[own])
        if n_kept > 0 and k > columns.MANY and penalty == 0.0:
            if not columns.solve(problem, k, rows, n_kept):
                return False
        elif n_kept > 0 and not simplex.solve(problem, k, rows, penalty, n_kept):
            return False
        for i in ties.order:
            weight = problem.vectors[WEIGHTS, ties.group[i]] * ties.share[i]
            weights[b, i] = weight if n_kept > 0 else np.nan
    return True
