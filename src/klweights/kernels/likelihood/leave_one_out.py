"""Score each row of a resample under the fit without it."""

from typing import Any

import numpy as np

from ..jit import algebra, formula, routine
from ..lanes import TILE, any_lane, as_floats, as_vectors, select
from ..memory import copy, offset, scratch
from .densities import triangle
from .expansion import Tile, expand, expansion_size, refit_tile
from .model import (
    NONE,
    OWN_BLOCK,
    Data,
    KernelModel,
    count_columns,
    count_tiles,
    rows_in_tile,
    sample_size,
    work_block,
)
from .newton import CONVERGED, FEW_STEPS, newton
from .other_maxima import flag_other_maxima
from .scan import Scan, collapses, fit_at, global_maximum, scan_at, scan_size
from .terms import evaluate_each

_ALWAYS_REFIT = 20  # up to this sample size, refits cost no more than the expansion
_MOST_EXPANDED = 64  # coefficients: the expansion then takes 36 MB a thread
_REFIT_ERROR = 1e-7
_LIMIT_ERROR = 1e-5  # of a refit that a penalty holds to its limits
_SATURATED = 1e8  # a count over its variance, where the search has stopped short of a mean of 0
_SAFETY = 10.0  # the expansion's error estimate can fall short, and a missed tie moves a weight
_USEFUL_ERROR = 1.0  # past this, the expansion's point is a worse start than the whole fit


@formula
def leave_one_out_size(model: KernelModel) -> int:
    return scan_size(model) + expansion_size(min(model.layout.n_free, _MOST_EXPANDED))


@formula
def _is_worth_expanding(model: KernelModel, data: Data) -> bool:
    """With many coefficients for the rows, refits cost less. And no polynomial follows a limit."""
    q = model.layout.n_free
    return q <= _MOST_EXPANDED and triangle(q) < 2 * data.size and model.limits.parameter == NONE


@formula
def _refit(model: KernelModel, data: Data, whole: Scan, spare: Scan, is_local: bool) -> bool:
    """Fit in full: from the point in the spare scan's last fit if `is_local`, or else globally."""
    best = fit_at(spare, model.n_nodes)
    if is_local and newton(model, data, best, NONE, CONVERGED, FEW_STEPS):
        return True
    return sample_size(data) > 0.0 and global_maximum(model, data, whole, spare)


@formula
def _refit_in_full(
    model: KernelModel,
    data: Data,
    whole: Scan,
    spare: Scan,
    tile: Tile,
    wanted: Any,
    is_contested: Any,
) -> None:
    """Replace the tile's scores where `wanted` flags them. They are NaN if there is no refit."""
    q = model.layout.n_free
    refit = fit_at(spare, model.n_nodes).point
    lanes = as_floats(tile.refit)
    is_found = scratch(wanted, 1)
    is_found[0] = 0.0
    for j in range(rows_in_tile(data, tile.number)):
        if as_floats(wanted)[j] == 0.0:
            continue
        copy(fit_at(whole, model.n_nodes).point, refit, q)
        if as_floats(tile.error)[j] < _USEFUL_ERROR:
            for a in range(q):
                refit[a] = lanes[a * TILE + j]
        row = tile.number * TILE + j
        data.counts[row] -= as_floats(tile.removed)[j]
        is_local = as_floats(is_contested)[j] == 0.0
        as_floats(is_found)[j] = _refit(model, data, whole, spare, is_local)
        data.counts[row] += as_floats(tile.removed)[j]
        for a in range(q):
            lanes[a * TILE + j] = refit[a]
    terms = work_block(data, OWN_BLOCK, q)
    evaluate_each(model, data, tile.number, tile.refit, terms)
    if model.is_discrete and count_columns(model.layout) > 1:
        is_impossible = abs(terms[1]) > _SATURATED * abs(terms[1 + q])
        terms[0] = select(is_impossible & (terms[0] < -1.0), -np.inf, terms[0])
    exact = select(is_found[0] > 0.0, terms[0], np.nan)
    tile.score[0] = select(wanted[0] > 0.0, exact, tile.score[0])


@routine
def _largest(values: Any, size: int) -> float:
    largest = 0.0
    for j in range(size):
        largest = max(largest, values[j])
    return largest


@routine
def _store(vector: Any, out: Any, size: int) -> None:
    copy(as_floats(vector), out, size)


@algebra
def leave_one_out(
    model: KernelModel,
    data: Data,
    whole: Scan,
    work: Any,
    every_copy: bool,
    tolerance: float,
    scores: Any,
) -> float:
    """Fill the scores, and return a bound on their error.

    A refit replaces the expansion where its error may exceed `tolerance`. At zero, every refit is
    global.
    """
    maximum = fit_at(whole, model.n_nodes)
    spare = scan_at(model, work)
    expansion = offset(work, scan_size(model))
    removed = scratch(data.design, 1)
    refit = scratch(data.design, model.layout.n_free)
    remainder = scratch(data.design, 1)
    score = scratch(data.design, 1)
    error = scratch(data.design, 1)
    is_contested = scratch(data.design, 1)
    needs_refit = scratch(data.design, 1)
    largest_error = scratch(data.design, 1)

    n = sample_size(data)
    most_removed = _largest(data.counts, data.size) if every_copy else 1.0
    # Without its smallest value, a sample's second smallest is the minimum.
    is_expanded = tolerance > 0.0 and not collapses(model.ties, data, n - most_removed, 2)
    is_expanded = is_expanded and _is_worth_expanding(model, data)
    if is_expanded:
        expand(model, data, maximum, expansion)
    largest_error[0] = 0.0
    for number in range(count_tiles(data.size)):
        tile = Tile(number, removed, refit, remainder, score, error)
        counts = as_vectors(data.counts)[number]
        removed[0] = select(every_copy, counts, 1.0)
        if is_expanded:
            refit_tile(model, data, maximum, expansion, tolerance, tile)
            flag_other_maxima(model, data, whole, tile, is_contested)
        else:
            copy(maximum.point, refit, model.layout.n_free)
            is_contested[0] = 1.0
            error[0] = np.inf
        is_counted = counts > 0.0
        is_accurate = (is_contested[0] == 0.0) & (error[0] < tolerance) & (n > _ALWAYS_REFIT)
        stands = is_counted & is_accurate
        largest_error[0] = select(
            stands & (error[0] > largest_error[0]), error[0], largest_error[0]
        )
        needs_refit[0] = select(stands, 0.0, counts)
        if any_lane(needs_refit[0] > 0.0):
            _refit_in_full(model, data, whole, spare, tile, needs_refit, is_contested)
        score[0] = select(is_counted, score[0], 0.0)
        _store(score, offset(scores, number * TILE), rows_in_tile(data, number))
    least_error = _REFIT_ERROR if model.limits.parameter == NONE else _LIMIT_ERROR
    return max(least_error, _SAFETY * _largest(as_floats(largest_error), TILE))
