"""Posterior probabilities under a spike-and-slab prior."""

import math
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Literal

import numpy as np

from ..inference import Inference
from ..limits import check_count
from ..methods.baselines import Weights, check_weights
from ..methods.resampling import check_choice
from ..problem import Problem
from .likelihood import Likelihood
from .posterior import combine
from .prior import fitted, spike_and_slab_priors
from .quadrature import integrate


@dataclass(frozen=True)
class SpikeAndSlab:
    """Posterior probabilities of hypotheses of one family that differ in one parameter."""

    slab: Literal["normal", "cauchy"] = "normal"
    scale: float = 1
    prior_weights: Weights | None = None
    engine: Literal["quadrature", "pymc"] = "quadrature"
    _: KW_ONLY
    n_points: int = 400

    def __post_init__(self) -> None:
        check_choice("slab", self.slab, ("normal", "cauchy"))
        check_choice("engine", self.engine, ("quadrature", "pymc"))
        if isinstance(self.scale, bool) or not isinstance(self.scale, Real):
            raise TypeError(f"scale must be a number, not {self.scale!r}.")
        if not 0 < self.scale < math.inf:
            raise ValueError(f"scale must be positive and finite, not {self.scale}.")
        check_count("n_points", self.n_points, 10, 100_000)

    def infer(self, problem: Problem, rng: np.random.Generator) -> Inference:
        given = np.ones(problem.k) if self.prior_weights is None else self.prior_weights
        prior_weights = check_weights(given, problem.names, "prior weights")
        priors = spike_and_slab_priors(problem, self.slab, float(self.scale))
        parts, likelihood = zip(problem.names, priors, fitted(problem), strict=True), Likelihood(problem)
        posteriors = [integrate(name, prior, likelihood, fit, self.n_points) for name, prior, fit in parts]
        return combine(problem, posteriors, prior_weights)
