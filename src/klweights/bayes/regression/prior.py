"""A hypothesis's prior: flat on the null's coefficients, and a slab on its further ones."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy import ndarray
from scipy import linalg

from ...core.inference import NotApplicable
from ...core.quasi_random import log_mean
from ...fitting.coordinates import Coordinates
from ...fitting.nesting import are_level, embed
from ...kernels.ops import exp, log1p, where
from ..slab import ON_ARRAYS, Functions, Slab
from .null import Null
from .truncation import draws_in_box

_MASS_POINTS = (1 << 9, 1 << 12, 1 << 14)  # in each replicate, tried in turn
_MASS_TOLERANCE = 1e-3
_LIMIT_SLACK = 1e-9
_SOFT_LIMIT = 0.1  # on the link scale


class RegressionPrior:
    """A density of the model's coordinates, along a last axis, which may be a PyTensor variable."""

    def __init__(self, name: str, space: Coordinates, null: Null, kind: str, scale: float) -> None:
        self.name = name
        self.space = space
        self.null = null
        self.kind = kind
        self.scale = scale
        if (embedding := embed(null.space, space)) is None:
            raise NotApplicable(f"The slab has no centre: {name!r} lacks the model of the others.")
        self.embedding = embedding
        self.n_tested = space.size - null.space.size
        roles = space.model.family.roles
        self._scale_place = roles.index("scale") if {"location", "scale"} <= set(roles) else None
        self.is_location = np.array([roles[a] == "location" for a in space.owners], bool)
        is_bounded = np.isfinite(space.lower) | np.isfinite(space.upper)
        self.truncated = np.flatnonzero(is_bounded & embedding.is_held)
        self._limited = [
            a for a in space.basis.design.sloped if np.isfinite(space.basis.design.limits[a]).any()
        ]

    @cached_property
    def _contrasts(self) -> ndarray:
        """(tested, coordinate) weights that are blind to the null, each within one parameter.

        The truncated coordinates come first.
        """
        space = self.space
        contrasts = [np.eye(space.size)[self.truncated]]
        for a in np.unique(space.owners):
            others = np.eye(space.size)[space.owners != a]
            known = np.vstack([self.embedding.directions.T, contrasts[0], others])
            contrasts.append(linalg.null_space(known, rcond=1e-6).T)
        return np.vstack(contrasts)

    @cached_property
    def _tests_location(self) -> ndarray:
        return (abs(self._contrasts[:, self.is_location]).sum(axis=1) > 0.5).astype(float)

    @cached_property
    def information(self) -> ndarray:
        """At the null, with a location in units of the scale."""
        return self.null.information.total(self.space)

    @cached_property
    def _root(self) -> ndarray:
        """Of the slab's scale matrix."""
        try:
            covariance = self._contrasts @ np.linalg.solve(self.information, self._contrasts.T)
            return self.scale * np.linalg.cholesky(self.null.n_trials * covariance)
        except np.linalg.LinAlgError:
            raise NotApplicable(
                f"The slab of {self.name!r} has no width, as it has no information at the null."
            ) from None

    @cached_property
    def _whitening(self) -> ndarray:
        return np.linalg.inv(self._root)

    @property
    def precision(self) -> ndarray:
        """That of a Normal slab on the coordinates, in the units of `information`."""
        whitened = self._whitening @ self._contrasts
        return whitened.T @ whitened

    def log_scale(self, point: Any) -> Any:
        """The mean over the rows of the logarithm of the scale that a location is measured in."""
        if self._scale_place is None:
            return 0.0 * point.sum(axis=-1)
        space = self.space
        shares = space.model.observations.counts / space.model.observations.n
        weights = (shares @ space.columns) * (space.owners == self._scale_place)
        return point @ weights + shares @ space.offsets[self._scale_place]

    @cached_property
    def _box(self) -> ndarray:
        """The (end, tested) bounds, from the slab's centre."""
        bounds = np.array([self.space.lower, self.space.upper])[:, self.truncated]
        centre = self.embedding.origin[self.truncated]
        box = np.array([[-np.inf], [np.inf]]).repeat(self.n_tested, axis=1)
        box[:, : len(centre)] = np.where(are_level(bounds, centre), 0.0, bounds - centre)
        return box

    def _log_share_within_limits(self, tested: ndarray) -> ndarray:
        """For draws of the slab, the prior chance that every row's parameter is within limits."""
        space = self.space
        log_share = np.zeros(tested.shape[:-1])
        for a in self._tested_limits:
            low, high = space.basis.design.limits[a]
            links = space.link(a, self.embedding.origin + tested @ self._contrasts)
            least, most = links.min(axis=-1), links.max(axis=-1)
            n_shared = np.count_nonzero(self.null.space.owners == a)
            if n_shared > 1:
                name = space.model.family.names[a]
                raise NotApplicable(
                    f"SpikeAndSlab cannot test slopes of {name} beside shared ones."
                )
            room = (
                1 - (most - least) / (high - low) if n_shared else (least >= low) & (most <= high)
            )
            with np.errstate(divide="ignore"):
                log_share += np.log(np.maximum(room, 0.0))
        return log_share

    @cached_property
    def _tested_limits(self) -> list[int]:
        sizes = np.bincount(self.space.owners, minlength=len(self.space.links))
        return [
            a for a in self._limited if sizes[a] > np.count_nonzero(self.null.space.owners == a)
        ]

    @property
    def _has_simulated_mass(self) -> bool:
        return len(self.truncated) > 1 or bool(self._tested_limits)

    @cached_property
    def simulated_mass(self) -> tuple[float, float]:
        """The logarithm of the slab's mass within its bounds, and its error; or zeros."""
        if not self._has_simulated_mass:
            return 0.0, 0.0
        is_off_centre = (np.isfinite(self._box) & (self._box != 0)).any(axis=0)
        if (is_off_centre * self._tests_location).any() and self._scale_place in self.space.owners:
            raise NotApplicable(
                f"SpikeAndSlab takes several inequalities only if they compare with 0 or with each "
                f"other, and those of {self.name!r} do not."
            )
        box = self._box / np.exp(self.log_scale(np.zeros(self.space.size)) * self._tests_location)
        d = self.n_tested if self._tested_limits else len(self.truncated)
        for size in _MASS_POINTS[: 1 if self._tested_limits else None]:
            draws, log_weights = draws_in_box(self.kind, self._root[:d, :d], box[:, :d], size)
            log_mass, error = log_mean(log_weights + self._log_share_within_limits(draws))
            if error < _MASS_TOLERANCE:
                break
        return log_mass, error

    def _log_mass(self, log_scale: Any, functions: Functions) -> Any:
        if self._has_simulated_mass or not self.truncated.size:
            return self.simulated_mass[0]
        slab = Slab(self.kind, index=0, centre=0.0, width=self._root[0, 0], times=None)
        width = slab.width * exp(log_scale) if self._tests_location[0] else float(slab.width)
        low, high = self._box[:, 0].tolist()
        return slab.log_mass(low, high, width, functions)

    @cached_property
    def _log_constant(self) -> float:
        """That of the slab and of the flat prior, where one with an open side counts as 1."""
        d = self.n_tested
        to_null = np.linalg.pinv(self.embedding.directions)
        constant = np.linalg.slogdet(np.vstack([self._contrasts, to_null])).logabsdet
        lengths = self.null.space.upper - self.null.space.lower
        constant -= np.log(lengths[lengths < np.inf]).sum() + np.log(np.diag(self._root)).sum()
        if self.kind == "normal":
            return constant - 0.5 * d * math.log(2 * math.pi)
        return constant + math.lgamma((d + 1) / 2) - (d + 1) / 2 * math.log(math.pi)

    def _unlimited_log_density(self, point: Any, functions: Functions) -> Any:
        log_scale = self.log_scale(point)
        total = self._log_constant + 0.0 * log_scale
        if self.n_tested:
            tested = (point - self.embedding.origin) @ self._contrasts.T
            standard = (
                tested * exp(-log_scale[..., None] * self._tests_location)
            ) @ self._whitening.T
            squares = (standard * standard).sum(axis=-1)
            kernel = squares if self.kind == "normal" else (self.n_tested + 1) * log1p(squares)
            total -= 0.5 * kernel + self._tests_location.sum() * log_scale
            total -= self._log_mass(log_scale, functions)
        return total

    def _excess(self, point: Any) -> Any:
        """How far the rows' parameters lie beyond their limits, at the farthest."""
        excess = 0.0
        for a in self._limited:
            low, high = self.space.basis.design.limits[a]
            links = self.space.link(a, point)
            for beyond in (low - links.min(axis=-1), links.max(axis=-1) - high):
                excess = where(beyond > excess, beyond, excess)
        return excess

    def log_density(self, point: Any, functions: Functions = ON_ARRAYS) -> Any:
        """Within the bounds of the coordinates."""
        log_density = self._unlimited_log_density(point, functions)
        if not self._limited:
            return log_density
        return where(self._excess(point) < _LIMIT_SLACK, log_density, -np.inf)

    @np.errstate(all="ignore")
    def log_posterior(self, points: ndarray, *, has_soft_limits: bool = False) -> ndarray:
        """Of (point, coordinate) values, with the constant that makes its integral the evidence.

        Soft limits let Newton's method find a mode that lies against them.
        """
        total = self.space.log_likelihood(points)
        if has_soft_limits:
            total += (
                self._unlimited_log_density(points, ON_ARRAYS)
                - (self._excess(points) / _SOFT_LIMIT) ** 2
            )
        else:
            total += self.log_density(points)
        # Where a scale underflows to 0, a family's formula gives NaN or +inf.
        return np.where(total < np.inf, total, -np.inf)
