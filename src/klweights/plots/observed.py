"""The data against a covariate: single values, or shares of 0/1 outcomes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy import ndarray

from ..core.sample import Sample
from .covariate import Covariate
from .styles import ink

_MAX_POINTS = 2000
_MAX_BINS = 12
_TRIALS_PER_BIN = 20
_SHIFT = -0.2  # of a group's data, which leaves the right of its place to the methods
_JITTER = 0.11


def _kinds(is_held: ndarray, label: str) -> list[tuple[ndarray, dict[str, Any]]]:
    """The entries at the held levels and the others, each with its style."""
    kinds = [
        (is_held, {"label": label, "color": ink(), "alpha": 0.55, "zorder": 1.6}),
        (~is_held, {"label": "At other levels", "color": ink(), "alpha": 0.17, "zorder": 1.5}),
    ]
    return [(chosen, style) for chosen, style in kinds if chosen.any()]


def _subsample(groups: ndarray, rng: np.random.Generator) -> ndarray:
    """Of many values, equally many from each group, so that a small group keeps all of its own."""
    if len(groups) <= _MAX_POINTS:
        return np.arange(len(groups))
    members = [np.flatnonzero(groups == group) for group in range(groups.max() + 1)]
    most = max(_MAX_POINTS // len(members), 1)
    return np.concatenate([rng.choice(own, min(len(own), most), replace=False) for own in members])


def draw_values(ax: Axes, sample: Sample, along: Covariate, is_held: ndarray) -> None:
    rng = np.random.default_rng(0)
    places = along.places[sample.rows]
    n = len(places)
    shown = _subsample(places if along.has_groups else np.zeros(n, int), rng)
    places = places[shown]
    if along.has_groups:
        places = places + _SHIFT + rng.uniform(-_JITTER, _JITTER, len(shown))
    label = "Data" if len(shown) == n else f"Data ({len(shown):,} of {n:,}, at random)"
    size = np.interp(len(shown), [100, _MAX_POINTS], [4.5, 2])
    for chosen, style in _kinds(is_held[sample.rows][shown], label):
        ax.plot(places[chosen], sample.x[shown][chosen], "o", markersize=size, mew=0, **style)


def _bins(places: ndarray, trials: ndarray) -> ndarray:
    """Each row's: one for each of a few values, or else some with about equally many trials."""
    distinct = np.unique(places)
    if len(distinct) <= _MAX_BINS and trials.sum() >= _TRIALS_PER_BIN / 4 * len(distinct):
        return np.searchsorted(distinct, places)
    n_bins = int(np.clip(trials.sum() // _TRIALS_PER_BIN, 2, _MAX_BINS))
    levels = np.arange(1, n_bins) / n_bins
    edges = np.quantile(places, levels, weights=trials, method="inverted_cdf")
    return np.searchsorted(edges, places)


def draw_shares(ax: Axes, sample: Sample, along: Covariate, is_held: ndarray) -> None:
    """A bin's share stands at the mean of its covariate."""
    assert sample.rows is not None
    every_trials = np.bincount(sample.rows)
    every_events = np.bincount(sample.rows, sample.x)
    for chosen, style in _kinds(is_held, "Observed share"):
        places = along.places[chosen]
        trials = every_trials[chosen]
        bins = places if along.has_groups else _bins(places, trials)
        _, bins = np.unique(bins, return_inverse=True)
        totals = np.bincount(bins, trials)
        centres = np.bincount(bins, trials * places) / totals + _SHIFT * along.has_groups
        shares = np.bincount(bins, every_events[chosen]) / totals
        ax.plot(centres, shares, "s", markersize=6, mew=0, **style)
