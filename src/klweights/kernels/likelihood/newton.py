"""Newton's method in a box, to a local maximum of the likelihood."""

from typing import Any

import numpy as np

from ..elementary import clip
from ..jit import algebra, formula, routine
from ..lanes import select
from ..memory import copy, scratch
from .cholesky import change_in_gradient, factorise, is_unblocked, newton_step
from .densities import triangle
from .model import LOCATION, NONE, Data, KernelModel, Quadratic, count_columns, quadratic_size
from .terms import evaluate

CONVERGED = 1e-9  # the Newton decrement; the last step, taken unchecked, squares it
FEW_STEPS = 40  # enough from a good start
MANY_STEPS = 2000

_STATIONARY = 1e-14  # a decrement that ends the search even at a bound or a saddle
_LONGEST_STEP = 2.0  # on a link scale other than a location's
_ROUNDING = 1e-13  # of the log likelihood, relative to its size
_HIDDEN_GAIN = 1e-5  # close to the maximum, rounding may hide a gain of this size
_MAX_BACKTRACKS = 40
_BACKTRACK = 0.4
# Of the penalty on a row's parameter beyond its limits.
_FIRST_STIFFNESS = 100.0
_LAST_STIFFNESS = 1e9
_STIFFENING = 100.0
_COLLAPSED = 1e22  # the curvature of a scale that is lost in the rounding of the values
_MOST_UNROLLED = 3  # coefficients: every built-in family without covariates


@formula
def _solve_in_box(
    lower: Any, upper: Any, here: Quadratic, held: int, step: Any, q: int
) -> tuple[float, bool]:
    """The Newton step outside the active set. Return its decrement, and whether H is concave."""
    is_free = scratch(step, q)
    factor = scratch(step, triangle(q))
    for a in range(q):
        is_free[a] = is_unblocked(here.point[a], here.gradient[a], lower[a], upper[a])
        is_free[a] *= a != held
    for _ in range(2):
        is_concave = factorise(here.hessian, is_free, q, factor) > 0.0
        decrement = newton_step(factor, is_free, q, here.gradient, step)
        # The step may press on a bound that the gradient does not.
        n_blocked = 0.0
        for a in range(q):
            moves = is_unblocked(here.point[a], step[a], lower[a], upper[a])
            n_blocked += is_free[a] * (1.0 - moves)
            is_free[a] *= moves
        if n_blocked == 0.0:
            break
    return decrement, is_concave


@routine
def _solve_unrolled(
    lower: Any, upper: Any, here: Quadratic, held: int, step: Any, q: int
) -> tuple[float, bool]:
    """With a constant size, the compiler unrolls the loops and keeps the matrix in registers."""
    if q == 1:
        return _solve_in_box(lower, upper, here, held, step, 1)
    if q == 2:
        return _solve_in_box(lower, upper, here, held, step, 2)
    return _solve_in_box(lower, upper, here, held, step, _MOST_UNROLLED)


@formula
def _bounded_step(model: KernelModel, here: Quadratic, held: int, step: Any) -> tuple[float, bool]:
    q = model.layout.n_free
    if q <= _MOST_UNROLLED:
        return _solve_unrolled(model.lower, model.upper, here, held, step, q)
    return _solve_in_box(model.lower, model.upper, here, held, step, q)


@formula
def _bound_ahead(model: KernelModel, step: Any, a: int) -> float:
    return model.upper[a] if step[a] > 0.0 else model.lower[a]


@formula
def _longest_step(model: KernelModel, point: Any, step: Any) -> tuple[float, int]:
    """The share of the step to try first, and the coefficient whose bound it meets."""
    length = 1.0
    blocking = NONE
    for a in range(model.layout.n_free):
        is_intercept = model.layout.column[a] == 0
        if (
            is_intercept
            and model.layout.role[a] != LOCATION
            and length * abs(step[a]) > _LONGEST_STEP
        ):
            length = _LONGEST_STEP / abs(step[a])
            blocking = NONE
        room = _bound_ahead(model, step, a) - point[a]
        if length * abs(step[a]) > abs(room):
            length = room / step[a]
            blocking = a
    return length, blocking


@formula
def _take_last_step(model: KernelModel, here: Quadratic, step: Any, length: float) -> None:
    """Move by the quadratic model, with no new evaluation."""
    q = model.layout.n_free
    for a in range(q):
        step[a] *= length
    for a in range(q):
        here.value[0] += select(step[a] == 0.0, 0.0, 0.5 * here.gradient[a] * step[a])
        here.gradient[a] += change_in_gradient(here.hessian, step, q, a)
        here.point[a] = clip(here.point[a] + step[a], model.lower[a], model.upper[a])


@formula
def _line_search(
    model: KernelModel,
    data: Data,
    here: Quadratic,
    step: Any,
    length: float,
    blocking: int,
    needed: float,
) -> bool:
    """Backtrack until the log likelihood is at least `needed`. Return whether it is."""
    q = model.layout.n_free
    start = scratch(step, q)
    copy(here.point, start, q)
    for _ in range(_MAX_BACKTRACKS):
        for a in range(q):
            here.point[a] = clip(start[a] + length * step[a], model.lower[a], model.upper[a])
        if blocking != NONE:
            here.point[blocking] = _bound_ahead(model, step, blocking)
        evaluate(model, data, here)
        if here.value[0] >= needed:
            return True
        length *= _BACKTRACK
        blocking = NONE
    copy(start, here.point, q)
    return False


@formula
def _has_collapsed(model: KernelModel, here: Quadratic) -> bool:
    """With slopes, the density can close in on rows that share no value."""
    if count_columns(model.layout) > 1:
        for a in range(model.layout.n_free):
            if abs(here.hessian[triangle(a) + a]) > _COLLAPSED:
                return True
    return False


@algebra
def _ascend(
    model: KernelModel, data: Data, here: Quadratic, held: int, tolerance: float, max_steps: int
) -> bool:
    step = scratch(here.point, model.layout.n_free)
    evaluate(model, data, here)
    for _ in range(max_steps):
        if not here.value[0] > -np.inf or _has_collapsed(model, here):
            break
        decrement, is_concave = _bounded_step(model, here, held, step)
        if not decrement < np.inf:
            break
        length, blocking = _longest_step(model, here.point, step)
        rounding = _ROUNDING * abs(here.value[0])
        enough = tolerance if is_concave and blocking == NONE else _STATIONARY
        if decrement < enough + _HIDDEN_GAIN * rounding:
            _take_last_step(model, here, step, length)
            return True
        needed = here.value[0]
        if is_concave and length * decrement < _HIDDEN_GAIN + rounding:
            needed -= _HIDDEN_GAIN + rounding
        if not _line_search(model, data, here, step, length, blocking, needed):
            break
    here.value[0] = np.nan
    return False


@algebra
def _ascend_within_limits(
    model: KernelModel, data: Data, here: Quadratic, held: int, tolerance: float, max_steps: int
) -> bool:
    """Stiffen the penalty until that changes little. A stiff one at once would stall the steps."""
    size = quadratic_size(model.layout.n_free)
    softer = scratch(here.point, size)
    data.stiffness[0] = _FIRST_STIFFNESS
    is_found = _ascend(model, data, here, held, tolerance, max_steps)
    while is_found and data.stiffness[0] < _LAST_STIFFNESS:
        copy(here.point, softer, size)
        value = here.value[0]
        data.stiffness[0] *= _STIFFENING
        if not _ascend(model, data, here, held, tolerance, FEW_STEPS):
            copy(softer, here.point, size)
        if value - here.value[0] < max(tolerance, _HIDDEN_GAIN):
            break
    data.stiffness[0] = 0.0
    return is_found


@formula
def newton(
    model: KernelModel, data: Data, here: Quadratic, held: int, tolerance: float, max_steps: int
) -> bool:
    """Move to a local maximum, with one coefficient `held` or NONE. Return whether there is one.

    If not, the value is NaN.
    """
    if model.limits.parameter == NONE:
        return _ascend(model, data, here, held, tolerance, max_steps)
    return _ascend_within_limits(model, data, here, held, tolerance, max_steps)
