"""The weight problem for many columns, of which few get any weight.

It is solved on a working set, which takes in the columns that would gain until none would.
"""

from ..jit import add, formula, routine
from ..memory import pointer
from . import simplex
from .simplex import GRADIENT, WEIGHTS, Simplex

MANY = 32  # columns; for fewer, one solve on them all is as fast
_COVERED = 1e-3  # of a row's best density: the first working set gives each row this much
_ENTERING = 6  # columns in one round
_TOLERANCE = 1e-8  # of a column's mean density over the mixture's, which is 1 at the optimum
_LEAVING = 0.999  # a column of no weight that is nearer than this to gaining stays in the set
_MAX_ROUNDS = 10_000


@routine
def _swap(problem: Simplex, a: int, b: int, rows: int) -> None:
    first = pointer(problem.density[a])
    second = pointer(problem.density[b])
    for j in range(rows):
        first[j], second[j] = second[j], first[j]
    for vector in (WEIGHTS, GRADIENT):
        values = problem.vectors[vector]
        values[a], values[b] = values[b], values[a]
    problem.origin[a], problem.origin[b] = problem.origin[b], problem.origin[a]


@routine
def _price(problem: Simplex, size: int, k: int, rows: int) -> None:
    """Fill GRADIENT for all columns, at the mixture of the first `size`."""
    ratio = pointer(problem.inverse_mixture)
    counts = pointer(problem.counts)
    simplex.combine(problem, WEIGHTS, size, 0, rows, ratio)
    for j in range(rows):
        ratio[j] = counts[j] / ratio[j] if counts[j] > 0.0 else 0.0
    for a in range(k):
        column = pointer(problem.density[a])
        total = 0.0
        for j in range(rows):
            total = add(total, column[j] * ratio[j])
        problem.vectors[GRADIENT, a] = total


@formula
def _steepest(problem: Simplex, start: int, k: int) -> int:
    best = start
    for a in range(start, k):
        if problem.vectors[GRADIENT, a] > problem.vectors[GRADIENT, best]:
            best = a
    return best


@routine
def _first_set(problem: Simplex, k: int, rows: int) -> int:
    _price(problem, k, k, rows)
    _swap(problem, 0, _steepest(problem, 0, k), rows)
    size = 1
    for j in range(rows):
        best = 0
        for a in range(k if problem.counts[j] > 0.0 else 0):
            if a >= size and problem.density[best, j] > _COVERED and best < size:
                break
            if problem.density[a, j] > problem.density[best, j]:
                best = a
        if best >= size:
            _swap(problem, size, best, rows)
            size += 1
    for a in range(k):
        problem.vectors[WEIGHTS, a] = 1.0 / size if a < size else 0.0
    return size


@formula
def _restore_order(problem: Simplex, k: int) -> None:
    for a in range(k):
        problem.vectors[GRADIENT, problem.origin[a]] = problem.vectors[WEIGHTS, a]
    for a in range(k):
        problem.vectors[WEIGHTS, a] = problem.vectors[GRADIENT, a]


@routine
def solve(problem: Simplex, k: int, rows: int, total: float) -> bool:
    """As `simplex.solve` with no penalty, from equal weights. It leaves `density` out of order."""
    for a in range(k):
        problem.origin[a] = a
    size = _first_set(problem, k, rows)
    for _ in range(_MAX_ROUNDS):
        if not simplex.solve(problem, size, rows, 0.0, total):
            return False
        _price(problem, size, k, rows)
        n_old = size
        while size < min(k, n_old + _ENTERING):
            entering = _steepest(problem, size, k)
            if not problem.vectors[GRADIENT, entering] > total * (1.0 + _TOLERANCE):
                break
            _swap(problem, size, entering, rows)
            size += 1
        if size == n_old:
            _restore_order(problem, k)
            return True
        for a in range(n_old - 1, -1, -1):
            if (
                problem.vectors[WEIGHTS, a] == 0.0
                and problem.vectors[GRADIENT, a] < _LEAVING * total
            ):
                size -= 1
                _swap(problem, a, size, rows)
    return False
