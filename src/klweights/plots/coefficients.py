"""Each hypothesis's coefficients, with their bootstrap and posterior intervals."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy import ndarray

from ..core.coefficients import in_common
from ..core.problem import Problem
from ..diagnostics.intervals import weighted_quantiles
from ..fitting.infinities import with_infinities
from ..fitting.model import Model
from ..kernels.links import Link
from .bins import view, widen
from .canvas import (
    CHARACTER,
    LINE,
    Canvas,
    check_ci_prob,
    dodge,
    grid_shape,
    name_rows,
    set_title,
)
from .coefficient_ranges import ranges, shared_names
from .heaviest import choose_hypotheses, heaviest_note
from .results import COVARIATES, Data, Labels, Result, Results, choose_labels, featured, read
from .styles import GREY, Style, ink
from .text import n_columns, n_lines, plain

_MAX_PANELS = 15
_FEWEST_POINTS = 50  # an improbable hypothesis has fewer, which do not show its posterior's tails


class _Layout(NamedTuple):
    hypotheses: list[int]
    coefficients: list[str]
    labels: list[str]
    titles: list[str]
    note: str
    n_columns: int
    size: tuple[float, float]


def _free_coefficients(models: Sequence[Model], names: list[str]) -> list[str]:
    """Those that these models estimate: the slopes first, and the commonest first among them."""
    counts = np.sum([np.less(*ranges(model, names)) for model in models], axis=0)
    n_estimates = dict(zip(names, counts.tolist(), strict=True))
    slopes = {name for model in models for name in model.names[model.design.n_parameters :]}
    free = [name for name in names if n_estimates[name]]
    return sorted(free or names, key=lambda name: (name not in slopes, -n_estimates[name]))


def layout(
    results: Results, hypotheses: Labels = None, var_names: Labels = None, most: int = _MAX_PANELS
) -> _Layout:
    problem = results[0].fit.problem
    shown = choose_hypotheses(results, hypotheses)
    places = [problem.names.index(name) for name in shown]
    notes = [heaviest_note(results, shown, hypotheses)]
    names = shared_names(problem.models)
    if var_names is None:
        names = _free_coefficients([problem.models[i] for i in places], names)
        if len(names) > most:
            notes.append(f"{most} of {len(names)} coefficients")
        names = names[:most]
    else:
        names = choose_labels(var_names, names, "coefficients")
    labels = [plain(name, 28) for name in shown]
    titles = [plain(name, 20) for name in names]
    note = ". ".join(filter(None, notes))
    n_rows, columns = grid_shape(len(names), 4 if len(names) in (6, 7, 8) else 5)
    width = max(0.6 + CHARACTER * n_columns(labels) + 2.0 * columns, 5.5)
    rows = max(len(labels) * max(LINE * n_lines(labels) + 0.06, 0.34), 1.0)
    height = n_rows * (0.75 + LINE * n_lines(titles) + rows) + LINE * bool(note)
    return _Layout(places, names, labels, titles, note, columns, (width, height))


def _posterior_interval(each: Result, i: int, names: list[str], ci_prob: float) -> ndarray:
    _, theta, log_weights = each.fit.inference.points[i]
    if np.count_nonzero(log_weights > -np.inf) < _FEWEST_POINTS:
        return np.full((len(names), 2), np.nan)
    values = in_common(each.fit.problem.models[i], theta, names)
    weights = np.exp(log_weights - log_weights.max())
    return np.array([weighted_quantiles(own, weights, ci_prob) for own in values.T])


def _bootstrap_interval(each: Result, i: int, names: list[str], ci_prob: float) -> ndarray:
    estimates = each.fit.inference.resample_estimates
    if estimates is None or not (fitted := ~np.isnan(estimates[i][:, 0])).any():
        return np.full((len(names), 2), np.nan)
    model = each.fit.problem.models[i]
    values = in_common(model, with_infinities(model, estimates[i][fitted]), names)
    tails = [(1 - ci_prob) / 2, (1 + ci_prob) / 2]
    chance = each.chance[fitted]
    ends = np.full((len(names), 2), np.nan)
    for place, own in enumerate(values.T):
        if (known := ~np.isnan(own)).any():
            weights = chance[known]
            ends[place] = np.quantile(own[known], tails, weights=weights, method="inverted_cdf")
    return ends


def _intervals(each: Result, plan: _Layout, ci_prob: float) -> ndarray:
    """(hypothesis, coefficient, end) values, each given that its hypothesis holds."""
    interval = _posterior_interval if each.style.bayesian else _bootstrap_interval
    return np.array([interval(each, i, plan.coefficients, ci_prob) for i in plan.hypotheses])


def _estimates(problem: Problem, plan: _Layout) -> tuple[ndarray, ndarray]:
    """(hypothesis, coefficient) values, and which of them the hypothesis fixes."""
    estimates = []
    is_fixed = []
    for i in plan.hypotheses:
        model = problem.models[i]
        fit = with_infinities(model, problem.estimates[i][None])
        estimates.append(in_common(model, fit, plan.coefficients))
        is_fixed.append(np.equal(*ranges(model, plan.coefficients)))
    return np.concatenate(estimates), np.array(is_fixed)


def _scale(problem: Problem, plan: _Layout, name: str) -> str:
    """What the coefficient is a part of, as in log(sigma)."""
    scales = set()
    for i in plan.hypotheses:
        family = problem.listed[i].family
        for parameter, link in zip(family.names, family.slope_links, strict=True):
            if name.startswith(f"{parameter}["):
                linked = f"{link.name.lower()}({parameter})"
                scales.add(parameter if link == Link.IDENTITY else linked)
    return plain(f"Units of {' or '.join(sorted(scales))}", 22) if scales else "Value"


def _draw_infinite(ax: Axes, values: ndarray, rows: ndarray, color: Any) -> None:
    """As arrowheads on the edges."""
    for edge, infinity, marker in ((0.02, -np.inf, "<"), (0.98, np.inf, ">")):
        if (own := rows[values == infinity]).size:
            place = ax.get_yaxis_transform()
            ax.plot(np.full(len(own), edge), own, marker, color=color, ms=5, transform=place)


def _draw_intervals(ax: Axes, style: Style, ends: ndarray, rows: ndarray, label: str) -> None:
    lower, upper = ends.clip(*widen(*ax.get_xlim(), -0.02)).T
    ax.hlines(rows, lower, upper, color=style.color, ls=style.linestyle, linewidth=2, label=label)
    _draw_infinite(ax, ends.ravel(), rows.repeat(2), style.color)


def _draw_estimates(ax: Axes, estimates: ndarray, is_fixed: ndarray) -> None:
    rows = np.arange(len(estimates))
    mark: dict[str, Any] = {"linestyle": "none", "zorder": 4}
    if not is_fixed.all():
        free = estimates[~is_fixed]
        ax.plot(free, rows[~is_fixed], marker="o", ms=4.5, color=ink(), label="Estimate", **mark)
    if is_fixed.any():
        fixed = estimates[is_fixed]
        ax.plot(fixed, rows[is_fixed], marker="x", color=GREY, label="Fixed or absent", **mark)
    _draw_infinite(ax, estimates, rows, ink())


def _set_range(ax: Axes, values: ndarray) -> None:
    finite = values[np.isfinite(values)]
    low, high = view(np.array([finite.min(), finite.max()] if finite.size else [0.0]))
    ax.set_xlim(widen(low, high, 0.25 if np.isinf(values).any() else 0.08))
    ax.xaxis.set_major_locator(MaxNLocator(3))
    ax.axvline(0, color=GREY, linewidth=0.6, zorder=1)


def draw_coefficients(
    canvas: Canvas, plan: _Layout, problem: Problem, results: Sequence[Result], ci_prob: float
) -> None:
    estimates, is_fixed = _estimates(problem, plan)
    intervals = [_intervals(each, plan, ci_prob) for each in results]
    for panel, (ax, name) in enumerate(zip(canvas.axes, plan.coefficients, strict=True)):
        rows = np.flatnonzero(~is_fixed[:, panel])
        every_end = [ends[rows, panel] for ends in intervals]
        values = np.append(estimates[:, panel], every_end)
        _set_range(ax, values)
        for place, (each, ends) in enumerate(zip(results, every_end, strict=True)):
            label = each.style.band_label(ci_prob, each.style.interval)
            _draw_intervals(ax, each.style, ends, rows + dodge(place, len(results)), label)
        _draw_estimates(ax, estimates[:, panel], is_fixed[:, panel])
        if np.isinf(values).any():
            ax.plot([], [], ">", color=GREY, markersize=5, label="Infinite")
        name_rows(ax, plan.labels)
        ax.tick_params(labelleft=canvas.starts_row(panel))
        ax.set_xlabel(_scale(problem, plan, name))
        ax.set_ylabel("Hypothesis" if canvas.starts_row(panel) else "")
        set_title(ax, plan.titles[panel])
    canvas.note(plan.note)


def plot_coefficients(
    data: Data,
    *,
    var_names: Labels = None,
    hypotheses: Labels = None,
    methods: Labels = None,
    ci_prob: float | None = None,
    ax: Any = None,
    legend: bool = True,
) -> Any:
    """A panel for each coefficient and a row for each hypothesis, with its estimate and intervals.

    An interval takes its row's hypothesis as true: it holds the percentiles of that hypothesis's
    fits to the resamples, or of its posterior. A slope is per unit of its covariate, on the scale
    of its parameter's link. A hypothesis so improbable that it has under 50 of the posterior's
    points gets no credible interval. The other arguments are those of `plot_ecdf`.

    Parameters
    ----------
    var_names
        Coefficients, such as "mu[year]"; by default up to 15 that are estimated, the slopes first.
    hypotheses
        By default all or, of more than ten, the ten that any method weighs most.
    methods
        Whose intervals to draw; by default the first that resamples and the first posterior.
    """
    usable = read(data, methods, COVARIATES)
    ci_prob = check_ci_prob(ci_prob)
    plan = layout(usable, hypotheses, var_names)
    results = featured(usable) if methods is None else [each for each in usable if each.has_spread]
    canvas = Canvas(ax, plan.size, count=len(plan.coefficients), n_columns=plan.n_columns)
    draw_coefficients(canvas, plan, usable[0].fit.problem, results, ci_prob)
    return canvas.finish(legend=legend)
