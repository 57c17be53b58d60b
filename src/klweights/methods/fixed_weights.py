"""Weights that do not depend on the data."""

from dataclasses import dataclass, field

import numpy as np

from ..bayes.components import Components, check_components, with_components
from ..core.given_weights import Weights, given_or_equal
from ..core.inference import Inference
from ..core.problem import Problem


@dataclass(frozen=True)
class FixedWeights:
    """Mix the fits with these weights, given in order or by name. By default they are equal."""

    weights: Weights | None = None
    components: Components = field(default="full", kw_only=True)

    def __post_init__(self) -> None:
        check_components(self.components)

    def infer(self, problem: Problem, rng: np.random.Generator) -> Inference:
        weights = given_or_equal(self.weights, problem.names)
        return with_components(
            problem, Inference(weights, problem.mix_fits(weights)), self.components
        )
