"""Least squares on each resample, by the modified Gram-Schmidt process."""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..jit import add, kernel, routine
from ..memory import offset, padded, pointer

ALIASED = 1e-8  # the root mean square of what the earlier columns leave of a standardised one


class Projection(NamedTuple):
    leverage: ndarray  # (resample, cell), of one copy of the row
    residual: ndarray  # (resample, cell)
    coefficients: ndarray  # (resample, column); 0 for an aliased one
    is_short: ndarray  # (resample,), whether any column is aliased


@routine
def _product(first: Any, second: Any, counts: Any, size: int) -> float:
    total = 0.0
    for j in range(size):
        total = add(total, counts[j] * first[j] * second[j])
    return total


@routine
def _orthogonalise(work: Any, column: int, counts: Any, size: int, shares: Any) -> None:
    """Take the earlier columns of `work` out of one, and note how much of each."""
    own = offset(work, column * size)
    for b in range(column):
        other = offset(work, b * size)
        share = _product(own, other, counts, size)
        shares[b] = share
        for j in range(size):
            own[j] -= share * other[j]


@kernel
def _project(
    columns: ndarray,
    index: ndarray,
    counts: ndarray,
    sizes: ndarray,
    work: ndarray,
    shares: ndarray,
    out: Projection,
) -> None:
    k = columns.shape[0] - 1
    for b in range(index.shape[0]):
        size = padded(sizes[b])
        listed = pointer(index[b])
        counted = pointer(counts[b])
        leverage = pointer(out.leverage[b])
        n = 0.0
        for j in range(size):
            n = add(n, counted[j])
        for a in range(k + 1):
            source = pointer(columns[a])
            own = offset(pointer(work), a * size)
            for j in range(size):
                own[j] = source[listed[j]]
            _orthogonalise(pointer(work), a, counted, size, pointer(shares[a]))
            if a == k:
                residual = pointer(out.residual[b])
                for j in range(size):
                    residual[j] = own[j]
                break
            squares = _product(own, own, counted, size)
            is_aliased = not squares > ALIASED**2 * n
            scale = 0.0 if is_aliased else 1.0 / np.sqrt(squares)
            shares[a, a] = scale
            out.is_short[b] |= is_aliased
            for j in range(size):
                own[j] *= scale
                leverage[j] += own[j] * own[j]
        for a in range(k - 1, -1, -1):
            rest = shares[k, a]
            for later in range(a + 1, k):
                rest -= shares[later, a] * out.coefficients[b, later]
            out.coefficients[b, a] = rest * shares[a, a]


def project(
    columns: ndarray, values: ndarray, index: ndarray, counts: ndarray, sizes: ndarray
) -> Projection:
    """Regress the values on (row, column) ones, whose mean squares are near 1."""
    k = columns.shape[1]
    out = Projection(
        leverage=np.zeros(counts.shape),
        residual=np.zeros(counts.shape),
        coefficients=np.empty((len(counts), k)),
        is_short=np.zeros(len(counts), bool),
    )
    stacked = np.empty((k + 1, len(values)))
    stacked[:k] = columns.T
    stacked[k] = values
    work = np.empty((k + 1) * counts.shape[1])
    _project(stacked, index, counts, sizes, work, np.empty((k + 1, k + 1)), out)
    return out
