"""Pick one hypothesis by an information criterion."""

from dataclasses import dataclass, field

import numpy as np

from ..bayes.components import Components, check_components, with_components
from ..core.inference import Inference
from ..core.problem import Problem
from ..core.weight_kinds import WeightKind
from .akaike import Criterion, check_criterion, information_criterion


@dataclass(frozen=True)
class PlugIn:
    """All weight on the least of one of `Akaike`'s criteria. A tie goes to the narrowest."""

    criterion: Criterion = "aic"
    components: Components = field(default="full", kw_only=True)

    def __post_init__(self) -> None:
        check_criterion(self.criterion)
        check_components(self.components)

    def infer(self, problem: Problem, rng: np.random.Generator) -> Inference:
        scores = -information_criterion(problem, self.criterion)
        (weights,) = problem.solver.select_best(scores[None])
        inference = Inference(weights, problem.mix_fits(weights), kind=WeightKind.SELECTION)
        return with_components(problem, inference, self.components)
