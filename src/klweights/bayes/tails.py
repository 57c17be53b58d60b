"""Points far out in a posterior's tails.

A value far from the data is predicted by parameters far from the fit, above all by a large scale.
Without them the predictive would have too light tails, or an end point, and a false infinite KL.
"""

import math

import numpy as np
from numpy import ndarray

from ..hypotheses.hypothesis import Hypothesis
from ..hypotheses.parameter import Parameter
from ..kernels.links import Link
from .prior import Prior

# Distances from the mode, as multiples of the farthest ordinary point's. Their ratio bounds the
# relative error of a far value's log density. The last few only have to be far enough.
MULTIPLES = np.concatenate([1.35 ** np.arange(1, 41), np.geomspace(1e7, 1e110, 8)])
COVERED_DEPTH = 10.0  # the ordinary points stand for any with over exp(-10) of the mass
# Of a scale to the mode's: KL looks as far as 1e100, and its square is finite.
_MAX_LOG_RATIO = 350.0


def _shape_nearest_zero(hypothesis: Hypothesis, shape: int) -> float:
    return min(max(0.0, hypothesis.lower[shape]), hypothesis.upper[shape])


def widening_ends(prior: Prior) -> dict[int, tuple[float, ...]]:
    """For some free parameters, the ends of the link's range towards which the tails grow."""
    hypothesis = prior.hypothesis
    if hypothesis.family.discrete:
        return {}
    roles = hypothesis.family.roles
    lower, upper = prior.bounds
    ranges = {a: (lower[axis], upper[axis]) for axis, a in enumerate(prior.free)}
    ends: dict[int, tuple[float, ...]] = {a: ranges[a][1:] for a in ranges if roles[a] == "scale"}
    ends |= {a: ranges[a][:1] for a in ranges if roles[a] == "rate"}
    # An unbounded scale gives polynomial tails, which leave the other parameters nothing to add.
    bounded = all(math.isfinite(end) for (end,) in ends.values())
    if bounded:
        shapes = [a for a in ranges if roles[a] == "shape"]
        ends |= {a: (-math.inf,) for a in shapes if ranges[a][0] == -math.inf}
    if hypothesis.family.end_point:
        location, _, shape = hypothesis.family.end_point
        if bounded and location in ranges:
            ends[location] = ranges[location]
        if shape in ranges:
            ends[shape] = (_shape_nearest_zero(hypothesis, shape),)
    return ends


def farthest(parameter: Parameter) -> float:
    """How far from the mode's a link may lie."""
    return math.inf if parameter.link == Link.IDENTITY else _MAX_LOG_RATIO


def is_beyond(theta: ndarray, bulk: ndarray) -> ndarray:
    """Which points have a parameter outside the range of some others'."""
    return ((theta < bulk.min(axis=0)) | (theta > bulk.max(axis=0))).any(axis=1)


def widest_point(hypothesis: Hypothesis, theta: ndarray) -> ndarray | None:
    """A point with the support of the true predictive, if the support varies with the parameters.

    Where the ranges let an end point run off, the limit is that of a shape of 0.
    """
    if not hypothesis.family.end_point or not hypothesis.n_free or hypothesis.formulas:
        return None
    location, scale, shape = hypothesis.family.end_point
    point = theta[theta[:, scale].argmax()].copy()
    point[shape] = _shape_nearest_zero(hypothesis, shape)
    limit = point.copy()
    limit[shape] = 0.0
    if hypothesis.family.support(*point) == hypothesis.family.support(*limit):
        return point if hypothesis.lower[shape] < hypothesis.upper[shape] else None
    point[location] = hypothesis.upper[location] if point[shape] < 0 else hypothesis.lower[location]
    point[scale] = hypothesis.upper[scale]
    return point if np.isfinite(point).all() else limit
