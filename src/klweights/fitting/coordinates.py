"""A model's free coefficients as coordinates in which every parameter's link is linear."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy import ndarray

from ..kernels.links import from_link, to_link
from .model import Model
from .regression import RegressionFitter

_CELLS = 1 << 14  # points × rows evaluated at once


class Coordinates:
    """They are the working basis's, with the link of each parameter that has no slopes.

    Functions of them take the coordinates along the last axis.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.basis = basis = model.basis
        design = basis.design
        self.links = [parameter.link for parameter in model.family.parameters]
        self.plain = [a for a in range(design.n_parameters) if a not in design.sloped]
        bounds = np.array([design.lower, design.upper])
        self.places = np.flatnonzero(bounds[0] < bounds[1])  # among the working coefficients
        self.owners = design.owners[self.places]
        self.size = len(self.places)
        for a in self.plain:
            bounds[:, a] = to_link(self.links[a], bounds[:, a])
        self.lower, self.upper = bounds[:, self.places]
        self._fixed = bounds[0]
        self._fixed[self.places] = 0.0

    @cached_property
    def _every_column(self) -> ndarray:
        slopes = self.basis.columns(self.model.observations.covariates)
        return np.column_stack([np.ones((len(slopes), len(self.links))), slopes])

    @cached_property
    def columns(self) -> ndarray:
        """(row, coordinate)"""
        return self._every_column[:, self.places]

    @cached_property
    def offsets(self) -> ndarray:
        """The (parameter, row) links where all coordinates are 0."""
        owners = self.basis.design.owners
        own = (owners == a for a in range(len(self.links)))
        return np.array([self._every_column[:, used] @ self._fixed[used] for used in own])

    @cached_property
    def stated(self) -> ndarray:
        """(end, coordinate) flags for the bounds that the hypothesis states, and not its family."""
        flags = np.isfinite([self.lower, self.upper])
        for axis, a in enumerate(self.places.tolist()):
            if a < len(self.links):
                given = self.model.hypothesis.stated[a]
                flags[:, axis] &= np.isfinite([given.low, given.high])
        return flags

    def link(self, parameter: int, point: Any) -> Any:
        """Its link in each row, along a last axis of one entry if it has no slopes."""
        own = self.owners == parameter
        rows = slice(1 if parameter in self.plain else None)
        return (
            point[..., np.flatnonzero(own)] @ self.columns[rows, own].T
            + self.offsets[parameter, rows]
        )

    def parameters(self, point: Any) -> list[Any]:
        """Each of them, shaped as by `link`. They may be PyTensor variables."""
        theta: list[Any] = list(self.model.design.lower[: len(self.links), None])
        for a, link in enumerate(self.links):
            if a in self.owners or a not in self.plain:
                theta[a] = from_link(link, self.link(a, point))
        return theta

    def log_likelihood(self, points: ndarray) -> ndarray:
        """At (point, coordinate) values."""
        observations = self.model.observations
        size = max(_CELLS // len(observations.values), 1)
        totals = np.empty(len(points))
        for start in range(0, len(points), size):
            chunk = points[start : start + size]
            theta = np.empty((len(self.links), len(chunk), len(observations.values)))
            for a, values in enumerate(self.parameters(chunk)):
                theta[a] = values
            table = self.model.family.log_density_rows(observations.values, theta)
            totals[start : start + size] = table @ observations.counts
        return totals

    def coefficients(self, point: Any) -> list[Any]:
        """The model's own, one by one."""
        matrix = self.basis.matrix
        fixed = np.nan_to_num(self._fixed, posinf=0.0, neginf=0.0)
        given = point @ matrix[:, self.places].T + matrix @ fixed
        coefficients = [given[..., place] for place in range(len(matrix))]
        for a in self.plain:
            if a in self.owners:
                coefficients[a] = from_link(self.links[a], coefficients[a])
            else:
                coefficients[a] = 0.0 * coefficients[a] + self.model.design.lower[a]
        return coefficients

    def of_fit(self, estimate: ndarray) -> ndarray:
        """The model's fit on its observations, short of any limit that it runs to."""
        fitter = self.model.fitter
        point = (fitter.whole_fit if isinstance(fitter, RegressionFitter) else estimate).copy()
        for a in self.plain:
            point[a] = to_link(self.links[a], point[a])
        return point[self.places]

    def runaway_directions(self) -> ndarray:
        """The (coordinate, direction) axes along which a group with no events lets the fit run."""
        fitter = self.model.fitter
        if isinstance(fitter, RegressionFitter):
            return fitter.runaway_directions()[self.places]
        return np.empty((self.size, 0))
