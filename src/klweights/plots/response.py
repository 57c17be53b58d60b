"""The data against a covariate, with the predictive's bands."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..core.problem import Problem
from ..data.table import find_name
from ..formulas.linear import column_names_in
from ..formulas.terms import term_label
from .bands import Band, predictive_band, probability_band
from .canvas import CHARACTER, LINE, SIZE, Canvas, check_ci_prob
from .covariate import Covariate
from .held import read_at, with_held
from .observed import draw_shares, draw_values
from .results import (
    COVARIATES,
    Data,
    Labels,
    Result,
    beside_posterior,
    choose_labels,
    read,
)
from .text import n_columns, n_lines, plain

_MAX_WIDTH = 13.5
_MARGIN = 1.4  # inches of a figure's width that the axis does not take


def _by_inclusion(results: Sequence[Result]) -> list[str]:
    """The columns of the terms, from the greatest mean inclusion down."""
    columns = {}
    for hypothesis in results[0].fit.problem.listed:
        for a, formula in hypothesis.formulas.items():
            for term in formula.terms:
                label = term_label(term)
                columns[label] = columns[f"{hypothesis.names[a]}[{label}]"] = column_names_in(term)
    inclusion = {
        term: sum(each.inclusion[term] for each in results) for term in results[0].inclusion
    }
    ranked = sorted(inclusion, key=lambda term: -round(inclusion[term], 6))
    return [name for term in ranked for name in columns[term]]


def _columns(problem: Problem) -> tuple[str, ...]:
    assert problem.covariates is not None
    return problem.covariates.table.names


def choose_covariate(
    results: Sequence[Result], given: str | None = None, held: Collection[str] = ()
) -> Covariate:
    problem = results[0].fit.problem
    names = _columns(problem)
    if given is None:
        free = [name for name in (*_by_inclusion(results), *names) if name not in held]
        name = free[0] if free else names[0]
    else:
        (name,) = choose_labels([find_name(names, given) or given], names, "covariates")
    if name in held:
        raise ValueError(f"{name!r} runs along the axis, so leave it out of at.")
    return Covariate(problem, name)


def size(along: Covariate, width: float | None = None) -> tuple[float, float]:
    """With room for the names of the groups and of the held covariates."""
    if not along.has_groups:
        return SIZE
    width = width or float(np.clip(_MARGIN + 0.5 * len(along.grid), SIZE[0], _MAX_WIDTH))
    labels, upright = along.group_labels(width - _MARGIN)
    depth = CHARACTER * n_columns(labels) if upright else LINE * n_lines(labels)
    return width, SIZE[1] + depth - LINE


def _is_binary(problem: Problem) -> bool:
    """Whether every value is a single trial."""
    return all(
        h.family.trials is not None and h.upper[h.family.trials] == 1 for h in problem.listed
    )


def _quantity(problem: Problem, *, is_binary: bool) -> str:
    name = problem.sample.name
    if not is_binary:
        return name or "Value"
    if problem.listed[0].trials:
        return f"{name or 'Successes'} per trial"
    return f"Probability that {name or 'the value'} is 1"


def _draw_groups(ax: Axes, each: Result, band: Band, shift: float, label: str) -> None:
    places = np.arange(len(band.centre)) + shift
    ax.vlines(places, *band.ends, color=each.style.color, alpha=0.35, linewidth=5, label=label)
    ax.plot(places, band.centre, **each.style.line(linestyle="none"))


def plot_response(
    data: Data,
    covariate: str | None = None,
    at: Any = None,
    *,
    methods: Labels = None,
    ci_prob: float | None = None,
    ax: Any = None,
    legend: bool = True,
) -> Any:
    """The data against a covariate, with each method's predictive median and `ci_prob` band.

    Counts have the mean in place of the median. Outcomes of 0 or 1 are shown as observed shares,
    with the predicted probability and its calibrated or credible interval. Of more than 2,000
    values, a random subset is drawn. The other arguments are those of `plot_ecdf`.

    Parameters
    ----------
    covariate
        A column's name; by default that of the term with the greatest inclusion. A factor, or a
        column with two values, gives groups.
    at
        Values of other covariates, such as `{"soi": 0}`. The rest are held at their median or
        commonest level. Rows at other levels of a held factor are fainter.
    methods
        By default the first that resamples and the first posterior.
    """
    usable = read(data, methods, COVARIATES)
    results = beside_posterior(usable) if methods is None else list(usable)
    ci_prob = check_ci_prob(ci_prob)
    problem = results[0].fit.problem
    assert problem.covariates is not None
    held = {} if at is None else read_at(at, _columns(problem))
    along = choose_covariate(results, covariate, held)
    others = [Covariate(problem, name) for name in _columns(problem) if name != along.name]
    held |= {other.name: other.usual for other in others if other.name not in held}
    coded = problem.covariates.encode(held | {along.name: along.grid})
    is_held = np.ones(len(along.places), bool)
    for other in others:
        is_held &= other.is_in_group(held[other.name])
    is_binary = _is_binary(problem)
    band_of = probability_band if is_binary else predictive_band
    bands = [band_of(each, coded, ci_prob) for each in results]

    canvas = Canvas(ax, size(along))
    draw_data = draw_shares if is_binary else draw_values
    draw_data(canvas.ax, problem.sample, along, is_held)
    for place, (each, band) in enumerate(zip(results, bands, strict=True)):
        label = each.style.band_label(ci_prob, band.kind)
        if along.has_groups:
            _draw_groups(canvas.ax, each, band, 0.4 * (place + 0.5) / len(results), label)
            continue
        each.style.curve(canvas.ax, along.grid, band.centre, place, len(results))
        each.style.band(canvas.ax, along.grid, band.ends, label)
    if along.has_groups:
        along.name_groups(canvas.ax)
    canvas.ax.set_xlabel(with_held(plain(along.name), held))
    canvas.ax.set_ylabel(plain(_quantity(problem, is_binary=is_binary)))
    return canvas.finish(legend=legend)
