"""The log likelihoods of many samples at once, in coordinates that suit a numerical search."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy import ndarray
from scipy.special import expit, logit

if TYPE_CHECKING:
    from .scipy_family import Scipy

_CELLS = 1 << 15  # densities evaluated at once
_FARTHEST = 32.0  # of a coordinate that stands for the end of a shape's domain
_LEAST_LOG_SCALE = -21.0  # in standard units; a scale that falls near it has collapsed onto tied values
_EPSILON = np.finfo(float).eps


class Space:
    """Coordinates u for the free parameters: a logit, a logarithm or an asinh of each but the location.

    Parameters and their bounds are in standard units, in which the data's origin lies `offset` away.
    """

    def __init__(self, hypothesis: Scipy, least: ndarray, most: ndarray, offset: float, largest: float) -> None:
        self.hypothesis, self.least, self.most, self.offset = hypothesis, least, most, offset
        self.is_free = least < most
        self.free = np.flatnonzero(self.is_free)
        self.moves = not hypothesis.discrete and self.is_free[-2]
        self.stretches = not hypothesis.discrete and self.is_free[-1]
        self._box = self.coordinates(np.array([least, most]))
        shape = np.array([hypothesis.parameters[at].role == "shape" for at in self.free])
        # Counts can be of any size, so the limit of their parameters follows the data.
        reach = self.coordinates(np.minimum(most, largest) if hypothesis.discrete else most)
        self.lower = np.where(shape, np.maximum(self._box[0], -_FARTHEST), self._box[0])
        self.upper = np.where(shape, np.minimum(np.where(self._box[1] < np.inf, self._box[1], reach), _FARTHEST), reach)
        self.can_collapse = self.stretches and least[-1] == 0
        if self.can_collapse:
            self.lower[-1] = min(_LEAST_LOG_SCALE, self.upper[-1])

    def coordinates(self, theta: ndarray) -> ndarray:
        return np.stack([self._convert(at, theta[..., at], True) for at in self.free], axis=-1)

    def parameters(self, u: ndarray) -> ndarray:
        theta = np.tile(self.least, (len(u), 1))
        for column, at in enumerate(self.free):
            theta[:, at] = self._convert(at, u[:, column], False)
        return theta

    def estimates(self, u: ndarray) -> ndarray:
        """The parameters, exactly on any bound that u is on."""
        theta = self.parameters(u)
        inside = np.where(u >= self._box[1], self.most[self.free], theta[:, self.free])
        theta[:, self.free] = np.where(u <= self._box[0], self.least[self.free], inside)
        return theta

    def _convert(self, at: int | np.integer, value: ndarray, forward: bool) -> ndarray:
        parameter = self.hypothesis.parameters[at]
        low, high = parameter.domain
        if parameter.role == "location":
            return value
        if low > -np.inf and high < np.inf:
            return logit((value - low) / (high - low)) if forward else low + (high - low) * expit(value)
        if low > -np.inf:
            return np.log(value - low) if forward else low + np.exp(value)
        return np.arcsinh(value) if forward else np.sinh(value)

    def unit(self, u: ndarray) -> ndarray:
        """A sizeable step in each coordinate: for the location, the scale."""
        unit = np.ones_like(u)
        if self.moves:
            unit[:, -1 - self.stretches] = np.exp(u[:, -1]) if self.stretches else self.least[-1]
        return unit

    def ends(self, theta: ndarray) -> tuple[ndarray, ndarray]:
        """The support at location 0 and scale 1."""
        return self.hypothesis.distribution.support(*theta.T[:-2])


class Surface:
    """Row r is resample `parent[r]` less `removed[r]` copies of its value at `cell[r]`.

    Methods take some `rows`, with a point of the space for each.
    """

    def __init__(
        self,
        space: Space,
        x: ndarray,
        counts: ndarray,
        without: tuple[ndarray, ndarray, ndarray] | None = None,
    ) -> None:
        self.space, self._x, self._counts = space, x, counts
        if without is None:
            without = np.arange(len(x)), np.zeros(len(x), int), np.zeros(len(x))
        self._parent: ndarray = without[0]
        self._cell: ndarray = without[1]
        removed = without[2]
        self._left = counts[self._parent, self._cell] - removed
        self.n = counts.sum(axis=1)[self._parent] - removed
        last, gone = np.count_nonzero(counts, axis=1)[self._parent] - 1, self._left == 0
        self.least = x[self._parent, np.minimum(gone & (self._cell == 0), last)]
        self.most = x[self._parent, np.maximum(last - (gone & (self._cell == last)), 0)]
        self._width = last.max() + 1

    def _blocks(self, rows: ndarray) -> Iterator[tuple[slice, ndarray, ndarray]]:
        """Stretches of the rows, with their values and counts."""
        size = max(1, _CELLS // self._width)
        for start in range(0, len(rows), size):
            some = rows[start : start + size]
            counts = self._counts[self._parent[some], : self._width]
            counts[np.arange(len(some)), self._cell[some]] = self._left[some]
            yield slice(start, start + size), self._x[self._parent[some], : self._width], counts

    def height(self, rows: ndarray, u: ndarray) -> ndarray:
        """The mean log density."""
        theta, totals = self.space.parameters(u), np.empty(len(rows))
        for block, x, counts in self._blocks(rows):
            table = self.space.hypothesis.log_density_table(x, theta[block])
            # A running sum does not depend on the padding, which differs between blocks of resamples.
            totals[block] = np.where(counts > 0, table * counts, 0.0).cumsum(axis=1)[:, -1]
        return np.fmax(totals / self.n[rows], -np.inf)

    def repair(self, rows: ndarray, u: ndarray, room: float = 0.0) -> ndarray:
        """Points within the bounds, moved and stretched until their support covers the values with room to spare."""
        space = self.space
        u = np.clip(u, space.lower, space.upper)
        if not (space.moves or space.stretches):
            return u
        theta = space.parameters(u)
        a, b = space.ends(theta)
        if np.isinf(a).all() and np.isinf(b).all():
            return u
        loc, scale, least, most = theta[:, -2], theta[:, -1], self.least[rows], self.most[rows]
        # The values must stay inside when the fit is turned back into the data's units.
        room = room + 16 * _EPSILON * (space.offset + abs(least) + abs(most) + abs(loc))
        least, most = least - room, most + room
        if space.moves:
            scale = np.clip(np.fmax(scale, (most - least) / (b - a)), space.least[-1], space.most[-1])
            loc = np.clip(np.fmin(np.fmax(loc, most - b * scale), least - a * scale), space.least[-2], space.most[-2])
        by_a, by_b = (least - loc) / a, (most - loc) / b
        scale = np.fmax(scale, np.fmax(np.where(a < 0, by_a, 0.0), np.where(b > 0, by_b, 0.0)))
        limit = np.fmin(np.where(a > 0, by_a, np.inf), np.where(b < 0, by_b, np.inf))
        if space.moves:
            u[:, -1 - space.stretches] = loc
        if space.stretches:
            scale = np.where(limit > 0, np.minimum(scale, limit), scale)
            u[:, -1] = np.where(scale == theta[:, -1], u[:, -1], np.log(scale))
        return np.clip(u, space.lower, space.upper)

    def is_unbounded(self, rows: ndarray, u: ndarray) -> ndarray:
        """Whether a search has run into a pole: a scale that collapses, or an infinite density at a movable end."""
        space, theta = self.space, self.space.parameters(u)
        unbounded = np.zeros(len(rows), bool)
        if not (space.moves or space.stretches):
            return unbounded
        if space.can_collapse:
            least, most = self.least[rows], self.most[rows]
            unbounded = (u[:, -1] < _LEAST_LOG_SCALE + 3) | (
                (least == most) & (least >= space.least[-2]) & (most <= space.most[-2])
            )
        free_loc = (theta[:, -2] > space.least[-2]) & (theta[:, -2] < space.most[-2])
        for end, value, inward in zip(space.ends(theta), (self.least[rows], self.most[rows]), (1, -1), strict=True):
            distance = abs((value - theta[:, -2]) / theta[:, -1] - end)
            touches = distance < 1e-7 + 64 * _EPSILON * space.offset / theta[:, -1]
            touches &= free_loc | (space.stretches & (end != 0))
            if touches.any():
                near, nearer = (space.hypothesis.log_density(end + inward * d, *theta.T[:-2]) for d in (1e-7, 1e-11))
                unbounded |= touches & (nearer > near + 1e-4)
        return unbounded

    def gaps_around(self, rows: ndarray, location: ndarray) -> ndarray:
        """The middles of the gaps on either side of the value nearest to each location."""
        middles = np.empty((2, len(rows)))
        for block, x, counts in self._blocks(rows):
            x = np.where(counts > 0, x, np.inf)
            nearest = np.take_along_axis(x, abs(x - location[block, None]).argmin(axis=1)[:, None], axis=1)
            below, above = np.where(x < nearest, x, -np.inf).max(axis=1), np.where(x > nearest, x, np.inf).min(axis=1)
            middles[:, block] = (nearest[:, 0] + [below, above]) / 2
        return np.where(np.isfinite(middles), middles, location)
