"""Run whole methods again on other samples."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..workers import progress_bar
from .conditional import AnyPredictive
from .inference import WARN_ABOVE, Inference, Method, NotApplicable, ResampleWarning, predictive_of
from .problem import Problem
from .sample import Sample


class Outcome(NamedTuple):
    inference: Inference
    predictive: AnyPredictive


class Rerun(NamedTuple):
    """One method on one sample."""

    number: int  # of the sample
    label: str
    sample: Sample
    outcome: Outcome | Exception


def without_sampling(method: Method) -> Method:
    """The same method by a route fit for many reruns: hundreds of a sampler's would take hours."""
    return method.without_sampling() if hasattr(method, "without_sampling") else method


def rerun(
    problem: Problem,
    methods: Mapping[str, Method],
    samples: Iterable[Sample],
    rngs: Sequence[Any],
    task: str,
) -> Iterator[Rerun]:
    """Each method on each sample, with the problem's hypotheses and that sample's seed or rng."""
    methods = {label: without_sampling(method) for label, method in methods.items()}
    with progress_bar(task, len(rngs) * len(methods), problem.progress) as advance:
        for number, (sample, rng) in enumerate(zip(samples, rngs, strict=True)):
            other = None
            for label, method in methods.items():
                outcome: Outcome | Exception
                try:
                    with warnings.catch_warnings(action="ignore", category=ResampleWarning):
                        other = other or problem.with_sample(sample)
                        inference = method.infer(other, np.random.default_rng(rng))
                        outcome = Outcome(inference, predictive_of(other, method, inference))
                except (ValueError, ArithmeticError) as error:
                    outcome = error
                yield Rerun(number, label, sample, outcome)
                advance(1)


def successful_reruns(
    problem: Problem,
    method: Method,
    samples: Iterable[Sample],
    count: int,
    rng: np.random.Generator,
) -> Iterator[tuple[Sample, Outcome]]:
    """Each of `count` samples on which the method does not fail, with its outcome.

    `NotApplicable` is raised at once if the method declines both a sample and the problem itself.
    """
    n_failed = 0
    applies = False
    for *_, sample, outcome in rerun(problem, {"": method}, samples, [rng] * count, "Refitting"):
        if isinstance(outcome, Outcome):
            yield sample, outcome
            continue
        if isinstance(outcome, NotApplicable) and not applies:
            method.infer(problem, rng)
            applies = True
        n_failed += 1
        cause = outcome
    if n_failed == count:
        raise ValueError(f"The method failed on all {count:,} resamples: {cause}")
    if n_failed > WARN_ABOVE * count:
        share = f"{n_failed / count:.0%} of the resamples"
        warnings.warn(
            f"The method failed on {share}, which were left out: {cause}", ResampleWarning, 2
        )
