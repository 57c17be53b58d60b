"""Student's t family."""

import math
from typing import Any

import numpy as np
from numpy import ndarray

from ..fitting.smooth import SmoothFamily, nodes_between
from ..fitting.tie_limit import TieLimit
from ..hypotheses.parameter import POSITIVE, Parameter
from ..kernels.likelihood.densities import Derivatives
from ..kernels.ops import digamma, gammaln, log, log1p, trigamma

_LOCATION_NODES = 41
_LOG_NU_SPACING = 1.2


class StudentT(SmoothFamily):
    """Student's t with `nu` degrees of freedom, location `mu` and scale `sigma`.

    An open side of `nu` ends at 1 or 1000: the likelihood is unbounded near 0, and often rises all
    the way to the Normal limit.
    """

    parameters = (
        Parameter("nu", "shape", POSITIVE, open_sides=(1, 1000), widest=(0.2, 1000)),
        Parameter("mu", "location"),
        Parameter("sigma", "scale", POSITIVE),
    )
    scipy_name = "t"

    @staticmethod
    def log_density(x: Any, nu: Any, mu: Any, sigma: Any) -> Any:
        z = (x - mu) * (1.0 / sigma)
        gamma_ratio = gammaln(0.5 * (nu + 1.0)) - gammaln(0.5 * nu)
        constant = gamma_ratio - 0.5 * log(nu * math.pi) - log(sigma)
        return constant - 0.5 * (nu + 1.0) * log1p(z * z * (1.0 / nu))

    @staticmethod
    def derivatives(x: float, nu: float, mu: float, sigma: float) -> Derivatives:
        precision = 1.0 / sigma
        z = (x - mu) * precision
        inverse = 1.0 / (nu + z * z)
        far = z * z * inverse
        near = nu * inverse
        weight = (nu + 1.0) * inverse
        digammas = digamma(0.5 * (nu + 1.0)) - digamma(0.5 * nu)
        spread = 0.5 * nu * (digammas - log1p(z * z * (1.0 / nu)))
        trigammas = 0.25 * nu * nu * (trigamma(0.5 * (nu + 1.0)) - trigamma(0.5 * nu))
        gradient = (
            spread - 0.5 + 0.5 * (nu + 1.0) * far,
            weight * z * precision,
            (nu + 1.0) * far - 1.0,
        )
        hessian = (
            spread + trigammas + nu * far - 0.5 * (nu + 1.0) * far * near,
            near * (far - inverse) * z * precision,
            weight * (far - near) * precision * precision,
            nu * far * (far - inverse),
            -2.0 * weight * near * z * precision,
            -2.0 * (nu + 1.0) * near * far,
        )
        return gradient, hessian

    def scan(self, values: ndarray, lower: ndarray, upper: ndarray) -> tuple[int, ndarray]:
        # With the scale free and nu ≥ 1, location and scale have one maximum (Kent and Tyler,
        # 1991).
        if lower[1] < upper[1] and (upper[2] < np.inf or lower[0] < 0):
            nodes = np.quantile(
                values, np.linspace(0, 1, min(len(values), _LOCATION_NODES)), method="nearest"
            )
            return 1, np.unique(np.clip(nodes, lower[1], upper[1]))
        return 0, nodes_between(lower[0], upper[0], _LOG_NU_SPACING)

    def tie_limit(self) -> TieLimit:
        return super().tie_limit()._replace(share=lambda nu, mu, sigma: nu / (nu + 1))

    def scipy_arguments(self, nu: Any, mu: Any, sigma: Any) -> dict[str, Any]:
        return {"df": nu, "loc": mu, "scale": sigma}

    def mean(self, nu: Any, mu: Any, sigma: Any) -> Any:
        return np.where(nu > 1, mu, np.nan)

    def rvs(
        self, size: tuple[int, ...], rng: np.random.Generator, nu: Any, mu: Any, sigma: Any
    ) -> ndarray:
        return mu + sigma * rng.standard_t(nu, size)
