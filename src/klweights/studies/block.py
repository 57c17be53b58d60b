"""The unit of a study's work: every method on a run of one scenario's replicates."""

import functools
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numpy import ndarray

from ..divergence import as_truth, divergence
from ..inference import Method
from ..methods.resampling import FutureSize
from ..problem import Problem
from ..weighing import Weighing
from .isolation import isolated
from .replicate import Replicate
from .scenario import Scenario

_MESSAGE_LENGTH = 300


class Rows(NamedTuple):
    """Results, a row per data set. Scenarios and methods are numbered in the sorted order of their names."""

    scenario: ndarray
    replicate: ndarray
    kl: ndarray  # (row, method, m)
    weight: ndarray  # (row, method, hypothesis), in the scenario's own order and padded with NaN
    exceedance: ndarray  # (row, method, quantile)
    error: ndarray  # (row, method), text
    warning: ndarray  # (row, method), text

    @classmethod
    def join(cls, blocks: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*blocks, strict=True)))


@dataclass(frozen=True, eq=False)
class Plan:
    """What all of a study's scenarios share."""

    methods: tuple[Method, ...]
    sizes: tuple[FutureSize, ...]
    quantiles: ndarray
    width: int  # the most hypotheses in any scenario
    seed: int


@dataclass(frozen=True)
class Job:
    """One scenario of a study. Copies sent to a worker compare equal."""

    plan: Plan = field(compare=False)
    scenario: Scenario = field(compare=False)
    name: str
    number: int
    token: uuid.UUID = field(default_factory=uuid.uuid4)


@functools.lru_cache(maxsize=4)
def _first_copy(job: Job) -> Job:
    """A worker keeps to the first copy that it got, whose truth it has prepared."""
    return job


def run_block(job: Job, replicates: Sequence[int]) -> tuple[Rows, float]:
    """The results of these replicates, and the seconds that they took."""
    job = _first_copy(job)
    plan, shape = job.plan, (len(replicates), len(job.plan.methods))
    numbers = [np.full((*shape, size), np.nan) for size in (len(plan.sizes), plan.width, len(plan.quantiles))]
    texts = [np.full(shape, "", object) for _ in range(2)]
    rows = Rows(np.full(len(replicates), job.number), np.array(replicates), *numbers, *texts)
    with isolated() as heard:
        started = time.perf_counter()
        for row, number in enumerate(replicates):
            replicate, problem = Replicate.draw(job.scenario, job.name, plan.seed, number), None
            for column, method in enumerate(plan.methods):
                heard.clear()
                try:
                    problem = problem or Problem(replicate.x, job.scenario.hypotheses)
                    _score(job, Weighing.run(problem, method, replicate.seed), rows, (row, column))
                except Exception as error:
                    rows.kl[row, column] = np.nan
                    rows.error[row, column] = _storable(f"{type(error).__name__}: {error}")
                if heard:
                    rows.warning[row, column] = _storable(heard[0])
        return rows, time.perf_counter() - started


def _score(job: Job, fit: Weighing, rows: Rows, cell: tuple[int, int]) -> None:
    truth, plan = as_truth(job.scenario.truth), job.plan
    rows.weight[cell][: fit.problem.k] = fit.inference.weights
    rows.kl[cell] = [divergence(truth, fit.predictive, fit.n if m == "n" else m) for m in plan.sizes]
    if np.isnan(rows.kl[cell]).any():
        raise ValueError("The predictive's density is not a number.")
    if plan.quantiles.size:
        rows.exceedance[cell] = truth.sf(fit.predictive.ppf(plan.quantiles))


def _storable(message: str) -> str:
    """One short line that netCDF can hold."""
    return " ".join(message.replace("\0", " ").split())[:_MESSAGE_LENGTH].encode(errors="replace").decode()
