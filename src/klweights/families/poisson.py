"""The Poisson family."""

from typing import Any

import numpy as np
from numpy import ndarray

from ..fitting.moments import Bounds, MomentFamily
from ..hypothesis import POSITIVE, Parameter
from ..kernels.ops import clip, floor, formula, gammaln, log, where


@formula
def is_count(x: Any) -> Any:
    return (x >= 0.0) & (floor(x) >= x)


@formula
def log_power_over_factorial(count: Any, base: Any) -> Any:
    """log(base^count / count!), with 0^0 = 1."""
    return count * log(where(count > 0.0, base, 1.0)) - gammaln(abs(count) + 1.0)


class Poisson(MomentFamily):
    """Counts with mean `mu`."""

    parameters = (Parameter("mu", "shape", POSITIVE, closed=True),)
    discrete = True
    scipy_name = "poisson"

    @staticmethod
    def log_density(x: Any, mu: Any) -> Any:
        return where(is_count(x), log_power_over_factorial(x, mu) - mu, -np.inf)

    @staticmethod
    def estimate(mean: float, variance: float, lower: Bounds, upper: Bounds) -> tuple[float]:
        return (clip(mean, lower[0], upper[0]),)

    def in_support(self, x: ndarray) -> ndarray:
        return is_count(x)

    def scipy_arguments(self, mu: Any) -> dict[str, Any]:
        return {"mu": mu}

    def support(self, mu: Any) -> tuple[Any, Any]:
        return np.zeros_like(mu, float), np.where(mu > 0, np.inf, 0.0)

    def rvs(self, size: tuple[int, ...], rng: np.random.Generator, mu: Any) -> ndarray:
        return rng.poisson(mu, size).astype(float)
