"""Held-out log scores, and their totals in ArviZ's convention."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy import ndarray

from ..core.predictive import log_mixture
from ..core.problem import Problem
from ..core.reruns import Outcome, rerun
from ..text.method_text import to_json
from ..weighing import Weighing


@np.errstate(invalid="ignore")
def total_scores(pointwise: ndarray, dim: str, ddof: int = 0) -> xr.Dataset:
    """Totals of (candidate, observation) log scores. A -inf or a NaN decides its total.

    elpd is the sum and elpd_diff is elpd minus the best elpd, so it is at most zero. Their standard
    errors, se and dse, are √(n × variance) of the pointwise scores and of their differences from
    the best candidate's. `ddof` is that of se, which in ArviZ is 0 for K folds and 1 for `loo`.
    """
    elpd = pointwise.sum(axis=1)
    root_n = np.sqrt(pointwise.shape[1])
    best = np.fmax(elpd, -np.inf).argmax()  # fmax passes over NaN
    differences = pointwise - pointwise[best]
    if not np.isfinite(elpd).any():
        differences[:] = np.nan
    totals = {
        "elpd": elpd,
        "se": root_n * pointwise.std(axis=1, ddof=ddof),
        "elpd_diff": differences.sum(axis=1),
        "dse": root_n * differences.std(axis=1),
        "n_impossible": np.isneginf(pointwise).sum(axis=1),
    }
    variables: dict[str, Any] = {name: (dim, total) for name, total in totals.items()}
    variables["elpd_i"] = ((dim, "observation"), pointwise)
    return xr.Dataset(variables)


def assign_folds(problem: Problem, n_folds: int, seed: int) -> ndarray:
    """A random fold for each value, whatever the data's order, with sizes as equal as can be."""
    folds = np.empty(problem.n, np.int32)
    shuffled = np.random.default_rng([seed, 2]).permutation(problem.n)
    folds[np.argsort(problem.observations.labels, kind="stable")] = shuffled % n_folds
    return folds


def _score(problem: Problem, outcome: Outcome, held_out: ndarray) -> ndarray:
    """A hypothesis gives no density to a row of which the other folds tell it nothing."""
    if problem.covariates is None:
        return outcome.predictive.logpdf(problem.x[held_out])
    observations = problem.observations
    others = np.bincount(observations.labels[~held_out], minlength=len(observations.values))
    fitted = observations.counted(others[None])
    wanted, which = np.unique(observations.labels[held_out], return_inverse=True)
    rows = fitted._replace(values=fitted.values[wanted], covariates=fitted.covariates[wanted])
    total = np.full(len(wanted), -np.inf)
    for model, (_, theta, log_weights) in zip(
        problem.models, outcome.inference.points, strict=True
    ):
        if (log_weights > -np.inf).any():
            own = log_mixture(model.score_rows(theta, rows), log_weights)
            own[model.undetermined(fitted)[0, wanted]] = -np.inf
            total = np.logaddexp(total, own)
    return total[which]


def held_out_scores(
    problem: Problem, fits: Mapping[str, Weighing], n_folds: int, seed: int
) -> xr.Dataset:
    """Score each value under the predictive of each whole method, run anew on the other folds."""
    folds = assign_folds(problem, n_folds, seed)
    seeds = np.random.default_rng([seed, 3]).integers(2**53, size=n_folds).tolist()
    labels = list(fits)
    pointwise = np.full((len(fits), problem.n), np.nan)
    failures: dict[str, list[Exception]] = {label: [] for label in labels}
    methods = {}
    for label, fit in fits.items():
        try:
            _ = fit.predictive
        except ValueError as error:  # without one, there is nothing to refit for
            failures[label] = [error] * n_folds
        else:
            methods[label] = fit.method
    samples = (problem.sample.take(folds != fold) for fold in range(n_folds))
    for fold, label, _, outcome in rerun(problem, methods, samples, seeds, "Held-out scores"):
        held_out = folds == fold
        if isinstance(outcome, Outcome):
            pointwise[labels.index(label), held_out] = _score(problem, outcome, held_out)
        else:
            failures[label].append(outcome)
    reasons = {label: str(errors[0]) for label, errors in failures.items() if errors}
    scores = total_scores(pointwise, "procedure")
    scores["failed_folds"] = ("procedure", [len(errors) for errors in failures.values()])
    scores["fold"] = ("observation", folds)
    return scores.assign_attrs(n_folds=n_folds, fold_failures=to_json(reasons))
