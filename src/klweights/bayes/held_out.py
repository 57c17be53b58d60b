"""Each row's log density under the integrated components that the other rows give."""

import numpy as np
from numpy import ndarray

from ..core.predictive import Points, log_mixture
from ..core.problem import Problem
from ..workers import progress_bar
from .integrated import Integrated, integrated

_CELLS = 1 << 20  # points × rows evaluated at once
_LEAST_OVERLAP = 0.3  # between the posteriors with and without a row, as an effective share
_MANY_HYPOTHESES = 8  # past this, each has fewer points


def _reweighted(problem: Problem, i: int, points: Points) -> tuple[ndarray, ndarray]:
    """The scores by importance sampling, 1 / E[1 / f], and the overlap behind each."""
    observations = problem.observations
    size = max(_CELLS // len(points.theta), 1)
    scores = []
    overlaps = []
    for start in range(0, len(observations.values), size):
        rows = observations.whole._replace(
            values=observations.values[start : start + size],
            covariates=observations.covariates[start : start + size],
        )
        surprise = -problem.models[i].score_rows(points.theta, rows)
        surprise[surprise == np.inf] = -np.inf  # the point that only completes the support
        first = log_mixture(surprise, points.log_weights)
        scores.append(-first)
        overlaps.append(np.exp(2 * first - log_mixture(2 * surprise, points.log_weights)))
    return np.concatenate(scores), np.concatenate(overlaps)


def _without(problem: Problem, row: int) -> Problem:
    def make() -> Problem:
        position = np.argmax(problem.observations.labels == row)
        return problem.with_sample(problem.sample.take(np.delete(np.arange(problem.n), position)))

    return problem.shared(("without", row), make)


def _is_undetermined(problem: Problem, i: int, row: int) -> bool:
    observations = problem.observations
    model = problem.models[i]
    counts = observations.counts - (np.arange(len(observations.counts)) == row)
    return bool(
        model.design.slopes and model.undetermined(observations.counted(counts[None]))[0, row]
    )


def _recomputed(problem: Problem, i: int, row: int) -> float:
    observations = problem.observations
    model = problem.models[i]
    rest = _without(problem, row).models[i]
    if np.isnan((fit := rest.fit()).theta).any():
        return -np.inf
    _, theta, log_weights = Integrated(problem.names[i], rest, rest, fit).points()
    one = observations.whole._replace(
        values=observations.values[[row]], covariates=observations.covariates[[row]]
    )
    return float(log_mixture(model.score_rows(theta, one), log_weights)[0])


def _ends_support(problem: Problem, i: int) -> list[int]:
    """The rows that may decide where the support ends, which no reweighting can show."""
    model = problem.models[i]
    if model.family.discrete or model.family.event_shape:
        return []
    observations = problem.observations
    theta = model.design.parameters(problem.estimates[i][None], observations.covariates)[:, 0]
    places = model.family.cdf(observations.values, *theta)
    has_end = np.isfinite(model.family.support(*theta)).any(axis=1)
    if model.family.end_point:
        shape = model.family.end_point.shape
        has_end = np.array([model.hypothesis.upper[shape] > 0, model.hypothesis.lower[shape] < 0])
    elif model.family.is_symbolic:  # its ends are fixed
        return []
    rows = np.array([places.argmin(), places.argmax()])[has_end]
    return [row for row in rows.tolist() if observations.counts[row] == 1]


def _column(problem: Problem, i: int) -> ndarray:
    share = min(1.0, _MANY_HYPOTHESES / problem.k)
    points = integrated(problem, i).points(np.log(share), problem.k)
    points = points._replace(log_weights=points.log_weights - np.log(share))
    if not problem.n_free[i]:
        return problem.models[i].score_rows(points.theta, problem.observations)[0]
    scores, overlaps = _reweighted(problem, i, points)
    for row in {*np.flatnonzero(~(overlaps > _LEAST_OVERLAP)).tolist(), *_ends_support(problem, i)}:
        if _is_undetermined(problem, i, row):
            scores[row] = np.nan
        elif (own := _recomputed(problem, i, row)) > -np.inf:
            # The row is possible, so -inf says only that the others have no posterior.
            scores[row] = own
    return scores


def held_out_scores(problem: Problem) -> ndarray:
    """(row, hypothesis) values, which are NaN where the other rows do not determine the row.

    A row that moves a posterior much gets an integral of its own.
    """

    def compute() -> ndarray:
        columns = []
        with progress_bar("Leaving out rows", problem.k, problem.progress) as advance:
            for i in range(problem.k):
                columns.append(_column(problem, i))
                advance(1)
        return np.column_stack(columns)

    return problem.shared("integrated scores", compute)
