"""The tie rule: equal columns are merged, and their weight goes to the narrowest hypotheses."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ..jit import formula, kernel, routine
from ..lanes import select
from ..memory import padded, pointer

_NEGLIGIBLE = 40.0  # this far below a row's best, a difference is lost in the objective's rounding
_ROUNDING = 1e-9  # relative, for log densities far in a tail


class Ties(NamedTuple):
    """The models in the order in which they lead a tie, and memory for the ties found."""

    order: ndarray
    n_free: ndarray
    contains: ndarray  # (model, model): whether the first is strictly wider than the second
    leaders: ndarray  # the model whose column stands for each group
    group: ndarray  # of each model
    share: ndarray  # of its group's weight, for each model
    top: ndarray  # each row's greatest log density


@formula
def _gap(
    first: ndarray, second: ndarray, counts: ndarray, top: ndarray, size: int, error: float
) -> float:
    """The largest difference between two columns, or infinity as soon as it passes the error.

    Rows in which both are negligible do not count, unless there is no other row.
    """
    relative = _ROUNDING if error > 0.0 else 0.0
    gap = 0.0
    agree_somewhere = differ_somewhere = False
    for j in range(size):
        a = first[j]
        b = second[j]
        if counts[j] > 0 and (a > -np.inf or b > -np.inf):
            difference = abs(a - b) - relative * abs(max(a, b))
            matters = a >= top[j] - _NEGLIGIBLE or b >= top[j] - _NEGLIGIBLE
            if difference <= error:
                gap = max(gap, difference)
                agree_somewhere |= matters
            elif matters:
                return np.inf
            else:
                differ_somewhere = True
    return np.inf if differ_somewhere and not agree_somewhere else gap


@routine
def find_top(log_density: ndarray, columns: ndarray, k: int, size: int, ties: Ties) -> None:
    """Each row's greatest log density, among the first k of the columns."""
    top = pointer(ties.top)
    for j in range(padded(size)):
        top[j] = -np.inf
    for a in range(k):
        column = pointer(log_density[columns[a]])
        for j in range(padded(size)):
            top[j] = select(column[j] > top[j], column[j], top[j])


@routine
def merge_columns(
    log_density: ndarray, errors: ndarray, counts: ndarray, size: int, ties: Ties
) -> tuple[int, float]:
    """Group columns equal within their errors. Return the number of groups and the widest gap."""
    find_top(log_density, ties.order, len(ties.order), size, ties)
    k = 0
    widest = 0.0
    for i in ties.order:
        group = 0
        while group < k:
            leader = ties.leaders[group]
            gap = _gap(
                log_density[i],
                log_density[leader],
                counts,
                ties.top,
                size,
                errors[i] + errors[leader],
            )
            if gap < np.inf:
                widest = max(widest, gap)
                break
            group += 1
        if group == k:
            ties.leaders[k] = i
            k += 1
        ties.group[i] = group
    if k < ties.order.size:
        _share_among_narrowest(ties)
    else:
        for i in ties.order:
            ties.share[i] = 1.0
    return k, widest


@routine
def _share_among_narrowest(ties: Ties) -> None:
    """In each group, equal shares for those that contain no other and have fewest parameters."""
    group = ties.group
    share = ties.share
    for i in ties.order:
        share[i] = 1.0
        for other in ties.order:
            if group[other] == group[i] and ties.contains[i, other]:
                share[i] = 0.0
    for i in ties.order:
        for other in ties.order:
            if group[other] == group[i] and share[other] and ties.n_free[other] < ties.n_free[i]:
                share[i] = 0.0
    for i in ties.order:
        n_sharing = 0
        for other in ties.order:
            n_sharing += group[other] == group[i] and share[other] > 0.0
        share[i] /= n_sharing


@kernel
def share_among_best(is_best: ndarray, ties: Ties, shares: ndarray) -> None:
    """For each row, apply the tie rule to the models marked best. The others get nothing."""
    for b in range(is_best.shape[0]):
        for i in ties.order:
            ties.group[i] = is_best[b, i]
        _share_among_narrowest(ties)
        for i in ties.order:
            shares[b, i] = ties.share[i] * is_best[b, i]


@kernel
def find_ties(
    log_density: ndarray,
    errors: ndarray,
    counts: ndarray,
    sizes: ndarray,
    ties: Ties,
    gaps: ndarray,
) -> None:
    for b in range(gaps.size):
        gaps[b] = merge_columns(log_density[:, b], errors[b], counts[b], sizes[b], ties)[1]
