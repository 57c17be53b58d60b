"""From each hypothesis's evidence and posterior to the method's result."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..core.inference import Inference, NotApplicable
from ..core.predictive import Points
from ..core.problem import Problem
from ..core.weight_kinds import WeightKind
from ..hypotheses.hypothesis import Hypothesis
from ..limits import check_count
from .log_sum import log_sum
from .tails import widest_point

MAX_STEPS = 500_000  # of NUTS on one model: PyMC holds them all in memory
_MIN_DRAWS = 50  # of a chain: half of them fit the bridge's proposal
_MIN_CHAINS = 2  # for R-hat
_MAX_CHAINS = 100
_WARN_ABOVE = 0.02  # this error of a log evidence moves a probability by up to 0.005
REFUSE_ABOVE = 0.25  # past this, the error's own estimate means little
_WIDEST_DEPTH = 20.0  # the point that completes the support has at most exp(-20) of the top weight


class PosteriorWarning(UserWarning):
    """A posterior was sampled or integrated poorly, so its evidence may be wrong."""


class Posterior(NamedTuple):
    """What an engine finds for one hypothesis."""

    log_evidence: float
    error: float  # of the log evidence
    theta: ndarray | None  # (point, parameter); None if the model has other parameters
    log_weights: ndarray  # (point,), up to a constant

    def with_points(self, theta: ndarray, log_shares: ndarray) -> "Posterior":
        """With more points, whose weights are given as shares of the present total."""
        if self.theta is None:
            return self
        log_weights = np.concatenate([self.log_weights - log_sum(self.log_weights), log_shares])
        return self._replace(theta=np.concatenate([self.theta, theta]), log_weights=log_weights)


def check_sampling(draws: int, tune: int, chains: int) -> None:
    check_count("draws", draws, _MIN_DRAWS, MAX_STEPS)
    check_count("tune", tune, 0, MAX_STEPS)
    check_count("chains", chains, _MIN_CHAINS, _MAX_CHAINS)
    n_steps = (draws + tune) * chains
    check_count("(draws + tune) × chains", n_steps, _MIN_DRAWS * _MIN_CHAINS, MAX_STEPS)


def irregular(name: str) -> NotApplicable:
    return NotApplicable(f"The posterior of {name!r} is too irregular on these data to integrate.")


def check_error(name: str, error: float) -> None:
    if not error <= REFUSE_ABOVE:
        raise irregular(name)
    if not error <= _WARN_ABOVE:
        message = f"The log evidence of {name!r} may be wrong by {error:.2g}."
        warnings.warn(message, PosteriorWarning, stacklevel=3)


def as_points(
    hypothesis: Hypothesis, theta: ndarray, log_weights: ndarray, log_probability: float
) -> Points:
    """With the support of the true predictive, and weights that add up to the probability."""
    if (widest := widest_point(hypothesis, theta)) is not None:
        theta = np.vstack([theta, widest])
        least = min(log_weights.min(), log_weights.max() - _WIDEST_DEPTH)
        log_weights = np.append(log_weights, least)
    return Points(hypothesis.family, theta, log_weights - log_sum(log_weights) + log_probability)


@np.errstate(divide="ignore")
def combine(
    problem: Problem,
    posteriors: Sequence[Posterior],
    prior_weights: ndarray,
    subtrees: dict[str, Any] | None = None,
    **diagnostics: Any,
) -> Inference:
    """Bayes' rule. The delta method carries the evidences' independent errors to the weights."""
    log_evidence = np.array([posterior.log_evidence for posterior in posteriors])
    errors = np.array([posterior.error for posterior in posteriors])
    log_weights = log_evidence + np.log(prior_weights)
    if log_weights.max() == -np.inf:
        raise NotApplicable("No single hypothesis with prior weight can produce all of the data.")
    log_weights -= log_weights.max()
    log_weights -= log_sum(log_weights)
    weights = np.exp(log_weights)
    mcse = weights * np.linalg.norm((np.eye(problem.k) - weights) * errors, axis=1)
    points = [
        as_points(hypothesis, posterior.theta, posterior.log_weights, log_weight)
        for hypothesis, posterior, log_weight in zip(
            problem.listed, posteriors, log_weights, strict=True
        )
        if posterior.theta is not None
    ]
    diagnostics["log_evidence_error"] = dict(zip(problem.names, errors.tolist(), strict=True))
    points = points if len(points) == problem.k else []
    return Inference(
        weights=weights,
        points=points,
        mcse=mcse,
        log_evidence=log_evidence,
        kind=WeightKind.POSTERIOR,
        components="posterior",
        diagnostics=diagnostics,
        subtrees=subtrees or {},
    )
