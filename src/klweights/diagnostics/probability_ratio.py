"""How much likelier an event is at some covariates than at others."""

from __future__ import annotations

import math
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from ..core.result import MethodResult
from ..hypotheses.family import Family
from .grid import covariate_grid
from .intervals import uncertainty

if TYPE_CHECKING:
    import xarray as xr

_COLUMNS = ("probability_ratio", "lower", "upper", "probability", "probability_versus")
_INFINITE = 1000.0  # stands for an infinite log ratio, which could not be interpolated


def _log_ratio(threshold: float, family: Family, thetas: list[ndarray]) -> ndarray:
    first, second = (family.sf(threshold, *theta.T[..., None]) for theta in thetas)
    return np.log(first / second).clip(-_INFINITE, _INFINITE)


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def probability_ratio(
    weighing: MethodResult, threshold: float, at: Any, versus: Any, level: float = 0.95
) -> xr.Dataset:
    """The predictive's `probability` of a value above `threshold`, over `probability_versus`.

    `lower` and `upper` are as `uncertainty` says, and reach at least to the ratio. Parameters under
    which the event is impossible at both give no ratio, and are left out of them.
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
    spread = uncertainty(weighing, level)
    predictive = weighing.predictive
    chances = np.array([each.sf(threshold) for each in predictive.at_each(grid.coded)])
    base = np.full_like(chances, next(predictive.at_each(bases)).sf(threshold))
    quantity = partial(_log_ratio, float(threshold))
    ends = [spread.interval(quantity, [row, bases[0]], is_discrete=False)[0] for row in grid.coded]
    lower, upper = np.exp(ends).T
    ratio = chances / base
    columns = [ratio, np.fmin(lower, ratio), np.fmax(upper, ratio), chances, base]
    attrs = {"threshold": float(threshold)} | spread.attrs
    return grid.dataset(dict(zip(_COLUMNS, columns, strict=True)), attrs)
