"""The points beyond a lattice that give the predictive its tails."""

import math

import numpy as np
from numpy import ndarray

from ..posterior import Posterior
from ..prior import Prior
from ..tails import COVERED_DEPTH, MULTIPLES, farthest, widening_ends
from .basins import Region
from .conditional_modes import Modes
from .target import theta_at


def _receding_links(mode: Modes, axis: int, end: float, bulk: ndarray, reach: float) -> ndarray:
    """Links at growing distances from a mode, from beyond the bulk's towards one end of an axis."""
    centre = mode.at[0, axis]
    extent = bulk[:, axis].max() - centre if end > centre else centre - bulk[:, axis].min()
    distances = max(extent, mode.widths[0, axis]) * MULTIPLES
    n_inside = distances.searchsorted(abs(end - centre))
    links = mode.at.repeat(min(n_inside + 1, distances.searchsorted(reach)), axis=0)
    links[:, axis] += math.copysign(1, end - centre) * distances[: len(links)]
    links[n_inside:, axis] = end
    return links


def with_far_points(posterior: Posterior, prior: Prior, region: Region, bulk: ndarray) -> Posterior:
    """Add points that widen the tails. Each has the mass of a mode of its density, by Laplace."""
    family = prior.hypothesis.family
    target, mode = region.basin
    sequences = [
        _receding_links(mode, prior.free.index(a), end, bulk, farthest(family.parameters[a]))
        for a, ends in widening_ends(prior).items()
        for end in ends
    ]
    if not sequences:
        return posterior
    links = np.concatenate(sequences)
    log_shares = target.log_density(links) + (math.log(region.share) - mode.log_density[0])
    axes = {family.roles[a]: axis for axis, a in enumerate(prior.free)}
    lower, upper = prior.bounds
    if axes.keys() >= {"location", "scale"} and np.isinf(upper - lower)[axes["location"]]:
        # The location's spread grows with the scale.
        log_shares += links[:, axes["scale"]] - mode.at[0, axes["scale"]]
    kept = (log_shares > -np.inf) & (log_shares < -COVERED_DEPTH)
    return posterior.with_points(theta_at(prior, links[kept]), log_shares[kept])
