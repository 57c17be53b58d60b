"""Fixed, evenly spread points. Independent replicates of them show an integral's error."""

import functools

import numpy as np
from numpy import ndarray
from scipy import special

N_REPLICATES = 8
_HALF_CELL = 2.0**-31  # keeps the points off 0


@functools.lru_cache(maxsize=32)
def uniform_points(dimension: int, size: int) -> ndarray:
    """(replicate, point, axis) values from scrambled Sobol sequences. `size` is a power of 2."""
    from scipy.stats import qmc

    sequences = (qmc.Sobol(dimension, rng=seed) for seed in range(N_REPLICATES))
    return np.array([sequence.random(size) for sequence in sequences]) + _HALF_CELL


@functools.lru_cache(maxsize=32)
def normal_points(dimension: int, size: int) -> ndarray:
    return special.ndtri(uniform_points(dimension, size))


def log_mean(log_values: ndarray) -> tuple[float, float]:
    """From (replicate, point) logarithms: that of their mean, and its standard error."""
    top = log_values.max()
    if top == -np.inf:
        return -np.inf, np.inf
    means = np.exp(log_values - top).mean(axis=1)
    error = means.std(ddof=1) / np.sqrt(N_REPLICATES) / means.mean()
    return float(top + np.log(means.mean())), float(error)
