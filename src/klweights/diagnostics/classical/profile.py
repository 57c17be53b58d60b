"""Profile likelihood intervals."""

import math
from collections.abc import Callable

import numpy as np

from ...fitting.coordinates import Coordinates
from ...fitting.infinities import reported_sum
from ...fitting.model import Model
from ...hypotheses.fits import Fits

_MAX_STEPS = 60
_GROWTH = 3  # of each step outward
_APPROACH = 8  # each step divides the distance to a bound that cannot be reached by this
_TOLERANCE = 1e-9  # of a root, as a share of its bracket
_LARGEST_DEVIANCE = 1e4  # stands for an infinite one, which would stall the root finder


def _first_root(
    excess: Callable[[float], float], start: float, step: float, bound: float, *, reachable: bool
) -> float:
    """On the way from `start`, where `excess` is negative, to `bound`; failing that, the bound."""
    from scipy.optimize import brentq

    inner = start
    for _ in range(_MAX_STEPS):
        if inner == bound:
            break
        outer = inner + math.copysign(step, bound - start)
        if abs(outer - start) >= abs(bound - start):
            outer = bound if reachable else bound + (inner - bound) / _APPROACH
        if outer == bound and not reachable:
            break
        if excess(outer) > 0:
            tolerance = max(_TOLERANCE * abs(outer - inner), math.ulp(0.0))
            return brentq(excess, inner, outer, xtol=tolerance)
        inner = outer
        step *= _GROWTH
    return bound


def _first_step(model: Model, place: int, estimate: float) -> float:
    """About a standard error."""
    design = model.design
    observations = model.observations
    owner = design.owners[place]
    size = abs(estimate)
    if owner in design.sloped:
        size = float(abs(design.to_box(model.basis.matrix.T)[:, place]).max())
    if model.family.parameters[owner].role == "location":
        size = float(np.ptp(observations.values)) * (size if owner in design.sloped else 1.0)
    return (size or 1.0) / math.sqrt(observations.n)


def likelihood_interval(model: Model, best: Fits, place: int, quantile: float) -> list[float]:
    """Around a coefficient's estimate, the values whose profile deviance is at most `quantile`."""
    design = model.design

    def excess(value: float) -> float:
        held = model.with_range(place, value, value).fit()
        deviance = 2 * (best.log_likelihood[0] - held.log_likelihood[0])
        # The root of the deviance is close to a straight line.
        return math.sqrt(min(max(deviance, 0.0), _LARGEST_DEVIANCE)) - math.sqrt(quantile)

    space = Coordinates(model)
    finite = (
        np.array(space.coefficients(space.of_fit(best.theta[0])))
        if design.slopes
        else best.theta[0]
    )
    estimate = design.to_box(finite)[place].clip(design.lower[place], design.upper[place])
    step = _first_step(model, place, estimate)
    parameter = model.family.parameters[design.owners[place]]
    is_slope = design.owners[place] in design.sloped
    ends = []
    for bound in design.lower[place], design.upper[place]:
        if math.isinf(bound) and reported_sum(model, best.theta[0], place) == bound:
            ends.append(bound)
            continue
        reachable = (
            math.isfinite(bound) if is_slope else parameter.closed or bound not in parameter.domain
        )
        ends.append(_first_root(excess, estimate, step, bound, reachable=reachable))
    return ends
