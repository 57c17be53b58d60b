"""The engine that integrates each posterior. It never imports PyMC."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy.special import expit

from ...core.inference import NotApplicable
from ..log_sum import log_sum
from ..posterior import REFUSE_ABOVE, Posterior, irregular
from ..prior import Prior
from .basins import Basin, Region, split_at_valleys
from .far_points import with_far_points
from .lattice import Improper, Lattice, TooManyNodes, build_lattice
from .likelihood import Likelihood
from .modes import find_modes, follows_clusters
from .target import posterior_target, theta_at
from .thinning import thin

# By the number of free parameters: the first step, how far below its greatest the log mass is
# followed, and the error at which the step is halved no more.
_STEP = {1: 0.125, 2: 0.3, 3: 0.6}
_DEPTH = {1: 40.0, 2: 30.0, 3: 17.0}
_TOLERANCE = {1: 1e-7, 2: 1e-4, 3: 5e-3}
_MAX_NODES = 1_000_000
_ROUNDING_HIDES = 1e13  # a log density whose rounding error nears 0.01
_LOCATION_DEVIATION = 1.5  # √n standard errors of a location, in scales; √2 for the Cauchy


class Integral(NamedTuple):
    """The quadrature over one basin."""

    basin: Basin
    lattice: Lattice
    log_mass: float
    error: float  # relative to the mass


class Quadrature(NamedTuple):
    """One hypothesis's posterior, with what the PyMC engine needs to follow it."""

    posterior: Posterior
    prior: Prior
    likelihood: Likelihood
    regions: list[Region]  # on the axes of `prior`; empty if no parameter is free


def _integrate_basin(basin: Basin, log_mass_elsewhere: float, n_points: int) -> Integral:
    """Halve the step until doubling it changes little. That change is the stated error."""
    d = len(basin.target.lower)
    step = _STEP[d]
    while True:
        try:
            lattice = build_lattice(*basin, step, _DEPTH[d])
        except TooManyNodes:
            if step == _STEP[d]:
                raise
            break
        log_mass = log_sum(lattice.log_weights)
        error = abs(np.expm1(log_sum(lattice.every(2).log_weights) - log_mass))
        share = expit(log_mass - log_mass_elsewhere)
        accurate = share * error <= _TOLERANCE[d]
        enough_points = d < 3 or len(lattice.at) >= share * n_points
        hopeless = step < _STEP[d] and not share * error <= REFUSE_ABOVE
        too_costly = len(lattice.at) * 2**d > _MAX_NODES
        if (accurate and enough_points) or hopeless or too_costly:
            break
        step /= 2
    return Integral(basin=basin, lattice=lattice, log_mass=log_mass, error=error)


def _cap_spread(basin: Basin, prior: Prior, n: int) -> Basin:
    """Between two equal clusters the density is a level ridge, whose curvature tells nothing."""
    roles = prior.hypothesis.family.roles
    if roles[prior.free[0]] != "location":
        return basin
    scale = theta_at(prior, basin.mode.at)[:, roles.index("scale")]
    spread = np.minimum(basin.mode.spread, _LOCATION_DEVIATION * scale / np.sqrt(n))
    return basin._replace(mode=basin.mode._replace(spread=spread))


def _integrate_basins(
    name: str, prior: Prior, likelihood: Likelihood, fit: ndarray, n_points: int
) -> list[Integral]:
    target = posterior_target(prior, likelihood)
    modes = find_modes(prior, likelihood, target, fit)
    if not abs(modes.log_density.max()) < _ROUNDING_HIDES:
        raise NotApplicable(
            f"These data lie so far from the prior of {name!r} that rounding hides its posterior."
        )
    basins = split_at_valleys(target, modes)
    if follows_clusters(prior.hypothesis):
        basins = [_cap_spread(basin, prior, likelihood.n) for basin in basins]
    if len(basins) > 1:
        theta = theta_at(prior, np.concatenate([basin.mode.at for basin in basins]))
        if not likelihood.is_accurate(theta):
            return _integrate_basins(name, prior, likelihood.uncondensed(), fit, n_points)
    integrals = []
    log_mass = -np.inf
    for basin in basins:
        if basin.mode.log_density[0] > -np.inf:
            integrals.append(_integrate_basin(basin, log_mass, n_points))
            log_mass = np.logaddexp(log_mass, integrals[-1].log_mass)
    return integrals


@np.errstate(all="ignore")
def integrate(
    name: str, prior: Prior, likelihood: Likelihood, fit: ndarray, n_points: int
) -> Quadrature:
    """The evidence and the posterior, as sums over the basins of the posterior's modes."""
    hypothesis = prior.hypothesis
    if not prior.free:
        log_evidence = float(likelihood(fit[None])[0])
        point = Posterior(log_evidence, error=0.0, theta=fit[None], log_weights=np.zeros(1))
        return Quadrature(posterior=point, prior=prior, likelihood=likelihood, regions=[])
    if follows_clusters(hypothesis):
        # Given the location, the scale has one maximum. The reverse does not hold.
        prior = dataclasses.replace(prior, last=hypothesis.family.roles.index("scale"))
    try:
        integrals = _integrate_basins(name, prior, likelihood, fit, n_points)
    except Improper:
        raise NotApplicable(
            f"The posterior of {name!r} is improper: these data leave a flat prior flat."
        ) from None
    except TooManyNodes:
        raise irregular(name) from None
    log_masses = [part.log_mass for part in integrals]
    log_evidence = float(np.logaddexp.reduce(log_masses))
    regions = [Region(part.basin, math.exp(part.log_mass - log_evidence)) for part in integrals]
    error = sum(part.error * region.share for part, region in zip(integrals, regions, strict=True))
    links, log_weights = thin([part.lattice for part in integrals], log_masses, n_points)
    theta = theta_at(prior, links)
    posterior = Posterior(log_evidence, error=error, theta=theta, log_weights=log_weights)
    main = max(regions, key=lambda region: region.share)
    posterior = with_far_points(posterior, prior, main, links)
    return Quadrature(posterior=posterior, prior=prior, likelihood=likelihood, regions=regions)
