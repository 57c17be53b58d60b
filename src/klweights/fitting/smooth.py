"""Families that are compiled, and fitted by Newton's method."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy import ndarray

from ..data.observations import Observations
from ..hypotheses.design import Design
from ..hypotheses.family import Family
from ..hypotheses.fits import Fitter
from ..hypotheses.hypothesis import StatesHypotheses
from ..kernels.likelihood.densities import Derivatives, density_rows, density_table
from ..kernels.links import Link
from ..kernels.memory import contiguous
from .newton_fitter import NewtonFitter
from .tie_limit import TieLimit

_MAX_NODES = 40
_NEAREST_NODE = 0.2  # to an end of the range, in spacings


class SmoothFamily(Family, metaclass=StatesHypotheses):
    """A family with the static methods `log_density(x, *theta)` and `derivatives(x, *theta)`.

    Both are written with `klweights.kernels.ops`. The second returns the log density's gradient
    and the lower triangle of its Hessian, row by row, as two tuples of floats. They are taken in
    the logarithm of each positive parameter.
    """

    is_symbolic = True
    derivatives: Callable[..., Derivatives]

    @property
    def takes_covariates(self) -> bool:  # type: ignore[override]
        return hasattr(self, "derivatives")

    @cached_property
    def slope_links(self) -> tuple[Link, ...]:
        """These are also the scales on which `derivatives` are taken."""
        return tuple(Link.LOG if p.link == Link.LOG else Link.IDENTITY for p in self.parameters)

    def log_density_table(self, x: ndarray, points: ndarray) -> ndarray:
        out = np.empty((len(points), x.shape[1]))
        density_table(type(self))(contiguous(x), contiguous(points), out)
        return out

    def log_density_rows(self, x: ndarray, theta: ndarray) -> ndarray:
        out = np.empty(theta.shape[1:])
        density_rows(type(self))(contiguous(x), contiguous(theta), out)
        return out

    def fitter(self, observations: Observations, design: Design) -> Fitter:
        return NewtonFitter(self, observations, design, self.tie_limit())

    def tie_limit(self) -> TieLimit:
        """By default a density closes in on equal values, if its scale and location let it."""
        by_role = {parameter.role: parameter.name for parameter in reversed(self.parameters)}
        if "scale" not in by_role:
            return TieLimit()
        return TieLimit(share=1.0, limits={by_role["scale"]: 0.0}, centre=by_role.get("location"))


def nodes_between(low: float, high: float, spacing: float) -> ndarray:
    """The ends of a range and the multiples of `spacing` inside it; none for a fixed parameter."""
    if low == high:
        return np.empty(0)
    spacing *= max(1, math.ceil((high - low) / spacing / _MAX_NODES))
    first = math.floor(low / spacing + _NEAREST_NODE) + 1
    stop = math.ceil(high / spacing - _NEAREST_NODE)
    return np.concatenate([[low], spacing * np.arange(first, stop), [high]])
