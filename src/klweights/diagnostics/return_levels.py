"""Return levels of any method's predictive, with intervals."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from ..core.mixtures import mixture_quantiles
from ..core.result import MethodResult
from ..data.arrays import as_numbers
from .grid import covariate_grid
from .intervals import N_RESAMPLES, Mixtures, uncertainty

if TYPE_CHECKING:
    import xarray as xr

MAX_PERIODS = 10_000
_COLUMNS = ("return_level", "lower", "upper")
_CELLS = 1 << 18  # components × periods evaluated at once


def check_periods(periods: Any) -> ndarray:
    values = np.atleast_1d(as_numbers(periods, "periods"))
    if values.ndim != 1 or not 0 < len(values) <= MAX_PERIODS:
        raise ValueError(
            f"The periods must be a list of from 1 to the limit of {MAX_PERIODS:,} numbers."
        )
    if (bad := values[~((values > 1) & (values < np.inf))]).size:
        raise ValueError(f"A return period must be finite and above 1, but one is {bad[0]:g}.")
    return values


def _levels(chances: ndarray, covariates: ndarray, mixtures: Mixtures) -> ndarray:
    components = mixtures.at(covariates)
    return mixture_quantiles(components, len(mixtures.chance), chances, upper=True)


def return_levels(
    weighing: MethodResult,
    periods: Any,
    level: float = 0.95,
    *,
    at: Any = None,
    n_resamples: int = N_RESAMPLES,
) -> xr.Dataset:
    """For each period T, the `return_level` that the predictive passes with chance 1 / T.

    `lower` and `upper` are as `uncertainty` says. Percentile intervals are too short for long
    periods and short records.
    """
    periods = check_periods(periods)
    grid = covariate_grid(weighing.problem, at, taken=("period", *_COLUMNS))
    predictive = weighing.predictive
    chances = 1 / periods
    point = np.array([each.isf(chances) for each in predictive.at_each(grid.coded)])
    spread = uncertainty(weighing, level, n_resamples)
    n_components = sum(part.weights.size for batch in spread.batches for part, _ in batch.parts)
    chunks = np.array_split(chances, min(len(chances), 1 + len(chances) * n_components // _CELLS))
    ends = [
        spread.interval(partial(_levels, chunk, row), is_discrete=predictive.discrete)
        for row in grid.coded
        for chunk in chunks
    ]
    columns = dict(zip(_COLUMNS, [point, *np.concatenate(ends).T], strict=True))
    return grid.dataset(columns, spread.attrs, period=periods)
