"""The empirical distribution function, and its distance from a predictive."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..core.conditional import ConditionalPredictive, RowsPredictive
from ..core.predictive import Predictive
from ..data.arrays import check_data
from ..hypotheses.hypothesis import Hypothesis
from ..limits import check_level
from .rounding import Grid, grid_of

if TYPE_CHECKING:
    import xarray as xr

STATISTICS = ("sup", "squared_integral")
_NARROWEST_STEP = 1e-7  # of F; a narrower one counts as none


def _steps(
    x: ndarray, predictive: Predictive | RowsPredictive, grid: Grid
) -> tuple[ndarray, ndarray]:
    """F just before and just after each value."""
    after = predictive.cdf(x + grid.step / 2)
    if predictive.discrete:
        return np.maximum(after - predictive.pmf(x), 0.0), after
    return predictive.cdf(x - grid.step / 2) if grid.step else after, after


class Process(NamedTuple):
    """F_n and F just before and just after each distinct value, as (value, 2) arrays."""

    values: ndarray
    observed: ndarray
    expected: ndarray
    n: int

    @classmethod
    def of(cls, x: ndarray, predictive: Predictive | RowsPredictive, grid: Grid) -> Process:
        if isinstance(predictive, RowsPredictive):
            return cls._of_places(*_steps(grid.round(x), predictive, grid))
        values, counts = np.unique(grid.round(x), return_counts=True)
        before, after = _steps(values, predictive, grid)
        reached = np.cumsum(counts)
        return cls(values, np.c_[reached - counts, reached] / len(x), np.c_[before, after], len(x))

    @classmethod
    def _of_places(cls, before: ndarray, after: ndarray) -> Process:
        """Against the uniform distribution, with each value spread evenly over its step of F."""
        n = len(before)
        is_wide = after - before > _NARROWEST_STEP
        after = np.where(is_wide, after, before)
        places, which = np.unique([before, after], return_inverse=True)
        slopes = is_wide / np.where(is_wide, after - before, 1.0)
        changes = np.bincount(which.ravel(), np.append(slopes, -slopes))
        spread = np.append(0.0, np.cumsum(changes)[:-1] * np.diff(places))
        atoms = np.bincount(which[0], ~is_wide, len(places))
        reached = np.cumsum(spread + atoms)
        return cls(places, np.c_[reached - atoms, reached] / n, np.c_[places, places], n)

    @property
    def heights(self) -> ndarray:
        return math.sqrt(self.n) * (self.observed - self.expected)

    @property
    def statistics(self) -> ndarray:
        """The sup and the squared integral of the path that joins the heights, linearly in F."""
        path = np.pad(self.heights.ravel(), 1)
        widths = np.diff(self.expected.ravel(), prepend=0, append=1)
        left = path[:-1]
        right = path[1:]
        return np.array(
            [abs(path).max(), widths @ (left * left + left * right + right * right) / 3]
        )


def as_predictive(distribution: Any) -> Predictive:
    """The predictive of a result or of a simple hypothesis, for one-dimensional values."""
    if isinstance(distribution, Hypothesis):
        distribution = Predictive.of(distribution)
    predictive = getattr(distribution, "predictive", distribution)
    if isinstance(predictive, ConditionalPredictive):
        raise ValueError(
            "This predictive depends on covariates: use goodness_of_fit, or its at() for one group."
        )
    if not isinstance(predictive, Predictive):
        raise TypeError(
            "Expected a result, its predictive or a simple hypothesis, "
            f"not {type(predictive).__name__}."
        )
    if predictive.event_shape:
        raise ValueError(
            "The empirical process needs one-dimensional values, "
            "but these hypotheses are of vectors."
        )
    return predictive


def ecdf(x: Any, *, level: float = 0.95, nan_policy: str = "raise") -> xr.Dataset:
    """The share `ecdf` of the data at or below each distinct `value`, with a simultaneous band.

    The band from `lower` to `upper` is F_n ± d, where d is the exact `level` quantile of sup |F_n -
    F|. It holds the whole of a continuous F with that chance, and of a discrete F with at least
    that chance.

    Examples
    --------
    >>> ecdf([3, 1, 3, 7])["ecdf"].values
    array([0.25, 0.75, 1.  ])
    """
    import xarray as xr
    from scipy import stats

    check_level(level)
    x = check_data(x, nan_policy, fewest=1)
    values, counts = np.unique(x, return_counts=True)
    share = np.cumsum(counts) / len(x)
    half_width = float(stats.kstwo.ppf(level, len(x)))
    columns = {
        "ecdf": share,
        "lower": np.maximum(share - half_width, 0),
        "upper": np.minimum(share + half_width, 1),
    }
    attrs = {"n": len(x), "level": level, "half_width": half_width}
    return xr.Dataset(
        {name: ("value", column) for name, column in columns.items()}, {"value": values}, attrs
    )


def empirical_process(
    x: Any, predictive: Any, *, resolution: float | None = None, nan_policy: str = "raise"
) -> xr.Dataset:
    """The `process` √n (F_n - F), its `ecdf` and its `cdf`, before and after each `value`.

    `sup` is its largest absolute value, √n times Kolmogorov's statistic. `squared_integral` is n ∫
    (F_n - F)² dF, that of Cramér and von Mises; across a jump of F the process is taken to be
    linear. For p-values, see `goodness_of_fit`.

    Parameters
    ----------
    predictive
        F: a result of `weigh`, its predictive, or a hypothesis with every parameter fixed.
    resolution
        The step to which continuous data were rounded; F is then rounded alike. By default it is
        read from the data if some values tie. Zero takes them as exact.
    """
    import xarray as xr

    predictive = as_predictive(predictive)
    x = check_data(x, nan_policy, fewest=1)
    grid = grid_of(x, resolution, predictive.discrete)
    process = Process.of(x, predictive, grid)
    paths = {"ecdf": process.observed, "cdf": process.expected, "process": process.heights}
    table = xr.Dataset(
        {name: (("value", "side"), path) for name, path in paths.items()},
        {"value": process.values, "side": ["before", "after"]},
        {"n": len(x), "resolution": grid.step},
    )
    return table.assign(dict(zip(STATISTICS, process.statistics, strict=True)))
