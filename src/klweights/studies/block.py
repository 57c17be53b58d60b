"""The unit of a study's work: some methods on a run of one scenario's replicates."""

import functools
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ..core.inference import Method
from ..core.problem import Problem
from ..methods.resampling import FutureSize
from ..weighing import Weighing
from .isolation import isolated
from .outcomes import Outcomes
from .replicate import Replicate
from .scenario import Scenario
from .source import Source

# These say nothing about a method: they stop the study, which can then be resumed.
MACHINE_FAULTS = (OSError, MemoryError, ImportError)
_MESSAGE_LENGTH = 300


@dataclass(frozen=True, eq=False)
class Plan:
    """What all of a study's scenarios share."""

    methods: Mapping[str, Method]
    sizes: tuple[FutureSize, ...]
    quantiles: ndarray
    seed: int


@dataclass(frozen=True)
class Job:
    """One scenario of a study. Copies sent to a worker compare equal."""

    plan: Plan = field(compare=False)
    scenario: Scenario = field(compare=False)
    name: str
    token: uuid.UUID = field(default_factory=uuid.uuid4)


class Work(NamedTuple):
    job: Job
    labels: tuple[str, ...]  # of the methods to run
    replicates: Sequence[int]


class Block(NamedTuple):
    """Finished work."""

    scenario: str
    outcomes: dict[str, Outcomes]  # by method
    n_replicates: int
    seconds: float


@functools.lru_cache(maxsize=4)
def _source_of(job: Job) -> Source:
    """A worker keeps to the truth of the first copy that it got, which it has prepared."""
    return job.scenario.source()


def _blank_outcomes(job: Job, replicates: Sequence[int]) -> Outcomes:
    count = len(replicates)
    return Outcomes(
        replicate=np.array(replicates),
        kl=np.full((count, len(job.plan.sizes)), np.nan),
        weight=np.full((count, len(job.scenario.hypotheses)), np.nan),
        exceedance=np.full((count, len(job.plan.quantiles)), np.nan),
        error=np.full(count, "", object),
        warning=np.full(count, "", object),
    )


def run_block(work: Work) -> Block:
    job = work.job
    source = _source_of(job)
    by_method = {label: _blank_outcomes(job, work.replicates) for label in work.labels}
    with isolated() as warned:
        started = time.perf_counter()
        for row, number in enumerate(work.replicates):
            replicate = Replicate.draw(
                job.scenario, source, name=job.name, study_seed=job.plan.seed, number=number
            )
            problem = None
            for label, outcomes in by_method.items():
                warned.clear()
                try:
                    problem = problem or Problem(replicate.sample, job.scenario.hypotheses)
                    fit = Weighing.run(problem, job.plan.methods[label], replicate.seed)
                    _score(source, job.plan, fit, outcomes, row)
                except Exception as error:
                    if _is_machine_fault(error):
                        raise
                    outcomes.kl[row] = np.nan
                    outcomes.error[row] = _storable(f"{type(error).__name__}: {error}")
                if warned:
                    outcomes.warning[row] = _storable(warned[0])
        seconds = time.perf_counter() - started
    return Block(
        scenario=job.name, outcomes=by_method, n_replicates=len(work.replicates), seconds=seconds
    )


def _is_machine_fault(error: BaseException) -> bool:
    cause = error.__cause__
    return isinstance(error, MACHINE_FAULTS) or (cause is not None and _is_machine_fault(cause))


def _score(source: Source, plan: Plan, fit: Weighing, outcomes: Outcomes, row: int) -> None:
    outcomes.weight[row] = fit.inference.weights
    sizes = (fit.n if m == "n" else m for m in plan.sizes)
    outcomes.kl[row] = [source.divergence(fit.predictive, m) for m in sizes]
    if np.isnan(outcomes.kl[row]).any():
        raise ValueError("The predictive's density is not a number.")
    if plan.quantiles.size:
        outcomes.exceedance[row] = source.exceedance(fit.predictive, plan.quantiles)


def _storable(message: str) -> str:
    """One short line that netCDF can hold."""
    line = " ".join(message.replace("\0", " ").split())
    return line[:_MESSAGE_LENGTH].encode(errors="replace").decode()
