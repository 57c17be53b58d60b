"""A model: a hypothesis bound to observations."""

import math
from functools import cached_property

import numpy as np
from numpy import ndarray

from ..data.observations import Observations
from ..data.resamples import Resamples
from ..hypotheses.design import Design
from ..hypotheses.fits import Fits, Fitter, HoldOut
from ..hypotheses.hypothesis import Hypothesis
from ..hypotheses.ranges import number_text
from .basis import Basis, working_basis
from .fixed import FixedFitter
from .regression import RegressionFitter

_CELLS = 1 << 16  # points × rows evaluated at once
_ROUNDING = 1e-12  # of a sum of coefficients, relative to its terms


class Model:
    """What fits a hypothesis to resamples of some observations, and scores their rows.

    Without slopes, its coefficients are the hypothesis's parameters.
    """

    def __init__(
        self, hypothesis: Hypothesis, observations: Observations, design: Design | None = None
    ) -> None:
        self.hypothesis = hypothesis
        self.family = hypothesis.family
        self.observations = observations
        self.design = hypothesis.design if design is None else design
        self.names = self.design.names
        self.n_free = self.design.n_free

    def with_range(self, place: int, low: float, high: float) -> "Model":
        """The model with other bounds in this place of its design."""
        return Model(self.hypothesis, self.observations, self.design.with_range(place, low, high))

    @cached_property
    def basis(self) -> Basis:
        return working_basis(self.design, self.observations.covariates, self.observations.counts)

    @cached_property
    def fitter(self) -> Fitter:
        if not self.n_free:
            point = self.design.from_box(self.design.lower)
            return FixedFitter(point, self.score_rows, self.observations)
        if self.design.slopes:
            return RegressionFitter(self.family, self.observations, self.basis)
        return self.family.fitter(self.observations, self.design)

    def fit(self, resamples: Resamples | None = None, hold_out: HoldOut | None = None) -> Fits:
        """The fit on each resample, or by default on the observations themselves."""
        return self.fitter(self.observations.whole if resamples is None else resamples, hold_out)

    def score_rows(self, coefficients: ndarray, rows: Observations | Resamples) -> ndarray:
        """Log densities (point, row) of all the distinct rows."""
        if not self.design.slopes:  # a point gives all rows the same parameters
            return self.family.log_density_table(rows.values[None], coefficients)
        size = max(_CELLS // len(rows.values), 1)
        table = np.empty((len(coefficients), len(rows.values)))
        for start in range(0, len(coefficients), size):
            theta = self.design.parameters(coefficients[start : start + size], rows.covariates)
            table[start : start + size] = self.family.log_density_rows(rows.values, theta)
        return table

    def score_values(self, coefficients: ndarray) -> ndarray:
        """Log densities (point, observation), in the order of the data."""
        return self.score_rows(coefficients, self.observations)[:, self.observations.labels]

    def undetermined(self, resamples: Resamples) -> ndarray:
        """(resample, row) flags for the rows of which a fit on the resample says nothing."""
        if isinstance(self.fitter, RegressionFitter):
            return self.fitter.undetermined(resamples)
        return np.zeros((len(resamples.index), len(self.observations.values)), bool)

    def predict_rows(self, coefficients: ndarray, fitted: Resamples) -> ndarray:
        """`score_rows` under the fits on some resamples, and -inf where they are undetermined."""
        table = self.score_rows(coefficients, self.observations)
        if self.design.slopes:
            table[self.undetermined(fitted)] = -np.inf
        return table

    def score_cells(self, coefficients: ndarray, fitted: Resamples, new: Resamples) -> ndarray:
        """Log densities (resample, cell) of new resamples, each under the fit on another."""
        if not self.design.slopes:
            return self.family.log_density_table(new.values[new.index], coefficients)
        return np.take_along_axis(self.predict_rows(coefficients, fitted), new.index, axis=1)

    def simulate(self, coefficients: ndarray, rng: np.random.Generator) -> ndarray:
        """For each point, a value for each observation's covariates."""
        shape = len(coefficients), self.observations.n
        if not self.design.slopes:
            return self.family.rvs(shape, rng, *coefficients.T[..., None])
        theta = self.design.parameters(coefficients, self.observations.covariates)
        # Drawn in the order of the rows, so that the order of the data changes nothing.
        order = np.argsort(self.observations.labels, kind="stable")
        values = np.empty(shape)
        values[:, order] = self.family.rvs(shape, rng, *theta[..., self.observations.labels[order]])
        return values

    def possible_rows(self) -> ndarray:
        """Which rows may have a positive density."""
        design = self.design
        if not self.n_free:
            return (
                self.score_rows(design.from_box(design.lower)[None], self.observations)[0] > -np.inf
            )
        if not design.slopes:
            return self.family.can_produce(self.observations.values, design.lower, design.upper)
        ranges = np.array([self.hypothesis.lower, self.hypothesis.upper])[..., None]
        ranges = ranges.repeat(len(self.observations.values), axis=2)
        for a, formula in self.hypothesis.formulas.items():
            if formula.is_known:
                known = np.where(design.owners == a, design.lower, 0.0)
                ranges[:, a] = design.parameters(known[None], self.observations.covariates)[a]
        return self.family.can_produce(self.observations.values, *ranges)

    def bounds_hit(self, coefficients: ndarray) -> dict[str, ndarray]:
        """For each finite bound of a free coefficient, as "name=value", which fits lie on it."""
        design = self.design
        hits = {}
        for place, (low, high) in enumerate(self.fitter.bounds.T.tolist()):
            for bound in filter(math.isfinite, (low, high) if low < high else ()):
                name = f"{design.bounded_name(place)}={number_text(bound)}"
                if design.sums is None:
                    hits[name] = coefficients[..., place] == bound
                    continue
                summands = coefficients * design.sums[place]
                gap = abs(summands.sum(axis=-1) - bound)
                hits[name] = gap <= _ROUNDING * abs(summands).sum(axis=-1)
        return hits | self._limits_hit(coefficients)

    def _limits_hit(self, coefficients: ndarray) -> dict[str, ndarray]:
        """Which fits put a parameter with slopes at an end of its range, in some row."""
        hits = {}
        for a in self.design.sloped:
            parameter = self.family.parameters[a]
            if not (self.n_free and (parameter.closed or parameter.open_sides)):
                continue
            points = np.atleast_2d(coefficients)
            chunks = np.array_split(
                points, 1 + len(points) * len(self.observations.values) // _CELLS
            )
            each = (self.design.parameters(c, self.observations.covariates)[a] for c in chunks)
            extremes = np.concatenate([np.c_[own.min(axis=1), own.max(axis=1)] for own in each])
            for extreme, end in zip(extremes.T, parameter.open_range, strict=True):
                if math.isfinite(end):
                    hit = np.isclose(extreme, end, rtol=_ROUNDING, atol=0)
                    name = f"{parameter.name}={number_text(end)} for some rows"
                    hits[name] = hit.reshape(coefficients.shape[:-1])
        return hits
