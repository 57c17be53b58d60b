"""A Normal linear model, whose leave-one-out fits follow from its leverages."""

import math
from typing import Any

import numpy as np
from numpy import ndarray

from ..data.observations import Observations
from ..data.resamples import Resamples
from ..hypotheses.design import Design
from ..hypotheses.fits import Fits, HoldOut
from ..kernels.likelihood.least_squares import VarianceRange, score_residuals
from ..kernels.likelihood.projection import Projection, project
from .causes import EXACT_FIT
from .standard import NO_HOLD_OUT

MEAN, SD = range(2)  # the places of a Normal's parameters
_ERROR = 1e-9  # of a held-out log density
_ROUNDING = 1e-14  # of a residual, relative to the values


def is_least_squares(design: Design) -> bool:
    """Whether only the mean has slopes, and each of its coefficients is fixed or unbounded."""
    if design.sloped != [MEAN]:
        return False
    is_open = np.isinf(design.lower) & np.isinf(design.upper)
    return bool((is_open | (design.lower == design.upper))[design.places[MEAN]].all())


class LeastSquaresFitter:
    """For a family whose `statistic` of a value is Normal."""

    def __init__(self, family: Any, observations: Observations, design: Design) -> None:
        self._family = family
        self._design = design
        self.bounds = np.array([design.lower, design.upper])
        self._places = design.places[MEAN]
        self._is_free = (design.lower < design.upper)[self._places]
        self.cost = 2.0 + len(self._places)
        self._values = observations.values
        self._centre = 0.0
        if self._is_free[0]:
            self._centre = float(family.statistic(self._values[len(self._values) // 2]))
        self._own_rows = self._rows(observations.values, observations.covariates)
        _, response, _ = self._own_rows
        self._unit = float(abs(response).max()) or 1.0  # so that no square overflows
        low, high = (self.bounds[:, SD] / self._unit) ** 2
        rounding = observations.n * (_ROUNDING * (1 + abs(self._centre) / self._unit)) ** 2
        self._allowed = VarianceRange(low, high, rounding)

    def _rows(self, values: ndarray, covariates: ndarray) -> tuple[ndarray, ndarray, ndarray]:
        """The free columns, what they have to explain, and the log density's constant."""
        columns = self._design.columns(MEAN, covariates)
        known = columns[:, ~self._is_free] @ self._design.lower[self._places[~self._is_free]]
        normal = self._family.statistic(values)
        constant = self._family.log_density(values, normal, 1.0)
        return columns[:, self._is_free], normal - self._centre - known, constant

    def fit(self, resamples: Resamples, hold_out: HoldOut | None) -> tuple[Fits, Projection]:
        values, covariates, *cells = resamples
        is_own = values is self._values
        columns, response, constant = self._own_rows if is_own else self._rows(values, covariates)
        projection = project(columns, response / self._unit, *cells)
        maxima = np.empty((len(resamples.index), 2))
        scores, every_copy, _ = hold_out or NO_HOLD_OUT
        constant = constant - math.log(self._unit)
        score_residuals(projection, constant, *cells, self._allowed, every_copy, maxima, scores)

        variance, log_likelihood = maxima.T
        theta = self._design.lower[None].repeat(len(maxima), axis=0)
        theta[:, self._places[self._is_free]] = projection.coefficients * self._unit
        theta[:, MEAN] += self._centre
        theta[:, SD] = np.sqrt(variance) * self._unit
        for bound, squared in zip(self.bounds[:, SD], self._allowed, strict=False):
            theta[variance == squared, SD] = bound
        failed = np.isnan(variance)
        theta[failed] = np.nan
        error = np.full(len(maxima), _ERROR)
        cause = EXACT_FIT if failed.any() else None
        return Fits(theta, np.fmax(log_likelihood, -np.inf), error, cause), projection

    def __call__(self, resamples: Resamples, hold_out: HoldOut | None = None) -> Fits:
        return self.fit(resamples, hold_out)[0]
