"""A method's centre and band at each of some coded rows of covariates."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ..core.mixtures import mixture_tail
from ..core.predictive import Points
from ..core.result import MethodResult
from ..diagnostics.intervals import N_RESAMPLES, Mixtures, uncertainty
from .results import Result, has_quick_interval

_MAX_POINTS = 5000


class Band(NamedTuple):
    centre: ndarray
    ends: ndarray | None  # (end, row)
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


def _probabilities(coded: ndarray, mixtures: Mixtures) -> ndarray:
    zero = np.zeros((len(mixtures.chance), 1))
    return np.hstack([mixture_tail(mixtures.at(row), zero, upper=True) for row in coded])


def probability_band(each: Result, coded: ndarray, ci_prob: float) -> Band:
    """The chance of a 1, and its uncertainty."""
    fit = _thinned(each.fit)
    centre = np.array([predictive.sf(0) for predictive in fit.predictive.at_each(coded)])
    ends = None
    if has_quick_interval(each):
        spread = uncertainty(fit, ci_prob, N_RESAMPLES)
        ends = spread.interval(partial(_probabilities, coded), is_discrete=False).T
    return Band(centre, ends, each.style.interval)
