"""A parameter that is linear in covariates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ..data.labels import check_savable
from .expressions import Column, columns_in
from .terms import Factor, Term, parse_terms
from .where import Comparison, parse_where


@dataclass(frozen=True, repr=False)
class Linear:
    """What `linear` returns. It knows no data."""

    text: str  # that states it
    terms: tuple[Term, ...] = field(compare=False)
    comparisons: tuple[Comparison, ...] = field(default=(), compare=False)

    @classmethod
    def of_column(cls, name: str) -> "Linear":
        """For a parameter whose value is known in each row."""
        check_savable(name)
        return cls(repr(name), ((Factor(Column(name), "offset", f"offset({name})"),),))

    def __repr__(self) -> str:
        return self.text

    @property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term))

    @property
    def is_known(self) -> bool:
        """Whether it has nothing but offsets."""
        return all(term and term[0].role == "offset" for term in self.terms)


def column_names_in(factors: Iterable[Factor]) -> list[str]:
    return sorted({name for factor in factors for name in columns_in(factor.expression)})


def linear(formula: str, where: str | Sequence[str] | None = None) -> Linear:
    """The parameter is linear in columns of the data, on the scale of its link.

    The link is the logarithm for a positive parameter and the logit for a probability. Nothing in
    the text is run as Python.

    Parameters
    ----------
    formula
        The right side of a model formula, such as "group * log(dose) + offset(log(days))". A column
        of text is a factor, and `C(dose)` makes one of numbers. Other names go in backticks.
    where
        Signs, orders and equalities of the coefficients, separated by commas, such as "year > 0" or
        "group[a] < group[b] = group[c]". The boundary belongs to the hypothesis.

    Examples
    --------
    >>> import klweights as klw
    >>> klw.GEV(mu=linear("year", where="year > 0"))
    GEV(mu=linear('year', where='year > 0'))
    """
    if isinstance(where, list | tuple) and all(isinstance(part, str) for part in where):
        where = ", ".join(where)
    if not isinstance(formula, str) or not isinstance(where, str | None):
        raise TypeError('A formula and its where must be text, as in linear("x", where="x > 0").')
    formula = str(formula)
    check_savable(formula + (where or ""))
    terms = parse_terms(formula)
    if not where:
        return Linear(f"linear({formula!r})", terms)
    if terms == ((),):
        raise ValueError("Bound a parameter that has no covariates with above() or below().")
    return Linear(f"linear({formula!r}, where={str(where)!r})", terms, parse_where(where, terms))
