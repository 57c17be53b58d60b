"""The Binomial family."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy import ndarray

from ..fitting.moments import Bounds, MomentFamily
from ..hypotheses.family import Family
from ..hypotheses.parameter import POSITIVE, Parameter
from ..hypotheses.ranges import Range
from ..kernels.likelihood.densities import Derivatives
from ..kernels.links import Link
from ..kernels.ops import clip, where
from .stirling import is_count, log_poisson


class Binomial(MomentFamily):
    """Successes in `n` trials with chance `p` each.

    `n` is a number, or the name of a column of the data. With a column, each row stands for its
    single trials, which are what the methods resample and predict.
    """

    parameters = (
        Parameter("n", "shape", POSITIVE, known=True),
        Parameter("p", "shape", (0, 1), closed=True),
    )
    discrete = True
    scipy_name = "binom"
    trials = 0

    @cached_property
    def slope_links(self) -> tuple[Link, ...]:
        return Link.IDENTITY, Link.LOGIT

    def check_stated(self, stated: Sequence[Range]) -> None:
        if stated[0].low % 1:
            raise ValueError(f"n must be a whole number of trials, not {stated[0].low}.")

    @staticmethod
    def log_density(x: Any, n: Any, p: Any) -> Any:
        value = log_poisson(x, n * p) + log_poisson(n - x, n * (1.0 - p)) - log_poisson(n, n)
        return where(is_count(x) & (x <= n), value, -np.inf)

    @staticmethod
    def derivatives(x: float, n: float, p: float) -> Derivatives:
        return (0.0, x - n * p), (0.0, 0.0, -n * p * (1.0 - p))

    @staticmethod
    def estimate(mean: float, variance: float, lower: Bounds, upper: Bounds) -> tuple[float, float]:
        return lower[0], clip(mean / lower[0], lower[1], upper[1])

    def can_produce(self, x: ndarray, lower: ndarray, upper: ndarray) -> ndarray:
        return is_count(x) & (x <= upper[0])

    def sufficient_sum(self, m: int, theta: ndarray) -> tuple[Family, ndarray] | None:
        return None if np.ptp(theta[:, 0]) else (self, theta * (m, 1))

    def scipy_arguments(self, n: Any, p: Any) -> dict[str, Any]:
        return {"n": n, "p": p}

    def support(self, n: Any, p: Any) -> tuple[Any, Any]:
        return np.where(p < 1, 0.0, n), np.where(p > 0, n, 0.0)

    def rvs(self, size: tuple[int, ...], rng: np.random.Generator, n: Any, p: Any) -> ndarray:
        return rng.binomial(np.asarray(n, int), p, size).astype(float)
