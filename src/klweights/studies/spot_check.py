"""Which saved replicates to run again, so that an edit to a method is likely to show in them."""

import math
import time

import numpy as np
from numpy import ndarray

from .isolation import isolated
from .outcomes import Outcomes
from .replicate import Replicate
from .study import Study

_SHARE = 0.25  # of the saved rows, so that a check costs far less than the study
_MAX_ROWS = 300  # random rows miss a change to 1% of the data sets one time in twenty
_MAX_DRAWS = int(_MAX_ROWS / _SHARE)
_MAX_DRAWING_SECONDS = 0.5  # for a scenario: some truths cost more to draw from than to fit


def data_means(study: Study, name: str, replicates: ndarray) -> dict[int, float]:
    """The means of a scenario's data sets by replicate, for as many as are cheap to draw."""
    scenario = study.scenarios[name]
    source = scenario.source()
    means = {}
    with isolated():
        deadline = time.thread_time() + _MAX_DRAWING_SECONDS
        for number in replicates[:_MAX_DRAWS].tolist():
            replicate = Replicate.draw(
                scenario, source, name=name, study_seed=study.plan.seed, number=number
            )
            means[number] = float(replicate.x.mean())
            if time.thread_time() > deadline:
                break
    return means


def rows_to_check(saved: Outcomes, means: dict[int, float]) -> ndarray:
    """A quarter of the rows, up to a limit, but at least about √n.

    Moving a threshold first changes the data sets next to it, which lie beside a jump in the
    results when they are put in order.
    """
    n_rows = len(saved.replicate)
    by_kl = np.argsort(saved.kl[:, 0], kind="stable")  # failures come last
    over_kl = _spread(by_kl, 2 + math.isqrt(n_rows))
    extremes = np.union1d(saved.weight.argmin(axis=0), saved.weight.argmax(axis=0))
    chosen = np.union1d(over_kl, extremes)
    budget = max(min(math.ceil(_SHARE * n_rows), _MAX_ROWS), len(chosen))

    row_means = np.array([means.get(number, np.nan) for number in saved.replicate.tolist()])
    by_mean = np.argsort(row_means, kind="stable")  # rows without one come last
    with_mean = by_mean[~np.isnan(row_means[by_mean])]
    for candidates in (_beside_jumps(with_mean, saved.weight), _beside_jumps(by_kl, saved.kl)):
        half_of_rest = math.ceil((budget - len(chosen)) / 2)
        chosen = np.append(chosen, _without(candidates, chosen)[:half_of_rest])
    over_means = _spread(_without(by_mean, chosen), budget - len(chosen))
    return np.union1d(chosen, over_means)


def _spread(rows: ndarray, count: int) -> ndarray:
    """This many of the rows, evenly spaced from the first to the last."""
    return rows[np.linspace(0, len(rows) - 1, count).round().astype(int)]


def _without(rows: ndarray, chosen: ndarray) -> ndarray:
    return rows[~np.isin(rows, chosen)]


@np.errstate(invalid="ignore")
def _beside_jumps(order: ndarray, values: ndarray) -> ndarray:
    """The rows on both sides of each step in the ordered values, the largest step first."""
    steps = abs(np.diff(values[order], axis=0)).max(axis=1)
    largest_first = np.argsort(-steps, kind="stable")
    jumps = largest_first[steps[largest_first] > 0]
    rows = np.column_stack([order[jumps], order[jumps + 1]]).ravel()
    first_places = np.unique(rows, return_index=True)[1]
    return rows[np.sort(first_places)]
