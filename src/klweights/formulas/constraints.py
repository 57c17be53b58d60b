"""A formula's `where` as a box: bounds on independent sums of its coefficients.

An order, for one, is a bound on successive differences.
"""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..data.labels import listed
from .coding import Coded, Coding
from .linear import Linear
from .terms import Factor, term_label
from .where import Comparison

_FLAGS = {"False": "0", "True": "1"}
_ZERO = 1e-12  # of a weight, beside the largest


class Constraint(NamedTuple):
    """low ≤ weights · coefficients ≤ high"""

    weights: ndarray
    low: float
    high: float


def _level(factor: Factor, written: str | None, coding: Coding) -> str | None:
    choices = coding.choices(factor)
    if written in choices:
        return written
    if choices == (None,):
        raise ValueError(f"{factor.label} is a number: compare it with 0, or put it in C()")
    if written is None:
        raise ValueError(f"{factor.label} needs a level, as in {factor.label}[{choices[-1]}]")
    number = written.rstrip("0").removesuffix(".") if "." in written else _FLAGS.get(written)
    if number is not None and number in choices:
        return number
    raise ValueError(f"{factor.label} has no level {written!r}, only {listed(choices)}")


def _weights(comparison: Comparison, columns: list[Coded], coding: Coding) -> ndarray:
    """Of the coded columns. What the choice of reference levels would change is refused."""
    weights = np.zeros(len(columns))
    borrowed: dict[Any, float] = defaultdict(float)  # on margins that belong to other terms
    for (term, written), weight in comparison.weights.items():
        parts = {f: _level(f, level, coding) for f, level in zip(term, written, strict=True)}
        own = [column for column in columns if column.term == term]
        for margin in coding.margins(term):
            if not any(column.parts.keys() == set(margin) for column in own):
                borrowed[term, *((factor, parts[factor]) for factor in margin)] += weight
        weights += [weight * (c in own and c.parts.items() <= parts.items()) for c in columns]
    size = max(map(abs, comparison.weights.values()))
    if any(abs(weight) > _ZERO * size for weight in borrowed.values()):
        raise ValueError(
            "a level's effect has a size only beside another's, as in group[b] > group[a]; "
            "for the groups' own values, start the formula with 0 +"
        )
    weights[abs(weights) < _ZERO * size] = 0.0
    for column in (columns[i] for i in np.flatnonzero(weights)):
        _refuse_if_modified(column, columns, coding)
    if not weights.any():
        raise ValueError("it says nothing of a coefficient")
    return weights


def _refuse_if_modified(column: Coded, columns: list[Coded], coding: Coding) -> None:
    for other in columns:
        extra = other.parts.keys() - column.parts.keys()
        is_within = other.term != column.term and column.parts.items() < other.parts.items()
        if is_within and extra <= coding.levels.keys():
            raise ValueError(
                f"with {term_label(other.term)} in the formula, {term_label(column.term)} differs "
                "between groups; keep only the term that has them all, as in 0 + g + g:x, and "
                "name each, as in g[a]:x"
            )


def _merge(constraints: list[Constraint], comparison: Comparison, weights: ndarray) -> None:
    """Add a comparison, to the constraint on the same sum if there is one."""
    last = weights[np.flatnonzero(weights)[-1]]
    weights = weights / last + 0.0
    bound = comparison.bound / last + 0.0
    low = bound if comparison.is_equality or last > 0 else -math.inf
    high = bound if comparison.is_equality or last < 0 else math.inf
    for i, other in enumerate(constraints):
        if np.allclose(other.weights, weights, rtol=_ZERO, atol=0):
            is_equality = low == high == other.low == other.high
            constraints[i] = Constraint(weights, max(low, other.low), min(high, other.high))
            if not (is_equality or constraints[i].low < constraints[i].high):
                raise ValueError("it contradicts another comparison")
            return
    constraints.append(Constraint(weights, low, high))


def _is_implied(constraint: Constraint, others: list[Constraint]) -> bool:
    from scipy.optimize import Bounds, LinearConstraint, milp

    region = LinearConstraint(*map(np.array, zip(*others, strict=True)))
    for sign, bound in ((1, constraint.low), (-1, constraint.high)):
        if math.isfinite(bound):
            least = milp(sign * constraint.weights, constraints=region, bounds=Bounds())
            if not (least.success and least.fun >= sign * bound - _ZERO * abs(bound)):
                return False
    return True


def _are_independent(constraints: list[Constraint]) -> bool:
    return np.linalg.matrix_rank([each.weights for each in constraints]) == len(constraints)


def independent_constraints(formula: Linear, coding: Coding) -> list[Constraint]:
    """On the coefficients of the formula's coded columns."""
    constraints: list[Constraint] = []
    for comparison in formula.comparisons:
        try:
            _merge(constraints, comparison, _weights(comparison, coding.columns(formula), coding))
        except ValueError as error:
            raise ValueError(f"Cannot use {comparison.text!r}: {error}.") from None
    for constraint in list(constraints):
        others = [other for other in constraints if other is not constraint]
        if not _are_independent(constraints) and _is_implied(constraint, others):
            constraints = others
    if constraints and not _are_independent(constraints):
        raise ValueError(
            f"Cannot fit {formula}: its comparisons form a loop, as a < c, a < d, b < c, b < d do, "
            "or contradict each other. Chains and trees can be fitted: state one for each order."
        )
    return constraints


def box_coordinates(constraints: list[Constraint], size: int) -> tuple[ndarray, ndarray]:
    """A square matrix of sums of the coefficients, and the (end, sum) bounds of those.

    Each constraint takes the place of one coefficient, and the first only if no other will do.
    """
    sums = np.eye(size)
    bounds = np.array([[-np.inf], [np.inf]]).repeat(size, axis=1)
    open_places = np.ones(size, bool)
    for weights, low, high in constraints:
        shares = abs(np.linalg.solve(sums.T, weights)) * open_places
        place = np.flatnonzero(shares > 1e-6 * shares.max())[-1]
        sums[place] = weights
        bounds[:, place] = low, high
        open_places[place] = False
    return sums, bounds
