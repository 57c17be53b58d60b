"""Fits of a model with slopes, whose rows may leave some coefficients open."""

import dataclasses
from functools import cached_property

import numpy as np
from numpy import ndarray

from ..data.observations import Observations
from ..data.resamples import Resamples
from ..hypotheses.family import Family
from ..hypotheses.fits import Fits, HoldOut
from ..kernels.likelihood.projection import ALIASED, Projection, project
from ..kernels.links import Link
from .basis import Basis
from .least_squares import LeastSquaresFitter

_FULL_LEVERAGE = 1 - 1e-9
_OPEN = 1e-6  # the part of a standardised row that lies outside the span of others
_SATURATED = 18.0  # on the link scale: Newton's method stops beyond it on its way to 0 or 1
_PUSH = 50.0  # times that distance, where the mean or the chance rounds to its limit
_SEPARATED = (
    "a covariate separates the rows that have events from those that have none, so its coefficient "
    "has no finite estimate; drop that term, or cut the covariate into groups"
)


def open_directions(columns: ndarray, resamples: Resamples) -> ndarray:
    """For each resample, the projection on the changes of coefficients that move no counted row."""
    n = np.maximum(resamples.counts.sum(axis=1, keepdims=True), 1)
    weighted = columns[resamples.index] * np.sqrt(resamples.counts / n)[..., None]
    _, sizes, directions = np.linalg.svd(weighted, full_matrices=False)
    directions *= (sizes > ALIASED)[..., None]
    return np.eye(columns.shape[1]) - directions.mT @ directions


def _are_open(rows: ndarray, directions: ndarray) -> ndarray:
    """Which of the (resample, row, column) or (row, column) values each projection moves."""
    return np.linalg.norm(rows @ directions, axis=-1) > _OPEN


def _can_follow(columns: ndarray, signs: ndarray) -> bool:
    """Whether a change in the coefficients of these columns moves each row the way of its sign."""
    columns = np.where(abs(columns) > _OPEN, columns, 0.0)
    moves = columns @ np.linalg.lstsq(columns, signs, rcond=_OPEN)[0]
    return bool((moves * signs > _OPEN).all())


class RegressionFitter:
    """Fits in a working basis, and returns the given coefficients."""

    def __init__(self, family: Family, observations: Observations, basis: Basis) -> None:
        self.basis = basis
        self._observations = observations
        self._rows = dataclasses.replace(
            observations, covariates=basis.columns(observations.covariates)
        )
        self._fitter = family.fitter(self._rows, basis.design)
        self.cost = self._fitter.cost
        self.bounds = np.array([basis.given.lower, basis.given.upper])
        design = basis.design
        self._is_free = design.lower < design.upper
        self._varying = [a for a in design.sloped if self._is_free[design.places[a]].any()]
        self._closed = [a for a in self._varying if family.parameters[a].closed]

    def _columns(self, parameter: int, rows: Resamples | Observations, used: ndarray) -> ndarray:
        """Those of the parameter's coefficients that are marked as used."""
        design = self.basis.design
        return design.columns(parameter, rows.covariates)[:, used[design.places[parameter]]]

    def _in_basis(self, resamples: Resamples) -> Resamples:
        if resamples.covariates is self._observations.covariates:
            return resamples._replace(covariates=self._rows.covariates)
        return resamples._replace(covariates=self.basis.columns(resamples.covariates))

    def _project(self, parameter: int, resamples: Resamples) -> Projection:
        """For the leverages and the rank."""
        columns = self._columns(parameter, resamples, self._is_free)
        return project(columns, np.zeros(len(columns)), *resamples[2:])

    def _fit(self, resamples: Resamples, hold_out: HoldOut | None) -> tuple[Fits, list[Projection]]:
        """With a projection for each parameter that varies."""
        if isinstance(self._fitter, LeastSquaresFitter) and self._varying:
            fits, projection = self._fitter.fit(resamples, hold_out)
            return fits, [projection]
        return self._fitter(resamples, hold_out), [
            self._project(a, resamples) for a in self._varying
        ]

    @cached_property
    def whole_fit(self) -> ndarray:
        """In the working basis, and short of any limit that it runs to."""
        return self._fitter(self._rows.whole).theta[0]

    def _settle_open(self, parameter: int, resamples: Resamples, theta: ndarray) -> ndarray:
        """Of all the maxima, those nearest to the fit on the whole data."""
        design = self.basis.design
        is_open = np.isinf(design.lower) & np.isinf(design.upper) & (design.owners == parameter)
        if is_open.any() and np.isfinite(self.whole_fit).all():
            directions = open_directions(self._columns(parameter, resamples, is_open), resamples)
            shift = (theta - self.whole_fit)[:, is_open]
            theta[:, is_open] -= np.einsum("bij,bj->bi", directions, shift)
        return theta

    def _group_columns(self, parameter: int, covariates: ndarray) -> ndarray:
        given = self.basis.given
        is_grouping = [s.is_grouping for s in given.slopes if s.parameter == parameter]
        columns = given.columns(parameter, covariates)[:, [True, *is_grouping]]
        columns[:, 1:] -= columns[:, 1:].mean(axis=0)
        sizes = abs(columns).max(axis=0)
        return columns[:, sizes > 0] / sizes[sizes > 0]

    def _unsaturated(self, parameter: int, resamples: Resamples, theta: ndarray) -> Resamples:
        """Without the rows whose mean is all but 0, or whose chance is all but 1."""
        design = self.basis.design
        columns = design.columns(parameter, resamples.covariates)
        links = np.einsum(
            "bjc,bc->bj", columns[resamples.index], theta[:, design.places[parameter]]
        )
        depth = abs(links) if design.links[parameter] == Link.LOGIT else -links
        return resamples._replace(counts=np.where(depth > _SATURATED, 0.0, resamples.counts))

    def _follow_to_limit(
        self, parameter: int, given: Resamples, resamples: Resamples, theta: ndarray
    ) -> None:
        """A group with no events has a mean of exactly 0. Any other separation leaves no fit."""
        design = self.basis.design
        rest = self._unsaturated(parameter, resamples, theta)
        places = design.places[parameter]
        columns = design.columns(parameter, resamples.covariates)
        for b in np.flatnonzero((rest.counts != resamples.counts).any(axis=1)):
            one = rest.select(np.array([b]))
            rows = resamples.index[b, resamples.counts[b] > 0]
            moves = ((design.lower < theta[b]) & (theta[b] < design.upper))[places]
            (directions,) = open_directions(columns[:, moves], one)
            runs_off = _are_open(columns[rows][:, moves], directions)
            if not runs_off.any():
                continue
            groups = self._group_columns(parameter, given.covariates)
            (group_directions,) = open_directions(groups, one)
            signs = np.sign(columns[rows[runs_off]] @ theta[b, places])
            if _can_follow(groups[rows[runs_off]] @ group_directions, signs):
                theta[b, places[moves]] += _PUSH * directions @ theta[b, places[moves]]
            else:
                theta[b] = np.nan

    def runaway_directions(self) -> ndarray:
        """The (coefficient, direction) axes along which the whole data's likelihood levels off."""
        design = self.basis.design
        projection = np.zeros((len(design.lower), len(design.lower)))
        for a in self._closed:
            used = self._is_free & (design.owners == a)
            rest = self._unsaturated(a, self._rows.whole, self.whole_fit[None])
            projection[np.ix_(used, used)] = open_directions(self._columns(a, rest, used), rest)[0]
        sizes, axes = np.linalg.eigh(projection)
        return axes[:, sizes > 0.5]

    def undetermined(self, resamples: Resamples) -> ndarray:
        """(resample, row) flags for the observations whose parameters a fit does not determine."""
        resamples = self._in_basis(resamples)
        flags = np.zeros((len(resamples.index), len(resamples.values)), bool)
        for a in self._varying:
            is_short = self._project(a, resamples).is_short
            if is_short.any():
                columns = self._columns(a, resamples, self._is_free)
                directions = open_directions(columns, resamples.select(is_short))
                flags[is_short] |= _are_open(columns, directions)
        return flags

    def __call__(self, resamples: Resamples, hold_out: HoldOut | None = None) -> Fits:
        given = resamples
        resamples = self._in_basis(given)
        (theta, log_likelihood, error, cause), projections = self._fit(resamples, hold_out)
        for a, projection in zip(self._varying, projections, strict=True):
            if (is_short := projection.is_short).any():
                theta[is_short] = self._settle_open(a, resamples.select(is_short), theta[is_short])
            if hold_out:
                leverage = (
                    projection.leverage * resamples.counts
                    if hold_out.every_copy
                    else projection.leverage
                )
                hold_out.out[leverage > _FULL_LEVERAGE] = -np.inf
        for a in self._closed:
            self._follow_to_limit(a, given, resamples, theta)

        failed = np.isnan(theta[:, 0])
        if failed.any():
            cause = _SEPARATED if log_likelihood[failed.argmax()] > -np.inf else cause
            log_likelihood[failed] = -np.inf
            if hold_out:
                hold_out.out[failed] = np.nan
        return Fits(theta @ self.basis.matrix.T, log_likelihood, error, cause)
