"""A pair's test, on the data and on resamples."""

import itertools
import math
from typing import Any

import numpy as np
from numpy import ndarray
from scipy import special

from ...core.problem import Problem
from ...core.replicates import summarise
from ...data.resamples import Resamples
from ...hypotheses.fits import Fits
from ...methods.resampling import FIT_EFFORT, resample_blocks
from .pairs import Pair

_CONVERGED = 1e-10  # a deviance
_ROUNDING = 1e-14  # of a log likelihood, relative to its size


def _deviance(null: Fits, scored: Fits) -> ndarray:
    deviance = 2 * (scored.log_likelihood - null.log_likelihood)
    deviance[np.isnan(scored.theta[:, 0] + null.theta[:, 0])] = np.nan
    return np.maximum(deviance, 0.0)


def _normal_test(pair: Pair, n: int, null: Fits, scored: Fits) -> tuple[ndarray, ndarray]:
    """z or t, for one coefficient."""
    ((place, value),) = pair.held.items()
    df = n - pair.scored.n_free + 1
    deviance = _deviance(null, scored)
    size = np.sqrt(deviance if pair.exact == "z" else df * np.expm1(deviance / n))
    statistic = size * np.sign(pair.scored.design.to_box(scored.theta)[:, place] - value)
    side = pair.sides.get(place)
    in_lower_tail = -side * statistic if side else -size
    tail = special.ndtr(in_lower_tail) if pair.exact == "z" else special.stdtr(df, in_lower_tail)
    return statistic, tail if side else 2 * tail


def _likelihood_ratio_test(pair: Pair, n: int, null: Fits, scored: Fits) -> tuple[ndarray, ndarray]:
    """With the F distribution in place of χ² where that is exact."""
    deviance = _deviance(null, scored)
    # A fit on the boundary is the null's own, up to the convergence of each.
    deviance[deviance < _CONVERGED + _ROUNDING * abs(null.log_likelihood)] = 0.0
    dfs = np.arange(pair.df - len(pair.sides), pair.df + 1)[:, None]
    statistic = deviance
    if pair.exact == "t":
        spare = n - pair.null.n_free + 1
        tails = special.betainc((spare - dfs) / 2, dfs / 2, np.exp(-deviance / n))
        statistic = np.expm1(deviance / n) * (spare - pair.df) / pair.df
    else:
        tails = special.chdtrc(dfs, deviance)
    p = pair.levels @ np.where(dfs > 0, tails, 0.0)
    return statistic, np.where(deviance == 0, 1.0, p)


@np.errstate(invalid="ignore", over="ignore")
def statistic_and_p(pair: Pair, n: int, null: Fits, scored: Fits) -> tuple[ndarray, ndarray]:
    """On each resample; NaN where a fit is missing."""
    if pair.exact and pair.tested is not None:
        return _normal_test(pair, n, null, scored)
    return _likelihood_ratio_test(pair, n, null, scored)


def resampled_p_values(
    problem: Problem,
    pairs: list[Pair],
    n_resamples: float,
    rng: np.random.Generator,
) -> tuple[ndarray, ndarray | None]:
    """The (pair, resample) p-values and, for the ideal bootstrap, each resample's probability."""
    if problem.n == 1:
        return np.empty((len(pairs), 0)), None
    ideal = n_resamples == math.inf
    compared = [(pair.null, pair.scored) for pair in pairs]
    fitters = {model: model.fitter for model in itertools.chain(*compared)}

    def test(resamples: Resamples) -> tuple[Any, Any]:
        fits = {model: fitter(resamples) for model, fitter in fitters.items()}
        p_values = [
            statistic_and_p(pair, problem.n, fits[null], fits[scored])[1]
            for pair, (null, scored) in zip(pairs, compared, strict=True)
        ]
        return p_values, problem.observations.probability(resamples) if ideal else None

    block = problem.block_size(effort=FIT_EFFORT)
    blocks = resample_blocks(problem, n_resamples, problem.n, block, rng)
    p_values, chances = zip(*problem.map_blocks(test, *blocks), strict=True)
    return np.concatenate(p_values, axis=1), np.concatenate(chances) if ideal else None


def mean_p_value(p_values: ndarray, probability: ndarray | None) -> dict[str, float]:
    """Over the resamples that had fits."""
    kept = ~np.isnan(p_values)
    mean = mcse = math.nan
    if kept.sum() >= (2 if probability is None else 1):
        summary = summarise(p_values[kept], None if probability is None else probability[kept])
        mean = float(summary.mean)
        mcse = float(summary.mcse)
    return {"mean_p_value": mean, "mean_p_value_mcse": mcse, "failed_resamples": int((~kept).sum())}
