"""A user's plain function as a method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.callbacks import call_with_sample
from ..core.given_weights import check_weights
from ..core.inference import Inference, Method
from ..core.problem import Problem


@dataclass(frozen=True)
class FunctionMethod:
    """A `function(x, hypotheses)`, perhaps of `rng` and `data` too, for weights or a `Weighing`."""

    function: Callable[..., Any]

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def infer(self, problem: Problem, rng: np.random.Generator) -> Inference:
        result = call_with_sample(self.function, problem, dict(problem.hypotheses), rng=rng)
        if not hasattr(result, "inference"):
            weights = check_weights(result, problem.names, f"weights from {self}")
            return Inference(weights, problem.mix_fits(weights))
        if result.problem.names != problem.names:
            raise ValueError(f"{self} must weigh the hypotheses that it is given, in their order.")
        return result.inference


def as_method(method: object) -> Method:
    """A method itself, or a plain function as one."""
    if isinstance(method, type):
        raise TypeError(
            f"The method must be an instance: write {method.__name__}(), with the brackets."
        )
    if hasattr(method, "infer"):
        return method  # type: ignore[return-value]
    if callable(method):
        return FunctionMethod(method)
    raise TypeError(f"The method must be one such as Bootstrap(), or a function, not {method!r}.")
