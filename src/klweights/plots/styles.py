"""Each method's colour, marker and line, which stay the same from plot to plot."""

from collections.abc import Collection, Mapping
from itertools import count
from typing import Any, NamedTuple

from matplotlib import rcParams, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from numpy import ndarray

from .text import plain

GREY = "0.55"
METHOD_LAYER = 3  # the z-order of the methods' curves
_OKABE_ITO = ("#0072B2", "#56B4E9", "#009E73", "#E69F00", "#D55E00", "#CC79A7")
# These keep their colours from figure to figure. Any other method takes one that is free.
_RESERVED = (
    "Bootstrap",
    "Bootstrap m=n",
    "Regularized",
    "Stacking",
    "Harris",
    "Akaike",
    "SpikeAndSlab",
)
_MARKERS = "osp<>PhX"  # the diamond is kept for posteriors, and upright triangles for infinities
_LINES = ("-", ":", "-.")


def ink() -> Any:
    return rcParams["text.color"]


def paper() -> Any:
    is_clear = rcParams["axes.facecolor"] == "none"
    return rcParams["figure.facecolor"] if is_clear else rcParams["axes.facecolor"]


class Style(NamedTuple):
    label: str  # ready to draw
    color: Any
    marker: str
    linestyle: str
    bayesian: bool

    def point(self, **changes: Any) -> dict[str, Any]:
        """The options of `plot` for a marker alone."""
        return {
            "color": self.color,
            "marker": self.marker,
            "markersize": 5.5 if self.bayesian else 7,
            "markerfacecolor": paper() if self.bayesian else self.color,
            "markeredgecolor": self.color if self.bayesian else paper(),
            "markeredgewidth": 1.3 if self.bayesian else 0.5,
            "linestyle": "none",
            "zorder": 4,
        } | changes

    def line(self, **changes: Any) -> dict[str, Any]:
        """The options for a line with markers, and a place in the legend."""
        return self.point(linestyle=self.linestyle, label=self.label, zorder=METHOD_LAYER) | changes

    def curve(
        self, ax: Axes, x: ndarray, y: ndarray, place: int, n_curves: int, **options: Any
    ) -> None:
        """A line with a few markers, staggered so that a curve shows even under an equal one."""
        stride = max(len(x) // 3, 1)
        first = int(stride * (place + 0.5) / n_curves)
        ax.plot(x, y, markevery=(first, stride), **self.line(**options))

    @property
    def interval(self) -> str:
        """The kind that shows the method's uncertainty."""
        return "credible" if self.bayesian else "bootstrap"

    def band_label(self, ci_prob: float, kind: str) -> str:
        return f"{100 * ci_prob:g}% {kind} interval:\n{self.label}"

    def band(self, ax: Axes, x: ndarray, ends: ndarray, label: str) -> None:
        """The area between (end, x) values, with thin edges that tell overlapping bands apart."""
        ax.fill_between(x, *ends, color=self.color, alpha=0.14, linewidth=0, label=label)
        ax.plot(x, ends.T, color=self.color, linestyle=self.linestyle, linewidth=0.5)


def _palette() -> list[Any]:
    """The active style's colours; in place of matplotlib's own, some safe for colour blindness."""
    cycle = rcParams["axes.prop_cycle"]
    colors = () if cycle == rcParamsDefault["axes.prop_cycle"] else cycle.by_key().get("color", ())
    colors = [color for color in colors if to_rgb(color) != to_rgb(ink())] or _OKABE_ITO
    return [*(colors[i % len(colors)] for i in range(len(_OKABE_ITO))), ink()]


def _reserved_name(text: str, *, bayesian: bool) -> str:
    """The name under which a method may have a reserved colour. All posteriors share one."""
    if bayesian:
        return "SpikeAndSlab"
    name = text.partition("(")[0]
    return "Bootstrap m=n" if name == "Bootstrap" and "m='n'" in text else name


def _slots(texts: Mapping[str, str], bayesian: Collection[str]) -> dict[str, int]:
    """A different number for each method: the one reserved for its label, or its name, if free."""
    slots = {label: _RESERVED.index(label) for label in texts if label in _RESERVED}
    for label, text in texts.items():
        name = _reserved_name(text, bayesian=label in bayesian)
        if name in _RESERVED and _RESERVED.index(name) not in slots.values():
            slots.setdefault(label, _RESERVED.index(name))
    free = (slot for slot in count() if slot not in slots.values())
    return {label: slots[label] if label in slots else next(free) for label in texts}


def method_styles(texts: Mapping[str, str], bayesian: Collection[str]) -> dict[str, Style]:
    """Styles by label, given each method's text and the labels of those that are Bayesian."""
    palette = _palette()
    styles = {}
    for label, slot in _slots(texts, bayesian).items():
        n_repeats, place = divmod(slot, len(palette))
        is_bayesian = label in bayesian
        styles[label] = Style(
            label=plain(label),
            color=palette[place],
            marker="D" if is_bayesian else _MARKERS[slot % len(_MARKERS)],
            linestyle="--" if is_bayesian else _LINES[n_repeats % len(_LINES)],
            bayesian=is_bayesian,
        )
    return styles
