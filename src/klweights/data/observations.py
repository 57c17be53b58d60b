"""Rows of data, and the ways to resample them."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy import ndarray
from scipy.special import gammaln

from ..kernels.memory import padded
from ..kernels.tally import tally
from .resamples import Resamples

# From this size, and this many draws for each row, a resample's counts are drawn directly.
_LARGE_RESAMPLE = 20_000
_DRAWS_PER_ROW = 30


def _trend(values: ndarray, covariates: ndarray, counts: ndarray) -> ndarray:
    """An order for rows of one value that no coding changes, so that a seed draws the same rows.

    It is that of a least-squares fit to the values' ranks.
    """
    ranks = np.unique(values, return_inverse=True)[1] / len(values)
    centred = covariates - covariates.mean(axis=0)
    sizes = abs(centred).max(axis=0)
    columns = np.column_stack([np.ones(len(values)), centred[:, sizes > 0] / sizes[sizes > 0]])
    roots = np.sqrt(counts)
    return (columns @ np.linalg.lstsq(columns * roots[:, None], ranks * roots, 1e-9)[0]).round(9)


@dataclass(frozen=True, eq=False)
class Observations:
    """The values `x` as given, and their distinct rows by rising value.

    A row is a value with its covariates, of which there may be none, and a count.
    """

    x: ndarray
    values: ndarray
    covariates: ndarray  # (row, covariate)
    counts: ndarray
    labels: ndarray  # the row of each entry of x

    @classmethod
    def of(cls, x: ndarray) -> "Observations":
        axis = 0 if x.ndim > 1 else None
        values, labels, counts = np.unique(x, return_inverse=True, return_counts=True, axis=axis)
        return cls(x, values, np.empty((len(values), 0)), counts, labels.astype(np.int32))

    @classmethod
    def with_covariates(cls, x: ndarray, covariates: ndarray, rows: ndarray) -> "Observations":
        """Each value has the covariates in one of the `rows` of a table."""
        plain = cls.of(x)
        keys = plain.labels.astype(np.int64) * len(covariates) + rows
        keys, labels, counts = np.unique(keys, return_inverse=True, return_counts=True)
        values = plain.values[keys // len(covariates)]
        covariates = covariates[keys % len(covariates)]
        order = np.arange(len(keys))
        if len(keys) > len(plain.values):
            order = np.lexsort([_trend(values, covariates, counts), values])
        places = np.argsort(order).astype(np.int32)
        return cls(x, values[order], covariates[order], counts[order], places[labels])

    @property
    def n(self) -> int:
        return len(self.x)

    @cached_property
    def _sorted_labels(self) -> ndarray:
        return np.repeat(np.arange(len(self.values), dtype=np.int32), self.counts)

    @cached_property
    def whole(self) -> Resamples:
        """The data themselves, as a block of one resample."""
        if self.effort(self.n) < self.n:
            return self.counted(self.counts[None])
        return self.at(np.arange(self.n)[None])

    def counted(self, counts: ndarray) -> Resamples:
        """The resamples with these (resample, row) counts."""
        n_rows = len(self.values)
        sizes = np.count_nonzero(counts, axis=1)
        drawn = np.argsort(counts == 0, axis=1, kind="stable")
        index = drawn[:, :1].astype(np.int32).repeat(padded(n_rows + 1), axis=1)
        np.copyto(index[:, :n_rows], drawn, where=np.arange(n_rows) < sizes[:, None])
        cells = np.zeros(index.shape)
        cells[:, :n_rows] = np.take_along_axis(counts, drawn, axis=1)
        return Resamples(self.values, self.covariates, index, cells, sizes)

    def effort(self, size: int) -> int:
        """The number of values whose drawing takes as long as that of a resample of this size."""
        return size if size < _LARGE_RESAMPLE else min(size, _DRAWS_PER_ROW * len(self.values))

    def _tally(self, draws: ndarray, labels: ndarray) -> Resamples:
        n_resamples, size = draws.shape
        shape = n_resamples, padded(min(size, len(self.values)) + 1)
        index = np.empty(shape, np.int32)
        counts = np.empty(shape)
        sizes = np.empty(n_resamples, np.intp)
        tally(draws, labels, np.zeros(len(self.values), np.int32), index, counts, sizes)
        return Resamples(self.values, self.covariates, index, counts, sizes)

    def at(self, indices: ndarray) -> Resamples:
        """The resamples with these positions in x, one per row."""
        return self._tally(indices.astype(np.int32, order="C"), self.labels)

    def draw(
        self, n_resamples: int, size: int, rng: np.random.Generator, block: int
    ) -> Iterator[Resamples]:
        """Random resamples, `block` at a time. Neither that nor the data's order changes them."""
        for start in range(0, n_resamples, block):
            count = min(block, n_resamples - start)
            if self.effort(size) < size:
                yield self.counted(rng.multinomial(size, self.counts / self.n, count))
            else:
                draws = rng.integers(self.n, size=(count, size), dtype=np.int32)
                yield self._tally(draws, self._sorted_labels)

    def n_distinct_resamples(self, size: int) -> int:
        return math.comb(len(self.values) + size - 1, size)

    def enumerate(self, size: int, block: int) -> Iterator[Resamples]:
        """Every distinct resample once, `block` at a time."""
        labels = np.arange(len(self.values), dtype=np.int32)
        every = itertools.combinations_with_replacement(range(len(labels)), size)
        for draws in itertools.batched(every, block):
            yield self._tally(np.array(draws, np.int32), labels)

    def probability(self, resamples: Resamples) -> ndarray:
        """The multinomial probability of each resample."""
        counts = resamples.counts
        log_shares = np.log(self.counts / self.n)[resamples.index]
        terms = counts * log_shares - gammaln(counts + 1)
        return np.exp(gammaln(counts.sum(axis=1) + 1) + terms.sum(axis=1))
