"""The log-Normal family."""

from typing import Any

import numpy as np
from numpy import ndarray

from ..fitting.moments import MomentFamily
from ..hypothesis import POSITIVE, Parameter
from ..kernels.ops import log, where
from .normal import Normal, normal_log_density


class LogNormal(MomentFamily):
    """Positive values whose logarithm is Normal with mean `mu` and standard deviation `sigma`."""

    parameters = (Parameter("mu", "shape"), Parameter("sigma", "shape", POSITIVE))
    scipy_name = "lognorm"
    estimate = staticmethod(Normal.estimate)

    @staticmethod
    def log_density(x: Any, mu: Any, sigma: Any) -> Any:
        log_x = log(where(x > 0.0, x, 1.0))
        return where(x > 0.0, normal_log_density(log_x, mu, sigma) - log_x, -np.inf)

    @staticmethod
    def statistic(x: float) -> float:
        return log(x)

    def in_support(self, x: ndarray) -> ndarray:
        return x > 0

    def scipy_arguments(self, mu: Any, sigma: Any) -> dict[str, Any]:
        return {"s": sigma, "scale": np.exp(mu)}
