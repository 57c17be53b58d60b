"""The loops that are compiled once per family, with its formulas inlined.

A row's terms are its log density, the gradient, and the Hessian's lower triangle row by row.
"""

import functools
from collections.abc import Callable
from typing import Any

from numpy import ndarray

from ..jit import add_counted, callback, formula, kernel
from ..lanes import TILE
from ..memory import load_tuple, offset, pointer, store_tuple

type Derivatives = tuple[tuple[float, ...], tuple[float, ...]]

inlined = functools.cache(formula)


@formula
def triangle(size: int) -> int:
    """The entries in so many rows of a lower triangle, and so the place where the next starts."""
    return size * (size + 1) >> 1


@formula
def count_terms(n_variables: int) -> int:
    return 1 + n_variables + triangle(n_variables)


@functools.cache
def density_table(family: Any) -> Callable[..., None]:
    log_density = inlined(family.log_density)
    like_theta = (0.0,) * len(family.parameters)

    def table(x: ndarray, points: ndarray, out: ndarray) -> None:
        for i in range(points.shape[0]):
            theta = load_tuple(pointer(points[i]), 1, like_theta)
            values = pointer(x[i % x.shape[0]])
            row = pointer(out[i])
            for j in range(x.shape[1]):
                row[j] = log_density(values[j], *theta)

    return kernel(table, family)


@functools.cache
def density_rows(family: Any) -> Callable[..., None]:
    """As `density_table`, where each row has its own parameters."""
    log_density = inlined(family.log_density)
    like_theta = (0.0,) * len(family.parameters)

    def rows(x: ndarray, theta: ndarray, out: ndarray) -> None:
        values = pointer(x)
        for i in range(out.shape[0]):
            first = pointer(theta[0, i])
            row = pointer(out[i])
            for j in range(x.size):
                row[j] = log_density(values[j], *load_tuple(offset(first, j), out.size, like_theta))

    return kernel(rows, family)


@functools.cache
def term_callbacks(family: Any) -> tuple[Any, Any]:
    """The terms summed over rows that share a point, and those of a tile's rows at their own.

    Each finds the parameters at the start of `slots`, and puts the terms after them.
    """
    log_density = inlined(family.log_density)
    derivatives = inlined(family.derivatives)
    p = len(family.parameters)
    like_theta = (0.0,) * p
    zeros = (0.0,) * count_terms(p)

    def sum_terms(x: Any, counts: Any, size: int, slots: Any) -> None:
        theta = load_tuple(slots, 1, like_theta)
        totals = zeros
        for j in range(size):
            gradient, hessian = derivatives(x[j], *theta)
            terms = (log_density(x[j], *theta),) + gradient + hessian
            totals = add_counted(totals, counts[j], terms)
        store_tuple(offset(slots, p), 1, totals)

    def each_terms(x: Any, counts: Any, size: int, slots: Any) -> None:
        for j in range(size):
            theta = load_tuple(offset(slots, j), TILE, like_theta)
            gradient, hessian = derivatives(x[j], *theta)
            terms = (log_density(x[j], *theta),) + gradient + hessian
            store_tuple(offset(slots, p * TILE + j), TILE, terms)

    return callback(sum_terms, family), callback(each_terms, family)
