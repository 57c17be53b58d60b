"""The engine that integrates each posterior. It never imports PyMC."""

import warnings

import numpy as np
from numpy import ndarray

from ..inference import NotApplicable
from .lattice import Improper, Lattice, TooManyNodes, build_lattice, log_sum
from .likelihood import Likelihood
from .links import roles
from .peaks import Peaks, Target, climb
from .posterior import Posterior, PosteriorWarning
from .prior import Prior

# By the number of free parameters: the first step, and how far below its peak the log mass is followed.
_STEP = {1: 0.125, 2: 0.3, 3: 0.6}
_DEPTH = {1: 40.0, 2: 30.0, 3: 17.0}
_TOLERANCE = {1: 1e-7, 2: 1e-4, 3: 5e-3}
_MAX_NODES = 1_000_000
_WARN_ABOVE = 0.02
_REFUSE_ABOVE = 0.25
_ROUNDING_HIDES = 1e13  # a log density whose rounding error nears 0.01


def _theta(prior: Prior, links: ndarray) -> ndarray:
    theta = np.empty((len(links), len(prior.hypothesis.names)))
    for a, column in enumerate(prior.theta(links.T)):
        theta[:, a] = column
    return theta


@np.errstate(all="ignore")
def find_peak(prior: Prior, likelihood: Likelihood, fit: ndarray) -> tuple[Target, Peaks]:
    """The log posterior density of the links, and its mode."""

    def log_density(links: ndarray) -> ndarray:
        theta = _theta(prior, links)
        return np.fmax(likelihood(theta) + prior.log_density(links.T, theta.T), -np.inf)

    target, role = Target(log_density, *prior.bounds), roles(prior.hypothesis)
    unit = fit[role.index("scale")] if "scale" in role else 1.0
    widths = np.array([[unit if role[a] == "location" else 1.0 for a in prior.free]]) / np.sqrt(likelihood.n)
    start = prior.links(fit)
    # A fit can lie at an end of the link scale, such as a Poisson mean of 0.
    fallback = np.clip(prior.slab.centre if prior.slab else 0.0, *prior.bounds)
    start = np.where(np.isfinite(start), start, fallback)
    return target, climb(target, start[None], np.minimum(widths, target.upper - target.lower))


def _thin(lattice: Lattice, n_points: int) -> tuple[ndarray, ndarray]:
    """At most `n_points` nodes: the finest sub-lattice whose bulk fits, and a weighted selection from its tails."""
    for stride in range(1, 100):
        coarse = lattice.every(stride)
        below_top = coarse.log_weights - coarse.log_weights.max()
        if (below_top > -6).sum() <= 0.7 * n_points:
            break
    if len(below_top) <= n_points:
        return coarse.at, below_top
    order = np.argsort(-below_top)
    at, below_top = coarse.at[order], below_top[order]
    # Chances fall more slowly than weights, which keeps some of the farthest nodes.
    size = np.exp(0.5 * below_top)
    factors = (n_points - np.arange(n_points)) / np.cumsum(size[::-1])[::-1][:n_points]
    chance = np.minimum(size * factors[np.argmax(size[:n_points] * factors <= 1)], 1)
    kept = np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0) > 0
    return at[kept], (below_top - np.log(chance))[kept]


@np.errstate(all="ignore")
def integrate(name: str, prior: Prior, likelihood: Likelihood, fit: ndarray, n_points: int) -> Posterior:
    """Halve the step until the rule agrees with that of twice its step. Their difference is the stated error."""
    if not (d := len(prior.free)):
        return Posterior(float(likelihood(fit[None])[0]), 0.0, fit[None], np.zeros(1))
    target, peak = find_peak(prior, likelihood, fit)
    if not abs(peak.height[0]) < _ROUNDING_HIDES:
        raise NotApplicable(f"These data lie so far from the prior of {name!r} that rounding hides its posterior.")
    step, error = _STEP[d], np.inf
    while True:
        try:
            lattice = build_lattice(target, peak, step, _DEPTH[d])
        except Improper:
            raise NotApplicable(f"The posterior of {name!r} is improper: these data leave a flat prior flat.") from None
        except TooManyNodes:
            break
        log_evidence = log_sum(lattice.log_weights)
        error = abs(np.expm1(log_sum(lattice.every(2).log_weights) - log_evidence))
        enough = d < 3 or len(lattice.at) >= n_points
        hopeless = step < _STEP[d] and not error <= _REFUSE_ABOVE
        if (error <= _TOLERANCE[d] and enough) or hopeless or len(lattice.at) * 2**d > _MAX_NODES:
            break
        step /= 2
    if not error <= _REFUSE_ABOVE:
        raise NotApplicable(f"The posterior of {name!r} is too irregular on these data to integrate.")
    if not error <= _WARN_ABOVE:
        warnings.warn(f"The log evidence of {name!r} may be wrong by {error:.2g}.", PosteriorWarning, 2)
    links, log_weights = _thin(lattice, n_points - 1)  # `combine` may add one
    return Posterior(log_evidence, error, _theta(prior, links), log_weights)
