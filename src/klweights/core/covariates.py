"""A table of covariates, coded for some hypotheses."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from ..data.table import Table, column_names, find_column, take_columns
from ..fitting.basis import Basis, working_basis
from ..formulas.coding import Coding
from ..formulas.linear import Linear, column_names_in
from ..hypotheses.binding import bind
from ..hypotheses.design import Design
from ..hypotheses.hypothesis import Hypothesis


def _formulas(listed: Sequence[Hypothesis]) -> list[Linear]:
    return list(dict.fromkeys(f for hypothesis in listed for f in hypothesis.formulas.values()))


def covariate_names(listed: Sequence[Hypothesis]) -> list[str]:
    return column_names_in({factor for formula in _formulas(listed) for factor in formula.factors})


def stated_factors(listed: Sequence[Hypothesis]) -> list[str]:
    """The columns that some formula puts in C()."""
    factors = {factor for formula in _formulas(listed) for factor in formula.factors}
    return column_names_in(factor for factor in factors if factor.role == "factor")


def _checked_basis(name: str, design: Design, coded: ndarray, counts: ndarray) -> Basis:
    n = counts.sum()
    if design.n_free > n:
        raise ValueError(
            f"Hypothesis {name!r} has {design.n_free} coefficients, more than the {n} rows."
        )
    basis = working_basis(design, coded, counts)
    if not basis.aliased:
        return basis
    place = basis.aliased[0]
    cause = "is a linear combination of the other terms: drop one of them"
    if place >= design.n_parameters:
        column = coded[:, design.slopes[place - design.n_parameters].covariate]
        if not column.any():
            cause = "is 0 in every row, as for a combination of levels that the data lack"
        elif not np.ptp(column):
            cause = "is the same in every row"
    raise ValueError(f"Hypothesis {name!r} has collinear terms, as {design.names[place]} {cause}.")


class Covariates:
    """The distinct rows of a table, which have these counts, and each hypothesis's design."""

    def __init__(self, table: Table, counts: ndarray, hypotheses: Mapping[str, Hypothesis]) -> None:
        self.table = table
        self._coding = Coding(_formulas(list(hypotheses.values())), table, counts)
        self.coded = self._coding.encode(table)
        self.counts = counts
        self.designs = []
        self.bases = []  # for any sample with these counts, such as a study's
        for name, hypothesis in hypotheses.items():
            try:
                self.designs.append(bind(hypothesis, self._coding))
            except ValueError as error:
                raise ValueError(f"Hypothesis {name!r}: {error}") from None
            self.bases.append(_checked_basis(name, self.designs[-1], self.coded, counts))

    def is_factor(self, name: str) -> bool:
        """Whether a column is used for its levels."""
        return name in self.table.levels or name in column_names_in(self._coding.levels)

    def encode(self, data: Any) -> ndarray:
        """The coded columns of new rows. A lone value stands for all of the rows."""
        column_names(data)
        columns = {}
        for name in self.table.names:
            try:
                columns[name] = find_column(data, name)
            except ValueError:
                raise ValueError(f"The hypotheses need a value of {name!r}.") from None
        n_rows = max((len(column) for column in columns.values() if np.ndim(column)), default=1)
        columns = {
            k: column if np.ndim(column) else [column] * n_rows for k, column in columns.items()
        }
        table = take_columns(columns, self.table.names, factors=self.table.names)
        if np.isnan(table.values).any():
            name = table.names[np.isnan(table.values).any(axis=0).argmax()]
            raise ValueError(f"A value of {name!r} is missing.")
        return self._coding.encode(table)
