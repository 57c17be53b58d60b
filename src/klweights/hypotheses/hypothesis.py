"""A hypothesis: a family with each parameter fixed, bounded, free or linear."""

import copy
from abc import ABCMeta
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy import ndarray

from ..formulas.linear import Linear
from .design import Design
from .family import Family
from .ranges import Range


def _statement(family: Family, place: int, given: object) -> Range | Linear:
    """What the user wrote of a parameter. Text names the column of a known one."""
    parameter = family.parameters[place]
    if not isinstance(given, Linear | str):
        return parameter.as_range(given)
    if not family.takes_covariates:
        raise TypeError(
            f"{family.name} takes no covariates, so {parameter.name} must be a number, above(), "
            f"below() or between(), not {given!r}."
        )
    if isinstance(given, str) and not parameter.known:
        raise TypeError(
            f"{parameter.name} must be a number, a range or a formula: to estimate how it depends "
            f"on a column, write linear({given!r})."
        )
    link = family.slope_links[place]
    formula = Linear.of_column(given) if isinstance(given, str) else given
    if parameter.known and (not formula.is_known or (place == family.trials and given is formula)):
        raise ValueError(f"{parameter.name} cannot be estimated: give a number or a column's name.")
    if formula.terms == ((),):
        return Range()
    if not parameter.known and not parameter.open_sides and link != parameter.link:
        raise ValueError(f"{parameter.name} takes no covariates, as no link keeps it in its range.")
    return formula


class Hypothesis:
    """A family with each parameter fixed, bounded by a `Range`, free, or `linear` in covariates.

    Calling a family's class states one, as in `GEV(xi=0)`. It is immutable, and knows no data. A
    parameter with a formula has the range that it would have if it were free.
    """

    def __init__(self, family: Family, stated: Mapping[str, Any]) -> None:
        self.family = family
        self.names = family.names
        if unknown := [name for name in stated if name not in self.names]:
            raise ValueError(
                f"Unknown parameter {unknown[0]!r}: {family.name} has {', '.join(self.names)}."
            )
        self._given = dict(stated)
        given = [stated.get(name) for name in self.names]
        self.left_out = frozenset(name for name in self.names if stated.get(name) is None)
        statements = [_statement(family, a, value) for a, value in enumerate(given)]
        self.formulas = {a: s for a, s in enumerate(statements) if isinstance(s, Linear)}
        ranges = [s if isinstance(s, Range) else Range() for s in statements]
        # Rows with a column of trials stand for their single trials.
        self.trials: str | None = None
        if family.trials is not None and isinstance(given[family.trials], str):
            self.trials = given[family.trials]
            del self.formulas[family.trials]
            ranges[family.trials] = Range(1.0, 1.0)
        self.stated = tuple(ranges)
        bounds = [
            parameter.open_range if a in self.formulas else parameter.resolve(ranges[a])
            for a, parameter in enumerate(family.parameters)
        ]
        self.lower, self.upper = np.array(bounds, float).T.copy()
        self.free: list[int] = np.flatnonzero(self.lower < self.upper).tolist()
        self.n_free = len(self.free)
        family.check_stated(self.stated)
        self._text = family.describe(statements)

    @property
    def design(self) -> Design:
        """Its coefficients, if it has no formulas."""
        return Design(self.lower, self.upper, self.names)

    def __repr__(self) -> str:
        return self._text

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Hypothesis):
            return NotImplemented
        return self.family == other.family and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)

    def with_range(self, parameter: int, stated: float | Range) -> "Hypothesis":
        """The hypothesis with another range, or a fixed value, for the parameter in this place."""
        return Hypothesis(self.family, self._given | {self.names[parameter]: stated})

    def with_bounds(self, lower: ndarray, upper: ndarray) -> "Hypothesis":
        """A copy for a computation of our own, whose text does not show its other bounds."""
        moved = copy.copy(self)
        moved.lower = lower
        moved.upper = upper
        return moved

    def contains(self, other: "Hypothesis") -> bool:
        """Whether every distribution of the other hypothesis is known to be one of this one's."""
        if self.formulas or other.formulas:  # only the data can tell
            return self == other
        if self.family == other.family:
            return bool((self.lower <= other.lower).all() and (other.upper <= self.upper).all())
        # Two families can be one of SciPy's under different names, as Normal and Scipy("norm") are.
        if not self.family.scipy_name or self.family.scipy_name != other.family.scipy_name:
            return False
        ours = self._scipy_ranges()
        return all(
            ours[name].min() <= ends.min() and ends.max() <= ours[name].max()
            for name, ends in other._scipy_ranges().items()
        )

    @np.errstate(all="ignore")
    def _scipy_ranges(self) -> dict[str, ndarray]:
        ends = self.family.scipy_arguments(*np.column_stack([self.lower, self.upper]))
        return {name: np.asarray(value) for name, value in ({"loc": 0, "scale": 1} | ends).items()}


class StatesHypotheses(ABCMeta):
    """The type of a family's class, whose call gives a hypothesis."""

    def __call__(cls: Any, /, *arguments: Any, **keywords: Any) -> Hypothesis:
        own, stated = cls.split_arguments(*arguments, **keywords)
        return Hypothesis(cls.family(*own), stated)

    def family(cls, *arguments: Any) -> Any:
        """The family itself."""
        return super().__call__(*arguments)
