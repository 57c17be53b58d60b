"""Predictive distribution functions against the empirical one."""

from typing import Any

import numpy as np
from numpy import ndarray

from ..core.inference import NotApplicable
from ..diagnostics.process import ecdf
from .bins import data_label, predictive_view
from .canvas import Canvas, check_ci_prob
from .results import PREDICTIVE, Data, Labels, read, value_label
from .styles import GREY

_MAX_STEPS = 600


def _grid(x: ndarray, ends: tuple[float, float], *, discrete: bool, difference: bool) -> ndarray:
    """Evenly spaced points, and those at which the ECDF steps."""
    steps = np.unique(x[(x >= ends[0]) & (x <= ends[1])])
    steps = steps[:: 1 + len(steps) // _MAX_STEPS]
    even = np.linspace(*ends, 200)
    if discrete:
        return np.union1d(np.floor(even), [*steps, ends[1]])
    grid = np.union1d(even, steps)
    if difference:  # the curves then jump too, so they need a point just before each step
        grid = np.union1d(grid, np.nextafter(steps, -np.inf))
    return grid


def plot_ecdf(
    data: Data,
    *,
    methods: Labels = None,
    ci_prob: float | None = None,
    difference: bool = False,
    xlim: tuple[float, float] | None = None,
    ax: Any = None,
    legend: bool = True,
) -> Any:
    """Each method's predictive CDF against the ECDF and its Kolmogorov band.

    The band holds the whole of the true CDF with probability `ci_prob`, 0.95 by default, or
    more for discrete data. It is no test of a predictive fitted to the same data.
    `difference` subtracts the ECDF from everything, which suits large samples. The other arguments
    are those of `plot_predictive`.
    """
    results = read(data, methods, PREDICTIVE)
    if results[0].has_covariates:
        raise NotApplicable(
            "With covariates the values have no one distribution to set against their ECDF: "
            "use plot_response, or goodness_of_fit."
        )
    ci_prob = check_ci_prob(ci_prob)
    x = results[0].fit.problem.x
    discrete = results[0].fit.predictive.discrete
    ends = predictive_view([each.fit.predictive for each in results], x, xlim)
    if discrete and xlim is None:
        ends = (ends[0] - 0.5, ends[1] + 0.5)
    grid = _grid(x, ends, discrete=discrete, difference=difference)
    table = ecdf(x, level=ci_prob)
    n_steps_passed = np.searchsorted(table["value"].values, grid, side="right")
    observed = np.r_[0, table["ecdf"].values][n_steps_passed]
    canvas = Canvas(ax)
    zero = observed if difference else 0.0
    for place, each in enumerate(results):
        cdf = each.fit.predictive.cdf(grid)
        style = "steps-post" if discrete else "default"
        each.style.curve(canvas.ax, grid, cdf - zero, place, len(results), drawstyle=style)
    canvas.ax.step(
        grid,
        observed - zero,
        where="post",
        color=GREY,
        linewidth=1.2,
        label=data_label("ECDF", x, *ends),
    )
    lower = np.clip(observed - table.half_width, 0, 1) - zero
    upper = np.clip(observed + table.half_width, 0, 1) - zero
    label = f"{100 * ci_prob:g}% band of the ECDF"
    canvas.ax.fill_between(
        grid, lower, upper, step="post", color=GREY, alpha=0.2, linewidth=0, label=label
    )
    quantity = "CDF − ECDF" if difference else "Cumulative probability"
    canvas.ax.set(xlim=ends, xlabel=value_label(results), ylabel=quantity)
    return canvas.finish(legend=legend)
