"""Unbounded axes on which a posterior is near the standard Normal. Both engines sample on them."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ...kernels.links import Link, from_link
from ...kernels.ops import exp, log1p, where
from .flat_prior import FlatPrior

_PROBE = 0.1  # the finite difference, in standard deviations
_MAX_STEPS = 60
_MAX_SHRINKS = 12
_LENGTHS = 0.5 ** np.arange(-1, 12)  # of a Newton step, tried at once
_LEAST_CURVATURE = 0.04  # so that one step widens an axis at most fivefold
_SOFTNESS = 0.7  # of the bend at a bound, in standard deviations
_RETREATS = np.array([[0.0], [1.0], [4.0], [16.0], [64.0]])  # against that bend


def _softplus(x: Any) -> Any:
    return where(x > 0.0, x, 0.0) + log1p(exp(-abs(x)))


class Chart(NamedTuple):
    """centre + axes @ raw, bent smoothly into a box.

    Along an axis on which only the slab ends the posterior, a sinh reaches into its tail.
    """

    centre: ndarray
    axes: ndarray
    is_stretched: ndarray
    softness: ndarray
    lower: ndarray
    upper: ndarray

    def __call__(self, raw: Any) -> tuple[Any, Any]:
        """The coordinates, along a last axis, and the log Jacobian. It takes PyTensor variables."""
        log_jacobian = np.linalg.slogdet(self.axes).logabsdet
        if self.is_stretched.any():
            angle = raw * self.is_stretched
            raw = raw - angle + from_link(Link.ASINH, angle)
            log_jacobian += (angle + _softplus(-2.0 * angle) - math.log(2)).sum(axis=-1)
        straight = self.centre + raw @ self.axes.T
        point = straight
        for side, bound in ((1.0, self.lower), (-1.0, self.upper)):
            if (is_bounded := np.isfinite(bound)).any():
                beyond = side * (np.where(is_bounded, bound, 0.0) - straight) / self.softness
                push = _softplus(beyond) * is_bounded
                point = point + side * self.softness * push
                log_jacobian = log_jacobian - push.sum(axis=-1)
        widths = (self.upper - self.lower) / self.softness
        return point, log_jacobian + np.log(-np.expm1(-widths)).sum()


@np.errstate(all="ignore")
def log_density_on(
    chart: Chart, prior: FlatPrior, raw: ndarray, *, has_soft_limits: bool = False
) -> ndarray:
    """The posterior's at (point, axis) values."""
    points, log_jacobian = chart(raw)
    return np.fmax(
        prior.log_posterior(points, has_soft_limits=has_soft_limits) + log_jacobian, -np.inf
    )


@np.errstate(invalid="ignore")
def _derivatives(function: Callable[[ndarray], ndarray], d: int) -> tuple[ndarray, ndarray]:
    """The gradient and the Hessian at the origin, by central differences."""
    a, b = np.triu_indices(d, 1)
    steps = _PROBE * np.vstack([np.eye(d), np.eye(d)[a] + np.eye(d)[b]])
    values = function(np.vstack([steps, -steps, np.zeros(d)]))
    ahead, behind = values[:-1].reshape(2, -1) - values[-1]
    second = (ahead + behind) / _PROBE**2
    hessian = np.diag(second[:d])
    hessian[a, b] = hessian[b, a] = (second[d:] - second[a] - second[b]) / 2
    return (ahead - behind)[:d] / (2 * _PROBE), hessian


def _laplace(chart: Chart, prior: FlatPrior) -> Chart:
    """Centred on the mode, with axes that make the curvature there 1."""
    smooth = chart
    n_shrinks = 0
    for _ in range(_MAX_STEPS):
        function = partial(log_density_on, chart, prior, has_soft_limits=True)
        gradient, hessian = _derivatives(function, len(chart.centre))
        if not np.isfinite(hessian).all():  # a probe has left the support
            if (n_shrinks := n_shrinks + 1) > _MAX_SHRINKS:  # the mode lies on its edge
                return smooth
            chart = chart._replace(axes=0.3 * chart.axes)
            continue
        curvatures, directions = np.linalg.eigh(-hessian)
        curvatures = np.maximum(abs(curvatures), _LEAST_CURVATURE)
        step = directions @ (gradient @ directions / curvatures)
        trials = np.outer([*_LENGTHS, 0.0], step)
        move = trials[function(trials).argmax()]
        axes = chart.axes @ (directions / np.sqrt(curvatures)) @ directions.T
        chart = chart._replace(centre=chart.centre + chart.axes @ move, axes=axes)
        if not n_shrinks:
            smooth = chart
        if gradient @ move < 0.01 and abs(np.log(curvatures)).max() < 0.5:
            break
    return chart


def _first_chart(prior: FlatPrior, start: ndarray) -> Chart:
    space = prior.space
    units = np.exp(prior.log_scale(start) * prior.is_location)
    of_flat_prior = np.diag(12 * (units / (space.upper - space.lower)) ** 2)
    covariance = np.linalg.inv(prior.rough_precision() + of_flat_prior)
    axes = units[:, None] * np.linalg.cholesky(covariance)
    softness = _SOFTNESS * units * np.sqrt(np.diag(covariance))
    return Chart(start, axes, np.zeros(space.size), softness, space.lower, space.upper)


def find_chart(prior: FlatPrior, fit: ndarray) -> Chart:
    """The search starts from whichever of the prior's starts has most density."""
    space = prior.space
    starts = prior.starts(fit).clip(space.lower, space.upper)
    starts = starts[np.isfinite(starts).all(axis=1)]
    start = starts[prior.log_posterior(starts, has_soft_limits=True).argmax()]
    chart = _first_chart(prior, start)
    bent, _ = chart(np.zeros(space.size))
    retreats = np.linalg.solve(chart.axes, (_RETREATS * (start - bent)).T).T
    retreat = retreats[log_density_on(chart, prior, retreats, has_soft_limits=True).argmax()]
    chart = _laplace(chart._replace(centre=start + chart.axes @ retreat), prior)

    runaway = space.runaway_directions()
    if not runaway.size:
        return chart
    rotation = np.linalg.qr(np.linalg.solve(chart.axes, runaway), mode="complete").Q
    is_stretched = np.arange(space.size) < runaway.shape[1]
    return chart._replace(axes=chart.axes @ rotation, is_stretched=is_stretched.astype(float))
