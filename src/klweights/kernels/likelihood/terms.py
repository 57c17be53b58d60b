"""The log likelihood and its derivatives in the coefficients: of all rows, or of each in a tile."""

from typing import Any

from ..elementary import clip
from ..jit import add, algebra, call, formula, routine
from ..lanes import TILE, as_floats, as_vectors, select
from ..links import Link, from_link
from ..memory import copy, offset, scratch
from .densities import count_terms, triangle
from .model import (
    EACH_BLOCK,
    NONE,
    TOTALS_BLOCK,
    Data,
    KernelModel,
    Quadratic,
    count_columns,
    count_tiles,
    quadratic_at,
    quadratic_size,
    rows_in_tile,
    work_block,
)

_MARGIN = 0.3  # on the link scale: how far a penalised parameter is followed beyond its limits
# A share of the curvature. It keeps Newton's step finite where the rows leave a coefficient open,
# and moves no maximum.
_RIDGE = 1e-12
_LEAST_CURVATURE = 1e-100


@formula
def _predict_links(model: KernelModel, point: Any, design: Any, links: Any) -> None:
    layout = model.layout
    for a in range(layout.n_parameters):
        links[a] = 0.0
    for k in range(layout.n_free):
        links[layout.parameter[k]] += point[k] * design[layout.column[k]]
    for k in range(layout.n_free, layout.n_coefficients):
        links[layout.parameter[k]] += model.lower[k] * design[layout.column[k]]


@routine
def _invert_each(link: int, row: Any, size: int) -> None:
    # A loop vectorises only if its link is a constant.
    if link == Link.LOG:
        for j in range(size):
            row[j] = from_link(Link.LOG, row[j])
    elif link == Link.LOGIT:
        for j in range(size):
            row[j] = from_link(Link.LOGIT, row[j])


@formula
def _shared_parameters(model: KernelModel, point: Any, theta: Any) -> None:
    """Without covariates all rows have the same parameters, which are then computed once."""
    layout = model.layout
    for k in range(layout.n_parameters):
        a = layout.parameter[k]
        theta[a] = from_link(layout.link[a], point[k] if k < layout.n_free else model.lower[k])


@formula
def _terms_of_each(model: KernelModel, data: Data, tile: int, slots: Any, terms: Any) -> None:
    """From the parameters at the start of `slots`."""
    layout = model.layout
    p = layout.n_parameters
    size = rows_in_tile(data, tile)
    if size < TILE:  # stray bits in the other lanes could be subnormal numbers, which are slow
        for t in range(count_terms(p)):
            slots[p + t] = 0.0
    call(model.each_terms, offset(data.x, tile * TILE), data.counts, size, as_floats(slots))
    design = offset(data.design, tile * count_columns(layout))
    for t in range(count_terms(layout.n_free)):
        term = slots[p + layout.source[t]]
        if layout.first_column[t] + layout.second_column[t] > 0:
            term = term * design[layout.first_column[t]] * design[layout.second_column[t]]
        terms[t] = term


@algebra
def evaluate_each(model: KernelModel, data: Data, tile: int, points: Any, terms: Any) -> None:
    """Fill the terms of each of a tile's rows, at that row's own point."""
    layout = model.layout
    slots = scratch(terms, quadratic_size(layout.n_parameters))
    _predict_links(model, points, offset(data.design, tile * count_columns(layout)), slots)
    limited, low, high = model.limits
    if limited != NONE:
        margin = _MARGIN if data.stiffness[0] > 0.0 else 0.0
        slots[limited] = clip(slots[limited], low - margin, high + margin)
    for a in range(layout.n_parameters):
        _invert_each(layout.link[a], as_floats(offset(slots, a)), rows_in_tile(data, tile))
    _terms_of_each(model, data, tile, slots, terms)


@algebra
def evaluate_each_at(model: KernelModel, data: Data, tile: int, point: Any, terms: Any) -> None:
    """Fill the terms of each of a tile's rows, at one point."""
    layout = model.layout
    slots = scratch(terms, max(quadratic_size(layout.n_parameters), layout.n_free))
    if count_columns(layout) > 1:
        copy(point, slots, layout.n_free)
        evaluate_each(model, data, tile, slots, terms)
        return
    theta = scratch(point, layout.n_parameters)
    _shared_parameters(model, point, theta)
    copy(theta, slots, layout.n_parameters)
    _terms_of_each(model, data, tile, slots, terms)


@algebra
def _add_penalty(model: KernelModel, data: Data, tile: int, point: Any, each: Quadratic) -> None:
    """No box of coefficients holds every row's parameter within its limits, so a penalty does."""
    layout = model.layout
    limited, low, high = model.limits
    design = offset(data.design, tile * count_columns(layout))
    links = scratch(design, layout.n_parameters)
    copy(point, each.point, layout.n_free)
    _predict_links(model, each.point, design, links)
    excess = links[limited] - clip(links[limited], low, high)
    stiffness = select(excess == 0.0, 0.0, data.stiffness[0])
    each.value[0] -= 0.5 * stiffness * excess * excess
    for a in range(layout.n_free):
        if layout.parameter[a] == limited:
            pull = stiffness * design[layout.column[a]]
            each.gradient[a] -= pull * excess
            for b in range(a + 1):
                if layout.parameter[b] == limited:
                    each.hessian[triangle(a) + b] -= pull * design[layout.column[b]]


@algebra
def _sum_over_tiles(model: KernelModel, data: Data, here: Quadratic) -> None:
    n_terms = count_terms(model.layout.n_free)
    each = quadratic_at(work_block(data, EACH_BLOCK, model.layout.n_free), model.layout.n_free)
    totals = work_block(data, TOTALS_BLOCK, model.layout.n_free)
    for t in range(n_terms):
        totals[t] = 0.0
    for tile in range(count_tiles(data.size)):
        evaluate_each_at(model, data, tile, here.point, each.value)
        if model.limits.parameter != NONE:
            _add_penalty(model, data, tile, here.point, each)
        counts = as_vectors(data.counts)[tile]
        for t in range(n_terms):
            totals[t] += select(counts > 0.0, counts * each.value[t], 0.0)
    for t in range(n_terms):
        total = 0.0
        for j in range(TILE):
            total = add(total, as_floats(totals)[t * TILE + j])
        here.value[t] = total
    for a in range(model.layout.n_free):
        diagonal = triangle(a) + a
        here.hessian[diagonal] -= _RIDGE * abs(here.hessian[diagonal]) + _LEAST_CURVATURE


@algebra
def evaluate(model: KernelModel, data: Data, here: Quadratic) -> None:
    """Fill the terms of the whole likelihood at the point."""
    layout = model.layout
    if count_columns(layout) > 1:
        _sum_over_tiles(model, data, here)
        return
    p = layout.n_parameters
    slots = scratch(here.point, quadratic_size(p))
    _shared_parameters(model, here.point, slots)
    call(model.sum_terms, data.x, data.counts, data.size, slots)
    for t in range(count_terms(layout.n_free)):
        here.value[t] = slots[p + layout.source[t]]
