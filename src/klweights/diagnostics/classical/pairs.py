"""Which hypotheses are a point null and its alternative, and which test suits them."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy import ndarray

from ...core.cones import cone_levels
from ...core.problem import Problem
from ...fitting.coordinates import Coordinates
from ...fitting.least_squares import MEAN, SD
from ...fitting.model import Model
from ...fitting.nesting import TOLERANCE, Embedding, are_level, contains, embed, reach
from ...hypotheses.parameter import POSITIVE

_ON_THE_DATA = 1e-7  # an end of the support this near an extreme, as a share of the data's range


def _sd_kind(model: Model) -> tuple[str | None, object]:
    """The exact test that a Normal's σ allows, and what tells that σ from others."""
    design = model.design
    statement = model.hypothesis.formulas.get(SD), design.lower[SD], design.upper[SD]
    is_free = (design.lower < design.upper)[design.places[SD]]
    if not is_free.any():
        return "z", statement
    is_open = statement[1:] == ((-np.inf, np.inf) if SD in design.sloped else POSITIVE)
    return "t" if is_open and not is_free[1:].any() else None, statement


@dataclass(frozen=True, eq=False)
class Pair:
    null_name: str
    alternative_name: str
    null: Model
    alternative: Model
    held: dict[int, float]  # by the place of its bounds, what only the null fixes, and where

    @property
    def df(self) -> int:
        return self.alternative.n_free - self.null.n_free

    @property
    def tested(self) -> int | None:
        """The place of the one coefficient, or sum of them, that is tested, if there is one."""
        return next(iter(self.held)) if len(self.held) == self.df == 1 else None

    @cached_property
    def sides(self) -> dict[int, int]:
        """Where the null is on a bound: 1 if the alternative lies above it, and -1 if below."""
        design = self.alternative.design
        return {
            place: 1 if value == design.lower[place] else -1
            for place, value in self.held.items()
            if value in (design.lower[place], design.upper[place])
        }

    @cached_property
    def levels(self) -> ndarray:
        """The chance under the null that the fit leaves none, one, ... of those bounds."""
        wide = Coordinates(self.alternative)
        places = wide.basis.sources[wide.places].tolist()
        is_bounded = np.isfinite(wide.lower) | np.isfinite(wide.upper)
        sides = np.array([self.sides.get(place, 0) for place in places]) * is_bounded
        if np.count_nonzero(sides) < len(self.sides):  # at an end of a domain, with no information
            return np.append(np.zeros(len(self.sides) - 1), [0.5, 0.5])
        return cone_levels(wide, sides, self.null)

    @cached_property
    def exact(self) -> str | None:
        """For a Normal's mean: "z" if its σ is known, and "t" if that is so but for a factor."""
        if not self.null.family.is_normal:
            return None
        kinds = {_sd_kind(model) for model in (self.null, self.alternative)}
        if len(kinds) > 1:
            return None
        wide = self.alternative.design
        is_bounded = (np.isfinite(wide.lower) | np.isfinite(wide.upper)) & (wide.lower < wide.upper)
        if not set(np.flatnonzero(is_bounded & (wide.owners == MEAN))) <= self.held.keys():
            return None
        return kinds.pop()[0]

    @cached_property
    def scored(self) -> Model:
        """The model whose fit gives the statistic: z and t need the unrestricted mean."""
        if self.exact and self.tested is not None:
            return self.alternative.with_range(self.tested, -np.inf, np.inf)
        return self.alternative

    @property
    def test(self) -> str:
        if self.tested is not None:
            return f"{self.exact or 'likelihood ratio'}, {'one' if self.sides else 'two'}-sided"
        name = "F" if self.exact == "t" else "likelihood ratio"
        return f"{name}, {self.df} df{', boundary mixture' if self.sides else ''}"

    def is_opposite(self, other: "Pair") -> bool:
        """Whether the alternatives lie on the two sides of one coefficient's null value."""
        if self.tested is None or self.held != other.held or other.tested is None:
            return False
        ours = self.alternative.design
        theirs = other.alternative.design
        is_same_sum = ours.names == theirs.names and ours.bounded_name(
            self.tested
        ) == theirs.bounded_name(self.tested)
        return is_same_sum and sorted([*self.sides.values(), *other.sides.values()]) == [-1, 1]

    def joined(self, opposite: "Pair") -> "Pair":
        (at,) = self.held
        designs = self.alternative.design, opposite.alternative.design
        low = min(design.lower[at] for design in designs)
        high = max(design.upper[at] for design in designs)
        name = f"{self.alternative_name} or {opposite.alternative_name}"
        return replace(
            self, alternative_name=name, alternative=self.alternative.with_range(at, low, high)
        )

    def is_regular(self, values: ndarray, theta: ndarray) -> bool:
        """Wilks's limit fails if the test moves an end of the support that lies on the data."""
        family = self.null.family
        if family.discrete or family.event_shape or self.alternative.design.slopes:
            return True
        at_null = theta.copy()
        at_null[list(self.held)] = list(self.held.values())
        ends = np.array(family.support(*theta), float)
        is_moved = ends != np.array(family.support(*at_null), float)
        extremes = values[[0, -1]]
        return not (is_moved & (abs(ends - extremes) <= _ON_THE_DATA * np.ptp(extremes))).any()


def _is_section(narrow: Coordinates, wide: Coordinates, embedding: Embedding) -> bool:
    """Whether the narrower model has just those of the wider one's bounds that it does not fix."""
    bounds = np.array([wide.lower, wide.upper])
    is_bounded = np.isfinite(bounds).any(axis=0) & ~embedding.is_held
    n_own = np.count_nonzero(np.isfinite([narrow.lower, narrow.upper]).any(axis=0))
    are_kept = are_level(reach(narrow, embedding), bounds)[:, is_bounded].all()
    return bool(are_kept and n_own == np.count_nonzero(is_bounded))


def _held(null: Coordinates, wide: Coordinates) -> dict[int, float] | None:
    """What the null fixes of the wider model's free coefficients. None if it is no point null."""
    ours, theirs = null.model.design, wide.model.design
    if ours.n_free >= theirs.n_free or null.model.family != wide.model.family:
        return None
    if not (ours.slopes or theirs.slopes):
        differ = (ours.lower != theirs.lower) | (ours.upper != theirs.upper)
        is_point = (ours.lower == ours.upper)[differ].all()
        if not (is_point and wide.model.hypothesis.contains(null.model.hypothesis)):
            return None
        return {place: ours.lower[place] for place in np.flatnonzero(differ).tolist()}
    embedding = embed(null, wide)
    if embedding is None or not (contains(wide, null) and _is_section(null, wide, embedding)):
        return None
    sums = np.eye(len(theirs.lower)) if theirs.sums is None else theirs.sums
    to_box = sums @ wide.basis.matrix[:, wide.places]
    rounding = TOLERANCE * abs(to_box).max(axis=1, keepdims=True)
    is_held = (abs(to_box @ embedding.directions) <= rounding).all(axis=1)
    values = sums @ np.array(wide.coefficients(embedding.origin))
    for bound in (theirs.lower, theirs.upper):
        values = np.where(are_level(values, bound), bound, values)
    places = np.flatnonzero(is_held & (theirs.lower < theirs.upper)).tolist()
    return {place: values[place] + 0.0 for place in places}


def _is_listed(model: Model, problem: Problem) -> bool:
    space = Coordinates(model)
    same_size = (other for other in problem.coordinates if other.size == space.size)
    return any(contains(space, other) and contains(other, space) for other in same_size)


def find_pairs(problem: Problem) -> Iterator[Pair]:
    """Each null with each alternative. Two opposite sides become one two-sided alternative."""
    spaces = dict(zip(problem.names, problem.coordinates, strict=True))
    for name, null in spaces.items():
        found = [
            Pair(name, other, null.model, wide.model, held)
            for other, wide in spaces.items()
            if (held := _held(null, wide)) is not None
        ]
        one_sided = set()
        for first, second in itertools.combinations(found, 2):
            if first.is_opposite(second):
                one_sided |= {first.alternative_name, second.alternative_name}
                two_sided = first.joined(second)
                if not _is_listed(two_sided.alternative, problem):
                    yield two_sided
        yield from (pair for pair in found if pair.alternative_name not in one_sided)
