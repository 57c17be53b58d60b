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
from ...kernels.ops import exp, log1p
from ..slab import Functions, Slab
from .flat_prior import FlatPrior
from .null import Null
from .truncation import draws_in_box

_MASS_POINTS = (1 << 9, 1 << 12, 1 << 14)  # in each replicate, tried in turn
_MASS_TOLERANCE = 1e-3


class RegressionPrior(FlatPrior):
    def __init__(self, name: str, space: Coordinates, null: Null, kind: str, scale: float) -> None:
        super().__init__(name, space)
        self.shared = null.space
        self.null = null
        self.kind = kind
        self.scale = scale
        if (embedding := embed(null.space, space)) is None:
            raise NotApplicable(f"The slab has no centre: {name!r} lacks the model of the others.")
        self.embedding = embedding
        self.n_tested = space.size - null.space.size
        is_bounded = np.isfinite(space.lower) | np.isfinite(space.upper)
        self.truncated = np.flatnonzero(is_bounded & embedding.is_held)

    @property
    def error(self) -> float:
        return self.simulated_mass[1]

    def starts(self, fit: ndarray) -> ndarray:
        """The hypothesis's fit, and the null's."""
        return np.array([fit, self.embedding.origin + self.embedding.directions @ self.null.point])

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

    def rough_precision(self) -> ndarray:
        """The information at the null, and that of a Normal slab."""
        whitened = self._whitening @ self._contrasts
        return self.information + whitened.T @ whitened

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
        return [a for a in self.limited if sizes[a] > np.count_nonzero(self.null.space.owners == a)]

    @property
    def _has_simulated_mass(self) -> bool:
        return len(self.truncated) > 1 or bool(self._tested_limits)

    @cached_property
    def simulated_mass(self) -> tuple[float, float]:
        """The logarithm of the slab's mass within its bounds, and its error; or zeros."""
        if not self._has_simulated_mass:
            return 0.0, 0.0
        is_off_centre = (np.isfinite(self._box) & (self._box != 0)).any(axis=0)
        if (is_off_centre * self._tests_location).any() and self.scale_place in self.space.owners:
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

    def unlimited_log_density(self, point: Any, functions: Functions) -> Any:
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
