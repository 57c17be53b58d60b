"""What the two extreme-value families share.

Both are simple in y = log(1 + xi z) / xi, where z = (x - mu) / sigma.
"""

from typing import Any

import numpy as np
from numpy import ndarray

from ..fitting.smooth import SmoothFamily, nodes_between
from ..fitting.tie_limit import TieLimit
from ..hypotheses.family import EndPoint
from ..hypotheses.parameter import Parameter
from ..kernels.likelihood.densities import Derivatives
from ..kernels.ops import formula, log1p, polynomial, where

XI = Parameter(
    "xi", "shape", (-1, np.inf), open_sides=(-0.5, 1), regular_above=-0.5, widest=(-0.99, 5)
)
_XI_SPACING = 0.25  # of the scan's nodes
# Within these values of xi z, series take the place of differences that cancel.
_SERIES_WITHIN = 1e-4
_CURVATURE_SERIES_WITHIN = 0.02
# The second derivative of log(1 + u) / u.
_CURVATURE_SERIES = tuple((-1.0) ** k * (k + 1) * (k + 2) / (k + 3) for k in range(9))


@formula
def reduced(x: Any, mu: Any, sigma: Any, xi: Any) -> tuple[Any, Any]:
    """y, and whether x is inside the support. The series keeps the gradient in xi right at 0."""
    z = (x - mu) * (1.0 / sigma)
    inside = xi * z > -1.0
    u = where(inside, xi * z, 0.0)
    series = z * (1.0 - u * (1 / 2 - u * (1 / 3 - u * (1 / 4))))
    return where(
        abs(u) < _SERIES_WITHIN, series, log1p(u) * (1.0 / where(abs(xi) > 0.0, xi, 1.0))
    ), inside


@formula
def chain_rule(x: float, mu: float, sigma: float, xi: float, y: float, tail: float) -> Derivatives:
    """The derivatives of -log(sigma) - (1 + xi) y - tail, where tail is exp(-y) or 0."""
    precision = 1.0 / sigma
    z = (x - mu) * precision
    u = xi * z
    inverse = 1.0 / (1.0 + u)
    ratio = z * inverse
    small = abs(u) < _CURVATURE_SERIES_WITHIN
    series = z * z * z * polynomial(u, _CURVATURE_SERIES)
    by_xi = where(small, -0.5 * (ratio * ratio + xi * series), (ratio - y) * (1.0 / xi))
    twice_by_xi = where(small, series, -(ratio * ratio + 2.0 * by_xi) * (1.0 / xi))
    by_mu = -inverse * precision
    by_sigma = -ratio
    slope = tail - 1.0 - xi
    mixed = slope * ratio + tail * by_xi + 1.0
    gradient = slope * by_mu, slope * by_sigma - 1.0, slope * by_xi - y
    hessian = (
        -(tail + slope * xi) * by_mu * by_mu,
        -by_mu * (tail * by_sigma + slope * inverse),
        ratio * (slope * inverse - tail * ratio),
        -by_mu * mixed,
        ratio * mixed,
        slope * twice_by_xi - by_xi * (tail * by_xi + 2.0),
    )
    return gradient, hessian


def value_at(y: Any, mu: Any, sigma: Any, xi: Any) -> Any:
    """The inverse of `reduced`."""
    return mu + sigma * np.where(xi == 0, y, np.expm1(xi * y) / xi)


class ExtremeFamily(SmoothFamily):
    describes_extremes = True
    end_point = EndPoint(location=0, scale=1, shape=2)

    def scan(self, values: ndarray, lower: ndarray, upper: ndarray) -> tuple[int, ndarray]:
        xi = self.end_point.shape
        return xi, nodes_between(lower[xi], upper[xi], _XI_SPACING)

    def tie_limit(self) -> TieLimit:
        """With t of n values at the minimum, the likelihood is unbounded for xi > (n - t) / t."""
        limit = super().tie_limit()
        return limit._replace(share=lambda mu, sigma, xi: 1 / (1 + max(xi, 0)), at_minimum=True)
