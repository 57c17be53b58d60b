"""A Normal linear model's σ and leave-one-out scores, from its residuals and leverages."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ..elementary import clip
from ..jit import add, formula, kernel
from ..lanes import select
from ..memory import padded, pointer
from ..ops import log
from .projection import Projection

_CANCELLATION = 1e-13  # the share of a sum of squares that rounding leaves of nothing


class VarianceRange(NamedTuple):
    low: float
    high: float
    rounding: float  # of a sum of squares


@formula
def _variance(squares: float, n: float, least: float, allowed: VarianceRange) -> float:
    """NaN if the squares are no more than `least`, and the variance could be 0."""
    variance = clip(select(squares > least, squares, 0.0) / n, allowed.low, allowed.high)
    return select(variance > 0.0, variance, np.nan)


@kernel
def score_residuals(
    fit: Projection,
    constants: ndarray,
    index: ndarray,
    counts: ndarray,
    sizes: ndarray,
    allowed: VarianceRange,
    every_copy: bool,
    maxima: ndarray,
    scores: ndarray,
) -> None:
    """Fill each resample's variance and log likelihood, and the scores unless they are empty.

    `constants` holds each row's log density at its mean, for a variance of 1.
    """
    constant = pointer(constants)
    for b in range(index.shape[0]):
        listed = pointer(index[b])
        counted = pointer(counts[b])
        residual = pointer(fit.residual[b])
        size = padded(sizes[b])
        n = squares = total = 0.0
        for j in range(size):
            n = add(n, counted[j])
            squares = add(squares, counted[j] * residual[j] * residual[j])
            total = add(total, counted[j] * constant[listed[j]])
        variance = _variance(squares, n, allowed.rounding, allowed)
        maxima[b, 0] = variance
        maxima[b, 1] = total - 0.5 * (n * np.log(variance) + squares / variance)
        if not scores.size:
            continue
        leverage = pointer(fit.leverage[b])
        out = pointer(scores[b])
        for j in range(size):
            removed = select(every_copy, counted[j], 1.0)
            inflation = 1.0 / (1.0 - removed * leverage[j])
            error = residual[j] * inflation
            least = _CANCELLATION * squares * inflation + allowed.rounding
            refit = _variance(squares - removed * residual[j] * error, n - removed, least, allowed)
            score = select(refit > 0.0, -0.5 * (log(refit) + error * error / refit), np.nan)
            out[j] = select(counted[j] > 0.0, score, 0.0)
        for j in range(size):
            out[j] += constant[listed[j]]
