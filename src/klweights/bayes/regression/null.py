"""The null of hypotheses with covariates: the model that they all share."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy import ndarray

from ...core.inference import NotApplicable
from ...core.information import RowInformation
from ...core.problem import Problem
from ...fitting.coordinates import Coordinates
from ...fitting.model import Model
from ...fitting.nesting import TOLERANCE, express
from ...hypotheses.design import Design, Slope
from ...kernels.links import to_link
from ..prior import check_regular, slab_centre

type Bound = tuple[str, float, float]


def _stated_bounds(space: Coordinates) -> dict[int, Bound]:
    """By coordinate, in the terms of the hypothesis."""
    design = space.model.design
    axes = np.flatnonzero(space.stated.any(axis=0)).tolist()
    places = space.basis.sources[space.places[axes]]
    return {
        axis: (design.bounded_name(place), design.lower[place], design.upper[place])
        for axis, place in zip(axes, places, strict=True)
    }


def _common_span(spans: Sequence[ndarray]) -> ndarray:
    """Orthonormal (row, column) values that each of some sets of independent columns can give."""
    common, *others = sorted(spans, key=lambda columns: columns.shape[1])
    common = np.linalg.qr(common).Q
    for columns in others:
        outside = common - columns @ np.linalg.lstsq(columns, common)[0]
        if abs(outside).max(initial=0) > TOLERANCE:
            _, sizes, directions = np.linalg.svd(outside, full_matrices=False)
            common = common @ directions[sizes < TOLERANCE * len(common) ** 0.5].T
    return common


def _apex(space: Coordinates, parameter: int) -> ndarray:
    """The parameter's link where its inequalities bind, and its other coefficients are 0."""
    design = space.model.design
    covariates = space.model.observations.covariates
    low, high = design.lower, design.upper
    if parameter in space.plain:
        stated = space.model.hypothesis.stated[parameter]
        ends = [end for end in (stated.low, stated.high) if np.isfinite(end)]
        links = [to_link(space.links[parameter], end) for end in ends]
        return np.full(len(covariates), min(links, key=abs, default=0.0))
    point = np.clip(0.0, low, high)
    is_one_sided = np.isinf(low) != np.isinf(high)
    point[is_one_sided] = np.where(np.isinf(low), high, low)[is_one_sided]
    return design.columns(parameter, covariates) @ design.from_box(point)[design.places[parameter]]


def _centre(spaces: Sequence[Coordinates], parameter: int) -> ndarray:
    """The apex of the narrowest hypothesis, among those whose apex every one can state."""

    def narrowness(space: Coordinates) -> tuple[int, int, str]:
        own = space.owners == parameter
        return own.sum(), -space.stated[:, own].sum(), repr(space.model.hypothesis)

    def can_state(space: Coordinates, links: ndarray) -> bool:
        shift = (links - space.offsets[parameter])[:, None]
        if not np.isfinite(shift).all():
            return False
        is_rounding = abs(shift).max() <= 1e-12 * abs(links).max()
        return (
            is_rounding or express(shift, space.columns[:, space.owners == parameter]) is not None
        )

    for narrow in sorted(spaces, key=narrowness):
        links = _apex(narrow, parameter)
        if all(can_state(space, links) for space in spaces):
            return links
    name = spaces[0].model.family.names[parameter]
    raise NotApplicable(f"The slab has no centre: the hypotheses share no one model for {name}.")


def _shared_model(problem: Problem) -> Model:
    spaces = problem.coordinates
    first = problem.listed[0]
    stated = list(map(_stated_bounds, spaces))
    shared = set.intersection(*(set(bounds.values()) for bounds in stated))
    lower, upper = first.lower.tolist(), first.upper.tolist()
    links = first.family.slope_links
    columns: list[ndarray] = []
    slopes = []
    for a in range(len(first.names)):
        if all(a in space.plain for space in spaces):
            if len({(each.lower[a], each.upper[a]) for each in problem.listed}) > 1:
                lower[a] = upper[a] = slab_centre(problem.listed, a)
            continue
        spans = []
        for space, bounds in zip(spaces, stated, strict=True):
            tested = [axis for axis, bound in bounds.items() if bound not in shared]
            spans.append(space.columns[:, np.setdiff1d(np.flatnonzero(space.owners == a), tested)])
        span = _common_span(spans)
        ones = np.ones((len(span), 1))
        lower[a] = upper[a] = 0.0
        if express(ones, span) is not None:
            lower[a], upper[a] = -np.inf, np.inf
            span = np.linalg.svd(span - span.mean(axis=0), full_matrices=False).U[:, :-1]
        for column in (*span.T, _centre(spaces, a)):
            slopes.append(Slope(a, len(columns), is_grouping=True))
            columns.append(column)
        lower += [*np.full(span.shape[1], -np.inf), 1.0]
        upper += [*np.full(span.shape[1], np.inf), 1.0]
    design = Design(
        np.array(lower),
        np.array(upper),
        (),
        tuple(slopes),
        links,
        first.family.link_limits,
        np.eye(len(lower)),
    )
    observations = dataclasses.replace(problem.observations, covariates=np.column_stack(columns))
    return Model(first, observations, design)


class Null:
    """Its coefficients have flat priors, and its fit gives the slabs their shapes."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.space = Coordinates(model := _shared_model(problem))
        check_regular(model.family, model.design.ranges()[1])
        fit = model.fit()
        if np.isnan(fit.theta).any():
            raise NotApplicable(f"The model that the hypotheses share has no fit: {fit.cause}.")
        self._estimate = fit.theta
        self.point = self.space.of_fit(fit.theta[0])
        if self.space.runaway_directions().size or not np.isfinite(self.point).all():
            raise NotApplicable(
                "The posterior is improper: a group with no events, or only events, leaves flat "
                "the prior of a coefficient that every hypothesis has. Add a hypothesis without it."
            )

    @cached_property
    def _theta(self) -> ndarray:
        model = self.space.model
        return model.design.parameters(self._estimate, model.observations.covariates)[:, 0]

    @cached_property
    def information(self) -> RowInformation:
        free = sorted({a for space in self._problem.coordinates for a in space.owners.tolist()})
        model = self.space.model
        return RowInformation(model.family, self._theta, model.observations.counts, free)

    @property
    def n_trials(self) -> float:
        """So that batching a Binomial's trials does not change a Bayes factor."""
        model = self.space.model
        trials = model.family.trials
        return self._problem.n * (1.0 if trials is None else self._theta[trials, 0])
