"""The bootstrap standard error of any statistic."""

import inspect
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from ..core.replicates import summarise
from ..core.seeds import as_seed
from ..data.arrays import as_numbers, check_data
from ..data.observations import Observations
from ..limits import MAX_IDEAL_N
from ..methods.resampling import check_n_resamples

_CELLS = 1 << 20  # values resampled at once


def _on_each(statistic: Callable[..., Any], samples: ndarray) -> ndarray:
    """The statistic of each sample along the first axis. Its results lie along the last."""
    try:
        takes_axis = samples.ndim == 2 and "axis" in inspect.signature(statistic).parameters
    except ValueError:  # built-in functions such as max
        takes_axis = False
    if takes_axis:
        return np.asarray(statistic(samples, axis=-1), float)
    return np.moveaxis(np.array([statistic(sample) for sample in samples], float), 0, -1)


def _ideal(x: ndarray, statistic: Callable[..., Any]) -> tuple[ndarray, ndarray]:
    """The statistic on every distinct resample, and their probabilities."""
    if len(x) > MAX_IDEAL_N:
        raise ValueError(
            f"The ideal bootstrap is limited to n of at most {MAX_IDEAL_N}, not {len(x):,}."
        )
    sample = Observations.of(x)
    replicates = []
    chances = []
    for block in sample.enumerate(len(x), _CELLS // x.size + 1):
        drawn = np.repeat(block.index.ravel(), block.counts.ravel().astype(int)).reshape(-1, len(x))
        replicates.append(_on_each(statistic, sample.values[drawn]))
        chances.append(sample.probability(block))
    return np.concatenate(replicates, axis=-1), np.concatenate(chances)


def _monte_carlo(x: ndarray, statistic: Callable[..., Any], n_resamples: int, seed: int) -> ndarray:
    from scipy import stats

    # SciPy also computes an interval and a variance, which are not used, and may warn about them.
    with (
        np.errstate(over="ignore"),
        warnings.catch_warnings(action="ignore", category=stats.DegenerateDataWarning),
    ):
        return stats.bootstrap(
            (np.arange(len(x)),),
            lambda rows, axis: _on_each(statistic, x[np.atleast_2d(rows)]),
            n_resamples=n_resamples,
            batch=_CELLS // x.size + 1,
            method="percentile",
            rng=seed,
        ).bootstrap_distribution


def bootstrap_standard_error(
    x: Any,
    statistic: Callable[..., Any],
    *,
    n_resamples: float = 1000,
    rng: Any = None,
    nan_policy: str = "raise",
) -> Any:
    """The standard deviation of `statistic` over resamples of the values, or of (n, d) rows.

    `n_resamples=inf` is the ideal bootstrap: all C(2n - 1, n) resamples with their multinomial
    probabilities. The statistic, a number or an array, must not depend on the order of the values.
    One with an `axis` argument is given many one-dimensional resamples at once.

    Examples
    --------
    >>> x = [1, 2, 4, 9]
    >>> ideal = bootstrap_standard_error(x, np.mean, n_resamples=math.inf)
    >>> print(ideal.round(4), (np.std(x) / 2).round(4))
    1.5411 1.5411
    """
    if not callable(statistic):
        raise TypeError(
            f"statistic must be a function of the data, such as np.median, not {statistic!r}."
        )
    check_n_resamples(n_resamples)
    x = as_numbers(x)
    x = check_data(x, nan_policy, x.shape[1:] if x.ndim == 2 and x.shape[1] > 1 else ())
    probability = None
    if n_resamples == math.inf:
        replicates, probability = _ideal(x, statistic)
    else:
        replicates = _monte_carlo(x, statistic, int(n_resamples), as_seed(rng))
    if not np.isfinite(replicates).all():
        raise ValueError(
            "The statistic is NaN or infinite on some resamples, so it has no standard error."
        )
    sd = summarise(np.moveaxis(replicates, -1, 0), probability).sd
    return sd / math.sqrt(1 - 1 / n_resamples)  # Bessel's correction
