"""Pick one hypothesis by an information criterion."""

from dataclasses import dataclass

import numpy as np

from ..core.inference import Inference
from ..core.problem import Problem
from ..core.weight_kinds import WeightKind
from .akaike import Criterion, check_criterion, information_criterion


@dataclass(frozen=True)
class PlugIn:
    """All weight on the least of one of `Akaike`'s criteria. A tie goes to the narrowest."""

    criterion: Criterion = "aic"

    def __post_init__(self) -> None:
        check_criterion(self.criterion)

    def infer(self, problem: Problem, rng: np.random.Generator) -> Inference:
        scores = -information_criterion(problem, self.criterion)
        (weights,) = problem.solver.select_best(scores[None])
        return Inference(weights, problem.mix_fits(weights), kind=WeightKind.SELECTION)
