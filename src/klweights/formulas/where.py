"""Read a formula's `where`: comparisons of sums of its coefficients."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ..data.labels import listed
from ..data.table import label_text
from .terms import MAX_LENGTH, Factor, Term, term_label

_NUMBER = r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?(?![\w.])"
# A level may hold brackets, so it ends at the first that an operator or the end follows.
_LEVEL = r"""\[\s*(?:"([^"]*)"|'([^']*)'|`([^`]*)`|(.*?))\s*\](?=\s*(?:$|[-+*/:<>=≤≥,;&]|and\b))"""
_RELATION = r"<=|>=|==|[<>=≤≥]"
_SEPARATOR = r"[,;&]|and\b"
_EXAMPLES = 'write it like "year > 0" or "group[a] < group[b] = group[c]", with no parentheses'


class Coefficient(NamedTuple):
    """A term, with a level for each of its factors that has levels and None for the others."""

    term: Term
    levels: tuple[str | None, ...]


class Comparison(NamedTuple):
    """That Σ weight × coefficient is at least `bound`, or equal to it."""

    weights: dict[Coefficient, float]
    bound: float
    is_equality: bool
    text: str


type Sum = dict[Coefficient | None, float]  # None stands for the number 1


def _spelling(name: str) -> str:
    """A pattern for the name with any spacing, which does not match the start of a longer one."""
    letters = r"\s*".join(map(re.escape, "".join(name.split())))
    return rf"`{letters}`|{letters}(?![\w.(])"


class _Reader:
    def __init__(self, text: str, terms: Sequence[Term]) -> None:
        self.text = text.replace("−", "-")
        self.at = 0
        self.terms = {frozenset(term): term for term in terms}
        factors = [factor for term in terms for factor in term if factor.role != "offset"]
        names = {name: factor for factor in factors for name in (factor.label, factor.text)}
        self.names = dict(sorted(names.items(), key=lambda pair: -len(pair[0])))

    def take(self, pattern: str) -> re.Match[str] | None:
        found = re.compile(rf"\s*(?:{pattern})\s*").match(self.text, self.at)
        self.at = found.end() if found else self.at
        return found

    def refusal(self, wanted: str) -> ValueError:
        rest = self.text[self.at :].strip()
        return ValueError(f"expected {wanted} at {repr(rest[:30]) if rest else 'its end'}")

    def number(self) -> float:
        if found := self.take(_NUMBER):
            return float(found[0])
        raise self.refusal("a number")

    def factor(self) -> Factor:
        for name, factor in self.names.items():
            if self.take(_spelling(name)):
                return factor
        raise self.refusal(
            f"a term of the formula ({listed(map(term_label, self.terms.values()))})"
        )

    def coefficient(self) -> Coefficient:
        levels: dict[Factor, str | None] = {}
        if "Intercept" in self.names or not self.take(r"[Ii]ntercept\b"):
            while not levels or self.take(":"):
                factor = self.factor()
                level = self.take(_LEVEL)
                levels[factor] = level and label_text("".join(level.groups("")))
        if (term := self.terms.get(frozenset(levels))) is None:
            raise ValueError(f"the formula has no term {term_label(tuple(levels))}")
        return Coefficient(term, tuple(levels[factor] for factor in term))

    def product(self) -> tuple[Coefficient | None, float]:
        weight = 1.0
        if found := self.take(_NUMBER):
            weight = float(found[0])
            if not self.take(r"\*"):
                return None, weight
        coefficient = self.coefficient()
        if self.take(r"\*"):
            weight *= self.number()
        elif self.take("/"):
            weight /= self.number()
        return coefficient, weight

    def sum(self) -> Sum:
        total: Sum = defaultdict(float)
        while (sign := self.take("[-+]")) or not total:
            coefficient, weight = self.product()
            total[coefficient] += -weight if sign and "-" in sign[0] else weight
        return total

    def chain(self) -> list[Comparison]:
        comparisons = []
        start = self.at
        left = self.sum()
        while relation := self.take(_RELATION):
            middle = self.at
            right = self.sum()
            text = self.text[start : self.at].strip()
            comparisons.append(_compare(left, relation[0].strip()[0], right, text))
            left = right
            start = middle
        if not comparisons:
            raise self.refusal("<, > or =")
        return comparisons


def _compare(left: Sum, relation: str, right: Sum, text: str) -> Comparison:
    larger, smaller = (right, left) if relation in "<≤" else (left, right)
    excess = {key: larger.get(key, 0.0) - smaller.get(key, 0.0) for key in {**left, **right}}
    weights = {key: weight for key, weight in excess.items() if key and weight}
    if not weights:
        raise ValueError(f"{text} says nothing of a coefficient")
    if not all(abs(weight) < 1e300 for weight in excess.values()):
        raise ValueError(f"a number in {text} is too large")
    return Comparison(weights, 0.0 - excess.get(None, 0.0), relation == "=", text)


def parse_where(text: str, terms: Sequence[Term]) -> tuple[Comparison, ...]:
    if len(text) > MAX_LENGTH:
        raise ValueError(f"where has {len(text):,} characters, past the limit of {MAX_LENGTH:,}.")
    reader = _Reader(text, terms)
    try:
        comparisons = reader.chain()
        while reader.take(_SEPARATOR):
            comparisons += reader.chain()
        if reader.at < len(text):
            raise reader.refusal("a comma or the end")
    except (ValueError, ZeroDivisionError) as error:
        raise ValueError(f"Cannot read where={text[:80]!r}: {error}; {_EXAMPLES}.") from None
    return tuple(comparisons)
