"""The coefficients of a model, and how they give each row's parameters."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ..kernels.links import Link, from_link


class Slope(NamedTuple):
    """A coefficient: the change in a parameter's link for a unit of a coded column."""

    parameter: int
    covariate: int
    is_grouping: bool = False  # whether the column only tells groups apart
    term: str = ""  # of the formula; none for an offset


@dataclass(frozen=True, eq=False)
class Design:
    """A coefficient for each parameter, and then the slopes, with bounds on them.

    A parameter without slopes is its own coefficient. One with slopes has an intercept on the
    scale of its link, where it cannot round to 0 or 1 however far the covariates lie from zero.
    """

    lower: ndarray
    upper: ndarray
    names: tuple[str, ...] = ()
    slopes: tuple[Slope, ...] = ()
    links: tuple[Link, ...] = ()  # of each parameter
    limits: tuple[tuple[float, float], ...] = ()  # of each parameter's link, in every row
    sums: ndarray | None = None  # a square matrix, if the bounds are on sums of the coefficients

    @property
    def n_parameters(self) -> int:
        return len(self.lower) - len(self.slopes)

    @property
    def n_free(self) -> int:
        return int(np.count_nonzero(self.lower < self.upper))

    @property
    def may_move(self) -> ndarray:
        """Which coefficients are not held at one value."""
        is_free = self.lower < self.upper
        return is_free if self.sums is None else np.linalg.inv(self.sums)[:, is_free].any(axis=1)

    @cached_property
    def sloped(self) -> list[int]:
        """The parameters that have slopes."""
        return sorted({slope.parameter for slope in self.slopes})

    @cached_property
    def owners(self) -> ndarray:
        """Each coefficient's parameter."""
        return np.array([*range(self.n_parameters), *(slope.parameter for slope in self.slopes)])

    @cached_property
    def places(self) -> list[ndarray]:
        """Those of each parameter's coefficients, the intercept first."""
        return [np.flatnonzero(self.owners == a) for a in range(self.n_parameters)]

    def columns(self, parameter: int, covariates: ndarray) -> ndarray:
        """The (row, coefficient) values that a parameter's coefficients multiply."""
        used = [slope.covariate for slope in self.slopes if slope.parameter == parameter]
        columns = np.ones((len(covariates), 1 + len(used)))
        columns[:, 1:] = covariates[:, used]
        return columns

    def to_box(self, coefficients: ndarray) -> ndarray:
        """The bounded sums of coefficients that lie along the last axis."""
        return coefficients if self.sums is None else coefficients @ self.sums.T

    def from_box(self, point: ndarray) -> ndarray:
        """The coefficients whose bounded sums are these."""
        return point if self.sums is None else np.linalg.solve(self.sums, point)

    def with_range(self, place: int, low: float, high: float) -> "Design":
        bounds = np.array([self.lower, self.upper])
        bounds[:, place] = low, high
        return replace(self, lower=bounds[0], upper=bounds[1])

    def bounded_name(self, place: int) -> str:
        """That of the coefficient, or of the sum, whose bounds are in this place."""
        if self.sums is None:
            return self.names[place]
        summands = [
            f"{'-' if weight < 0 else '+'} {'' if abs(weight) == 1 else f'{abs(weight):g} '}{name}"
            for weight, name in zip(self.sums[place], self.names, strict=True)
            if weight
        ]
        return " ".join(reversed(summands)).removeprefix("+ ")

    @np.errstate(over="ignore")
    def parameters(self, coefficients: ndarray, covariates: ndarray) -> ndarray:
        """(parameter, point, row) values, from (point, coefficient) and (row, covariate) ones."""
        theta = np.empty((self.n_parameters, len(coefficients), len(covariates)))
        theta[:] = coefficients.T[: self.n_parameters, :, None]
        for a in self.sloped:
            link = coefficients[:, self.places[a]] @ self.columns(a, covariates).T
            theta[a] = from_link(self.links[a], link.clip(*self.limits[a], out=link))
        return theta

    @np.errstate(over="ignore")
    def paired_parameters(self, coefficients: ndarray, covariates: ndarray) -> ndarray:
        """The (parameter, row) values, where each row has its own coefficients."""
        theta = coefficients.T[: self.n_parameters].copy()
        for a in self.sloped:
            link = np.vecdot(coefficients[:, self.places[a]], self.columns(a, covariates))
            theta[a] = from_link(self.links[a], link.clip(*self.limits[a]))
        return theta

    def ranges(self) -> ndarray:
        """The (end, parameter) bounds of the parameters where the covariates are zero."""
        bounds = np.array([self.lower, self.upper])[:, : self.n_parameters]
        for a in self.sloped:
            bounds[:, a] = from_link(self.links[a], bounds[:, a])
        return bounds
