"""Leave-one-out fits for a tile of rows at once, from one expansion of the whole likelihood.

The expansion is of fourth order: each entry of the Hessian is a quadratic in the displacement from
the maximum, by finite differences. The left-out row's own term is exact. The part that the fourth
order plays in a held-out log density serves as a bound on its error.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..elementary import clip
from ..jit import algebra, formula
from ..lanes import any_lane, as_vectors, select
from ..memory import copy, offset, scratch
from .cholesky import factorise, is_unblocked, newton_decrement, newton_step
from .densities import count_terms, triangle
from .model import (
    LOCATION,
    OWN_BLOCK,
    REST_BLOCK,
    SPARE_BLOCK,
    Data,
    KernelModel,
    Quadratic,
    count_columns,
    quadratic_at,
    quadratic_size,
    work_block,
)
from .terms import evaluate, evaluate_each, evaluate_each_at

_PROBE = 0.02  # the finite difference, in conditional standard errors
_MAX_STEPS = 3  # of Newton's method; what they leave unconverged counts in the error
_NEGLIGIBLE = 0.01  # the share of the tolerance below which a further step is not worth taking


class Tile(NamedTuple):
    """Pointers to vectors, for rows that are each left out in turn."""

    number: int
    removed: Any  # how many copies of the row
    refit: Any  # a vector for each free coefficient
    remainder: Any  # the log likelihood of the other rows, at the whole fit
    score: Any
    error: Any


@formula
def expansion_size(q: int) -> int:
    """Each entry of the Hessian has a factor for each displacement, then for each pair of them."""
    return triangle(q) * (q + triangle(q))


@formula
def _probe(
    model: KernelModel, data: Data, maximum: Quadratic, moved: Quadratic, change: Any
) -> None:
    """The change in the Hessian at a moved point, which is then put back."""
    q = model.layout.n_free
    evaluate(model, data, moved)
    for t in range(triangle(q)):
        change[t] = moved.hessian[t] - maximum.hessian[t]
    copy(maximum.point, moved.point, q)


@algebra
def expand(model: KernelModel, data: Data, maximum: Quadratic, expansion: Any) -> None:
    q = model.layout.n_free
    n_entries = triangle(q)
    moved = quadratic_at(scratch(expansion, quadratic_size(q)), q)
    probes = scratch(expansion, q)
    ahead = scratch(expansion, n_entries)
    other = scratch(expansion, n_entries)
    # Newton's last step did not update the Hessian, and second differences would magnify that.
    evaluate(model, data, maximum)
    copy(maximum.point, moved.point, q)
    for a in range(q):
        h = _PROBE / np.sqrt(abs(maximum.hessian[triangle(a) + a]))
        if model.layout.role[a] != LOCATION and model.layout.column[a] == 0:
            h = min(h, _PROBE)
        probes[a] = h
        moved.point[a] += h
        _probe(model, data, maximum, moved, ahead)
        moved.point[a] -= h
        _probe(model, data, maximum, moved, other)
        for t in range(n_entries):
            factors = offset(expansion, t * (q + n_entries))
            factors[a] = (ahead[t] - other[t]) * (0.5 / h)
            factors[q + triangle(a) + a] = (ahead[t] + other[t]) * (0.5 / (h * h))
        for b in range(a):
            k = probes[b]
            moved.point[a] += h
            moved.point[b] += k
            _probe(model, data, maximum, moved, other)
            for t in range(n_entries):
                factors = offset(expansion, t * (q + n_entries))
                by_b = k * (factors[b] + k * factors[q + triangle(b) + b])
                factors[q + triangle(a) + b] = (other[t] - ahead[t] - by_b) * (1.0 / (h * k))


@formula
def subtract_rows(whole: Quadratic, removed: Any, own: Quadratic, q: int, rest: Quadratic) -> None:
    """The terms of the whole likelihood less each row's own."""
    for t in range(count_terms(q)):
        rest.value[t] = whole.value[t] - removed * own.value[t]


@formula
def _follow_expansion(
    data: Data,
    maximum: Quadratic,
    expansion: Any,
    point: Any,
    q: int,
    rest: Quadratic,
    last_order: Any,
) -> None:
    """Add the change from the maximum to each row's point, in the gradient and the Hessian.

    `last_order` gets the fourth order's part in the gradient.
    """
    n_entries = triangle(q)
    shift = work_block(data, SPARE_BLOCK, q)
    products = offset(shift, q)
    for a in range(q):
        shift[a] = point[a] - maximum.point[a]
        last_order[a] = 0.0
        for b in range(a + 1):
            products[triangle(a) + b] = shift[a] * shift[b]
    for a in range(q):
        for b in range(a + 1):
            t = triangle(a) + b
            factors = offset(expansion, t * (q + n_entries))
            third = fourth = 0.0
            for c in range(q):
                third += factors[c] * shift[c]
            for c in range(n_entries):
                fourth += factors[q + c] * products[c]
            rest.hessian[t] += third + fourth
            # The Hessian's mean along the way gives the gradient's change.
            mean_of_fourth = fourth * (1 / 3)
            mean = maximum.hessian[t] + 0.5 * third + mean_of_fourth
            rest.gradient[a] += mean * shift[b]
            last_order[a] += mean_of_fourth * shift[b]
            if b < a:
                rest.gradient[b] += mean * shift[a]
                last_order[b] += mean_of_fourth * shift[a]


@formula
def _step_in_box(model: KernelModel, hessian: Any, points: Any, step: Any, moved: Any) -> Any:
    """Return how far the bounds held each row's step back, as a decrement."""
    cut = 0.0
    for a in range(model.layout.n_free):
        wanted = points[a] + step[a]
        moved[a] = clip(wanted, model.lower[a], model.upper[a])
        cut += abs(hessian[triangle(a) + a]) * (moved[a] - wanted) * (moved[a] - wanted)
    return cut


@algebra
def refit_tile(
    model: KernelModel, data: Data, maximum: Quadratic, expansion: Any, tolerance: float, tile: Tile
) -> None:
    """Fill all of the tile but the numbers removed."""
    q = model.layout.n_free
    own = quadratic_at(work_block(data, OWN_BLOCK, q), q)
    rest = quadratic_at(work_block(data, REST_BLOCK, q), q)
    is_free = scratch(tile.refit, q)
    step = scratch(tile.refit, q)
    last_order = scratch(tile.refit, q)
    factor = rest.hessian
    is_counted = as_vectors(data.counts)[tile.number] > 0.0
    decrement = 0.0
    for iteration in range(_MAX_STEPS):
        if iteration == 0:
            copy(maximum.point, own.point, q)
            evaluate_each_at(model, data, tile.number, maximum.point, own.value)
        else:
            copy(tile.refit, own.point, q)
            evaluate_each(model, data, tile.number, own.point, own.value)
        subtract_rows(maximum, tile.removed[0], own, q, rest)
        if iteration == 0:
            tile.remainder[0] = rest.value[0]
        else:
            _follow_expansion(data, maximum, expansion, own.point, q, rest, last_order)
        for a in range(q):
            is_free[a] = is_unblocked(
                own.point[a], rest.gradient[a], model.lower[a], model.upper[a]
            )
        least_pivot = factorise(rest.hessian, is_free, q, factor)
        previous = decrement
        decrement = newton_step(factor, is_free, q, rest.gradient, step)
        cut = _step_in_box(model, maximum.hessian, own.point, step, tile.refit)
        # Where the rows leave a coefficient open, a step costs nothing until a bound cuts it.
        unconverged = decrement + cut if count_columns(model.layout) > 1 else decrement
        if iteration == 1:
            # The next decrement is at most the geometric continuation, unless a bound was met.
            is_falling = (cut == 0.0) & (decrement < previous)
            unconverged = select(is_falling, decrement * decrement / previous, unconverged)
            if not any_lane(is_counted & (unconverged > (_NEGLIGIBLE * tolerance) ** 2)):
                break
    score = own.value[0]
    for a in range(q):
        score += own.gradient[a] * (tile.refit[a] - own.point[a])
    tile.score[0] = score
    # By Cauchy and Schwarz, an error in the gradient moves the score by at most this.
    in_gradient = unconverged + newton_decrement(factor, is_free, q, last_order, step)
    sensitivity = newton_decrement(factor, is_free, q, own.gradient, step)
    is_sound = (least_pivot > 0.0) & (own.value[0] > -np.inf)
    tile.error[0] = select(is_sound, math.sqrt(in_gradient * sensitivity), np.inf)
