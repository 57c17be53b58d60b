"""Maximise Σ_j c_j log Σ_i w_i P_ij - λ Σ_i w_i log w_i over the simplex.

The method is sequential quadratic programming. Derivatives are taken against the largest weight,
the pivot, to keep small differences. A step that shrinks no row's mixture by more than 60% always
gains, because log(1 + s) ≥ s - s² there. So there is no line search, and no logarithm of a row.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..jit import add, formula, routine
from ..lanes import select
from ..memory import offset, padded, pointer

_CHUNK = 256  # rows whose contrasts stay in the first-level cache
_SHRINK = 0.6
FLOOR = 1e-14  # the least weight under a penalty
_MOST_LOST = 0.99  # the share of a penalised weight that one step may take, as its log is needed
_TOLERANCE = 1e-9  # of the optimality conditions, relative to the curvature
_ROUNDING = 1e-14  # of a gradient, relative to the size of its terms
# Added to a pivot, as a share of its rounding and outright, so that equal columns solve.
_RIDGE = 1e-11
_LEAST_PIVOT = 1e-200
_MAX_STEPS = 1000


class Simplex(NamedTuple):
    """One weight problem and the solver's memory. Its sizes may exceed those of the problem."""

    density: ndarray  # (model, row)
    counts: ndarray
    inverse_mixture: ndarray
    contrasts: ndarray
    squares: ndarray  # the matrices named below
    vectors: ndarray  # the vectors named below
    free: ndarray
    origin: ndarray  # of each column, while `columns.solve` has them out of order


INFORMATION, CURVATURE, FACTOR, SAVED_INFORMATION = range(4)
WEIGHTS, GRADIENT, SLOPE, LEAST, STEP, MOVE, SAVED_WEIGHTS, SAVED_GRADIENT, SENSITIVITY = range(9)


def allocate(k: int, rows: int) -> Simplex:
    width = padded(rows)
    return Simplex(
        density=np.empty((k, width)),
        counts=np.empty(width),
        inverse_mixture=np.empty(width),
        contrasts=np.empty((k + 1, _CHUNK)),
        squares=np.empty((SAVED_INFORMATION + 1, k, k)),
        vectors=np.empty((SENSITIVITY + 1, k)),
        free=np.empty(k, np.intp),
        origin=np.empty(k, np.intp),
    )


@formula
def combine(problem: Simplex, vector: int, k: int, start: int, size: int, out: Any) -> None:
    for j in range(size):
        out[j] = 0.0
    for a in range(k):
        factor = problem.vectors[vector, a]
        column = offset(pointer(problem.density[a]), start)
        if factor != 0.0:
            for j in range(size):
                out[j] += factor * column[j]


@formula
def largest(problem: Simplex, k: int) -> int:
    pivot = 0
    for a in range(k):
        if problem.vectors[WEIGHTS, a] > problem.vectors[WEIGHTS, pivot]:
            pivot = a
    return pivot


@routine
def expand(problem: Simplex, k: int, rows: int, pivot: int) -> None:
    """The data term's gradient and negative Hessian, for moves from the pivot to each other."""
    gradient = problem.vectors[GRADIENT]
    information = problem.squares[INFORMATION]
    for a in range(k):
        gradient[a] = 0.0
        for b in range(a + 1):
            information[a, b] = 0.0
    for start in range(0, rows, _CHUNK):
        size = min(_CHUNK, rows - start)
        inverse = offset(pointer(problem.inverse_mixture), start)
        counts = offset(pointer(problem.counts), start)
        combine(problem, WEIGHTS, k, start, size, inverse)
        for j in range(size):
            inverse[j] = select(counts[j] > 0.0, 1.0 / inverse[j], 0.0)
        base = offset(pointer(problem.density[pivot]), start)
        counted = pointer(problem.contrasts[k])
        for a in range(k):
            if a == pivot:
                continue
            column = offset(pointer(problem.density[a]), start)
            contrast = pointer(problem.contrasts[a])
            total = 0.0
            for j in range(size):
                contrast[j] = (column[j] - base[j]) * inverse[j]
                counted[j] = counts[j] * contrast[j]
                total = add(total, counted[j])
            gradient[a] += total
            for b in range(a + 1):
                if b != pivot:
                    other = pointer(problem.contrasts[b])
                    total = 0.0
                    for j in range(size):
                        total = add(total, counted[j] * other[j])
                    information[a, b] += total


@formula
def _curvature(problem: Simplex, a: int, b: int, source: int) -> float:
    """Between moves from the source to a and to b."""
    whole = problem.squares[CURVATURE]
    return (whole[a, b] - whole[a, source]) - (whole[source, b] - whole[source, source])


@formula
def _model_slope(problem: Simplex, k: int, a: int, source: int) -> float:
    """The quadratic model's slope at STEP, for a move from the source to a."""
    whole = problem.squares[CURVATURE]
    total = problem.vectors[SLOPE, a] - problem.vectors[SLOPE, source]
    for b in range(k):
        total -= (whole[a, b] - whole[source, b]) * problem.vectors[STEP, b]
    return total


@formula
def _move_on_face(problem: Simplex, k: int, size: int) -> None:
    """Newton's move for `size` free weights, by LDLᵀ. The first of them takes up the rest."""
    factor = problem.squares[FACTOR]
    move = problem.vectors[MOVE]
    free = problem.free
    for i in range(1, size):
        move[i] = _model_slope(problem, k, free[i], free[0])
        rounding = (
            problem.squares[CURVATURE, free[i], free[i]]
            + problem.squares[CURVATURE, free[0], free[0]]
        )
        for j in range(1, i + 1):
            entry = _curvature(problem, free[i], free[j], free[0])
            for t in range(1, j):
                entry -= factor[i, t] * factor[j, t] * factor[t, t]
            if j < i:
                factor[i, j] = entry / factor[j, j]
                move[i] -= factor[i, j] * move[j]
            else:
                factor[i, i] = max(entry, 0.0) + _RIDGE * rounding + _LEAST_PIVOT
    move[0] = 0.0
    for i in range(size - 1, 0, -1):
        move[i] /= factor[i, i]
        for j in range(i + 1, size):
            move[i] -= factor[j, i] * move[j]
        move[0] -= move[i]


@formula
def _maximise_quadratic(problem: Simplex, k: int, pivot: int) -> None:
    """The step, at least LEAST in each weight, that maximises the model, by active sets."""
    step = problem.vectors[STEP]
    least = problem.vectors[LEAST]
    move = problem.vectors[MOVE]
    free = problem.free
    free[0] = pivot
    size = 1
    for a in range(k):
        step[a] = 0.0
        if a != pivot and least[a] < 0.0:
            free[size] = a
            size += 1
    for _ in range(4 * k):
        _move_on_face(problem, k, size)
        length = 1.0
        blocking = -1
        for i in range(size):
            room = least[free[i]] - step[free[i]]
            if length * move[i] < room:
                length = room / move[i]
                blocking = i
        for i in range(size):
            step[free[i]] = max(step[free[i]] + length * move[i], least[free[i]])
        if blocking >= 0:
            step[free[blocking]] = least[free[blocking]]
            size -= 1
            free[blocking] = free[size]
            continue
        best = 0.0
        released = -1
        for a in range(k):
            held = True
            for i in range(size):
                held &= free[i] != a
            slope = _model_slope(problem, k, a, free[0]) if held else 0.0
            if slope > best:
                best = slope
                released = a
        if released < 0:
            return
        free[size] = released
        size += 1


@formula
def propose(problem: Simplex, k: int, pivot: int, penalty: float, total: float) -> bool:
    """Set STEP from GRADIENT and INFORMATION. Return whether the weights are optimal already.

    `total` is the sum of the counts.
    """
    vectors = problem.vectors
    information = problem.squares[INFORMATION]
    curvature = problem.squares[CURVATURE]
    weights = vectors[WEIGHTS]
    optimal = True
    for a in range(k):
        slope = vectors[GRADIENT, a]
        least = -weights[a]
        for b in range(a + 1):
            curvature[a, b] = curvature[b, a] = information[a, b]
        if penalty > 0.0:
            slope -= penalty * np.log(weights[a] / weights[pivot])
            curvature[a, a] += penalty / weights[a]
            least = max(-_MOST_LOST * weights[a], FLOOR - weights[a])
            if weights[a] < 2 * FLOOR:
                least = 0.0
        vectors[SLOPE, a] = slope
        vectors[LEAST, a] = least
        allowed = _TOLERANCE * (min(information[a, a], total) + penalty)
        allowed += _ROUNDING * np.sqrt(information[a, a] * total)
        optimal &= slope <= allowed and min(-slope, -least * curvature[a, a]) <= allowed
    _maximise_quadratic(problem, k, pivot)
    return optimal


@formula
def advance(problem: Simplex, k: int, length: float) -> None:
    weights = problem.vectors[WEIGHTS]
    total = 0.0
    for a in range(k):
        weights[a] += length * problem.vectors[STEP, a]
        total += weights[a]
    for a in range(k):
        weights[a] /= total


@formula
def _safe_length(problem: Simplex, k: int, rows: int) -> float:
    worst = -_SHRINK
    change = pointer(problem.contrasts[k])
    for start in range(0, rows, _CHUNK):
        size = min(_CHUNK, rows - start)
        inverse = offset(pointer(problem.inverse_mixture), start)
        combine(problem, STEP, k, start, size, change)
        beyond = 0
        for j in range(size):
            beyond += change[j] * inverse[j] < worst
        if beyond:  # counting vectorises, and a minimum does not
            for j in range(size):
                worst = min(worst, change[j] * inverse[j])
    return -_SHRINK / worst


@routine
def solve(problem: Simplex, k: int, rows: int, penalty: float, total: float) -> bool:
    """Improve WEIGHTS until they are optimal. Return whether they are."""
    for _ in range(_MAX_STEPS):
        pivot = largest(problem, k)
        expand(problem, k, rows, pivot)
        optimal = propose(problem, k, pivot, penalty, total)
        advance(problem, k, _safe_length(problem, k, rows))
        if optimal:
            return True
    return False


@formula
def start_uniform(problem: Simplex, k: int) -> None:
    for a in range(k):
        problem.vectors[WEIGHTS, a] = 1.0 / k
