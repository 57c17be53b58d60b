"""One parameter's bootstrap distribution, over its posterior."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation
from numpy import ndarray

from ..core.coefficients import in_common
from ..core.predictive import Points
from ..core.problem import Problem
from ..fitting.infinities import with_infinities
from ..methods.resampling import mix_resample_fits
from .bins import bin_edges, view, widen
from .canvas import Canvas
from .coefficient_ranges import ranges, shared_names
from .marginal import Marginal
from .results import Data, Labels, Need, Result, choose_labels, featured, read
from .styles import GREY, Style
from .text import plain

_LEAST_MASS = 1e-3  # a part with less does not widen the axis
_ROUNDING = 1e-12  # of a coefficient, relative to the largest
_TINY = 1e-300  # in place of a total of 0, which a hypothesis with no fits has

type Split = tuple[dict[float, float], list[Marginal]]  # the spikes' masses by value, and the rest


def _varying(problem: Problem) -> list[str]:
    """One family's coefficients that can take several values, first those whose ranges differ."""
    if len({h.family for h in problem.listed}) > 1:
        return []
    names = shared_names(problem.models)
    lower, upper = np.stack([ranges(model, names) for model in problem.models], axis=1)
    same = ((lower == lower[0]) & (upper == upper[0])).all(axis=0)
    varies = lower.min(axis=0) < upper.max(axis=0)
    return [names[a] for a in np.argsort(same, kind="stable") if varies[a]]


def _applies(each: Result) -> bool:
    if each.rebuild is None or not each.has_spread:
        return False
    inference = each.fit.inference
    has_spread = inference.has_posterior or inference.resample_estimates is not None
    return has_spread and bool(_varying(each.fit.problem))


NEED = Need(
    _applies,
    "a method that resamples or is Bayesian, and hypotheses of one family with a parameter "
    "that varies",
)


def _points(each: Result) -> list[Points]:
    inference = each.fit.inference
    if each.replicates is None or inference.resample_estimates is None:
        return list(inference.points)
    fitted = np.stack([~np.isnan(theta[:, 0]) for theta in inference.resample_estimates], axis=1)
    shares = (each.replicates if each.m == 1 else 1.0) * each.chance[:, None] * fitted
    shares *= each.weights / shares.sum(axis=0).clip(_TINY)
    return mix_resample_fits(each.fit.problem, inference.resample_estimates, shares)


def _split(each: Result, name: str) -> Split:
    """Spikes are at the values that a hypothesis fixes, and where fits pile up on a bound."""
    spikes: dict[float, float] = {}
    parts = []
    for model, (_, theta, log_weights) in zip(each.fit.problem.models, _points(each), strict=True):
        points = theta if each.style.bayesian else with_infinities(model, theta)
        low, high = ranges(model, [name])[:, 0]
        bounds = (low, high)
        values = in_common(model, points, [name])[:, 0]
        if model.design.sums is not None:  # a bound on a sum holds only to rounding
            rounding = _ROUNDING * abs(theta).max(axis=1)
            for bound in filter(np.isfinite, bounds):
                values[abs(values - bound) <= rounding] = bound
        masses = np.exp(log_weights)[~np.isnan(values)]
        values = values[~np.isnan(values)]
        piled = np.isin(values, bounds) & (low == high or not each.style.bayesian)
        for value in np.unique(values[piled]).tolist():
            spikes[value] = spikes.get(value, 0.0) + masses[values == value].sum()
        if masses[~piled].any():
            parts.append(Marginal(values[~piled], masses[~piled], bounds))
    return spikes, parts


def _bulk(part: Marginal) -> ndarray:
    levels = np.linspace(0.001, 0.999, 100)
    return np.quantile(part.values, levels, weights=part.masses, method="inverted_cdf")


def _axis_ends(splits: list[Split], xlim: tuple[float, float] | None) -> tuple[float, float]:
    shown: list[float] = []
    for spikes, parts in splits:
        shown += filter(np.isfinite, spikes)
        for part in parts:
            if part.masses.sum() > _LEAST_MASS:
                shown += view(_bulk(part))
    if xlim is not None:
        return view(np.array(shown), xlim)
    low, high = view(np.array([min(shown, default=0), max(shown, default=0)]))
    return widen(low, high, 0.06)


def _draw_spikes(
    ax: Axes, style: Style, spikes: dict[float, float], offset: float, ends: tuple[float, float]
) -> None:
    """`offset` is in points, so that several methods' spikes at one value stand apart."""
    apart = ScaledTranslation(offset / 72, 0, ax.figure.dpi_scale_trans)
    spike = style.point(linestyle="-", linewidth=2, markevery=[1], transform=ax.transData + apart)
    for value, mass in spikes.items():
        place = np.clip(value, *widen(*ends, -0.03)) if np.isinf(value) else value
        ax.plot([place, place], [0, mass], **spike, clip_on=not ends[0] < place < ends[1])
        if np.isinf(value):
            text = "∞" if value > 0 else "−∞"
            ax.annotate(text, (place, mass), (offset, 5), textcoords="offset points", ha="center")


def _draw_rest(ax: Axes, each: Result, parts: list[Marginal], ends: tuple[float, float]) -> None:
    style = each.style
    if style.bayesian:
        grid = np.linspace(*ends, 400)
        density = sum(part.density(grid) for part in parts)
        ax.plot(grid, density, color=style.color, linestyle=style.linestyle)
        return
    values = np.concatenate([p.values for p in parts])
    masses = np.concatenate([p.masses for p in parts])
    low = min(part.bounds[0] for part in parts)
    high = max(part.bounds[1] for part in parts)
    edges = np.unique(bin_edges(values, *ends, 36).clip(low, high))
    if len(edges) < 2:
        return
    heights = np.histogram(values, edges, weights=masses)[0] / np.diff(edges)
    ax.stairs(heights, edges, fill=True, color=style.color, alpha=0.25, linewidth=0)
    ax.stairs(heights, edges, color=style.color, linestyle=style.linestyle, linewidth=1)


def plot_parameter(
    data: Data,
    *,
    var_name: str | None = None,
    methods: Labels = None,
    xlim: tuple[float, float] | None = None,
    ax: Any = None,
    legend: bool = True,
) -> Any:
    """A parameter's bootstrap distribution, as a histogram, over its posterior, as a density.

    In the bootstrap distribution each resample's fits count by that resample's weights or, for m >
    1, by the method's. A value that a hypothesis fixes, or a bound on which fits pile up, is a
    spike whose mass is read on the right axis. A method's spikes and the area under its curve add
    up to one.

    `var_name` may be a coefficient, such as "mu[year]", which is 0 in a hypothesis that lacks it.
    By default it is one in which the hypotheses differ, and `methods` are the first that resamples
    and the first posterior. The other arguments are those of `plot_predictive`.
    """
    usable = read(data, methods, NEED)
    results = featured(usable) if methods is None else list(usable)
    name = choose_labels(var_name, _varying(results[0].fit.problem), "parameters")[0]
    splits = [_split(each, name) for each in results]
    ends = _axis_ends(splits, xlim)
    canvas = Canvas(ax)
    canvas.ax.set(xlim=ends, xlabel=f"Parameter {plain(name)}")
    if results[0].has_covariates:  # a slope's ticks tend to have many digits
        canvas.ax.locator_params(axis="x", nbins=5)
    any_spike = any(spikes for spikes, _ in splits)
    any_rest = any(parts for _, parts in splits)
    right = canvas.ax.twinx() if any_spike and any_rest else canvas.ax
    for place, (each, (spikes, parts)) in enumerate(zip(results, splits, strict=True)):
        canvas.ax.plot([], [], **each.style.line())
        if parts:
            _draw_rest(canvas.ax, each, parts, ends)
        offset = 5 * (place - (len(results) - 1) / 2)
        _draw_spikes(right, each.style, spikes, offset, ends)
    canvas.ax.set(ylim=(0, None), ylabel="Density")
    if any_spike:
        right.set(ylim=(0, 1.05), yticks=np.linspace(0, 1, 6), ylabel="Mass of a spike")
    if right is not canvas.ax:
        right.spines["right"].set_visible(True)
        right.grid(False)
        canvas.ax.plot(
            [], [], "|", color=GREY, markersize=10, markeredgewidth=2, label="Spike (right axis)"
        )
    return canvas.finish(legend=legend)
