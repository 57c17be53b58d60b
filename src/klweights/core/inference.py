"""What every method returns, and what makes a method."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy import ndarray

from .conditional import AnyPredictive, ConditionalPredictive
from .predictive import Points, Predictive
from .problem import Problem
from .weight_kinds import WeightKind

WARN_ABOVE = 0.05  # the share of failed fits past which there is a ResampleWarning


class NotApplicable(ValueError):
    """The method does not apply to these hypotheses. `compare` leaves it out, and says why."""


class ResampleWarning(UserWarning):
    """A hypothesis had no maximum-likelihood fit on many resamples."""


@dataclass(frozen=True, eq=False)
class Inference:
    """An inferential distribution, in plain arrays whose hypothesis axis follows `Problem.names`.

    Parameters
    ----------
    points
        One entry per hypothesis; none if the predictive is not a mixture of their families.
    mcse
        None if nothing is random. A function defers an error that costs more than the weights.
    replicates
        (resample, hypothesis). Without a penalty, their mean is the weights.
    resample_estimates
        For each hypothesis, (resample, coefficient); NaN where there is no fit.
    resample_probability
        Only for the ideal bootstrap, whose resamples are not equally likely.
    rows
        The (row, hypothesis) log densities and the counts of a single solve.
    diagnostics
        Plain values that JSON can hold.
    subtrees
        Each hypothesis's PyMC fit by name, as an ArviZ DataTree.
    kind
        What the weights are: "posterior probability" for a Bayesian method.
    components
        What the points are: "full", "resampled", "integrated", "posterior" or the method's "own".
    """

    weights: ndarray
    points: Sequence[Points]
    mcse: ndarray | Callable[[], ndarray] | None = None
    replicates: ndarray | None = None
    resample_estimates: list[ndarray] | None = None
    resample_probability: ndarray | None = None
    log_evidence: ndarray | None = None
    rows: tuple[ndarray, ndarray] | None = None
    diagnostics: Mapping[str, Any] = field(default_factory=dict)
    subtrees: Mapping[str, Any] = field(default_factory=dict)
    kind: WeightKind = WeightKind.GIVEN
    components: str = "own"

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", WeightKind(self.kind))

    @property
    def is_bayesian(self) -> bool:
        return self.kind is WeightKind.POSTERIOR

    @property
    def has_posterior(self) -> bool:
        """Whether the points, too, are those of a Bayesian method."""
        return self.is_bayesian and self.components not in ("full", "integrated")


@runtime_checkable
class Method(Protocol):
    """A way to weigh hypotheses. The built-in ones are frozen dataclasses of their settings.

    A Bayesian one also has the class attribute `kind`, by which plots of a study mark it. One that
    samples may have `without_sampling()`: the same method by a route fit for many reruns.
    """

    def infer(self, problem: Problem, rng: np.random.Generator) -> Inference: ...


def predictive_of(problem: Problem, method: Method, inference: Inference) -> AnyPredictive:
    if not inference.points:
        raise ValueError(f"{method} gives weights but no predictive distribution.")
    trials = problem.listed[0].trials
    if problem.covariates is None:
        return Predictive(inference.points, trials)
    return ConditionalPredictive(
        zip(inference.points, problem.designs, strict=True), problem.covariates, trials
    )
