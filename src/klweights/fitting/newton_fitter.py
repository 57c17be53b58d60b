"""Hands a model to the kernels of Newton's method."""

import functools
from collections.abc import Iterator

import numpy as np
from numpy import ndarray

from ..data.observations import Observations
from ..data.resamples import Resamples
from ..hypotheses.design import Design, Slope
from ..hypotheses.family import Family
from ..hypotheses.fits import HoldOut
from ..kernels.likelihood import fits as kernels
from ..kernels.likelihood.densities import term_callbacks
from ..kernels.likelihood.model import (
    NONE,
    KernelModel,
    Layout,
    Limits,
    TieRule,
    lay_out,
    quadratic_size,
)
from ..kernels.likelihood.scan import scan_size
from ..kernels.memory import contiguous
from . import causes
from .standard import NO_HOLD_OUT, StandardFitter
from .tie_limit import TieLimit

_FEW_ROWS = 30
_MOVES = (-2.0, -0.5, 0.5, 2.0)  # of a slope, per standard deviation of its covariate
_HIGHER = 1e-6
_BASE_COST = 8.0  # relative to a closed form
_COST_PER_NODE = 2.0


@functools.lru_cache(maxsize=256)
def _layout(family: Family, slopes: tuple[Slope, ...], is_free: tuple[bool, ...]) -> Layout:
    return lay_out(
        roles=[parameter.role for parameter in family.parameters],
        links=family.slope_links,
        slope_parameters=[slope.parameter for slope in slopes],
        is_free=is_free,
    )


def _limits(design: Design) -> Limits:
    limited = [a for a in design.sloped if np.isfinite(design.limits[a]).any()]
    if len(limited) > 1:
        raise ValueError("Of the parameters that have limits, only one may depend on covariates.")
    return Limits(limited[0], *design.limits[limited[0]]) if limited else Limits(NONE, 0.0, 0.0)


class NewtonFitter(StandardFitter):
    """The slopes, if there are any, take the columns of covariates in turn."""

    def __init__(
        self, family: Family, observations: Observations, design: Design, ties: TieLimit
    ) -> None:
        super().__init__(family, observations, design, family.slope_links)
        layout = _layout(family, design.slopes, tuple((self.lower < self.upper).tolist()))
        p = design.n_parameters
        scanned, nodes = family.scan(self.standard_values, self.lower[:p], self.upper[:p])
        place = layout.position.tolist().index(scanned)
        bounds = design.ranges()
        low, high = map(self.standardise, ties.reachable_values(family.names, bounds))
        sum_terms, each_terms = term_callbacks(type(family))
        self._model = KernelModel(
            sum_terms=sum_terms.address,
            each_terms=each_terms.address,
            layout=layout,
            lower=self.lower[layout.position],
            upper=self.upper[layout.position],
            nodes=contiguous(nodes),
            n_nodes=len(nodes) if place < layout.n_free else 0,
            scanned=place,
            ties=TieRule(ties.least_share(family.names, bounds), low, high, ties.at_minimum),
            limits=_limits(design),
            is_discrete=family.discrete,
        )
        self.cost = (_BASE_COST + _COST_PER_NODE * len(nodes)) * (1 + len(design.slopes))
        # Every later fit starts from the scan of the whole sample.
        whole = observations.whole.with_values(self.standard_values)
        _, first = self._scan_from(np.full(scan_size(self._model), np.nan), whole)
        scans = [
            self._scan_from(starts, whole) for starts in self._other_starts(first, observations.n)
        ]
        maximum, self._starts = self._scan_from(first, whole) if scans else (np.nan, first)
        for other, scan in scans:
            if other > maximum + _HIGHER:
                maximum, self._starts = other, scan

    def _scan_from(self, starts: ndarray, whole: Resamples) -> tuple[float, ndarray]:
        """The maximum of the likelihood, and the scan that found it."""
        self._starts = starts
        fits = np.empty((1, len(self.lower) + 2))
        work = self._fit(whole, NO_HOLD_OUT, fits)
        return fits[0, -2], work[: starts.size].copy()

    def _other_starts(self, scan: ndarray, n: int) -> Iterator[ndarray]:
        """In few rows, a scale or a shape that varies can give the likelihood several maxima."""
        if self.family.discrete or n > _FEW_ROWS:
            return
        model = self._model
        for k in range(model.layout.n_free):
            if (
                model.layout.column[k]
                and self.family.roles[model.layout.parameter[k]] != "location"
            ):
                for move in _MOVES:
                    starts = scan.copy()
                    slopes = starts[model.n_nodes + k :: quadratic_size(model.layout.n_free)]
                    slopes[:] = np.clip(slopes + move, model.lower[k], model.upper[k])
                    yield starts

    def _fit(self, resamples: Resamples, hold_out: HoldOut, fits: ndarray) -> ndarray:
        values, covariates, index, counts, sizes = resamples
        columns = contiguous(covariates.T[: len(self.design.slopes)])
        work = kernels.allocate(self._model, index.shape[1], with_hold_out=hold_out.out.size > 0)
        block = kernels.Block(values, columns, index, counts, sizes)
        kernels.fit_resamples(self._model, self._starts, block, *hold_out, work, fits)
        return work

    def run(self, resamples: Resamples, hold_out: HoldOut, fits: ndarray) -> str | None:
        self._fit(resamples, hold_out, fits)
        failed = np.isnan(fits[:, 0])
        if not np.count_nonzero(failed):
            return None
        values, counts = resamples.distinct(failed.argmax())
        share, low, high, at_minimum = self._model.ties
        collapses = (counts >= share * counts.sum()) & (values >= low) & (values <= high)
        if not collapses[: 1 if at_minimum else None].any():
            return None
        place = collapses.argmax()
        return causes.ties(values[place] * self.spread + self.centre, counts[place], counts.sum())
