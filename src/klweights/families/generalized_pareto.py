"""The generalised Pareto family."""

from typing import Any

import numpy as np
from numpy import ndarray

from ..hypothesis import POSITIVE, Parameter
from ..kernels.ops import log, where
from .extremes import XI, ExtremeFamily, chain_rule, reduced


class GeneralizedPareto(ExtremeFamily):
    """Values above a fixed threshold `mu` (0 if left out), with scale `sigma` and shape `xi` as in `GEV`."""

    parameters = (Parameter("mu", "location", known=True, default=0), Parameter("sigma", "scale", POSITIVE), XI)
    scipy_name = "genpareto"

    @staticmethod
    def log_density(x: Any, mu: Any, sigma: Any, xi: Any) -> Any:
        y, inside = reduced(x, mu, sigma, xi)
        return where(inside & (x >= mu), -log(sigma) - (1.0 + xi) * y, -np.inf)

    @staticmethod
    def derivatives(x: float, mu: float, sigma: float, xi: float) -> tuple[tuple[float, ...], tuple[float, ...]]:
        return chain_rule(x, mu, sigma, xi, reduced(x, mu, sigma, xi)[0], 0.0)

    def in_support(self, x: ndarray) -> ndarray:
        return x >= self.lower[0]

    def scipy_arguments(self, mu: Any, sigma: Any, xi: Any) -> dict[str, Any]:
        return {"c": xi, "loc": mu, "scale": sigma}
