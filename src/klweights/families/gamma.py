"""The Gamma family."""

from typing import Any

import numpy as np
from numpy import ndarray

from ..fitting.smooth import SmoothFamily, TieLimit
from ..hypothesis import POSITIVE, Parameter
from ..kernels.ops import digamma, gammaln, log, trigamma, where


class Gamma(SmoothFamily):
    """Positive values with shape `alpha` and rate `beta`."""

    parameters = (Parameter("alpha", "shape", POSITIVE), Parameter("beta", "rate", POSITIVE))
    scipy_name = "gamma"

    @staticmethod
    def log_density(x: Any, alpha: Any, beta: Any) -> Any:
        log_x = log(where(x > 0.0, x, 1.0))
        return where(x > 0.0, alpha * (log(beta) + log_x) - log_x - beta * x - gammaln(alpha), -np.inf)

    @staticmethod
    def derivatives(x: float, alpha: float, beta: float) -> tuple[tuple[float, ...], tuple[float, ...]]:
        by_alpha = alpha * (log(beta) + log(where(x > 0.0, x, 1.0)) - digamma(alpha))
        return (by_alpha, alpha - beta * x), (by_alpha - alpha * alpha * trigamma(alpha), alpha, -beta * x)

    def tie_limit(self) -> TieLimit:
        return TieLimit(1.0) if np.isinf(self.upper).all() else TieLimit()

    def in_support(self, x: ndarray) -> ndarray:
        return x > 0

    def scipy_arguments(self, alpha: Any, beta: Any) -> dict[str, Any]:
        return {"a": alpha, "scale": 1 / beta}

    def rvs(self, size: tuple[int, ...], rng: np.random.Generator, alpha: Any, beta: Any) -> ndarray:
        return rng.gamma(alpha, 1 / beta, size)
