"""KL for m > 1 future values in one dimension."""

import functools
from collections.abc import Iterable, Iterator

import numpy as np
from numpy import ndarray
from numpy.polynomial.hermite_e import hermevander
from scipy import sparse, special

from ..core.predictive import Predictive, log_mixture
from .continuous import FEW_POINTS
from .infinite import covering_part
from .single import rule_for, single_kl
from .sufficient import sufficient_kl
from .truth import Truth

_IMPOSSIBLE = -1e200  # stands for -inf where a count of zero multiplies it
POINTS_AT_ONCE = 64
# The number of samples and the grid's step, in normal scores. Each costs a density per point.
_FINE = 8192, 0.02
_COARSE = 2048, 0.125
_DENSE_ABOVE = 0.1  # the share of filled cells from which a dense product is faster
_LEAST_TAIL = 1e-6  # keeps the scores of the extreme values finite
_SINGULAR = 1e-12  # a control with less variance adds nothing
_BALANCED_UP_TO = 1000  # values in a sample; more would take too much memory to shuffle
_SAMPLES_AT_ONCE = 128


@np.errstate(all="ignore")
def joint_kl(truth: Truth, predictive: Predictive, m: int) -> float:
    if predictive.n_points == 1:
        return m * single_kl(truth, predictive)
    # Some samples reach both ends of the truth's support, and only a component that holds both can
    # produce them.
    covering = covering_part(truth, predictive)
    if covering is None:
        return np.inf
    if (exact := sufficient_kl(truth, predictive, m)) is not None:
        return exact
    marginal = single_kl(truth, predictive)
    if marginal == np.inf or (covering is not predictive and single_kl(truth, covering) == np.inf):
        return np.inf
    x, log_f, futures = _futures(truth, m, predictive.n_points <= FEW_POINTS)
    tables = _log_ratios(predictive, x[futures.drawn], log_f[futures.drawn])
    return futures.kl(tables, predictive.logpdf(x) - log_f)


def _log_ratios(
    predictive: Predictive, x: ndarray, log_f: ndarray
) -> Iterator[tuple[ndarray, ndarray]]:
    for family, theta, log_weights in predictive.points:
        for start in range(0, len(theta), POINTS_AT_ONCE):
            chunk = slice(start, start + POINTS_AT_ONCE)
            yield family.log_density_table(x[None], theta[chunk]) - log_f, log_weights[chunk]


@functools.lru_cache(maxsize=6)
def _futures(truth: Truth, m: int, few_points: bool) -> "tuple[ndarray, ndarray, Futures]":
    """A grid's values, the truth's log density there, and samples from it."""
    n_samples, step = _FINE if few_points else _COARSE
    x, chance = rule_for(truth).grid(step)
    return x, truth.logpdf(x), Futures(chance, middles(chance), m, n_samples)


def middles(chance: ndarray) -> ndarray:
    """Of the steps of a distribution function."""
    return np.cumsum(chance) - chance / 2


class Futures:
    """Samples of m nodes of a fine grid in place of the truth, shared by all predictives.

    A sample is a vector of counts, so densities are needed only on the grid, however large m is.
    Each node has a chance, and a place from 0 to 1 in its distribution.
    """

    def __init__(self, chance: ndarray, places: ndarray, m: int, n_samples: int) -> None:
        self.chance = chance
        self.m = m
        counts = _balanced_counts(self.chance, m, n_samples, np.random.default_rng(0))
        self.drawn = np.unique(counts.indices)
        self.counts = counts[:, self.drawn]
        if self.counts.nnz > _DENSE_ABOVE * n_samples * len(self.drawn):
            self.counts = self.counts.toarray()
        self.controls = self._controls(places)

    def _controls(self, places: ndarray) -> ndarray:
        """Functions of a sample with mean zero: sums of smooth scores, and their products.

        Where the components are close to each other, the log ratio is nearly a quadratic in such
        sums.
        """
        scores = special.ndtri(np.clip(places, _LEAST_TAIL, 1 - _LEAST_TAIL))
        features = hermevander(np.tanh(scores / 3), 4)[:, 1:]
        features -= self.chance @ features
        variance, axes = np.linalg.eigh(features.T * self.chance @ features)
        kept = variance > _SINGULAR
        standardised = features @ axes[:, kept] / np.sqrt(self.m * variance[kept])
        sums = self.counts @ standardised[self.drawn]
        first, second = np.triu_indices(kept.sum())
        return np.c_[sums, sums[:, first] * sums[:, second] - (first == second)]

    def kl(self, tables: Iterable[tuple[ndarray, ndarray]], single: ndarray) -> float:
        """From log ratios to the truth: the predictive's at every node, and its points' at those
        `drawn`, in (point, node) tables with the points' log weights.
        """
        log_ratio = np.full(self.counts.shape[0], -np.inf)
        for table, log_weights in tables:
            joint = np.maximum(table, _IMPOSSIBLE) @ self.counts.T
            log_ratio = np.logaddexp(log_ratio, log_mixture(joint, log_weights))
        # One more control follows this predictive's own rare events: the sum of its log ratios for
        # single values.
        expected = self.chance @ np.where(single > -np.inf, single, 0.0)
        own = self.counts @ single[self.drawn] - self.m * expected
        design = np.c_[self.controls, own]
        means = design.mean(axis=0)
        design -= means
        slopes = np.linalg.lstsq(design.T @ design, design.T @ log_ratio, rcond=_SINGULAR)[0]
        return means @ slopes - log_ratio.mean()


def _balanced_counts(
    chance: ndarray, m: int, n_samples: int, rng: np.random.Generator
) -> sparse.csr_array:
    """(sample, value) counts. For moderate m, each value's total is just what its chance says."""
    if m > _BALANCED_UP_TO:
        blocks = [
            sparse.csr_array(rng.multinomial(m, chance, _SAMPLES_AT_ONCE).astype(float))
            for _ in range(n_samples // _SAMPLES_AT_ONCE)
        ]
        return sparse.vstack(blocks, format="csr")
    totals = np.diff(np.round(np.r_[0, np.cumsum(chance)] * m * n_samples)).astype(int)
    values = rng.permutation(np.repeat(np.arange(len(chance), dtype=np.int32), totals))
    counts = sparse.csr_array(
        (np.ones(len(values)), values, np.arange(n_samples + 1) * m), (n_samples, len(chance))
    )
    counts.sum_duplicates()
    return counts
