"""What a method's weights weigh."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy import ndarray

from ..core.inference import Inference
from ..core.predictive import Points
from ..core.problem import Problem
from ..limits import check_choice
from ..workers import progress_bar
from .integrated import FLAT, integrated
from .log_sum import log_sum

type Components = Literal["full", "integrated"]

_NEGLIGIBLE = -30.0  # a log weight below which the fit stands in, and saves the integral


def check_components(components: object, *own: str) -> None:
    check_choice("components", components, ("full", "integrated", *own))


class IntegratedPoints(Sequence[Points]):
    """Computed on first use, so that weights alone cost nothing more."""

    def __init__(self, problem: Problem, log_weights: ndarray) -> None:
        self._problem = problem
        self._log_weights = log_weights
        self._used = np.flatnonzero(log_weights > _NEGLIGIBLE).tolist()

    def __len__(self) -> int:
        return self._problem.k

    def __getitem__(self, index: Any) -> Any:
        return self._points[index]

    @cached_property
    def _points(self) -> list[Points]:
        problem = self._problem
        points = problem.mix_fits(self._log_weights, log=True)
        with progress_bar("Integrating", len(self._used), problem.progress) as advance:
            for i in self._used:
                points[i] = integrated(problem, i).points(self._log_weights[i], problem.k)
                advance(1)
        return points

    @property
    def notes(self) -> dict[str, str]:
        bases = {self._problem.names[i]: integrated(self._problem, i).basis for i in self._used}
        return {name: basis for name, basis in bases.items() if basis != FLAT}


@np.errstate(divide="ignore")
def with_components(problem: Problem, inference: Inference, components: str) -> Inference:
    """The same weights on "full" or "integrated" components. Any other are those that it has."""
    if components not in ("full", "integrated"):
        return dataclasses.replace(inference, components=components)
    log_weights = np.log(inference.weights)
    if inference.points and not inference.weights.all():  # a weight may be too small for a float
        log_weights = np.array([log_sum(part.log_weights) for part in inference.points])
    points: Sequence[Points] = IntegratedPoints(problem, log_weights)
    if components == "full":
        points = problem.mix_fits(log_weights, log=True)
    return dataclasses.replace(inference, points=points, components=components)
