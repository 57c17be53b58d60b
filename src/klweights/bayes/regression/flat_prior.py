"""A prior that is flat on every coordinate of a model, within its range."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy import ndarray

from ...fitting.coordinates import Coordinates
from ...fitting.nesting import Embedding
from ...kernels.links import Link
from ...kernels.ops import where
from ..slab import ON_ARRAYS, Functions

_LIMIT_SLACK = 1e-9
_SOFT_LIMIT = 0.1  # on the link scale
_FARTHEST_START = 10.0  # for a link whose fit is infinite


class FlatPrior:
    """A density of the model's coordinates, along a last axis, which may be a PyTensor variable."""

    # Those of a slab, of which it has none.
    kind = "normal"
    scale = 1.0
    n_tested = 0

    def __init__(self, name: str, space: Coordinates) -> None:
        self.name = name
        self.space = space
        self.shared = space  # the coordinates on which it is flat
        self.embedding = Embedding(np.zeros(space.size), np.eye(space.size))
        roles = space.model.family.roles
        self.scale_place = roles.index("scale") if {"location", "scale"} <= set(roles) else None
        self.is_location = np.array([roles[a] == "location" for a in space.owners], bool)
        self.limited = [
            a for a in space.basis.design.sloped if np.isfinite(space.basis.design.limits[a]).any()
        ]

    @property
    def error(self) -> float:
        """That of its log constant."""
        return 0.0

    def starts(self, fit: ndarray) -> ndarray:
        """Points from which to seek the posterior's mode."""
        return np.nan_to_num(fit, posinf=_FARTHEST_START, neginf=-_FARTHEST_START)[None]

    def rough_precision(self) -> ndarray:
        """Of the posterior, with a location in units of the scale."""
        return self.space.model.observations.n * np.eye(self.space.size)

    def log_scale(self, point: Any) -> Any:
        """The mean over the rows of the logarithm of the scale that a location is measured in."""
        if self.scale_place is None:
            return 0.0 * point.sum(axis=-1)
        space = self.space
        shares = space.model.observations.counts / space.model.observations.n
        weights = (shares @ space.columns) * (space.owners == self.scale_place)
        return point @ weights + shares @ space.offsets[self.scale_place]

    def unlimited_log_density(self, point: Any, functions: Functions) -> Any:
        return 0.0

    def _excess(self, point: Any) -> Any:
        """How far the rows' parameters lie beyond their limits, at the farthest."""
        excess = 0.0
        for a in self.limited:
            low, high = self.space.basis.design.limits[a]
            links = self.space.link(a, point)
            for beyond in (low - links.min(axis=-1), links.max(axis=-1) - high):
                excess = where(beyond > excess, beyond, excess)
        return excess

    def log_density(self, point: Any, functions: Functions = ON_ARRAYS) -> Any:
        """Within the bounds of the coordinates."""
        log_density = self.unlimited_log_density(point, functions)
        if not self.limited:
            return log_density
        return where(self._excess(point) < _LIMIT_SLACK, log_density, -np.inf)

    @np.errstate(all="ignore")
    def log_posterior(self, points: ndarray, *, has_soft_limits: bool = False) -> ndarray:
        """Of (point, coordinate) values, with the constant that makes its integral the evidence.

        Soft limits let Newton's method find a mode that lies against them.
        """
        total = self.space.log_likelihood(points)
        if has_soft_limits:
            total += self.unlimited_log_density(points, ON_ARRAYS)
            total -= (self._excess(points) / _SOFT_LIMIT) ** 2
        else:
            total += self.log_density(points)
        # Where a scale underflows to 0, a family's formula gives NaN or +inf.
        return np.where(total < np.inf, total, -np.inf)


class HalfEventPrior(FlatPrior):
    """Half an event for each coefficient of a mean or a chance, and half a failure for a chance.

    The rows share them by leverage. For groups alone, this is Jeffreys's prior.
    """

    @cached_property
    def _halves(self) -> dict[int, ndarray]:
        space = self.space
        halves = {}
        for a, parameter in enumerate(space.model.family.parameters):
            if parameter.closed and a in space.owners:
                columns = space.columns[:, space.owners == a]
                roots = np.sqrt(space.model.observations.counts)[:, None]
                leverages = (np.linalg.qr(columns * roots).Q ** 2).sum(axis=1)
                halves[a] = leverages / 2 if a not in space.plain else np.array([0.5])
        return halves

    def unlimited_log_density(self, point: Any, functions: Functions) -> Any:
        total = 0.0
        for a, halves in self._halves.items():
            links = self.space.link(a, point)
            is_chance = self.space.links[a] == Link.LOGIT
            total += (links - 2 * np.logaddexp(0, links) if is_chance else links) @ halves
        return total
