"""Resamples, as counts of distinct rows."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ..kernels.memory import padded


class Resamples(NamedTuple):
    """A block of resamples.

    Resample b lists `sizes[b]` rows of `values` and `covariates`, by rising value, and how often
    each occurs. Its other cells are padding: a repeat of its first row, with a count of zero.
    """

    values: ndarray
    covariates: ndarray  # (row, covariate)
    index: ndarray  # type: ignore[assignment]  # (resample, cell), int32
    counts: ndarray  # (resample, cell), float
    sizes: ndarray  # (resample,)

    @classmethod
    def of_samples(cls, samples: ndarray, covariates: ndarray) -> "Resamples":
        """New samples, one per row, such as a parametric bootstrap draws at these covariates."""
        n_samples, n = samples.shape[:2]
        values = np.sort(samples, axis=1) if samples.ndim == 2 else samples
        if covariates.size:
            covariates = covariates[np.argsort(samples, axis=1).ravel()]
        else:
            covariates = np.empty((n_samples * n, 0))
        cells = np.arange(padded(n + 1), dtype=np.int32)
        firsts = np.arange(n_samples, dtype=np.int32)[:, None] * np.int32(n)
        return cls(
            values=values.reshape(n_samples * n, *samples.shape[2:]),
            covariates=covariates,
            index=firsts + cells * (cells < n),
            counts=np.tile((cells < n).astype(float), (n_samples, 1)),
            sizes=np.full(n_samples, n),
        )

    def distinct(self, resample: int | np.integer) -> tuple[ndarray, ndarray]:
        """One resample's sorted distinct values, and their counts."""
        cells = slice(self.sizes[resample])
        values, entry = np.unique(self.values[self.index[resample, cells]], return_inverse=True)
        return values, np.bincount(entry, self.counts[resample, cells])

    def with_values(self, values: ndarray) -> "Resamples":
        return Resamples(values, *self[1:])

    def select(self, chosen: ndarray) -> "Resamples":
        return self._replace(
            index=self.index[chosen], counts=self.counts[chosen], sizes=self.sizes[chosen]
        )

    def total(self, log_density: ndarray) -> ndarray:
        """Each resample's sum of a (resample, cell) array of log densities."""
        # Padding repeats a counted row, so the NaN of 0 × -inf stands for -inf.
        return np.fmax(np.einsum("bj,bj->b", log_density, self.counts), -np.inf)
