"""Predictive densities, or masses, over the data."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy import ndarray

from ..core.predictive import Predictive
from .bins import bin_edges, data_label, predictive_view, view
from .canvas import Canvas, dodge
from .held import predictives_at, with_held
from .results import PREDICTIVE, Data, Labels, Results, read, value_label
from .styles import GREY

_MAX_BARS = 25
_MAX_FULL_MARKERS = 40  # more are drawn small
_POLE_POINTS = 5  # of the grid, at which a density may be near a pole


def _draw_histogram(ax: Axes, x: ndarray, bulk: tuple[float, float]) -> float:
    """Returns its height."""
    n_bins = int(np.clip(1.6 * math.sqrt(len(x)), 5, 80))
    edges = bin_edges(x, *bulk, n_bins)
    heights = np.histogram(x, edges)[0] / len(x) / np.diff(edges)
    ax.stairs(
        heights,
        edges,
        fill=True,
        color=GREY,
        alpha=0.35,
        linewidth=0,
        label=data_label("Data", x, *bulk),
    )
    return heights.max()


def _draw_densities(
    ax: Axes,
    results: Results,
    predictives: list[Predictive],
    ends: tuple[float, float],
    least_top: float,
) -> None:
    grid = np.linspace(*ends, 300)
    densities = np.array([predictive.pdf(grid) for predictive in predictives])
    for place, (each, density) in enumerate(zip(results, densities, strict=True)):
        each.style.curve(ax, grid, density, place, len(results))
    # A density can be unbounded at an end of its support.
    peak_without_poles = np.sort(densities)[:, -1 - _POLE_POINTS].max()
    top = max(least_top, min(densities.max(), 2 * peak_without_poles))
    ax.set(xlim=ends, ylim=(0, 1.06 * top or 1), ylabel="Density")


def _draw_masses(
    ax: Axes,
    results: Results,
    predictives: list[Predictive],
    ends: tuple[float, float],
    x: ndarray | None,
) -> None:
    least = min(predictive.support()[0] for predictive in predictives)
    most = max(predictive.support()[1] for predictive in predictives)
    low = math.ceil(max(ends[0], least))
    high = math.floor(min(ends[1], most))
    n_values = high - low + 1
    width = max(math.ceil(n_values / _MAX_BARS), 1)
    n_bars = max(math.ceil(n_values / width), 1)
    edges = low - 0.5 + width * np.arange(n_bars + 1.0)
    centres = edges[:-1] + width / 2
    if x is not None:
        shares = np.histogram(x, edges)[0] / len(x)
        label = data_label("Data", x, edges[0], edges[-1])
        ax.bar(centres, shares, 0.9 * width, color=GREY, alpha=0.35, linewidth=0, label=label)
    crowded = len(results) * len(centres) > _MAX_FULL_MARKERS
    for place, (each, predictive) in enumerate(zip(results, predictives, strict=True)):
        masses = np.diff(predictive.cdf(np.floor(edges)))
        shift = width * dodge(place, len(results))
        marker = each.style.point()
        if crowded:
            marker |= {"markersize": 3.5, "markeredgewidth": 0.7 if each.style.bayesian else 0.0}
        ax.vlines(
            centres + shift, 0, masses, color=each.style.color, linewidth=0.7 if crowded else 1.3
        )
        ax.plot(centres + shift, masses, **marker)
        ax.plot([], [], **each.style.line())
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    quantity = "Probability" if width == 1 else f"Probability of {width:,} values"
    ax.set(ylim=(0, None), ylabel=quantity)


def plot_predictive(
    data: Data,
    *,
    methods: Labels = None,
    at: Any = None,
    xlim: tuple[float, float] | None = None,
    ax: Any = None,
    legend: bool = True,
) -> Any:
    """Each method's predictive density, or masses for counts, over a histogram of the data.

    `xlim` is the range to draw. By default it leaves out far outliers, and the legend counts them.
    `at` gives one value of each covariate, such as `{"year": 2030}`, and leaves out the data.
    The other arguments are those of `plot_weights`.
    """
    results = read(data, methods, PREDICTIVE)
    predictives, held = predictives_at(results, at)
    x = None if held else results[0].fit.problem.x
    ends = predictive_view(predictives, x, xlim)
    canvas = Canvas(ax)
    if predictives[0].discrete:
        _draw_masses(canvas.ax, results, predictives, ends, x)
    else:
        height = 0.0 if x is None else _draw_histogram(canvas.ax, x, view(x, xlim))
        _draw_densities(canvas.ax, results, predictives, ends, height)
    canvas.ax.set_xlabel(with_held(value_label(results), held))
    return canvas.finish(legend=legend)
