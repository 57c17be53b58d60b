"""The predictive distribution of weighted parameter points."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..data.arrays import are_whole, as_numbers
from ..data.table import column_names, find_column, find_name
from ..hypotheses.family import Family
from ..hypotheses.hypothesis import Hypothesis
from ..kernels import mixture
from ..kernels.memory import contiguous
from .mixtures import Components, mixture_quantiles, mixture_tail

_CELLS = 1 << 16  # points × values evaluated at once
_SHORTEST_ROW = 64  # of values, so that the loop over them vectorises


class Points(NamedTuple):
    """One hypothesis's weighted parameter points. Over all hypotheses, weights sum to one."""

    family: Family
    theta: ndarray  # (point, parameter), or with covariates (point, coefficient)
    log_weights: ndarray  # (point,); logarithms, so that a tiny weight is not lost

    def select(self, kept: ndarray) -> "Points":
        return Points(self.family, self.theta[kept], self.log_weights[kept])


def draw_points(
    points: Sequence[Points], size: int, rng: np.random.Generator
) -> list[tuple[ndarray, ndarray]]:
    """For each part, which of the draws fall in it, and their parameters."""
    weights = np.exp(np.concatenate([part.log_weights for part in points]))
    chosen = rng.choice(len(weights), size, p=weights / weights.sum())
    drawn = []
    for part in points:
        own = np.flatnonzero((chosen >= 0) & (chosen < len(part.theta)))
        drawn.append((own, part.theta[chosen[own]]))
        chosen = chosen - len(part.theta)
    return drawn


def log_mixture(table: ndarray, log_weights: ndarray) -> ndarray:
    """log Σ_i exp(log_weights_i + table_ij), for each j."""
    out = np.empty(table.shape[1])
    mixture.log_mixture(contiguous(table), contiguous(log_weights), np.empty_like(out), out)
    return out


class Predictive:
    """The distribution h(z) = Σ_i q_i f(z; θ_i) of a future value, with SciPy's method names."""

    def __init__(self, points: Iterable[Points], trials: str | None = None) -> None:
        self._trials = trials
        self.points = tuple(
            part if kept.all() else part.select(kept)
            for part in points
            if (kept := part.log_weights > -np.inf).any()
        )
        self.discrete = self.points[0].family.discrete
        self.event_shape = self.points[0].family.event_shape

    @classmethod
    def of(cls, hypothesis: Hypothesis) -> "Predictive":
        """The distribution of a hypothesis with every parameter fixed."""
        if hypothesis.formulas:
            raise ValueError(f"{hypothesis} is not one distribution, as it depends on covariates.")
        if hypothesis.n_free:
            raise ValueError(f"{hypothesis} is not one distribution: fix every parameter.")
        return cls([Points(hypothesis.family, hypothesis.lower[None], np.zeros(1))])

    def at(self, covariates: Any) -> "Predictive":
        """Itself, as it has no covariates. That of one trial takes the number of trials."""
        if self._trials is None or find_name(column_names(covariates), self._trials) is None:
            return self
        trials = as_numbers(find_column(covariates, self._trials), "trials").ravel()
        if trials.size != 1 or not (are_whole(trials) and trials[0] > 0):
            raise ValueError(f"{self._trials!r} must be one whole number above 0.")
        points = [part._replace(theta=part.theta.copy()) for part in self.points]
        for family, theta, _ in points:
            theta[:, family.trials] = trials
        return Predictive(points, self._trials)

    def at_each(self, covariates: ndarray) -> Iterator["Predictive"]:
        return itertools.repeat(self, len(covariates))

    def given(self, covariates: ndarray) -> "Predictive":
        """The predictive of a value for each of some coded rows, which are all alike to it."""
        return self

    @property
    def n_points(self) -> int:
        return sum(len(part.theta) for part in self.points)

    def __repr__(self) -> str:
        families = ", ".join(dict.fromkeys(part.family.name for part in self.points))
        return f"<Predictive: a mixture of {self.n_points:,} {families} distribution(s)>"

    def _chunks(self, n_values: int, per_value: int = 1) -> Iterator[slice]:
        size = max(_SHORTEST_ROW // per_value, _CELLS // (self.n_points * per_value), 1)
        return (slice(start, start + size) for start in range(0, n_values, size))

    def logpdf(self, x: Any) -> Any:
        """The log density, or for a discrete family the log probability."""
        return self.joint_logpdf(np.expand_dims(x, -1 - len(self.event_shape)))

    def joint_logpdf(self, z: Any) -> Any:
        """The log density of m future values, along the last axis before the event's own.

        Densities multiply within a component, and then mix.
        """
        z = np.asarray(z, float)
        axis = z.ndim - 1 - len(self.event_shape)
        if axis < 0 or z.shape[axis + 1 :] != self.event_shape:
            raise ValueError(
                f"The values need an axis of future values, then the shape {self.event_shape}."
            )
        m = z.shape[axis]
        groups = z.reshape(-1, *z.shape[axis:])
        out = np.full(len(groups), -np.inf)
        with np.errstate(invalid="ignore"):
            for chunk in self._chunks(len(groups), m):
                values = groups[chunk].reshape(1, -1, *self.event_shape)
                for family, theta, log_weights in self.points:
                    table = family.log_density_table(values, theta)
                    table = table if m == 1 else table.reshape(len(theta), -1, m).sum(axis=2)
                    out[chunk] = np.logaddexp(out[chunk], log_mixture(table, log_weights))
        if not np.isfinite(z).all():
            flat = groups.reshape(len(groups), -1)
            out[np.isinf(flat).any(axis=1)] = -np.inf
            out[np.isnan(flat).any(axis=1)] = np.nan
        return out.reshape(z.shape[:axis])[()]

    def pdf(self, x: Any) -> Any:
        return np.exp(self.logpdf(x))

    logpmf = logpdf
    pmf = pdf

    @cached_property
    def _components(self) -> list[Components]:
        return [
            Components(family, theta[:, None], np.exp(log_weights)[:, None])
            for family, theta, log_weights in self.points
        ]

    def _tail(self, x: Any, *, upper: bool) -> Any:
        flat = np.asarray(x, float).ravel()
        out = np.empty(flat.size)
        for chunk in self._chunks(flat.size):
            out[chunk] = mixture_tail(self._components, flat[None, chunk], upper=upper)
        return np.where(np.isnan(flat), np.nan, np.minimum(out, 1.0)).reshape(np.shape(x))[()]

    def cdf(self, x: Any) -> Any:
        return self._tail(x, upper=False)

    def sf(self, x: Any) -> Any:
        return self._tail(x, upper=True)

    def _solve_tail(self, q: ndarray, upper: bool) -> ndarray:
        out = np.empty(q.size)
        for chunk in self._chunks(q.size):
            out[chunk] = mixture_quantiles(self._components, 1, q[chunk], upper=upper)
        return out

    def _quantile(self, q: Any, upper: bool) -> Any:
        flat = np.asarray(q, float).ravel()
        out = np.full(flat.size, np.nan)
        # The smaller tail is the accurate one.
        flipped = (flat > 0.5) & (not self.discrete)
        for chosen, tail, side in ((~flipped, flat, upper), (flipped, 1 - flat, not upper)):
            chosen = chosen & (flat > 0) & (flat < 1)
            if chosen.any():
                out[chosen] = self._solve_tail(tail[chosen], side)
        if ((flat == 0) | (flat == 1)).any():
            low, high = self.support()
            out[flat == float(upper)] = low - self.discrete
            out[flat == float(not upper)] = high
        return out.reshape(np.shape(q))[()]

    def ppf(self, q: Any) -> Any:
        """The inverse of `cdf`, which is not an average of the components' quantiles."""
        return self._quantile(q, upper=False)

    def isf(self, q: Any) -> Any:
        return self._quantile(q, upper=True)

    def mean(self) -> Any:
        # A component with no finite mean decides the result, however small its weight.
        tiny = np.finfo(float).tiny
        with np.errstate(invalid="ignore"):
            return sum(
                np.maximum(np.exp(log_w), tiny) @ family.mean(*theta.T)
                for family, theta, log_w in self.points
            )

    def support(self) -> tuple[float, float]:
        ends = [family.support(*theta.T) for family, theta, _ in self.points]
        low = min(np.min(own) for own, _ in ends)
        high = max(np.max(own) for _, own in ends)
        return float(low), float(high)

    def rvs(
        self,
        size: int | tuple[int, ...] | None = None,
        random_state: Any = None,
        *,
        rng: Any = None,
    ) -> Any:
        """Independent draws, each from a component drawn anew."""
        generator = np.random.default_rng(random_state if rng is None else rng)
        shape = () if size is None else tuple(np.atleast_1d(size))
        out = np.empty((math.prod(shape), *self.event_shape))
        drawn = draw_points(self.points, len(out), generator)
        for part, (own, theta) in zip(self.points, drawn, strict=True):
            if own.size:
                out[own] = part.family.rvs(own.shape, generator, *theta.T)
        return out.reshape(shape + self.event_shape)[()]
