"""The log likelihood at many parameter points."""

import copy
from functools import cached_property

import numpy as np
from numpy import ndarray
from numpy.polynomial import chebyshev

from ...data.observations import Observations
from ...data.resamples import Resamples
from ...fitting.model import Model
from ...hypotheses.family import Family
from ...hypotheses.hypothesis import Hypothesis

_CELLS = 1 << 16  # points × values evaluated at once
_CONDENSE_ABOVE = 1000
_KEPT_EXTREMES = 60  # values at each end: there a log density bends fastest, or ends
_FINENESSES = (4, 8, 16)  # bins for each e-fold rise in rank, tried in turn
_TOLERANCE = 1e-5  # of a log likelihood: far below any error that matters in an evidence
_DEGREE = 5  # a bin keeps its moments up to this order
_BIN_NODES = chebyshev.chebpts1(_DEGREE + 1)
_TO_WEIGHTS = np.linalg.inv(np.vander(_BIN_NODES, increasing=True))


def _condense(values: ndarray, counts: ndarray, fineness: int) -> tuple[ndarray, ndarray]:
    """Replace bins of sorted values by a few weighted ones with the same low moments.

    Bins shrink towards the extremes, which stay as they are.
    """
    middle = len(values) / 2
    n_ranks = int(fineness * np.log(middle / _KEPT_EXTREMES)) + 2
    ranks = np.unique(np.geomspace(_KEPT_EXTREMES, middle, n_ranks).astype(int))
    edges = np.concatenate([ranks, len(values) - ranks[-2::-1]])
    binned = slice(edges[0], edges[-1])
    sizes = np.diff(edges)
    low = values[edges[:-1]]
    half = (values[edges[1:] - 1] - low) / 2
    within_bin = (values[binned] - low.repeat(sizes)) / half.repeat(sizes) - 1
    moments = np.empty((len(sizes), _DEGREE + 1))
    terms = counts[binned].copy()
    for order in range(_DEGREE + 1):
        moments[:, order] = np.add.reduceat(terms, edges[:-1] - edges[0])
        terms *= within_bin
    weights = moments @ _TO_WEIGHTS
    nodes = low[:, None] + half[:, None] * (_BIN_NODES + 1)
    replaced = (weights > 0).all(axis=1)
    kept = np.ones(len(values), bool)
    kept[binned] = ~replaced.repeat(sizes)
    return np.append(values[kept], nodes[replaced]), np.append(counts[kept], weights[replaced])


class Likelihood:
    """A function of (point, parameter) arrays.

    Many values are condensed, if that changes no fit's log likelihood.
    """

    def __init__(self, family: Family, observations: Observations, fits: list[ndarray]) -> None:
        self.family = family
        self.n = observations.n
        self.observations = observations
        self._use_every_value()
        if len(self.values) > _CONDENSE_ABOVE and not self.family.discrete:
            self._condense_if_accurate(np.array(fits))

    def _use_every_value(self) -> None:
        self.values = self.observations.values
        self.counts = self.observations.counts.astype(float)

    def _condense_if_accurate(self, fits: ndarray) -> None:
        values = self.values
        counts = self.counts
        for fineness in _FINENESSES:
            self.values, self.counts = _condense(values, counts, fineness)
            if self.is_accurate(fits):
                return
        self._use_every_value()

    @property
    def _is_condensed(self) -> bool:
        return self.values is not self.observations.values

    def uncondensed(self) -> "Likelihood":
        whole = copy.copy(self)
        whole._use_every_value()
        return whole

    @np.errstate(invalid="ignore")
    def is_accurate(self, theta: ndarray) -> bool:
        """Whether condensing leaves the log likelihood at these points as it was."""
        if not self._is_condensed:
            return True
        return np.allclose(self(theta), self.uncondensed()(theta), rtol=0, atol=_TOLERANCE)

    @cached_property
    def _condensed_sample(self) -> tuple[Observations, Resamples]:
        """The condensed values, and the resample of them whose counts are their weights."""
        rows = Observations.of(self.values)
        counts = np.bincount(rows.labels, self.counts, minlength=rows.whole.counts.shape[1])
        return rows, rows.whole._replace(counts=counts[None])

    def maximise(self, hypothesis: Hypothesis) -> ndarray:
        """The maximum-likelihood parameters; NaN if there are none."""
        if self._is_condensed:
            rows, weighted = self._condensed_sample
            theta = Model(hypothesis, rows).fit(weighted).theta[0]
            if np.isfinite(theta).all():  # a heavy weight can pass for ties that the data lack
                return theta
        return Model(hypothesis, self.observations).fit().theta[0]

    def __call__(self, theta: ndarray) -> ndarray:
        size = max(_CELLS // len(self.values), 1)
        if len(theta) <= size:
            return self.family.log_density_table(self.values[None], theta) @ self.counts
        starts = range(0, len(theta), size)
        return np.concatenate([self(theta[start : start + size]) for start in starts])
