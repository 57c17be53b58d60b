"""Weights from an information criterion."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy import ndarray

from ..bayes.components import Components, check_components, with_components
from ..core.cones import cone_levels
from ..core.inference import Inference, NotApplicable
from ..core.problem import Problem
from ..core.weight_kinds import WeightKind
from ..fitting.coordinates import Coordinates
from ..limits import check_choice

type Criterion = Literal["aic", "aicc", "bic", "goric"]


def check_criterion(criterion: object) -> None:
    check_choice(
        "criterion",
        criterion.lower() if isinstance(criterion, str) else criterion,
        ("aic", "aicc", "bic", "goric"),
    )


def _expected_dimension(name: str, coordinates: Coordinates) -> float:
    """That of the fit, if all of the hypothesis's inequalities hold as equalities."""
    has_low, has_high = coordinates.stated
    if (has_low & has_high).any():
        raise NotApplicable(
            f"GORIC takes signs and orders, but {name!r} bounds a range at both ends."
        )
    sides = has_low.astype(int) - has_high
    apex = coordinates.model
    for axis in np.flatnonzero(sides):
        place = coordinates.basis.sources[coordinates.places[axis]]
        bound = (apex.design.lower if has_low[axis] else apex.design.upper)[place]
        apex = apex.with_range(place, bound, bound)
    levels = cone_levels(coordinates, sides, apex)
    return np.count_nonzero(sides == 0) + levels @ np.arange(len(levels))


def information_criterion(problem: Problem, criterion: str) -> ndarray:
    """-2 log likelihood, plus a penalty for each free parameter."""
    n = problem.n
    p = problem.n_free
    criterion = criterion.lower()
    if criterion == "aicc" and n <= p.max() + 1:
        raise NotApplicable(
            f"AICc needs more than {p.max() + 1} values for {p.max()} free parameters."
        )
    if criterion == "bic" and n == 1:
        raise NotApplicable("BIC needs at least 2 values, as its penalty for one is zero.")
    if criterion == "goric":
        p = np.array(list(map(_expected_dimension, problem.names, problem.coordinates)))
    per_parameter = np.log(n) if criterion == "bic" else 2
    if criterion == "aicc":
        per_parameter = 2 * n / (n - p - 1)
    values = per_parameter * p - 2 * problem.log_likelihood
    if np.isinf(values).all():
        raise NotApplicable("No single hypothesis can produce all of the data.")
    return values


@dataclass(frozen=True)
class Akaike:
    """Weights in proportion to exp(-criterion / 2). Hypotheses with equal fits all count.

    Parameters
    ----------
    criterion
        "aic", "aicc", "bic" or "goric". The last is AIC with the expected dimension under a
        hypothesis's inequalities in place of its number of parameters (Kuiper, Hoijtink and
        Silvapulle, 2011): a sign counts ½.
    components
        The predictive mixes the fits on the "full" data, or their "integrated" posteriors.
    """

    criterion: Criterion = "aic"
    components: Components = field(default="full", kw_only=True)

    def __post_init__(self) -> None:
        check_criterion(self.criterion)
        check_components(self.components)

    def infer(self, problem: Problem, rng: np.random.Generator) -> Inference:
        values = information_criterion(problem, self.criterion)
        log_weights = (values.min() - values) / 2
        log_weights -= np.logaddexp.reduce(log_weights)
        diagnostics = {"criterion": dict(zip(problem.names, values.tolist(), strict=True))}
        inference = Inference(
            np.exp(log_weights),
            problem.mix_fits(log_weights, log=True),
            diagnostics=diagnostics,
            kind=WeightKind.CRITERION,
        )
        return with_components(problem, inference, self.components)
