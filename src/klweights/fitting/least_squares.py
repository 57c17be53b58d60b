"""A Normal linear model, whose leave-one-out fits follow from its leverages."""

import math
from typing import Any

import numpy as np
from numpy import ndarray

from ..data.observations import Observations
from ..data.resamples import Resamples
from ..hypotheses.design import Design
from ..hypotheses.fits import Fits, HoldOut
from ..kernels.likelihood.projection import project
from .causes import EXACT_FIT

MEAN, SD = range(2)  # the places of a Normal's parameters
_ERROR = 1e-9  # of a held-out log density
_ROUNDING = 1e-14  # of a residual, relative to the values
_CANCELLATION = 1e-13  # the share of a sum of squares that rounding leaves of nothing


def is_least_squares(design: Design) -> bool:
    """Whether only the mean has slopes, and each of its coefficients is fixed or unbounded."""
    if design.sloped != [MEAN]:
        return False
    is_open = np.isinf(design.lower) & np.isinf(design.upper)
    return bool((is_open | (design.lower == design.upper))[design.places(MEAN)].all())


class LeastSquaresFitter:
    """For a family whose `statistic` of a value is Normal."""

    def __init__(self, family: Any, observations: Observations, design: Design) -> None:
        self._family = family
        self._design = design
        self.bounds = np.array([design.lower, design.upper])
        self._places = design.places(MEAN)
        self._is_free = (design.lower < design.upper)[self._places]
        self.cost = 2.0 + len(self._places)
        self._values = observations.values
        self._centre = 0.0
        if self._is_free[0]:
            self._centre = float(family.statistic(self._values[len(self._values) // 2]))
        self._own_rows = self._rows(observations.values, observations.covariates)
        _, response, _ = self._own_rows
        self._unit = float(abs(response).max()) or 1.0  # so that no square overflows

    def _rows(self, values: ndarray, covariates: ndarray) -> tuple[ndarray, ndarray, ndarray]:
        """The free columns, what they have to explain, and the log density's constant."""
        columns = self._design.columns(MEAN, covariates)
        known = columns[:, ~self._is_free] @ self._design.lower[self._places[~self._is_free]]
        normal = self._family.statistic(values)
        constant = self._family.log_density(values, normal, 1.0)
        return columns[:, self._is_free], normal - self._centre - known, constant

    def _sd(self, squares: ndarray, n: ndarray | float, least: ndarray | float) -> ndarray:
        """In the response's unit. It is NaN if the squares are only rounding, and it could be 0."""
        low, high = self.bounds[:, SD] / self._unit
        sd = np.sqrt(np.where(squares > least, squares, 0.0) / n).clip(low, high)
        return np.where(sd > 0, sd, np.nan)

    @np.errstate(all="ignore")
    def __call__(self, resamples: Resamples, hold_out: HoldOut | None = None) -> Fits:
        values, covariates, index, counts, sizes = resamples
        is_own = values is self._values
        columns, response, constant = self._own_rows if is_own else self._rows(values, covariates)
        fit = project(columns, response / self._unit, index, counts, sizes)
        constants = constant[index] - math.log(self._unit)
        n = counts[0].sum()
        squared = fit.residual**2
        squares = np.einsum("bj,bj->b", squared, counts)
        rounding = n * (_ROUNDING * (1 + abs(self._centre) / self._unit)) ** 2
        sd = self._sd(squares, n, rounding)
        log_likelihood = resamples.total(constants) - n * np.log(sd) - 0.5 * squares / sd**2

        if hold_out:
            removed = counts if hold_out.every_copy else 1.0
            inflation = 1 / (1 - removed * fit.leverage)
            remaining = squares[:, None] - removed * squared * inflation
            least = _CANCELLATION * squares[:, None] * inflation + rounding
            refit_sd = self._sd(remaining, n - removed, least)
            errors = squared * (inflation / refit_sd) ** 2
            hold_out.out[...] = np.where(counts > 0, constants - np.log(refit_sd) - 0.5 * errors, 0)

        theta = np.tile(self._design.lower, (len(index), 1))
        theta[:, self._places[self._is_free]] = fit.coefficients * self._unit
        theta[:, MEAN] += self._centre
        theta[:, SD] = sd * self._unit
        for bound in self.bounds[:, SD]:
            theta[sd == bound / self._unit, SD] = bound
        theta[np.isnan(sd)] = np.nan
        return Fits(
            theta=theta,
            log_likelihood=np.fmax(log_likelihood, -np.inf),
            error=np.full(len(index), _ERROR),
            cause=EXACT_FIT if np.isnan(sd).any() else None,
        )
