"""The fit of a distribution known only by its log density."""

import numpy as np
from numpy import ndarray

from ...data.observations import Observations
from ...data.resamples import Resamples
from ...hypotheses.design import Design
from ...hypotheses.fits import HoldOut
from .. import causes
from ..standard import StandardFitter
from .held_out import interpolated_refits
from .multistart import MAX_MAXIMA, Maxima, distinct, find_maxima
from .smooth_maxima import smooth_maxima
from .space import SearchedFamily, Space
from .starts import choose_starts
from .surface import LeftOut, Surface

_SURVEYED = 400  # values, of a large sample, on which the starts are tried
_FEW_VALUES = 40  # a resample this small may have a maximum that the data lack
_FIRST_SIMPLEX = 0.1
_NEAR = 0.5  # in the space's units
_OUT_OF_REACH = 20  # leaving out a value cannot lift a log likelihood this much lower to the top
# Counts can be of any size, so an open side of their parameters ends at this multiple of the
# largest. The density is then within about its inverse of the limit, and still has its digits.
_LARGEST_COUNT_SHAPE = 1e4
_FAR_OUT = 9.0  # a coordinate past which a bound may stand for a limit of the family
_SETTLED = 0.1  # the most that log densities may still change, for a bound to count as that limit
_LIMIT_MARGIN = 2  # on the last stretch's change, which the rest of a geometric series stays under
_SCORE_TOLERANCE = 0.02  # of 1 / n, about what leaving a value out changes its score by
_FARTHEST_SCORE = 50  # a value of lower log density adds no more to a fit's error
_MISFIT_MARGIN = 2  # an interpolation is checked only in the middle of each gap


class SearchFitter(StandardFitter):
    """The data's maxima start the search on each resample, whose maxima start its refits."""

    cost = 12.0  # far less than the truth, as NumPy needs large blocks

    @np.errstate(all="ignore")
    def __init__(self, family: SearchedFamily, observations: Observations, design: Design) -> None:
        super().__init__(family, observations, design)
        values = self.standard_values
        space = Space(
            family,
            self.lower,
            self.upper,
            offset=abs(self.centre) / self.spread,
            largest=_LARGEST_COUNT_SHAPE * (1 + abs(values).max()),
        )
        self._space = space
        is_shape = [parameter.role == "shape" for parameter in family.parameters]
        self.bounds = np.where(is_shape, [space.least, space.most], self.bounds)
        ranks = np.round(np.linspace(1, observations.n, min(observations.n, _SURVEYED)))
        x = values[np.searchsorted(np.cumsum(observations.counts), ranks)]
        surface = Surface(space, x[None], np.ones((1, len(x))))
        self._starts = choose_starts(surface, x)
        only_row = np.zeros(len(self._starts), int)
        found = find_maxima(surface, only_row, self._starts[:, None], _FIRST_SIMPLEX)
        maxima, maxima_values = distinct(space, found.u[None, :, 0], found.values[None, :, 0])
        self._maxima = maxima[0, : max(np.count_nonzero(maxima_values > -np.inf), 1)]

    def _search(self, surface: Surface, rows: ndarray, starts: ndarray, size: float) -> Maxima:
        """From these starts and, for the rows where they find no maximum, from every start."""
        spare = max(MAX_MAXIMA - starts.shape[1], 0)
        starts = np.pad(starts, [(0, 0), (0, spare), (0, 0)], constant_values=np.nan)
        maxima = find_maxima(surface, rows, starts, size)
        varied = (surface.least < surface.most)[rows]
        lost = np.flatnonzero((maxima.values[:, 0] == -np.inf) & varied)
        if lost.size:
            every_start = np.tile(self._starts, (len(lost), 1, 1))
            anew = find_maxima(surface, rows[lost], every_start, _FIRST_SIMPLEX)
            maxima.u[lost, 0] = anew.u[:, 0]
            maxima.values[lost, 0] = anew.values[:, 0]
            maxima.error[lost] = anew.error
            maxima.last_tried[lost] = anew.last_tried
        return maxima

    @np.errstate(all="ignore")
    def run(self, resamples: Resamples, hold_out: HoldOut, fits: ndarray) -> str | None:
        x = resamples.values[resamples.index]
        counts = resamples.counts
        n = counts[0].sum()
        starts = np.concatenate([self._maxima, self._starts]) if n <= _FEW_VALUES else self._maxima
        surface = Surface(self._space, x, counts)
        maxima = self._search(surface, np.arange(len(x)), np.tile(starts, (len(x), 1, 1)), n**-0.5)
        best = maxima.u[:, 0]
        found = maxima.values[:, 0] > -np.inf
        theta = self._space.parameters(best, exact_bounds=True)
        fits[:, : len(self.lower)] = np.where(found[:, None], theta, np.nan)
        fits[:, -2] = n * maxima.values[:, 0]
        fits[:, -1] = maxima.error
        if hold_out.out.size:
            maxima.u[n * (maxima.values[:, :1] - maxima.values) > _OUT_OF_REACH] = np.nan
            self._hold_out(x, counts, maxima.u, hold_out, fits[:, -1])
        fits[:, -1] += self._distance_to_limit(surface, x, best)
        if found.all():
            return None
        row = int(found.argmin())
        return self._why_unbounded(surface, row, x[row], counts[row], maxima.last_tried[row])

    def _distance_to_limit(self, surface: Surface, x: ndarray, u: ndarray) -> ndarray:
        """For fits that run to a limit of the family, how far their log densities are from it.

        It counts as their error, so that they tie with a hypothesis that is that limit. The
        distance shrinks geometrically with the coordinate, so the last stretch measures the rest.
        """
        space = self._space
        at_limit = ((u <= space.lower) | (u >= space.upper)) & (abs(u) > _FAR_OUT)
        at_limit[:, space.n_shapes :] = False
        distance = np.zeros(len(u))
        rows = np.flatnonzero(at_limit.any(axis=1))
        if not rows.size:
            return distance
        start = u[rows] - np.sign(u[rows]) * at_limit[rows]
        nearer = smooth_maxima(surface, rows, start, surface.value(rows, start), at_limit[rows]).u
        at_fit = self.family.log_density_table(x[rows], space.parameters(u[rows]))
        change = at_fit - self.family.log_density_table(x[rows], space.parameters(nearer))
        largest = _LIMIT_MARGIN * abs(change).max(axis=1)
        distance[rows] = np.where(largest < _SETTLED, largest, 0.0)
        return distance

    def _why_unbounded(
        self, surface: Surface, row: int, x: ndarray, counts: ndarray, u: ndarray
    ) -> str | None:
        """The cause, if the search that ended at u ran into a pole."""
        rows = np.array([row])
        if np.isnan(u).any() or not surface.is_unbounded(rows, u[None])[0]:
            return None
        x = x[counts > 0]
        densities = self.family.log_density_table(x[None], self._space.parameters(u[None]))
        place = int(densities.argmax())
        value = x[place] * self.spread + self.centre
        if surface.has_collapsed(rows, u[None])[0]:
            return causes.ties(value, counts[place], counts.sum())
        where = {0: "the minimum", len(x) - 1: "the maximum"}.get(place, "one of the values")
        mover = "a pole meets"
        if self._space.has_location:
            mover = "loc moves a pole of the density onto"
        return f"the likelihood is unbounded as {mover} {where}, {value:.10g}"

    def _hold_out(
        self, x: ndarray, counts: ndarray, maxima: ndarray, hold_out: HoldOut, error: ndarray
    ) -> None:
        space = self._space
        n = counts[0].sum()
        hold_out.out[...] = np.where(counts > 0, np.nan, 0.0)
        leaves_some = (counts < n) | (not hold_out.every_copy)
        parent, cell = np.nonzero((counts > 0) & ~np.isnan(maxima[:, 0, :1]) & leaves_some)
        if not parent.size:
            return
        removed = counts[parent, cell] if hold_out.every_copy else np.ones(len(parent))
        order = np.lexsort((removed, parent))
        left_out = LeftOut(parent[order], cell[order], removed[order])
        parent, cell, removed = left_out
        group = np.cumsum(np.r_[False, (np.diff(parent) != 0) | (np.diff(removed) != 0)])
        surface = Surface(space, x, counts, left_out)
        values = x[parent, cell]

        def refit(cells: ndarray, guess: ndarray) -> ndarray:
            starts = maxima[parent[cells]]
            # A guess made across a jump between two maxima must not displace the resample's own.
            is_near = (abs(guess - starts[:, 0]) < _NEAR * space.unit(guess)).all(axis=1)[:, None]
            starts[:, 0] = np.where(is_near, guess, starts[:, 0])
            starts = np.concatenate([starts, np.where(is_near, np.nan, guess)[:, None]], axis=1)
            found = self._search(surface, cells, starts, 1 / n)
            np.maximum.at(error, parent[cells], found.error)
            return found.u[:, 0]

        def score(at: ndarray, u: ndarray) -> ndarray:
            theta = space.parameters(np.clip(u, space.lower, space.upper), exact_bounds=True)
            return np.where(np.isnan(u[:, 0]), np.nan, self.family.log_density(at, *theta.T))

        tolerance = np.maximum(min(hold_out.tolerance, _SCORE_TOLERANCE / n), error[parent])
        tolerance *= hold_out.tolerance > 0
        guess = maxima[parent, 0]
        refits, misfit = interpolated_refits(values, group, guess, tolerance, refit, score)
        scores = score(values, refits)
        hold_out.out[parent, cell] = scores
        # A fit's error grows with the distance of the value that it scores.
        distance = np.where(np.isfinite(scores), abs(scores), 0).clip(0, _FARTHEST_SCORE)
        np.maximum.at(error, parent, error[parent] * (1 + distance) + _MISFIT_MARGIN * misfit)
