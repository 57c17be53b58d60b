"""From each hypothesis's evidence and posterior to the method's result."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..inference import Inference, NotApplicable
from ..predictive import Points
from ..problem import Problem
from .lattice import log_sum


class PosteriorWarning(UserWarning):
    """A posterior was sampled or integrated poorly, so its evidence may be wrong."""


class Posterior(NamedTuple):
    """What an engine finds for one hypothesis."""

    log_evidence: float
    error: float  # of the log evidence
    theta: ndarray | None  # (point, parameter); None if the model does not have the hypothesis's parameters
    log_weights: ndarray  # (point,), up to a constant


@np.errstate(divide="ignore")
def combine(
    problem: Problem,
    posteriors: Sequence[Posterior],
    prior_weights: ndarray,
    subtrees: dict[str, Any] | None = None,
    **diagnostics: Any,
) -> Inference:
    """Bayes' rule. The independent errors of the log evidences reach the probabilities by the delta method."""
    log_evidence, errors = np.array([(posterior.log_evidence, posterior.error) for posterior in posteriors]).T
    log_weights = log_evidence + np.log(prior_weights)
    if log_weights.max() == -np.inf:
        raise NotApplicable("No single hypothesis with prior weight can produce all of the data.")
    log_weights -= log_weights.max()
    log_weights -= log_sum(log_weights)
    weights = np.exp(log_weights)
    mcse = weights * np.linalg.norm((np.eye(problem.k) - weights) * errors, axis=1)
    points = [
        Points(hypothesis, posterior.theta, posterior.log_weights - log_sum(posterior.log_weights) + log_weight)
        for hypothesis, posterior, log_weight in zip(problem.listed, posteriors, log_weights, strict=True)
        if posterior.theta is not None
    ]
    diagnostics["log_evidence_error"] = dict(zip(problem.names, errors.tolist(), strict=True))
    points = points if len(points) == problem.k else []
    return Inference(weights, points, mcse, log_evidence=log_evidence, diagnostics=diagnostics, subtrees=subtrees or {})
