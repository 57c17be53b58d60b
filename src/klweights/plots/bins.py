"""The range and the bins in which values are shown."""

import math
from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from ..core.predictive import Predictive
from ..diagnostics.rounding import grid_of

_BULK = (0.15, 0.85)  # the quantiles between which values are never outliers
_NEAR_WIDTHS = 3  # of the bulk, on each side of it
# Outliers are left out only if they stretch the range past both of these.
_STRETCH_OF_NEAR = 1.5
_STRETCH_OF_BULK = 8
_LEVELS = np.linspace(0.003, 0.997, 25)  # of the quantiles that stand in for data
_LEAST_ROUNDED = 4  # fewer distinct values do not show a rounding step


def _without_outliers(values: ndarray) -> ndarray:
    low, high = np.quantile(values, _BULK, method="nearest")
    width = high - low
    if not width > 0:
        return values
    near = values[(values >= low - _NEAR_WIDTHS * width) & (values <= high + _NEAR_WIDTHS * width)]
    widest = max(_STRETCH_OF_NEAR * np.ptp(near), _STRETCH_OF_BULK * width)
    return near if np.ptp(values) > widest else values


def view(values: ndarray, given: tuple[float, float] | None = None) -> tuple[float, float]:
    """The range given, or that of the values without outliers that would squeeze the rest."""
    if given is not None:
        if np.shape(given) != (2,) or not -np.inf < given[0] < given[1] < np.inf:
            raise ValueError(f"xlim must be two finite numbers in rising order, not {given!r}.")
        return float(given[0]), float(given[1])
    shown = _without_outliers(values)
    low = float(shown.min())
    high = float(shown.max())
    if high > low:
        return low, high
    margin = (abs(low) or 1) / 2
    return low - margin, high + margin


def widen(low: float, high: float, share: float) -> tuple[float, float]:
    return low - share * (high - low), high + share * (high - low)


def predictive_view(
    predictives: Sequence[Predictive], x: ndarray | None, given: tuple[float, float] | None
) -> tuple[float, float]:
    """The range given, or the data's with room for the predictives' tails, or else their own."""
    if given is not None:
        return view(np.empty(0), given)
    if x is None:
        x = np.median([predictive.ppf(_LEVELS) for predictive in predictives], axis=0)
    low, high = view(x)
    tails = np.median([predictive.ppf([0.01, 0.99]) for predictive in predictives], axis=0)
    least, most = widen(low, high, 0.08)
    start, end = widen(low, high, 0.35)
    if predictives[0].discrete:  # a share of a short range is less than one count
        start = start - 2
        end = end + 2
        tails = tails + np.array([0, 1])
    return float(np.clip(tails[0], start, least)), float(np.clip(tails[1], most, end))


def bin_edges(values: ndarray, low: float, high: float, n_bins: int) -> ndarray:
    """About this many equal bins, which span whole rounding steps so as to show no false peaks."""
    shown = values[(values >= low) & (values <= high)]
    width = (high - low) / n_bins
    if (
        len(np.unique(shown)) >= _LEAST_ROUNDED
        and (grid := grid_of(shown, None, discrete=False)).step
    ):
        width = grid.step * max(round(width / grid.step), 1)
        first = shown.min() - grid.step / 2
        first -= width * math.ceil((first - low) / width)
        return first + width * np.arange(math.ceil((high - first) / width) + 1)
    return np.linspace(low, high, n_bins + 1)


def data_label(name: str, x: ndarray, low: float, high: float) -> str:
    beyond = int(((x < low) | (x > high)).sum())
    return f"{name} ({beyond:,} of {len(x):,} beyond the axis)" if beyond else name
