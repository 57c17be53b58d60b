"""The widest models that some hypotheses make up, with no bound that the user did not state."""

import dataclasses
import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..core.problem import Problem
from ..fitting.coordinates import Coordinates
from ..fitting.model import Model
from ..fitting.nesting import contains
from ..hypotheses.hypothesis import Hypothesis

_TIE_MARGIN = 2.0  # times the most tied values, below the share that leaves no maximum
_SHARES = np.linspace(1, 0, 17)  # of the way to a parameter's widest range, tried in turn


class Union(NamedTuple):
    names: tuple[str, ...]  # of the hypotheses that it joins
    model: Model
    is_open: ndarray  # (end, parameter) flags for the bounds that no hypothesis states


def open_ends(hypothesis: Hypothesis) -> ndarray:
    """(end, parameter) flags for the bounds that stand only for want of stated ones."""
    is_open = np.isinf([[stated.low, stated.high] for stated in hypothesis.stated]).T
    may_move = [
        p.widest is not None and a not in hypothesis.formulas
        for a, p in enumerate(hypothesis.family.parameters)
    ]
    return is_open & may_move


def widened(hypothesis: Hypothesis, is_open: ndarray, x: ndarray) -> Hypothesis:
    """With those ends moved out, as far as tied values leave the likelihood a maximum."""
    if not is_open.any():
        return hypothesis
    family: Any = hypothesis.family
    bounds = np.array([hypothesis.lower, hypothesis.upper])
    widest = np.array([p.widest or (0, 0) for p in family.parameters]).T
    ties = family.tie_limit()
    counts = np.unique(x, return_counts=True)[1]
    tied_share = (counts[0] if ties.at_minimum else counts.max()) / len(x)
    moved = bounds.copy()
    for share in _SHARES:
        moved[is_open] = bounds[is_open] + share * (widest[is_open] - bounds[is_open])
        if ties.least_share(family.names, moved) >= _TIE_MARGIN * tied_share:
            break
    return hypothesis.with_bounds(*moved)


def with_hypothesis(model: Model, hypothesis: Hypothesis) -> Model:
    """With that one's ranges for the parameters that have no slopes."""
    design = model.design
    for a in set(range(design.n_parameters)) - set(design.sloped):
        design = design.with_range(a, hypothesis.lower[a], hypothesis.upper[a])
    return Model(hypothesis, model.observations, design)


def _join(first: Union, second: Union) -> Union | None:
    """If they differ in one range, and those meet."""
    ours, theirs = first.model.design, second.model.design
    is_alike = first.model.family == second.model.family and ours.names == theirs.names
    identity = np.eye(len(ours.names))
    if not (is_alike and np.array_equal(ours.to_box(identity), theirs.to_box(identity))):
        return None
    differ = (ours.lower != theirs.lower) | (ours.upper != theirs.upper)
    if differ.sum() != 1 or (ours.lower > theirs.upper).any() or (theirs.lower > ours.upper).any():
        return None
    design = dataclasses.replace(
        ours, lower=np.minimum(ours.lower, theirs.lower), upper=np.maximum(ours.upper, theirs.upper)
    )
    one, other = first.model.hypothesis, second.model.hypothesis
    hypothesis = one.with_bounds(
        np.minimum(one.lower, other.lower), np.maximum(one.upper, other.upper)
    )
    model = Model(hypothesis, first.model.observations, design)
    return Union(first.names + second.names, model, first.is_open | second.is_open)


def _is_within(narrow: Model, wide: Model) -> bool:
    if narrow.design.slopes or wide.design.slopes:
        return contains(Coordinates(wide), Coordinates(narrow))
    return wide.hypothesis.contains(narrow.hypothesis)


def _outermost(unions: list[Union]) -> list[Union]:
    """Those within no other."""
    kept: list[Union] = []
    for union in sorted(unions, key=lambda each: (-each.model.n_free, repr(each.model.hypothesis))):
        if not any(_is_within(union.model, other.model) for other in kept):
            kept = [other for other in kept if not _is_within(other.model, union.model)] + [union]
    return kept


def widest_unions(problem: Problem, used: ndarray) -> list[Union]:
    """Of the hypotheses marked as used. Gumbel, Fréchet and Weibull make one GEV."""
    named = itertools.compress(zip(problem.names, problem.models, strict=True), used)
    unions = _outermost(
        [Union((name,), model, open_ends(model.hypothesis)) for name, model in named]
    )
    while True:
        joins = (_join(first, second) for first, second in itertools.combinations(unions, 2))
        if (joined := next(filter(None, joins), None)) is None:
            return unions
        unions = _outermost([*unions, joined])
