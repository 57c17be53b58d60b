"""The evidence by importance sampling, with fixed quasi-random points from a Student's t."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy import special

from ...core.quasi_random import N_REPLICATES, log_mean, normal_points, uniform_points
from ..log_sum import log_sum
from .chart import Chart, log_density_on
from .flat_prior import FlatPrior

_FIRST_SIZE = 128  # points in each replicate
_MAX_SIZE = 1 << 14
_MAX_CELLS = 2e8  # points × (rows + coordinates²), about a second or two
_TOLERANCE = 0.002  # the standard error of a log evidence at which the points are doubled no more
_PILOT_DEGREES = 5.0
_DEGREES = (3.0, 6.0, 15.0, 50.0, 200.0)  # of freedom, among which the pilot chooses
_MAX_PILOTS = 6
_GOOD_EFFICIENCY = 0.4  # a pilot's effective share of its points


@functools.lru_cache(maxsize=32)
def _standard_points(d: int, size: int, degrees: float) -> ndarray:
    """(replicate, point, axis)"""
    squares = special.chdtri(degrees, uniform_points(d + 1, size)[..., :1])
    return normal_points(d + 1, size)[..., 1:] * np.sqrt(degrees / squares)


class _Proposal(NamedTuple):
    mean: ndarray
    root: ndarray
    degrees: float

    def points(self, start: int, stop: int) -> ndarray:
        """Those of each replicate from one place to another, which is a power of 2."""
        standard = _standard_points(len(self.mean), stop, self.degrees)
        return self.mean + standard[:, start:].reshape(-1, len(self.mean)) @ self.root.T

    def log_density(self, points: ndarray) -> ndarray:
        d = len(self.mean)
        squares = (((points - self.mean) @ np.linalg.inv(self.root).T) ** 2).sum(axis=1)
        constant = math.lgamma((self.degrees + d) / 2) - math.lgamma(self.degrees / 2)
        constant -= d / 2 * math.log(self.degrees * math.pi) + np.log(np.diag(self.root)).sum()
        return constant - (self.degrees + d) / 2 * np.log1p(squares / self.degrees)


def _adapt(chart: Chart, prior: FlatPrior) -> _Proposal:
    """Match the posterior's moments, as far as pilot samples show them, and then its tails."""
    d = len(chart.centre)
    pilot = _Proposal(np.zeros(d), np.eye(d), _PILOT_DEGREES)
    for _ in range(_MAX_PILOTS):
        points = pilot.points(0, _FIRST_SIZE)
        log_posterior = log_density_on(chart, prior, points)
        if log_posterior.max() == -np.inf:
            return pilot
        log_weights = log_posterior - pilot.log_density(points)
        weights = np.exp(log_weights - log_sum(log_weights))
        n_effective = 1 / (weights @ weights)
        trust = n_effective / (n_effective + d * d)
        mean = weights @ points
        covariance = (points - mean).T * weights @ (points - mean)
        covariance = trust * covariance + (1 - trust) * pilot.root @ pilot.root.T
        mean = trust * mean + (1 - trust) * pilot.mean
        pilot = pilot._replace(mean=mean, root=np.linalg.cholesky(covariance))
        if n_effective > _GOOD_EFFICIENCY * len(points) / max(1, d / 8):
            break
    # With no slab the predictive is the aim, and its tails need points far out.
    choices = _DEGREES if prior.n_tested else _DEGREES[:2]
    candidates = [pilot._replace(degrees=degrees) for degrees in choices]
    return min(
        candidates, key=lambda c: log_sum(log_weights + log_posterior - c.log_density(points))
    )


class ImportanceSample:
    def __init__(self, prior: FlatPrior, chart: Chart) -> None:
        self._chart = chart
        self._proposal = _adapt(chart, prior)
        cells = N_REPLICATES * (len(prior.space.model.observations.values) + prior.space.size**2)
        log_weights = np.empty((N_REPLICATES, 0))
        size = 2 * _FIRST_SIZE
        while True:
            points = self._proposal.points(log_weights.shape[1], size)
            new = log_density_on(chart, prior, points) - self._proposal.log_density(points)
            log_weights = np.hstack([log_weights, new.reshape(N_REPLICATES, -1)])
            self.log_evidence, error = log_mean(log_weights)
            if error <= _TOLERANCE or size == _MAX_SIZE or 2 * size * cells > _MAX_CELLS:
                break
            size *= 2
        self.error = math.hypot(error, prior.error)
        self._log_weights = log_weights.ravel()

    def draw(self, size: int) -> tuple[ndarray, ndarray]:
        """Up to so many points and their log weights: all, or else a systematic resample."""
        shares = np.exp(self._log_weights - log_sum(self._log_weights))
        copies = shares
        if size < np.count_nonzero(shares):
            copies = np.diff(np.floor(size * np.cumsum(shares) + 0.5), prepend=0)
        raw = self._proposal.points(0, len(shares) // N_REPLICATES)[copies > 0]
        return self._chart(raw)[0], np.log(copies[copies > 0])
