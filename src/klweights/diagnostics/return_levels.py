"""Calibrated return levels with intervals, beside those of a method's own mixture."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from ..core.conditional import AnyPredictive
from ..core.result import MethodResult
from ..data.arrays import as_numbers
from ..data.labels import variable_name
from ..data.piles import refuse_pile_at_minimum
from ..hypotheses.family import Family
from .grid import covariate_grid
from .intervals import uncertainty

if TYPE_CHECKING:
    import xarray as xr

MAX_PERIODS = 10_000
MEANINGS = {
    "return_level": "the one to use, as it allows for the uncertainty of every parameter",
    "lower": "the lower end of an interval for the true level",
    "upper": "the upper end of an interval for the true level",
    "mixture": "the quantile of the method's own predictive",
}
FIT_MEANING = "the level of one hypothesis's maximum-likelihood fit"
PERIOD_MEANING = "A period counts values: years if there is one a year, as for annual maxima."
_MOST_FITS = 10  # of the heaviest hypotheses
_PERIODS_AT_ONCE = 64


def check_periods(periods: Any) -> ndarray:
    values = np.atleast_1d(as_numbers(periods, "periods"))
    if values.ndim != 1 or not 0 < len(values) <= MAX_PERIODS:
        raise ValueError(
            f"The periods must be a list of from 1 to the limit of {MAX_PERIODS:,} numbers."
        )
    if (bad := values[~((values > 1) & (values < np.inf))]).size:
        raise ValueError(f"A return period must be finite and above 1, but one is {bad[0]:g}.")
    return values


def _levels(chances: ndarray, family: Family, thetas: list[ndarray]) -> ndarray:
    return np.hstack([family.isf(chances, *theta.T[..., None]) for theta in thetas])


def _quantiles(predictive: AnyPredictive, rows: ndarray, chances: ndarray) -> ndarray:
    return np.concatenate([each.isf(chances) for each in predictive.at_each(rows)])


def _levels_of_fits(weighing: MethodResult, rows: ndarray, chances: ndarray) -> dict[str, ndarray]:
    problem = weighing.problem
    columns = {}
    for i in sorted(np.argsort(-weighing.inference.weights, kind="stable")[:_MOST_FITS]):
        thetas = list(problem.designs[i].parameters(problem.estimates[i][None], rows).T)
        name = variable_name(f"fit[{problem.names[i]}]")
        columns[name] = _levels(chances, problem.listed[i].family, thetas)[0]
    return columns


def return_levels(
    weighing: MethodResult, periods: Any, level: float = 0.95, *, at: Any = None
) -> xr.Dataset:
    """For each period T, the value passed with chance 1 / T. Each variable has its `meaning`."""
    periods = check_periods(periods)
    problem = weighing.problem
    grid = covariate_grid(problem, at, taken=("period", *MEANINGS))
    chances = 1 / periods
    own = _quantiles(weighing.predictive, grid.coded, chances)
    if not problem.discrete:
        refuse_pile_at_minimum(problem.x)
    spread = uncertainty(weighing, level)
    point = _quantiles(spread.predictive, grid.coded, chances)
    chunks = np.array_split(chances, math.ceil(len(chances) / _PERIODS_AT_ONCE))
    lower, upper = np.concatenate(
        [
            spread.interval(partial(_levels, chunk), [row], is_discrete=problem.discrete)
            for row in grid.coded
            for chunk in chunks
        ]
    ).T
    # Far enough out, a predictive's tail is that of its few heaviest components.
    columns = [point, np.minimum(lower, point), np.maximum(upper, point), own]
    fits = _levels_of_fits(weighing, grid.coded, chances)
    table = grid.dataset(
        dict(zip(MEANINGS, columns, strict=True)) | fits, spread.attrs, period=periods
    )
    for name, variable in table.data_vars.items():
        variable.attrs["meaning"] = MEANINGS.get(str(name), FIT_MEANING)
    return table.assign_attrs(period=PERIOD_MEANING)
