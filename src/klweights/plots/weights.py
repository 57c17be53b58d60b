"""The main picture: every method's weights, with the spread of its replicates."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from numpy import ndarray

from .canvas import CHARACTER, LINE, Canvas, grid_shape, set_title
from .heaviest import choose_hypotheses, heaviest_note
from .results import Data, Labels, Result, read
from .styles import GREY, Style, ink
from .text import n_columns, n_lines, percent, plain

_EDGES = np.linspace(0, 1, 21)
_RISE = 0.42  # inches above a row's line for all of its replicates, and below it for the number
_DROP = 0.21
_MAX_PANELS = 20


class _Layout(NamedTuple):
    labels: list[str]
    titles: list[str]
    lines: ndarray  # each row's height on the axis, in inches
    tops: ndarray
    bottoms: ndarray
    n_columns: int
    size: tuple[float, float]


def layout(results: Sequence[Result], names: Sequence[str]) -> _Layout:
    labels = [plain(each.label, 24) for each in results]
    titles = [plain(name, 20) for name in names]
    half = np.array([n_lines([label]) * LINE / 2 + 0.03 for label in labels])
    rises = [0.1 if each.replicates is None else _RISE + 0.04 for each in results]
    above = np.maximum(rises, half)
    below = np.maximum(_DROP, half)
    bottoms = -np.cumsum(above + below)
    n_rows, columns = grid_shape(len(names), 4 if len(names) < 9 else 5)
    width = max(0.6 + CHARACTER * n_columns(labels) + 2.25 * columns, 5.0)
    height = n_rows * (0.7 + LINE * n_lines(titles) - bottoms[-1])
    lines = bottoms + below
    return _Layout(
        labels=labels,
        titles=titles,
        lines=lines,
        tops=lines + above,
        bottoms=bottoms,
        n_columns=columns,
        size=(width, height),
    )


def _histogram_style(color: Any, *, hatched: bool) -> dict[str, Any]:
    if hatched:
        return {"facecolor": "none", "edgecolor": color, "hatch": "//////", "linewidth": 0.6}
    return {"facecolor": to_rgba(color, 0.45), "linewidth": 0}


def _draw_replicates(ax: Axes, each: Result, values: ndarray, y: float) -> None:
    chance = each.chance
    color = each.style.color
    inside = (values > 0) & (values < 1)
    masses = np.histogram(values[inside], _EDGES, weights=chance[inside])[0]
    if masses.any():
        heights = masses / masses.max() * masses.sum()
        style = _histogram_style(color, hatched=each.m > 1)
        ax.stairs(y + _RISE * heights, _EDGES, baseline=y, fill=True, **style)
    for end, at_end, side in ((0, values <= 0, -1), (1, values >= 1, 1)):
        if share := chance[at_end].sum():
            ax.plot(
                [end, end],
                [y, y + _RISE * share],
                color=color,
                linewidth=3.5,
                solid_capstyle="butt",
            )
            ax.annotate(
                percent(share),
                (end, y + max(_RISE * share - 0.05, 0.06)),
                (5 * side, 0),
                textcoords="offset points",
                ha="left" if end else "right",
                va="center",
                fontsize="x-small",
            )


def _draw_weight(ax: Axes, style: Style, weight: float, y: float) -> None:
    ax.plot(weight, y, **style.point(marker="D" if style.bayesian else "o"))
    ax.annotate(
        f"{weight:.2f}",
        (weight, y),
        (0, -5),
        textcoords="offset points",
        ha="center",
        va="top",
        size="x-small",
    )


def _add_legend_entries(ax: Axes, results: Sequence[Result]) -> None:
    for bayesian in sorted({each.style.bayesian for each in results}):
        marker = "D" if bayesian else "o"
        style = Style(label="", color=ink(), marker=marker, linestyle="", bayesian=bayesian)
        ax.plot([], [], **style.point(), label="Posterior probability" if bayesian else "Weight")
    hatchings = sorted({each.m > 1 for each in results if each.replicates is not None})
    if hatchings:
        label = "Replicates at exactly 0 or 1"
        ax.plot([], [], "|", color=GREY, markersize=10, markeredgewidth=3.5, label=label)
    for hatched in hatchings:
        label = "Shares of each resample's mixture (m > 1)" if hatched else "Replicates in between"
        ax.fill_between([], [], label=label, **_histogram_style(GREY, hatched=hatched))


def _quantity(results: Sequence[Result]) -> str:
    bayesian = [each.style.bayesian for each in results]
    if all(bayesian):
        return "Posterior probability"
    return "Weight or probability" if any(bayesian) else "Weight"


def plot_weights(
    data: Data,
    *,
    methods: Labels = None,
    hypotheses: Labels = None,
    ax: Any = None,
    legend: bool = True,
) -> Any:
    """Each method's weight for each hypothesis, over the distribution of its replicates.

    The replicates at exactly 0 and 1 are spikes, and the rest a histogram whose peak is as high as
    their share: the three heights add up to the same in every row. For m > 1 the histogram is
    hatched, since a replicate is then a share of one resample's mixture and not a weight solved
    anew. Posterior probabilities are diamonds on a shaded row.

    Parameters
    ----------
    data
        What `compare`, `compare_models` or `weigh` returned.
    methods, hypotheses
        The labels to show, in order. By default all or, of more than 20 hypotheses, the ten that
        any method weighs most.
    ax
        Axes to draw on, one for each panel, or a figure or subfigure to fill. By default, a new
        pyplot figure.
    legend
        Whether to add the legend.

    Returns
    -------
    The axes: an array if there are several panels.
    """
    results = read(data, methods)
    names = choose_hypotheses(results, hypotheses, _MAX_PANELS)
    plan = layout(results, names)
    canvas = Canvas(ax, plan.size, count=len(names), n_columns=plan.n_columns)
    for panel, (axes, name) in enumerate(zip(canvas.axes, names, strict=True)):
        column = results[0].names.index(name)
        axes.hlines(plan.lines, 0, 1, color=GREY, linewidth=0.5, zorder=1)
        for each, y, top, bottom in zip(results, plan.lines, plan.tops, plan.bottoms, strict=True):
            if each.style.bayesian:
                axes.axhspan(bottom, top, color=GREY, alpha=0.18, linewidth=0, zorder=0)
            if each.replicates is not None:
                _draw_replicates(axes, each, each.replicates[:, column], y)
            _draw_weight(axes, each.style, each.weights[column], y)
        axes.set(xlim=(-0.3, 1.3), ylim=(plan.bottoms[-1], 0), xlabel=_quantity(results))
        axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
        axes.set_yticks(plan.lines, plan.labels)
        axes.tick_params(axis="y", length=0, labelleft=canvas.starts_row(panel))
        axes.grid(False, axis="y")
        axes.set_ylabel("Method" if canvas.starts_row(panel) else "")
        set_title(axes, plan.titles[panel])
    _add_legend_entries(canvas.ax, results)
    canvas.note(heaviest_note(results, names, hypotheses))
    return canvas.finish(legend=legend)
