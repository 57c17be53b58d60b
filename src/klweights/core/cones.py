"""The level probabilities of inequalities: the chance that so many of them do not bind."""

import math

import numpy as np
from numpy import ndarray

from ..fitting.coordinates import Coordinates
from ..fitting.model import Model
from ..fitting.normal_mean import nearest_in_box
from .inference import NotApplicable
from .information import RowInformation
from .quasi_random import normal_points

_N_POINTS = 1 << 11  # in each replicate: the probabilities are then within about 0.001
_RIDGE = 1e-10  # relative: a group with no events has no information


def _orthant(covariance: ndarray) -> float:
    """The chance that up to three centred Normal variables are all positive."""
    d = len(covariance)
    sd = np.sqrt(np.diag(covariance))
    correlations = (covariance / sd / sd[:, None])[np.triu_indices(d, 1)]
    return 0.5**d + np.arcsin(correlations).sum() / (2 ** (d - 1) * math.pi)


def level_probabilities(covariance: ndarray) -> ndarray:
    """For 0 to d, the chance that a Normal's projection on the positive orthant has that dimension.

    These are the weights of the chi-bar-square distribution (Kudô, 1963).
    """
    d = len(covariance)
    if d <= 1:
        return np.full(d + 1, 1 / (d + 1))
    if d <= 3:
        none = _orthant(np.linalg.inv(covariance))
        every = _orthant(covariance)
        return np.array([none, 0.5, every] if d == 2 else [none, 0.5 - every, 0.5 - none, every])
    sd = np.sqrt(np.diag(covariance))
    correlation = covariance / sd / sd[:, None]
    points = normal_points(d, _N_POINTS).reshape(-1, d) @ np.linalg.cholesky(correlation).T
    points = np.concatenate([points, -points])
    sides = -(points < 0).astype(int)
    _, sides = nearest_in_box(points, correlation, np.zeros(d), np.full(d, np.inf), sides)
    return np.bincount((sides == 0).sum(axis=1), minlength=d + 1) / len(points)


def cone_levels(wide: Coordinates, sides: ndarray, apex: Model) -> ndarray:
    """Those of the coordinates whose side is 1 for a lower bound or -1 for an upper one.

    The information is taken at the fit of `apex`, in which they all bind.
    """
    bounded = np.flatnonzero(sides)
    if len(bounded) <= 1:
        return level_probabilities(np.eye(len(bounded)))
    observations = apex.observations
    fit = apex.fit()
    if np.isnan(fit.theta).any():
        raise NotApplicable(f"There is no fit where every inequality binds: {fit.cause}.")
    theta = apex.design.parameters(fit.theta, observations.covariates)[:, 0]
    free = sorted(set(wide.owners.tolist()))
    information = RowInformation(apex.family, theta, observations.counts, free).total(wide)
    if not (np.diag(information) > 0).all():
        raise NotApplicable("There is no information where every inequality binds.")
    covariance = np.linalg.inv(information + _RIDGE * np.diag(np.diag(information)))
    return level_probabilities((covariance * np.outer(sides, sides))[np.ix_(bounded, bounded)])
