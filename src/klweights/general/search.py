"""The fit of a distribution known only by its log density: a search from several starts."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

import numpy as np
from numpy import ndarray

from ..fitting.compiled import StandardFitter
from ..hypothesis import HoldOut
from ..sample import Resamples, Sample
from .climb import newton, without_derivatives
from .held_out import interpolated_refits
from .surface import Space, Surface

if TYPE_CHECKING:
    from .scipy_family import Scipy

_SHAPE_GRID = np.array([-3, -1.2, -0.4, -0.1, 0.1, 0.4, 1.2, 2, 3.5])  # in the space's coordinates
_SURVEYED = 400  # values, of a large sample, on which the starts are tried
_FEW_VALUES = 40  # a resample this small may have a maximum that the data lack, so it gets every start
_MAX_PEAKS = 4
_SMOOTH_ERROR, _ROUGH_ERROR = 1e-7, 1e-6  # of a log density, after Newton's method and after the simplex


def _climb(surface: Surface, rows: ndarray, starts: ndarray, step: float) -> tuple[ndarray, ndarray, ndarray]:
    """From (row, start, coordinate) starts: each row's distinct maxima, best first, their heights and its error.

    A start that is NaN, or that leads to no maximum, gives NaN of height -inf at the end of the list.
    """
    shape, owners, u = starts.shape, np.repeat(rows, starts.shape[1]), starts.reshape(-1, starts.shape[2]).copy()
    height, given = np.full(len(u), -np.inf), np.flatnonzero(~np.isnan(u[:, 0]))
    for room in (0.0, 0.1):
        u[given] = surface.repair(owners[given], u[given], room)
        height[given] = surface.height(owners[given], u[given])
        given = given[~np.isfinite(height[given])]
    u, height, found = newton(surface, owners, u, height)
    found[found] = ~surface.is_unbounded(owners[found], u[found])
    untried, error = ~found & np.isfinite(height), np.full(len(rows), _SMOOTH_ERROR)
    for attempt in range(3):
        best = np.where(found, height, -np.inf).reshape(shape[:2]).max(axis=1)
        rivals = np.where(untried, height, -np.inf).reshape(shape[:2])
        again = np.flatnonzero((rivals.max(axis=1) > best + 1e-10) & ((attempt == 0) | (best == -np.inf)))
        if not again.size:
            break
        at = again * shape[1] + rivals[again].argmax(axis=1)
        u[at], height[at] = without_derivatives(surface, owners[at], u[at], step)
        found[at] = np.isfinite(height[at]) & ~surface.is_unbounded(owners[at], u[at])
        untried[at], error[again] = False, _ROUGH_ERROR
    peaks, heights = _distinct(surface.space, u.reshape(shape), np.where(found, height, -np.inf).reshape(shape[:2]))
    return peaks, heights, error


def _distinct(space: Space, u: ndarray, heights: ndarray) -> tuple[ndarray, ndarray]:
    """Each row's best few different points, in order, and their heights."""
    rows, heights, peaks, tops = np.arange(len(u)), heights.copy(), [], []
    for _ in range(min(u.shape[1], _MAX_PEAKS)):
        best = heights.argmax(axis=1)
        tops.append(heights[rows, best])
        peaks.append(np.where(tops[-1][:, None] > -np.inf, u[rows, best], np.nan))
        close = (abs(u - peaks[-1][:, None]) < 1e-3 * space.unit(peaks[-1])[:, None]).all(axis=2)
        heights[close | (heights > tops[-1][:, None] - 1e-9)] = -np.inf
    return np.stack(peaks, axis=1), np.stack(tops, axis=1)


def _candidates(space: Space, x: ndarray) -> ndarray:
    """A grid of shapes, each with the location and scale that match the quartiles of the sorted values x."""
    hypothesis, n_shapes = space.hypothesis, len(space.free) - space.moves - space.stretches
    grid = _SHAPE_GRID[:: 1 if n_shapes < 3 else 2 if n_shapes < 5 else 4]
    if hypothesis.discrete:
        grid = np.append(grid, np.log1p(abs(x).mean()) * np.array([-1, 1]))
    u = np.array(
        [(*shapes, *[0.0] * (len(space.free) - n_shapes)) for shapes in itertools.product(grid, repeat=n_shapes)]
    )
    u = np.unique(np.clip(u, space.lower, space.upper), axis=0)
    if n_shapes == len(space.free):
        return u
    theta, chances = space.parameters(u), np.array([0.25, 0.5, 0.75])
    quartiles, wanted = hypothesis.ppf(chances[:, None], *theta.T[:-2]), np.quantile(x, chances)
    if space.moves:
        scale = (np.ptp(wanted) or np.ptp(x) or 1.0) / np.ptp(quartiles, axis=0)
    else:
        scale = (abs(wanted).sum() or 1.0) / abs(quartiles).sum(axis=0)
    theta[:, -1] = np.clip(scale, space.least[-1], space.most[-1])
    # A scale that is held small lets the location settle on any cluster of values.
    narrow = space.moves and (theta[:, -1] < scale).any()
    centres = np.quantile(x, np.linspace(0, 1, 65 if n_shapes < 2 else 9), method="nearest") if narrow else wanted[1:2]
    theta = np.tile(theta, (len(centres), 1, 1))
    theta[..., -2] = centres[:, None] - theta[..., -1] * quartiles[1]
    u = space.coordinates(theta).reshape(-1, len(space.free))
    return np.unique(u[np.isfinite(u).all(axis=1)], axis=0)


class SearchFitter(StandardFitter):
    """The maxima found on the data start the search on each resample, and those start its leave-one-out refits."""

    cost = 12.0  # far less than the truth, as NumPy needs large blocks

    @np.errstate(all="ignore")
    def __init__(self, hypothesis: Scipy, sample: Sample) -> None:
        super().__init__(hypothesis, sample)
        values, largest = self.standard_values, 1e6 * (1 + abs(self.standard_values).max())
        self._space = Space(hypothesis, self.lower, self.upper, abs(self.centre) / self.spread, largest)
        ranks = np.round(np.linspace(1, sample.n, min(sample.n, _SURVEYED)))
        x = values[np.searchsorted(np.cumsum(sample.counts), ranks)]
        surface, u = Surface(self._space, x[None], np.ones((1, len(x)))), _candidates(self._space, x)
        only = np.zeros(len(u), int)
        u = surface.repair(only, u, 0.1 if self._space.moves else 1e-3)
        heights = surface.height(only, u)
        order = np.argsort(-heights, kind="stable")[: max(np.count_nonzero(heights > -np.inf), 1)]
        # The best few, and others from further down that may lie on another hill.
        chosen = np.unique(
            np.minimum([0, 1, 2, 3, *(len(order) * np.array([0.1, 0.2, 0.4, 0.6, 0.8]))], len(order) - 1).astype(int)
        )
        self._starts = u[order[chosen]] if len(u) else np.zeros((1, len(self._space.free)))
        peaks, tops, _ = _climb(surface, np.zeros(len(self._starts), int), self._starts[:, None], 0.1)
        peaks, tops = _distinct(self._space, peaks[None, :, 0], tops[None, :, 0])
        self._peaks = peaks[0, : max(np.count_nonzero(tops > -np.inf), 1)]

    def _search(
        self, surface: Surface, rows: ndarray, starts: ndarray, step: float
    ) -> tuple[ndarray, ndarray, ndarray]:
        """`_climb`, and again from every start for the rows where that finds no maximum."""
        padding = np.full((len(rows), max(_MAX_PEAKS - starts.shape[1], 0), starts.shape[2]), np.nan)
        peaks, heights, error = _climb(surface, rows, np.concatenate([starts, padding], axis=1), step)
        if (lost := np.flatnonzero((heights[:, 0] == -np.inf) & (surface.least < surface.most)[rows])).size:
            anew = _climb(surface, rows[lost], np.tile(self._starts, (len(lost), 1, 1)), 0.1)
            peaks[lost, 0], heights[lost, 0], error[lost] = anew[0][:, 0], anew[1][:, 0], anew[2]
        return peaks, heights, error

    @np.errstate(all="ignore")
    def run(self, resamples: Resamples, hold_out: HoldOut, fits: ndarray) -> None:
        x, counts, n = resamples.values[resamples.index], resamples.counts, resamples.counts[0].sum()
        starts = np.concatenate([self._peaks, self._starts]) if n <= _FEW_VALUES else self._peaks
        surface, rows = Surface(self._space, x, counts), np.arange(len(x))
        peaks, heights, error = self._search(surface, rows, np.tile(starts, (len(x), 1, 1)), n**-0.5)
        fits[:, : len(self.lower)] = np.where(heights[:, :1] > -np.inf, self._space.estimates(peaks[:, 0]), np.nan)
        fits[:, -2], fits[:, -1] = n * heights[:, 0], error
        if hold_out.out.size:
            # Leaving out a value cannot lift a far lower maximum to the top.
            peaks[n * (heights[:, :1] - heights) > 20] = np.nan
            self._hold_out(x, counts, peaks, hold_out, fits[:, -1])

    def _hold_out(self, x: ndarray, counts: ndarray, peaks: ndarray, hold_out: HoldOut, error: ndarray) -> None:
        space, n = self._space, counts[0].sum()
        hold_out.out[...] = np.where(counts > 0, np.nan, 0.0)
        parent, cell = np.nonzero(
            (counts > 0) & ~np.isnan(peaks[:, 0, :1]) & ((counts < n) | (not hold_out.every_copy))
        )
        if not parent.size:
            return
        removed = counts[parent, cell] if hold_out.every_copy else np.ones(len(parent))
        order = np.lexsort((removed, parent))
        parent, cell, removed = parent[order], cell[order], removed[order]
        group = np.cumsum((np.diff(parent, prepend=parent[0]) != 0) | (np.diff(removed, prepend=removed[0]) != 0))
        surface, values = Surface(space, x, counts, (parent, cell, removed)), x[parent, cell]

        def refit(cells: ndarray, guess: ndarray) -> ndarray:
            starts = peaks[parent[cells]]
            starts[:, 0] = np.where(np.isnan(guess), starts[:, 0], guess)
            found, _, own_error = self._search(surface, cells, starts, 1 / n)
            np.maximum.at(error, parent[cells], own_error)
            return found[:, 0]

        def score(at: ndarray, u: ndarray) -> ndarray:
            theta = space.estimates(np.clip(u, space.lower, space.upper))
            return np.where(np.isnan(u[:, 0]), np.nan, self.hypothesis.log_density(at, *theta.T))

        # Leaving a value out changes its score by about 1 / n, which the tolerance must not swamp.
        tolerance = np.maximum(min(hold_out.tolerance, 0.02 / n), error[parent]) * (hold_out.tolerance > 0)
        fits, misfit = interpolated_refits(values, group, peaks[parent, 0], tolerance, refit, score)
        hold_out.out[parent, cell] = scores = score(values, fits)
        # A fit's error grows with the distance of the value that it scores.
        np.maximum.at(
            error, parent, error[parent] * (1 + np.where(np.isfinite(scores), abs(scores), 0).clip(0, 50)) + 2 * misfit
        )
