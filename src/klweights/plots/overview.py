"""One page of every plot that applies."""

import io
import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from . import (
    coefficients,
    inclusion,
    objective,
    parameter,
    penalty_curve,
    response,
    simplex,
    weights,
)
from .canvas import LINE, Canvas, check_ci_prob, font_scale, layout_engine, legend_below, set_title
from .ecdf import plot_ecdf
from .heaviest import choose_hypotheses, heaviest_note
from .predictive import plot_predictive
from .results import (
    COVARIATES,
    PREDICTIVE,
    Data,
    Labels,
    Result,
    Results,
    beside_posterior,
    featured,
    read,
)
from .return_levels import plot_return_levels
from .text import n_lines, plain

_MAX_COEFFICIENTS = 5
_MAX_PROFILED = 64  # hypotheses; the objective's profile solves for the weights of all, many times
_PANEL_HEIGHT = 2.8


class Page(Figure):
    """A figure outside pyplot that a notebook shows all the same."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


class _Section(NamedTuple):
    """A strip of the page, with a legend of its own."""

    size: tuple[float, float]
    draw: Callable[[SubFigure], Any]  # returns the axes


def _has_one_predictive(each: Result) -> bool:
    return not each.has_covariates and PREDICTIVE.met_by(each)


def _has_extremes(each: Result) -> bool:
    return _has_one_predictive(each) and any(
        h.family.describes_extremes for h in each.fit.problem.listed
    )


def _has_quick_objective(each: Result) -> bool:
    return len(each.names) <= _MAX_PROFILED and objective.NEED.met_by(each)


def _panels(results: Results, ci_prob: float) -> dict[str, Callable[..., Any]]:
    candidates: list[tuple[str, Callable[..., Any], Callable[[Result], bool]]] = [
        ("Predictive distributions", plot_predictive, _has_one_predictive),
        ("Against the ECDF", partial(plot_ecdf, ci_prob=ci_prob), _has_one_predictive),
        ("Return levels", partial(plot_return_levels, ci_prob=ci_prob), _has_extremes),
        ("Distribution of a parameter", parameter.plot_parameter, parameter.NEED.met_by),
        ("Objective", objective.plot_objective, _has_quick_objective),
        ("Choice of the penalty", penalty_curve.plot_penalty_curve, penalty_curve.NEED.met_by),
        ("", simplex.plot_simplex, simplex.NEED.met_by),
    ]
    return {title: plot for title, plot, applies in candidates if any(map(applies, results))}


def _n_columns(n_panels: int) -> int:
    if n_panels == 4:
        return 2
    if n_panels > 6:
        return 4
    return max(1, min(n_panels, 3))


def _weights_section(results: Results, names: list[str]) -> _Section:
    def draw(host: SubFigure) -> Any:
        if note := heaviest_note(results, names):
            host.suptitle(note, fontsize="medium")
        return weights.plot_weights(results, hypotheses=names, ax=host, legend=False)

    return _Section(weights.layout(results, names).size, draw)


def _response_section(results: Results, ci_prob: float) -> _Section:
    has_terms = len(results[0].inclusion) > 1  # with fewer, the weights say it all

    def draw(host: SubFigure) -> list[Axes]:
        cells = host.add_gridspec(1, 1 + has_terms, width_ratios=[3, 2][: 1 + has_terms])
        axes = [host.add_subplot(cells[i]) for i in range(1 + has_terms)]
        response.plot_response(results, ci_prob=ci_prob, ax=axes[0], legend=False)
        set_title(axes[0], "Data and predictions")
        if has_terms:
            set_title(inclusion.plot_inclusion(results, ax=axes[1], legend=False), "Terms")
        return axes

    width, height = response.size(response.choose_covariate(beside_posterior(results)))
    if has_terms:
        return _Section((width * 5 / 3, max(height, inclusion.height(results))), draw)
    return _Section((width, height - 0.6), draw)


def _coefficients_section(results: Results, ci_prob: float) -> _Section:
    plan = coefficients.layout(results, most=_MAX_COEFFICIENTS)

    def draw(host: SubFigure) -> list[Axes]:
        canvas = Canvas(host, count=len(plan.coefficients), n_columns=plan.n_columns)
        problem = results[0].fit.problem
        coefficients.draw_coefficients(canvas, plan, problem, featured(results), ci_prob)
        return canvas.axes

    return _Section(plan.size, draw)


def _panels_section(
    results: Results, panels: dict[str, Callable[..., Any]], names: list[str]
) -> _Section:
    n_columns = _n_columns(len(panels))
    n_rows = math.ceil(len(panels) / n_columns)

    def draw(host: SubFigure) -> list[Axes]:
        cells = host.add_gridspec(n_rows, n_columns, hspace=0.08)
        axes = [host.add_subplot(cells[i]) for i in range(len(panels))]
        for ax, (title, plot) in zip(axes, panels.items(), strict=True):
            set_title(plot(results, ax=ax, legend=False), title)
        return axes

    name_lines = n_lines([plain(name, 20) for name in names])
    row = _PANEL_HEIGHT + 2 * LINE * (name_lines - 1)
    return _Section((3.2 * n_columns, n_rows * row), draw)


def plot_overview(data: Data, *, methods: Labels = None, ci_prob: float | None = None) -> Figure:
    """The weights and each other plot that applies, as one figure that pyplot does not hold.

    Return levels are shown for the GEV and generalized Pareto families. With covariates, the
    response, the inclusion and up to five coefficients take the place of the plots of one
    predictive. Of more than ten hypotheses, the ten that any method weighs most are shown. The
    arguments are those of `plot_ecdf`.
    """
    results = read(data, methods)
    ci_prob = check_ci_prob(ci_prob)
    names = choose_hypotheses(results, None)
    sections = [_weights_section(results, names)]
    if conditional := Results(filter(COVARIATES.met_by, results)):
        sections.append(_response_section(conditional, ci_prob))
        sections.append(_coefficients_section(conditional, ci_prob))
    if panels := _panels(results, ci_prob):
        sections.append(_panels_section(results, panels, names))
    widths, heights = np.transpose([section.size for section in sections]) * font_scale()
    page = Page((widths.max(), heights.sum()), layout=layout_engine())
    grid = page.add_gridspec(len(sections), 1, height_ratios=heights)
    for i, section in enumerate(sections):
        host = page.add_subfigure(grid[i])
        heights[i] += legend_below(host, np.ravel(section.draw(host)))
    grid.set_height_ratios(heights)
    page.set_figheight(heights.sum())
    return page
