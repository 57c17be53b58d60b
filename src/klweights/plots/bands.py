"""A method's centre and band at each of some coded rows of covariates."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ..core.predictive import Points
from ..core.result import MethodResult
from ..diagnostics.intervals import uncertainty
from ..hypotheses.family import Family
from .results import Result

_MAX_POINTS = 5000


class Band(NamedTuple):
    centre: ndarray
    ends: ndarray  # (end, row)
    kind: str  # of interval


def _thinned(fit: MethodResult) -> MethodResult:
    """With a systematic sample of very many points, which draws the same band much sooner."""
    points = fit.inference.points
    weights = np.exp(np.concatenate([part.log_weights for part in points]))
    if len(weights) <= _MAX_POINTS:
        return fit
    reached = np.round(_MAX_POINTS * np.cumsum(weights) / weights.sum())
    shares = np.diff(reached, prepend=0) / _MAX_POINTS
    starts = np.cumsum([len(part.theta) for part in points[:-1]], dtype=int)
    kept = [
        Points(part.family, part.theta[own > 0], np.log(own[own > 0]))
        for part, own in zip(points, np.split(shares, starts), strict=True)
    ]
    return MethodResult(fit.problem, fit.method, fit.seed, replace(fit.inference, points=kept))


def predictive_band(each: Result, coded: ndarray, ci_prob: float) -> Band:
    """Around the median or, for counts, whose median moves in steps, the mean."""
    predictives = list(_thinned(each.fit).predictive.at_each(coded))
    levels = [(1 - ci_prob) / 2, 0.5, (1 + ci_prob) / 2]
    lower, centre, upper = np.transpose([predictive.ppf(levels) for predictive in predictives])
    if each.fit.problem.discrete:
        centre = np.array([predictive.mean() for predictive in predictives])
    return Band(centre, np.array([lower, upper]), "predictive")


def _probabilities(family: Family, thetas: list[ndarray]) -> ndarray:
    return np.column_stack([family.sf(0, *theta.T) for theta in thetas])


def probability_band(each: Result, coded: ndarray, ci_prob: float) -> Band:
    """The chance of a 1, and its uncertainty."""
    centre = np.array(
        [predictive.sf(0) for predictive in _thinned(each.fit).predictive.at_each(coded)]
    )
    ends = uncertainty(each.fit, ci_prob).interval(_probabilities, list(coded), is_discrete=False)
    return Band(centre, ends.T, "credible" if each.fit.inference.has_posterior else "calibrated")
