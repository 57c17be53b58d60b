"""How much likelier an event is at some covariates than at others."""

from __future__ import annotations

import math
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from ..core.mixtures import mixture_tail
from ..core.result import MethodResult
from .grid import covariate_grid
from .intervals import N_RESAMPLES, Mixtures, uncertainty

if TYPE_CHECKING:
    import xarray as xr

_COLUMNS = ("probability_ratio", "lower", "upper", "probability", "probability_versus")
_INFINITE = 1000.0  # stands for an infinite log ratio, which could not be interpolated


def _log_ratio(threshold: float, at: ndarray, versus: ndarray, mixtures: Mixtures) -> ndarray:
    x = np.full((len(mixtures.chance), 1), threshold)
    first, second = (mixture_tail(mixtures.at(row), x, upper=True) for row in (at, versus))
    return np.log(first / second).clip(-_INFINITE, _INFINITE)


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def probability_ratio(
    weighing: MethodResult, threshold: float, at: Any, versus: Any, level: float = 0.95
) -> xr.Dataset:
    """The predictive's `probability` of a value above `threshold`, over `probability_versus`.

    `lower` and `upper` are as `uncertainty` says. A fit under which the event is impossible at both
    gives no ratio, and is left out of them.
    """
    if (
        isinstance(threshold, bool)
        or not isinstance(threshold, Real)
        or not math.isfinite(threshold)
    ):
        raise ValueError(f"The threshold must be a finite number, not {threshold!r}.")
    grid = covariate_grid(weighing.problem, at, taken=_COLUMNS)
    bases = covariate_grid(weighing.problem, versus, taken=()).coded
    if len(bases) != 1:
        raise ValueError("versus takes one value of each covariate.")
    predictive = weighing.predictive
    chances = np.array([each.sf(threshold) for each in predictive.at_each(grid.coded)])
    base = np.full_like(chances, next(predictive.at_each(bases)).sf(threshold))
    spread = uncertainty(weighing, level, N_RESAMPLES)
    quantities = (partial(_log_ratio, float(threshold), row, bases[0]) for row in grid.coded)
    ends = np.exp([spread.interval(quantity, is_discrete=False)[0] for quantity in quantities])
    columns = dict(zip(_COLUMNS, [chances / base, *ends.T, chances, base], strict=True))
    return grid.dataset(columns, {"threshold": float(threshold)} | spread.attrs)
