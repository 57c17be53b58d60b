"""From a table to the numbers that coefficients multiply.

A factor's first level is its reference. Each coded column is a product of numbers and of indicators
of other levels, so that hypotheses with the same term share its columns.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..data.labels import listed
from ..data.table import Table, label_text
from ..limits import MAX_COEFFICIENTS
from .expressions import Call, Column, Expression
from .linear import Linear, column_names_in
from .terms import Factor, Term, term_label

type Parts = dict[Factor, str | None]  # of each factor: a level, one of its columns, or all of it


class Coded(NamedTuple):
    """A coded column of a formula, and the term that brought it. The intercept has no parts."""

    term: Term
    parts: Parts

    @property
    def name(self) -> str:
        names = (
            f.label if part is None else f"{f.label}[{part}]" for f, part in self.parts.items()
        )
        return ":".join(names) or "Intercept"


def _labels(values: ndarray) -> ndarray:
    distinct, which = np.unique(values, return_inverse=True)
    return np.array(list(map(label_text, distinct)), object)[which]


class Coding:
    """The levels and transforms that formulas learn from a table whose rows have these counts."""

    def __init__(self, formulas: Iterable[Linear], table: Table, counts: ndarray) -> None:
        distinct = list(dict.fromkeys(formulas))
        self._factors = list(dict.fromkeys(f for formula in distinct for f in formula.factors))
        self._numbers = set(table.names) - table.levels.keys()
        self._counts = counts
        self._states: dict[Call, dict[str, Any]] = {}
        self.levels: dict[Factor, tuple[str, ...]] = {}
        self._parts: dict[Factor, tuple[str | None, ...]] = {}  # those that have a column
        self._groupings: set[Factor] = set()
        for factor in self._factors:
            self._learn(factor, table)
        self._columns = {formula: list(self._code(formula)) for formula in distinct}
        used = (frozenset(c.parts.items()) for columns in self._columns.values() for c in columns)
        self._places = {key: i for i, key in enumerate(dict.fromkeys(filter(None, used)))}

    def _transform(self, call: Call, values: ndarray) -> ndarray:
        from formulaic.transforms import TRANSFORMS

        transform: Any = TRANSFORMS[call.function]
        options: dict[str, Any] = dict(call.options)
        if call.function == "cr":  # or its columns would add up to the intercept
            options["constraints"] = "center"
        if call not in self._states:
            self._states[call] = {}
            transform(values.repeat(self._counts), _state=self._states[call], **options)
        state = self._states[call]
        if (
            call.function == "bs"
            and (values.clip(state["lower_bound"], state["upper_bound"]) != values).any()
        ):
            raise ValueError("it ends with the range of the data, whereas cr() goes on as a line")
        result = transform(values, _state=state, **options)
        return (
            np.column_stack(list(result.values())) if hasattr(result, "keys") else np.array(result)
        )

    def _evaluate(self, expression: Expression, table: Table) -> Any:
        if isinstance(expression, Column):
            return table.column(expression.name)
        if not isinstance(expression, Call):
            return np.array(expression, object if isinstance(expression, str) else float)
        arguments = [self._evaluate(argument, table) for argument in expression.arguments]
        if any(argument.dtype == object for argument in arguments):
            return self._compare_labels(expression, arguments)
        if isinstance(expression.function, str):
            return self._transform(expression, *arguments)
        if any(argument.ndim > 1 for argument in arguments):
            raise ValueError("poly, bs and cr cannot stand inside other arithmetic")
        return np.asarray(expression.function(*arguments), float)

    def _compare_labels(self, call: Call, sides: list[ndarray]) -> ndarray:
        if call.function not in (np.equal, np.not_equal):
            raise ValueError("labels can only be compared, with == or !=")
        left, right = (_labels(np.atleast_1d(side)) for side in sides)
        if call not in self._states and not (left == right).any():
            raise ValueError(
                f"no row has that label, only {listed(np.unique(max(left, right, key=len)))}"
            )
        self._states[call] = {}
        return call.function(left, right).astype(float)

    @np.errstate(all="ignore")
    def _values(self, factor: Factor, table: Table) -> ndarray:
        """A label for each row, or (row, column) numbers."""
        try:
            values = self._evaluate(factor.expression, table)
        except (ValueError, TypeError) as error:
            raise ValueError(f"Cannot compute {factor.text}: {str(error).rstrip('.')}.") from None
        if values.dtype == object:
            return values
        values = values.reshape(len(values), -1)
        if not (is_finite := np.isfinite(values).all(axis=1)).all():
            row = table.take(np.array([is_finite.argmin()]))
            given = (
                f"{name}={label_text(row.column(name)[0])}" for name in column_names_in([factor])
            )
            raise ValueError(f"{factor.text} has no finite value at {', '.join(given)}.")
        return values

    def _learn(self, factor: Factor, table: Table) -> None:
        values = self._values(factor, table)
        distinct = np.unique(values)
        if factor.role != "factor" and values.dtype != object:
            numbered = tuple(str(i + 1) for i in range(values.shape[1]))
            self._parts[factor] = numbered if len(numbered) > 1 else (None,)
            if len(distinct) <= 2:
                self._groupings.add(factor)
            return
        if factor.role == "offset" or values.size > len(values):
            raise ValueError(f"{factor.text} must be one column of numbers.")
        if not 1 < len(distinct) <= MAX_COEFFICIENTS:
            raise ValueError(
                f"A factor needs from 2 to the limit of {MAX_COEFFICIENTS} levels, "
                f"but {factor.label!r} has {len(distinct):,}: {listed(distinct)}."
            )
        present = list(map(label_text, distinct))
        stated = table.levels.get(factor.label, present)
        self.levels[factor] = tuple(level for level in stated if level in present)
        self._parts[factor] = self.levels[factor][1:]
        self._groupings.add(factor)

    def margins(self, term: Term) -> Iterator[Term]:
        """The term without any of its factors that have levels, from the fewest factors up."""
        with_levels = [factor for factor in term if factor in self.levels]
        for size in range(len(with_levels) + 1):
            for kept in itertools.combinations(with_levels, size):
                yield tuple(f for f in term if f in kept or f not in self.levels)

    def _code(self, formula: Linear) -> Iterator[Coded]:
        """Each term brings those of its margins that no earlier term has."""
        spanned = set()
        n_columns = 0
        for term in formula.terms:
            for margin in self.margins(term):
                if frozenset(margin) in spanned:
                    continue
                spanned.add(frozenset(margin))
                choices = [self._parts[factor] for factor in margin]
                n_columns += math.prod(map(len, choices))
                if n_columns > MAX_COEFFICIENTS:
                    raise ValueError(
                        f"With {term_label(term)}, {formula} is past the limit of "
                        f"{MAX_COEFFICIENTS} coefficients."
                    )
                for parts in itertools.product(*choices):
                    yield Coded(term, dict(zip(margin, parts, strict=True)))

    def columns(self, formula: Linear) -> list[Coded]:
        return self._columns[formula]

    def place(self, column: Coded) -> int:
        """Among the columns that `encode` gives."""
        return self._places[frozenset(column.parts.items())]

    def choices(self, factor: Factor) -> tuple[str | None, ...]:
        """What may stand in brackets after its name."""
        return self.levels.get(factor) or self._parts[factor]

    def is_grouping(self, column: Coded) -> bool:
        """Whether it only tells groups apart, as does a covariate with two values."""
        return self._groupings.issuperset(column.parts)

    def _code_factor(self, factor: Factor, table: Table) -> dict[str | None, ndarray]:
        values = self._values(factor, table)
        if factor not in self.levels:
            return dict(zip(self._parts[factor], values.T, strict=True))
        labels = _labels(values.ravel())
        if unknown := sorted(set(labels) - set(self.levels[factor])):
            raise ValueError(
                f"{factor.label!r} has no level {unknown[0]!r}: "
                f"it has {listed(self.levels[factor])}."
            )
        return {level: labels == level for level in self._parts[factor]}

    def encode(self, table: Table) -> ndarray:
        """The (row, column) values of this table or of a new one."""
        if mistaken := sorted(self._numbers & table.levels.keys()):
            raise TypeError(
                f"{mistaken[0]!r} must be a number, not {table.column(mistaken[0])[0]!r}."
            )
        factors = {factor: self._code_factor(factor, table) for factor in self._factors}
        coded = np.ones((len(table.values), len(self._places)))
        for parts, place in self._places.items():
            for factor, part in sorted(parts, key=lambda pair: pair[0].text):
                coded[:, place] *= factors[factor][part]
        return coded
