"""The generalised extreme-value family."""

from typing import Any

import numpy as np
from numpy import ndarray
from scipy import special

from ..data.piles import refuse_pile_at_minimum
from ..hypotheses.parameter import POSITIVE, Parameter
from ..kernels.likelihood.densities import Derivatives
from ..kernels.ops import exp, log, where
from .extremes import XI, ExtremeFamily, chain_rule, reduced, value_at


class GEV(ExtremeFamily):
    """Block maxima with location `mu`, scale `sigma` and shape `xi`.

    Positive `xi` is Fréchet, zero is Gumbel and negative is Weibull; SciPy's `c` is `-xi`. An open
    side of `xi` ends at -0.5 or 1, because the likelihood is unbounded below -1 and, with ties, for
    large `xi`.
    """

    parameters = (Parameter("mu", "location"), Parameter("sigma", "scale", POSITIVE), XI)
    scipy_name = "genextreme"

    @staticmethod
    def log_density(x: Any, mu: Any, sigma: Any, xi: Any) -> Any:
        y, inside = reduced(x, mu, sigma, xi)
        return where(inside, -log(sigma) - (1.0 + xi) * y - exp(-y), -np.inf)

    @staticmethod
    def derivatives(x: float, mu: float, sigma: float, xi: float) -> Derivatives:
        y, _ = reduced(x, mu, sigma, xi)
        return chain_rule(x, mu, sigma, xi, y, exp(-y))

    def check_defaults(self, x: ndarray, left_out: frozenset[str]) -> None:
        refuse_pile_at_minimum(x)

    def scipy_arguments(self, mu: Any, sigma: Any, xi: Any) -> dict[str, Any]:
        return {"c": -xi, "loc": mu, "scale": sigma}

    # Studies call these millions of times, where SciPy's checks would cost more than the formulas.
    @np.errstate(all="ignore")
    def _log_cdf(self, x: Any, mu: Any, sigma: Any, xi: Any) -> Any:
        y, inside = reduced(x, mu, sigma, xi)
        return np.where(inside, -np.exp(-y), np.where(x > mu, 0.0, -np.inf))

    def cdf(self, x: Any, mu: Any, sigma: Any, xi: Any) -> Any:
        return np.exp(self._log_cdf(x, mu, sigma, xi))

    def sf(self, x: Any, mu: Any, sigma: Any, xi: Any) -> Any:
        return 0.0 - np.expm1(self._log_cdf(x, mu, sigma, xi))

    @np.errstate(all="ignore")
    def ppf(self, q: Any, mu: Any, sigma: Any, xi: Any) -> Any:
        return value_at(-np.log(-np.log(q)), mu, sigma, xi)

    @np.errstate(all="ignore")
    def isf(self, q: Any, mu: Any, sigma: Any, xi: Any) -> Any:
        return value_at(-np.log(-np.log1p(-q)), mu, sigma, xi)

    @np.errstate(all="ignore")
    def mean(self, mu: Any, sigma: Any, xi: Any) -> Any:
        shift = np.where(abs(xi) < 1e-8, np.euler_gamma, np.expm1(special.gammaln(1 - xi)) / xi)
        return np.where(xi < 1, mu + sigma * shift, np.inf)

    @np.errstate(all="ignore")
    def support(self, mu: Any, sigma: Any, xi: Any) -> tuple[Any, Any]:
        end = mu - np.divide(sigma, xi)
        return np.where(xi > 0, end, -np.inf), np.where(xi < 0, end, np.inf)
