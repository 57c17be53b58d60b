"""Return levels against their periods."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter
from numpy import ndarray

from ..diagnostics.return_levels import check_periods, return_levels
from .canvas import Canvas, check_ci_prob
from .held import predictives_at, with_held
from .results import PREDICTIVE, Data, Labels, Result, Results, beside_posterior, read
from .styles import GREY, ink

_MAX_POINTS = 300
_HEAVY_TAIL = 30  # levels this many times the data's size would flatten the data against the axis


def _shaded(results: Results, intervals: Labels) -> Sequence[Result]:
    if intervals is not None:
        return read(results, intervals) if len(intervals) else []
    return beside_posterior(results)


def _draw_interval(ax: Axes, each: Result, levels: xr.Dataset, ci_prob: float) -> None:
    """A calibrated one does not belong to the method's curve, so it has a curve of its own."""
    periods = levels["period"].values
    style = each.style
    label = style.band_label(ci_prob, "credible")
    if not each.fit.inference.has_posterior:
        style = style._replace(color=GREY, linestyle="-")
        label = f"Its {100 * ci_prob:g}% interval"
        ax.plot(
            periods,
            levels["return_level"],
            color=ink(),
            linewidth=2.6,
            alpha=0.55,
            label="Calibrated level",
            zorder=2,
        )
    style.band(ax, periods, np.array([levels["lower"], levels["upper"]]), label)


def _draw_observed(ax: Axes, descending: ndarray) -> None:
    n = len(descending)
    if n <= _MAX_POINTS:
        ranks = np.arange(1, n + 1)
    else:
        ranks = np.unique(np.geomspace(1, n, _MAX_POINTS).round().astype(int))
    periods = (n + 1) / ranks
    ax.plot(periods, descending[ranks - 1], ".", color=GREY, zorder=3.5, label="Observed")


def _scale_for_heavy_tail(ax: Axes, x: ndarray) -> None:
    bulk = np.quantile(np.abs(x), 0.75)
    if not 0 < _HEAVY_TAIL * bulk < ax.dataLim.y1 - np.median(x):
        return
    if ax.dataLim.y0 > 0:
        ax.set_yscale("log")
    else:
        ax.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(bulk)))


def plot_return_levels(
    data: Data,
    *,
    methods: Labels = None,
    at: Any = None,
    periods: Any = None,
    intervals: Labels = None,
    ci_prob: float | None = None,
    ax: Any = None,
    legend: bool = True,
) -> Any:
    """The levels of each method's own predictive, and the calibrated level with its interval.

    The r-th largest of the n values stands at the period (n + 1) / r. `periods` run by default from
    1.1 to 1000, or to 2n if that is more. `intervals` names the methods whose interval from
    `Weighing.return_levels` is shaded, and may be empty. By default they are the first frequentist
    one and the first posterior. `at` gives one value of each covariate, and leaves out the observed
    values. The other arguments are those of `plot_ecdf`.
    """
    results = read(data, methods, PREDICTIVE)
    ci_prob = check_ci_prob(ci_prob)
    predictives, held = predictives_at(results, at)
    x = np.sort(results[0].fit.problem.x)[::-1]
    shaded = _shaded(results, intervals)
    if periods is None:
        periods = 1 + np.geomspace(0.1, max(1000, 2 * len(x)) - 1, 36)
    periods = np.unique(check_periods(periods))
    bands = [return_levels(each.fit, periods, ci_prob, at=held or None) for each in shaded]
    canvas = Canvas(ax)
    for place, (each, predictive) in enumerate(zip(results, predictives, strict=True)):
        each.style.curve(canvas.ax, periods, predictive.isf(1 / periods), place, len(results))
    if not held:
        _draw_observed(canvas.ax, x)
    for each, band in zip(shaded, bands, strict=True):
        _draw_interval(canvas.ax, each, band, ci_prob)
    xlabel = with_held("Return period, in observations", held)
    canvas.ax.set(xscale="log", xlabel=xlabel, ylabel="Return level")
    canvas.ax.xaxis.set_major_formatter("{x:,.10g}")
    canvas.ax.xaxis.set_minor_formatter(NullFormatter())
    _scale_for_heavy_tail(canvas.ax, x)
    return canvas.finish(legend=legend)
