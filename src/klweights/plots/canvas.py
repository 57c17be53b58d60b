"""Figures, panels and legends.

Sizes are in inches at a font of 10 points, and grow with the style's font.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine

from ..limits import check_level
from .styles import GREY, METHOD_LAYER
from .text import plain

CHARACTER = 0.085
LINE = 0.17
SIZE = (6.4, 3.8)


def font_scale() -> float:
    keys: tuple[Any, ...] = ("font.size", "axes.labelsize", "xtick.labelsize", "ytick.labelsize")
    return max(FontProperties(size=rcParams[key]).get_size_in_points() for key in keys) / 10


def check_ci_prob(ci_prob: float | None) -> float:
    """By default that of the tables."""
    if ci_prob is None:
        return 0.95
    try:
        check_level(ci_prob)
    except (TypeError, ValueError) as error:
        raise type(error)(str(error).replace("level", "ci_prob", 1)) from None
    return ci_prob


def layout_engine() -> ConstrainedLayoutEngine:
    """With margins wide enough for tick labels that change as the panels settle."""
    return ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.06)


def grid_shape(count: int, max_columns: int) -> tuple[int, int]:
    n_rows = math.ceil(count / max_columns)
    return n_rows, math.ceil(count / n_rows)


def set_title(ax: Axes, text: str) -> None:
    ax.set_title(text, fontsize=rcParams["axes.labelsize"])


def name_rows(ax: Axes, labels: list[str]) -> None:
    """Rows at 0, 1, … from the top, of which every other is shaded."""
    for row in range(1, len(labels), 2):
        ax.axhspan(row - 0.5, row + 0.5, color=GREY, alpha=0.1, linewidth=0, zorder=0)
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.grid(False, axis="y")


def dodge(place: int, count: int) -> float:
    """The offset of one of several marks that share a row."""
    return 0.8 * ((place + 0.5) / count - 0.5)


def _legend_entries(axes: Iterable[Axes]) -> tuple[list[Any], list[str]]:
    """One handle for each label, and the methods first."""
    keys: dict[str, Any] = {}
    for ax in axes:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            keys.setdefault(label.strip(), handle)
    labels = sorted(keys, key=lambda label: getattr(keys[label], "zorder", None) != METHOD_LAYER)
    return [keys[label] for label in labels], labels


def legend_below(host: Figure | SubFigure, axes: Iterable[Axes]) -> float:
    """Put one legend under the panels, in as many columns as fit. Returns its height in inches."""
    handles, labels = _legend_entries(axes)
    if not handles:
        return 0.0
    for most in range(min(len(labels), 5), 0, -1):
        columns = grid_shape(len(labels), most)[1]
        legend = host.legend(
            handles,
            labels,
            loc="outside lower center",
            ncols=columns,
            frameon=False,
            fontsize="small",
            handlelength=2.6,
        )
        box = legend.get_window_extent()
        if columns == 1 or box.width < 0.96 * host.bbox.width:
            break
        legend.remove()
    return box.height / host.dpi + 0.1


class Canvas:
    """The panels of one plot: in a new figure, in a given figure or subfigure, or given axes."""

    def __init__(
        self, ax: Any, size: tuple[float, float] = SIZE, *, count: int = 1, n_columns: int = 1
    ) -> None:
        self._new = ax is None
        self.n_columns = n_columns
        if self._new:
            import matplotlib.pyplot as plt

            ax = plt.figure(figsize=tuple(np.multiply(size, font_scale())), layout=layout_engine())
        self._host = ax if isinstance(ax, Figure | SubFigure) else None
        if self._host is None:
            self.axes: list[Axes] = list(np.ravel(ax))
            if not all(isinstance(each, Axes) for each in self.axes):
                raise TypeError(f"ax must be matplotlib axes or a figure, not {type(ax).__name__}.")
            if len(self.axes) != count:
                raise ValueError(f"This plot has {count} panel(s), but ax holds {len(self.axes)}.")
        else:
            grid = self._host.add_gridspec(math.ceil(count / n_columns), n_columns)
            self.axes = [self._host.add_subplot(grid[i]) for i in range(count)]
        self.ax = self.axes[0]

    def starts_row(self, panel: int) -> bool:
        if self._host is None:
            spec = self.axes[panel].get_subplotspec()
            return panel == 0 or spec is None or spec.is_first_col()
        return panel % self.n_columns == 0

    def note(self, text: str) -> None:
        """Above the panels or, as the figure of given axes is not this plot's, under the first."""
        if text and self._host is not None:
            self._host.suptitle(text, fontsize="medium")
        elif text:
            self.ax.set_xlabel(f"{self.ax.get_xlabel()}\n{plain(text, 24)}")

    def finish(self, *, legend: bool) -> Any:
        """Add the legend, and return the axes: an array if there are several."""
        if legend and self._host is None:
            self.axes[-1].legend(*_legend_entries(self.axes), fontsize="small")
        elif legend and self._host is not None:
            height = legend_below(self._host, self.axes)
            if self._new and isinstance(self._host, Figure):
                self._host.set_figheight(self._host.get_figheight() + height)
        return self.ax if len(self.axes) == 1 else np.array(self.axes)
