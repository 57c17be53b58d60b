"""The global maximum of the likelihood.

Where there may be several local ones, one coefficient is scanned: the others are fitted at each of
its nodes, and Newton's method starts from every node that may have a maximum next to it.
"""

from typing import Any, NamedTuple

import numpy as np

from ..elementary import clip
from ..jit import algebra, formula, routine
from ..memory import copy, offset
from .cold_start import cold_start
from .model import (
    LOCATION,
    NONE,
    Data,
    KernelModel,
    Quadratic,
    TieRule,
    quadratic_at,
    quadratic_size,
    sample_size,
)
from .newton import CONVERGED, FEW_STEPS, MANY_STEPS, newton

_NODE_TOLERANCE = 0.02  # the Newton decrement, for a fit that only has to show the profile's shape
# A rise to the next node that falls short of this share of what the two slopes promise may hide a
# local maximum, unless it is large anyway.
_STEADY_SHARE = 0.8
_LARGE_RISE = 1.0


class Scan(NamedTuple):
    """Pointers to a fit for each node and a last one, the global maximum."""

    is_maximum: Any  # for each node, whether its fit was moved on to a local maximum
    fits: Any
    n_free: int


@formula
def scan_size(model: KernelModel) -> int:
    return model.n_nodes + (model.n_nodes + 1) * quadratic_size(model.layout.n_free)


@formula
def scan_at(model: KernelModel, start: Any) -> Scan:
    return Scan(start, offset(start, model.n_nodes), model.layout.n_free)


@formula
def fit_at(scan: Scan, node: int) -> Quadratic:
    return quadratic_at(offset(scan.fits, node * quadratic_size(scan.n_free)), scan.n_free)


@routine
def collapses(ties: TieRule, data: Data, n: float, n_lowest: int) -> bool:
    """Whether too many of n values tie. For ties at the minimum, it looks at the lowest few."""
    if ties.share == np.inf:
        return False
    for j in range(data.size):
        if data.counts[j] > 0:
            if data.counts[j] >= ties.share * n and ties.low <= data.x[j] <= ties.high:
                return True
            n_lowest -= 1
            if ties.at_minimum and n_lowest == 0:
                break
    return False


@formula
def _maximise(model: KernelModel, data: Data, here: Quadratic, held: int, tolerance: float) -> None:
    """From the point or, if that fails, from a cold start."""
    for max_steps in (FEW_STEPS, MANY_STEPS):
        if newton(model, data, here, held, tolerance, max_steps):
            return
        cold_start(model, data, here, held)
    here.value[0] = np.nan


@formula
def _fit_like_previous(model: KernelModel, data: Data, starts: Scan, scan: Scan, node: int) -> bool:
    """Try a start from the previous node's fit, which saves steps.

    It is that fit itself or, if the nodes have starts, this one's moved as the previous one's did.
    """
    # Neighbouring locations can lie in different clusters, whose fits have nothing in common.
    if node == 0 or model.layout.role[model.scanned] == LOCATION:
        return False
    here = fit_at(scan, node)
    previous = fit_at(scan, node - 1)
    if np.isnan(here.point[0]):
        copy(previous.point, here.point, scan.n_free)
    elif starts.is_maximum[node - 1]:  # then that start lies away from its node
        return False
    else:
        for a in range(scan.n_free):
            moved = previous.point[a] - fit_at(starts, node - 1).point[a]
            here.point[a] = clip(here.point[a] + moved, model.lower[a], model.upper[a])
    here.point[model.scanned] = model.nodes[node]
    return newton(model, data, here, model.scanned, _NODE_TOLERANCE, FEW_STEPS)


@formula
def _rises_steadily(model: KernelModel, scan: Scan, node: int) -> bool:
    """Whether the profile rises from this node to a neighbour, with no room for a maximum."""
    here = fit_at(scan, node)
    slope = here.gradient[model.scanned]
    neighbour = node + 1 if slope > 0.0 else node - 1
    if not 0 <= neighbour < model.n_nodes:
        return False
    there = fit_at(scan, neighbour)
    mean_slope = 0.5 * (slope + there.gradient[model.scanned])
    promised = mean_slope * (model.nodes[neighbour] - model.nodes[node])
    return there.value[0] - here.value[0] > max(min(_STEADY_SHARE * promised, _LARGE_RISE), 0.0)


@algebra
def global_maximum(model: KernelModel, data: Data, starts: Scan, scan: Scan) -> bool:
    """Fill the scan, starting from the points of another. Return whether there is a maximum."""
    q = scan.n_free
    best = fit_at(scan, model.n_nodes)
    copy(starts.fits, scan.fits, (model.n_nodes + 1) * quadratic_size(q))
    best.value[0] = np.nan
    if collapses(model.ties, data, sample_size(data), 1):
        return False
    if model.n_nodes == 0:
        _maximise(model, data, best, NONE, CONVERGED)
    for node in range(model.n_nodes):
        here = fit_at(scan, node)
        if not _fit_like_previous(model, data, starts, scan, node):
            copy(fit_at(starts, node).point, here.point, q)
            here.point[model.scanned] = model.nodes[node]
            _maximise(model, data, here, model.scanned, _NODE_TOLERANCE)
    for node in range(model.n_nodes):
        has_fit = fit_at(scan, node).value[0] > -np.inf
        scan.is_maximum[node] = has_fit and not _rises_steadily(model, scan, node)
    for node in range(model.n_nodes):
        here = fit_at(scan, node)
        found = scan.is_maximum[node] and newton(model, data, here, NONE, CONVERGED, MANY_STEPS)
        if found and not here.value[0] <= best.value[0]:
            copy(here.point, best.point, quadratic_size(q))
    return best.value[0] > -np.inf
