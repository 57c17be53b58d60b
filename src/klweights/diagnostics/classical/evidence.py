"""`classical_evidence`: a table of each pair's figures."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from ...core.inference import NotApplicable
from ...core.problem import Problem
from ...core.seeds import as_seed
from ...fitting.infinities import reported_sum
from ...fitting.model import Model
from ...hypotheses.fits import Fits
from ...hypotheses.named import Hypotheses
from ...limits import check_level
from ...methods.resampling import check_n_resamples
from .p_values import mean_p_value, resampled_p_values, statistic_and_p
from .pairs import Pair, find_pairs
from .profile import likelihood_interval

if TYPE_CHECKING:
    import xarray as xr

_MOST_REGRESSIONS = 16


def _describe(pair: Pair, n: int, fit: Callable[[Model], Fits], quantile: float) -> dict[str, Any]:
    null = fit(pair.null)
    best = fit(pair.alternative)
    statistic, p = statistic_and_p(pair, n, null, fit(pair.scored))
    value = estimate = lower = upper = math.nan
    if (place := pair.tested) is not None:
        value = pair.held[place]
        estimate = reported_sum(pair.alternative, best.theta[0], place)
        lower, upper = likelihood_interval(pair.alternative, best, place, quantile)
    return {
        "null": pair.null_name,
        "alternative": pair.alternative_name,
        "parameter": ", ".join(map(pair.alternative.design.bounded_name, pair.held)),
        "test": pair.test,
        "statistic": statistic[0],
        "p_value": p[0],
        "relative_likelihood": math.exp(min(null.log_likelihood[0] - best.log_likelihood[0], 0.0)),
        "null_value": value,
        "estimate": estimate,
        "lower": lower,
        "upper": upper,
    }


def evidence_for(
    problem: Problem, rng: Any = None, *, level: float = 0.95, n_resamples: float = 1000
) -> xr.Dataset:
    """`classical_evidence` for a `Problem`, whose fits it shares."""
    import xarray as xr

    check_level(level)
    check_n_resamples(n_resamples)
    if problem.covariates is not None and problem.k > _MOST_REGRESSIONS:
        raise NotApplicable(f"Over {_MOST_REGRESSIONS} regressions make too many pairs to test.")
    pairs = list(find_pairs(problem))
    if not pairs:
        raise NotApplicable("No hypothesis is a point null inside another of the same family.")
    problem.require_fits()
    fit = functools.cache(Model.fit)
    seed = as_seed(rng)
    quantile = float(special.chdtri(1, 1 - level))
    values = problem.observations.values
    pairs = [pair for pair in pairs if pair.is_regular(values, fit(pair.alternative).theta[0])]
    if not pairs:
        raise NotApplicable(
            "The tested parameter sets an end of the support, so the likelihood ratio is not χ²."
        )
    generator = np.random.default_rng(seed)
    resampled, probability = resampled_p_values(problem, pairs, n_resamples, generator)
    rows = [
        _describe(pair, problem.n, fit, quantile) | mean_p_value(p_values, probability)
        for pair, p_values in zip(pairs, resampled, strict=True)
    ]
    table = xr.Dataset(
        {name: ("pair", [row[name] for row in rows]) for name in rows[0]},
        {"pair": [f"{pair.null_name} against {pair.alternative_name}" for pair in pairs]},
        {
            "level": level,
            "cutoff": math.exp(-quantile / 2),
            "n_resamples": resampled.shape[1],
            "seed": str(seed),
        },
    )
    return table.set_coords(["null", "alternative", "parameter", "test"])


def classical_evidence(
    x: Any,
    hypotheses: Hypotheses,
    *,
    data: Any = None,
    counts: Any = None,
    level: float = 0.95,
    n_resamples: float = 1000,
    rng: Any = None,
    nan_policy: str = "raise",
) -> xr.Dataset:
    """The p-value, relative likelihood and likelihood interval of each point null.

    A pair is a hypothesis and a wider one that becomes it when parameters are fixed. Two opposite
    sides of a null, such as Fréchet and Weibull around Gumbel, count as one two-sided alternative.
    `NotApplicable` is raised if there is no pair.

    Returns
    -------
    A Dataset over `pair`, with the labels `null`, `alternative`, `parameter` and `test`, and:

    statistic, p_value
        z, t or F for a Normal or log-Normal `mu`. Otherwise the deviance D = 2 log(L₁ / L₀) against
        χ² with a degree of freedom for each of the d tested coefficients. If the null lies on the
        alternative's boundary, the p-value mixes those of fewer degrees: ½ χ²(d - 1) + ½ χ²(d) for
        one sign, and the chi-bar-square for several.
    mean_p_value, mean_p_value_mcse, failed_resamples
        The mean of the p-value over resamples (every distinct one if `n_resamples` is `inf`), its
        Monte Carlo standard error, and how many resamples had no fit.
    relative_likelihood
        L₀ / L₁.
    null_value, estimate, lower, upper
        For one tested parameter, the stretch of the alternative's range around the estimate where
        the profile relative likelihood is at least the attribute `cutoff`, exp(-χ²₁(level) / 2).

    Examples
    --------
    >>> import klweights as klw
    >>> gains = [49, -67, 8, 16, 6, 23, 28, 41, 14, 29, 56, 24, 75, 60, -48]
    >>> shift = {"null": klw.Normal(mu=0), "effect": klw.Normal()}
    >>> evidence = classical_evidence(gains, shift, rng=1)
    >>> evidence["test"].item(), round(evidence["p_value"].item(), 4)
    ('t, two-sided', 0.0497)
    """
    problem = Problem.of_user_data(
        x, hypotheses, data=data, counts=counts, nan_policy=nan_policy, n_jobs=-1
    )
    return evidence_for(problem, rng, level=level, n_resamples=n_resamples)
