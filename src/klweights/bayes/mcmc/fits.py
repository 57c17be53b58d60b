"""Sample the PyMC models of every hypothesis, and weigh them."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pymc as pm
from numpy import ndarray

from ...core.inference import Inference
from ...core.problem import Problem
from ...workers import progress_bar
from ..posterior import Posterior, combine
from .fit_trees import evaluate_fixed, has_family_likelihood, posterior_and_tree
from .sampling import Sampled, pool, sample, warn_if_poor

# Given a hypothesis's name and its fit, it raises `NotApplicable` or returns the posterior to use.
type FitCheck = Callable[[str, Sampled, Posterior, np.random.Generator], Posterior]


def weigh_models(
    problem: Problem,
    models: Mapping[str, Sequence[pm.Model]],
    prior_weights: ndarray,
    effort: tuple[int, int, int],
    rng: np.random.Generator,
    check_fit: FitCheck,
) -> Inference:
    """Posterior probabilities by bridge sampling, with `effort` as (draws, tune, chains).

    A hypothesis has one model, or one for each of several disjoint parts of its posterior.
    """
    draws, tune, chains = effort
    posteriors = []
    trees = {}
    quality = {}
    # Streams go by name, so the order of the hypotheses does not matter.
    streams = dict(zip(sorted(problem.names), rng.spawn(problem.k), strict=True))
    n_sampled = sum(bool(model.free_RVs) for parts in models.values() for model in parts)
    total = (draws + tune) * chains * n_sampled
    with progress_bar("Sampling with PyMC", total, problem.progress, quiet_seconds=0) as advance:
        for name, bound in zip(problem.names, problem.models, strict=True):
            model = models[name][0]
            stream = streams[name]
            if model.free_RVs:
                parts = [sample(name, part, effort, stream, advance) for part in models[name]]
            else:
                parts = [evaluate_fixed(model, bound, draws, chains)]
            is_family = has_family_likelihood(model, bound, parts[0].tree)
            sampled = pool(parts, stream)
            posterior, trees[name] = posterior_and_tree(
                model, bound, sampled, stream, is_family=is_family
            )
            posteriors.append(check_fit(name, sampled, posterior, stream))
            if model.free_RVs:
                quality[name] = sampled.quality
                warn_if_poor(name, sampled)
    return combine(problem, posteriors, prior_weights, trees, sampling=quality)
