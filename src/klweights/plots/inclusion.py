"""Each term's inclusion, for every method."""

from typing import Any

import numpy as np

from .canvas import LINE, SIZE, Canvas, dodge, name_rows
from .results import Data, Labels, Need, Results, read
from .styles import GREY
from .text import n_lines, plain

NEED = Need(lambda each: bool(each.inclusion), "hypotheses with terms of covariates")


def _labels(results: Results) -> list[str]:
    return [plain(term, 24) for term in results[0].inclusion]


def height(results: Results) -> float:
    labels = _labels(results)
    row = max(LINE * n_lines(labels) + 0.1, 0.06 * len(results))
    return max(0.8 + row * len(labels), 1.8)


def plot_inclusion(
    data: Data, *, methods: Labels = None, ax: Any = None, legend: bool = True
) -> Any:
    """For each term of the formulas, the summed weight of the hypotheses that have it.

    For a Bayesian method this is the posterior inclusion probability. The arguments are those of
    `plot_weights`.
    """
    results = read(data, methods, NEED)
    labels = _labels(results)
    canvas = Canvas(ax, (SIZE[0], height(results)))
    for place, each in enumerate(results):
        rows = np.arange(len(labels)) + dodge(place, len(results))
        inclusion = list(each.inclusion.values())
        canvas.ax.hlines(rows, 0, inclusion, color=each.style.color, linewidth=0.7, alpha=0.6)
        canvas.ax.plot(inclusion, rows, **each.style.line(linestyle="none"))
    canvas.ax.axvline(0, color=GREY, linewidth=0.5, zorder=1)
    name_rows(canvas.ax, labels)
    canvas.ax.set(xlim=(-0.04, 1.04), xlabel="Inclusion", ylabel="Term")
    return canvas.finish(legend=legend)
