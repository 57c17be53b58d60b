"""The spike-and-slab prior as one PyMC model per hypothesis.

Each free parameter is a function of an unconstrained variable "<name>_raw" whose posterior is near
the standard Normal, whatever the data's units. The potential "prior" holds the prior density with
the Jacobian of that map.
"""

import dataclasses
import math
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy import ndarray
from pymc.distributions.dist_math import normal_lcdf

from ...core.inference import NotApplicable
from ...data.observations import Observations
from ...hypotheses.family import Family
from ...hypotheses.hypothesis import Hypothesis
from ...hypotheses.ranges import Range
from ...kernels.links import Link, from_link
from ..prior import Prior
from ..quadrature.basins import Region
from ..quadrature.conditional_modes import Modes, conditional_modes
from ..quadrature.engine import Quadrature
from ..quadrature.target import Target, posterior_target, theta_at
from ..slab import Functions

ON_TENSORS = Functions(lambda z: normal_lcdf(0.0, 1.0, z), pt.arctan2)
# These keep a bound finite where no value presses on it.
_LEAST_DISTANCE = 1e-12
_LEAST_SCALE = 1e-150
_MAX_SCALE = 1e80  # PyTensor's gradients hold the cube of a scale, which must not overflow


def _number(value: Any) -> Any:
    """Numbers from the data stay out of the graph, so that compiled code serves other data too."""
    return pytensor.shared(np.float64(value))


def _bound(end: float) -> Any:
    return _number(end) if math.isfinite(end) else None


def _keeps_support(hypothesis: Hypothesis) -> int | None:
    """The parameter to narrow so that the data stay in the support: NUTS diverges at its edge."""
    if not hypothesis.family.end_point:
        return None
    location, scale, shape = hypothesis.family.end_point
    if hypothesis.lower[shape] == hypothesis.upper[shape] == 0:
        return None
    if hypothesis.lower[shape] <= 0 <= hypothesis.upper[shape]:
        return shape
    return next(
        (a for a in (scale, location, shape) if hypothesis.lower[a] < hypothesis.upper[a]), None
    )


def _narrowed(
    hypothesis: Hypothesis, a: int, theta: list[Any], x: ndarray, low: Any, high: Any
) -> tuple[Any, Any]:
    """The range of one link in which sigma + xi (x - mu) > 0 for every x. An open side is None."""
    places = hypothesis.family.end_point
    assert places is not None
    mu, sigma, xi = (theta[place] for place in places)
    least = _number(x.min())
    most = _number(x.max())
    ends_below = hypothesis.lower[places.shape] > 0
    floor = None
    ceiling = None
    if a == places.shape:
        floor = -1 / pt.maximum((most - mu) / sigma, _LEAST_DISTANCE)
        ceiling = 1 / pt.maximum((mu - least) / sigma, _LEAST_DISTANCE)
    elif a == places.scale:
        floor = pt.log(pt.maximum(xi * (mu - (least if ends_below else most)), _LEAST_SCALE))
    elif ends_below:
        ceiling = least + sigma / xi
    else:
        floor = most + sigma / xi
    if floor is not None:
        low = floor if low is None else pt.maximum(low, floor)
    if ceiling is not None:
        high = ceiling if high is None else pt.minimum(high, ceiling)
    return low, high


def _squeeze(raw: Any, centre: Any, spread: Any, low: Any, high: Any) -> tuple[Any, Any]:
    """centre + spread × raw, bent smoothly into a range; and the log derivative."""
    up = 0.0 if low is None else pt.softplus((low - centre) / spread - raw)
    down = 0.0 if high is None else pt.softplus(raw - (high - centre) / spread)
    log_slope = pt.log(spread) - up - down
    if low is not None and high is not None:
        log_slope += pt.log1mexp(pt.minimum((low - high) / spread, 0.0))
    return centre + spread * (raw + up - down), log_slope


@np.errstate(all="ignore")
def _follow_region(
    quadrature: Quadrature, region: Region | None
) -> tuple[Prior, Hypothesis, Target, Modes]:
    """The prior with its axes in the sampler's order, and the region's ranges, density and mode.

    With no region, these are the whole posterior's, around the mode with most mass.
    """
    integrated = quadrature.prior
    hypothesis = integrated.hypothesis
    basin = (region or max(quadrature.regions, key=lambda region: region.share)).basin
    lower, upper = integrated.bounds if region is None else (basin.target.lower, basin.target.upper)
    if (
        hypothesis.family.end_point
        and (shape := hypothesis.family.end_point.shape) in integrated.free
    ):
        axis = integrated.free.index(shape)
        hypothesis = hypothesis.with_range(shape, Range(lower[axis], upper[axis]))
    prior = dataclasses.replace(integrated, last=_keeps_support(hypothesis))
    order = [integrated.free.index(a) for a in prior.free]
    log_density = posterior_target(prior, quadrature.likelihood).log_density
    target = Target(log_density, lower[order], upper[order])
    return (
        prior,
        hypothesis,
        target,
        conditional_modes(target, basin.mode.at[:, order], basin.mode.widths[:, order]),
    )


@np.errstate(all="ignore")
def _add_parameters(x: ndarray, quadrature: Quadrature, region: Region | None) -> list[Any]:
    prior, hypothesis, target, mode = _follow_region(quadrature, region)
    _check_units(hypothesis, theta_at(prior, mode.at)[0])
    at_mode = [_number(link) for link in mode.at[0]]
    centres = list(at_mode)
    links = []
    log_jacobian = 0.0
    theta = hypothesis.lower.tolist()
    for axis, a in enumerate(prior.free):
        parameter = hypothesis.family.parameters[a]
        low = _bound(target.lower[axis])
        high = _bound(target.upper[axis])
        raw = pm.Flat(f"{parameter.name}_raw")
        # For `PyMCModels`, which has to know what is improper.
        proper = (low is not None and high is not None) or (prior.slab and prior.slab.index == a)
        kind = "FlatRV" if parameter.link == Link.IDENTITY else "flat link"
        raw.tag.improper = {} if proper else {parameter.name: kind}
        if a == prior.last:
            low, high = _narrowed(hypothesis, a, theta, x, low, high)
        link, log_slope = _squeeze(raw, centres[axis], _number(mode.spread[0]), low, high)
        links.append(link)
        log_jacobian += log_slope
        theta[a] = pm.Deterministic(parameter.name, from_link(parameter.link, link))
        for later, drift in enumerate(mode.drift[0, 1:], axis + 1):
            centres[later] = centres[later] + _number(drift) * (link - at_mode[axis])
        if axis + 1 < len(prior.free):
            mode = conditional_modes(target, mode.at, mode.widths[:, 1:])
    potential = pm.Potential("prior", prior.log_density(links, theta, ON_TENSORS) + log_jacobian)
    potential.tag.normalised = True
    return theta


def _check_units(hypothesis: Hypothesis, fit: ndarray) -> None:
    for name, role, value in zip(hypothesis.names, hypothesis.family.roles, fit, strict=True):
        if role in ("scale", "rate") and not 1 / _MAX_SCALE < value < _MAX_SCALE:
            raise NotApplicable(
                f"PyMC's gradients overflow at {name}={value:.3g}: rescale the data, "
                "or use the quadrature engine."
            )


def observe(family: Family, theta: list[Any], observations: Observations) -> None:
    """Add the variable "x". A parameter is one number, or has an entry for each distinct row."""
    rows = observations.labels
    counts: Any = 1.0
    if (
        observations.effort(observations.n) < observations.n
    ):  # each distinct row is then scored once
        rows = np.arange(len(observations.values))
        counts = pt.as_tensor(observations.counts.astype(float))

    def log_density(x: Any, *theta: Any) -> Any:
        return counts * family.log_density(x, *theta)

    def random(*theta: Any, rng: np.random.Generator, size: tuple[int, ...]) -> ndarray:
        return family.rvs(size, rng, *theta)

    arguments = [each[rows] if each.ndim and each.type.shape != (1,) else each for each in theta]
    values = pm.Data("values", observations.values[rows])
    observed = pm.CustomDist("x", *arguments, logp=log_density, random=random, observed=values)
    observed.tag.normalised = True


def build_model(quadrature: Quadrature, region: Region | None = None) -> pm.Model:
    """A hypothesis's model. Kept to a region, its evidence is that region's part of the whole."""
    hypothesis = quadrature.prior.hypothesis
    observations = quadrature.likelihood.observations
    with pm.Model(model=None) as model:
        theta = hypothesis.lower.tolist()
        if hypothesis.n_free:
            theta = _add_parameters(observations.values, quadrature, region)
        arguments = [
            pt.as_tensor(np.float64(value)) if isinstance(value, float) else value
            for value in theta
        ]
        observe(hypothesis.family, arguments, observations)
    return model
