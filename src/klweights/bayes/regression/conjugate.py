"""A Normal linear model, whose slab is Zellner's g prior or, if Cauchy, a mixture of those."""

import math

import numpy as np
from numpy import ndarray
from scipy import special

from ...core.quasi_random import normal_points, uniform_points
from ...fitting.least_squares import MEAN, SD
from ..log_sum import log_sum
from .flat_prior import FlatPrior

# The trapezoid rule in the logarithm of a Cauchy slab's variance factor, which is 1 / χ²₁.
_STEP = 0.05
_LEAST_LOG_FACTOR = -12.0
_TAIL = 30.0


def is_conjugate(prior: FlatPrior) -> bool:
    space = prior.space
    null = prior.shared
    shares_sd = (
        SD in space.plain and SD in null.plain and (SD in space.owners) == (SD in null.owners)
    )
    is_open = np.isinf([space.lower, space.upper]).all()
    return space.model.family.is_normal and shares_sd and bool(is_open)


class Conjugate:
    """The mean's coordinates have orthonormal columns, so their information is n / σ²."""

    error = 0.0

    def __init__(self, prior: FlatPrior, fit: ndarray, log_likelihood: float) -> None:
        space = prior.space
        self._fit = fit
        self._is_mean = space.owners == MEAN
        self._n = n = space.model.observations.n
        self._sd = math.exp(prior.log_scale(fit))
        shared = prior.embedding.directions[np.ix_(self._is_mean, prior.shared.owners == MEAN)]
        self._to_tested = np.eye(len(shared)) - shared @ shared.T
        self._effect = self._to_tested @ (fit - prior.embedding.origin)[self._is_mean] / self._sd
        signal = n * self._effect @ self._effect
        self._degrees = 0 if self._is_mean.all() else n - shared.shape[1]

        self._g = np.array([n * prior.scale**2])
        log_mixing = np.zeros(1)
        if prior.kind == "cauchy" and prior.n_tested:
            reach = max(math.log1p(signal) - math.log(self._g[0]), 0.0) + _TAIL
            logs = np.arange(_LEAST_LOG_FACTOR, reach, _STEP)
            self._g = self._g * np.exp(logs)
            log_mixing = math.log(_STEP / math.sqrt(2 * math.pi)) - (logs + np.exp(-logs)) / 2
        self._squares = n + signal / (1 + self._g)  # in units of the fit's variance
        if self._degrees:
            half = self._degrees / 2
            of_sd = n / 2 + math.lgamma(half) - math.log(2) - half * np.log(self._squares / 2)
        else:
            of_sd = -0.5 * signal / (1 + self._g)
        self._log_terms = log_mixing + of_sd - prior.n_tested / 2 * np.log1p(self._g)
        of_flat = shared.shape[1] * (math.log(self._sd) + math.log(2 * math.pi / n) / 2)
        self.log_evidence = log_likelihood + of_flat + log_sum(self._log_terms)

    def draw(self, size: int) -> tuple[ndarray, ndarray]:
        """Up to so many equally weighted points of the posterior, and their log weights."""
        d = len(self._effect)
        size = 1 << (size.bit_length() - 1)
        uniform = uniform_points(d + 2, size)[0]
        shares = np.exp(self._log_terms - log_sum(self._log_terms))
        node = np.searchsorted(np.cumsum(shares)[:-1], uniform[:, -1])
        shrinkage = 1 / (1 + 1 / self._g[node, None])
        ratio = np.ones(size)  # of σ to the fit's
        if self._degrees:
            ratio = np.sqrt(self._squares[node] / special.chdtri(self._degrees, uniform[:, -2]))
        noise = normal_points(d + 2, size)[0, :, :d] * (ratio / math.sqrt(self._n))[:, None]
        noise += (np.sqrt(shrinkage) - 1) * (noise @ self._to_tested)
        points = np.tile(self._fit, (size, 1))
        points[:, self._is_mean] += self._sd * (noise + (shrinkage - 1) * self._effect)
        points[:, ~self._is_mean] += np.log(ratio)[:, None]
        return points, np.zeros(size)
