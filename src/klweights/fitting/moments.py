"""Families whose fit is a closed form in a mean and a variance."""

from collections.abc import Callable

import numpy as np
from numpy import ndarray

from ..data.observations import Observations
from ..data.resamples import Resamples
from ..hypotheses.design import Design
from ..hypotheses.fits import Fitter, HoldOut
from ..kernels.likelihood.moments import moment_fits
from .least_squares import LeastSquaresFitter, is_least_squares
from .smooth import SmoothFamily
from .standard import StandardFitter

type Bounds = tuple[float, ...]


class MomentFamily(SmoothFamily):
    """A family with the static method `estimate(mean, variance, lower, upper)`.

    It returns the restricted fit from the mean and variance of `statistic(x)`, with NaN if there
    is no maximum. Only a model with slopes needs `derivatives`.
    """

    estimate: Callable[..., tuple[float, ...]]

    @staticmethod
    def statistic(x: float) -> float:
        return x

    def fitter(self, observations: Observations, design: Design) -> Fitter:
        if self.is_normal and is_least_squares(design):
            return LeastSquaresFitter(self, observations, design)
        if design.slopes:
            return super().fitter(observations, design)
        return _MomentFitter(self, observations, design)


class _MomentFitter(StandardFitter):
    cost = 1.0

    def run(self, resamples: Resamples, hold_out: HoldOut, fits: ndarray) -> None:
        values, _, index, counts, sizes = resamples
        work = np.empty((3, index.shape[1]))
        lower = tuple(self.lower.tolist())
        upper = tuple(self.upper.tolist())
        fit_resamples = moment_fits(type(self.family))
        fit_resamples(
            lower,
            upper,
            values,
            index,
            counts,
            sizes,
            hold_out.every_copy,
            work,
            fits,
            hold_out.out,
        )
