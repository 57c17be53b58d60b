"""A formula's terms, as formulaic's parser finds them."""

import functools
import keyword
import math
import re
from dataclasses import dataclass, field
from typing import Any

from .expressions import Call, Column, Expression, columns_in, parse_expression

MAX_LENGTH = 20_000
_MAX_PRODUCTS = 100_000  # that the parser forms on its way to the terms
_TOKEN = re.compile(r"""(?P<text>"[^"]*"|'[^']*')|`(?P<name>[^`]*)`|(?P<word>[\w.]+)""")
_STAND_IN = re.compile(r"_column_\d+_")
_QUOTING = "put a name with spaces or signs in backticks, as in `body mass`"


@dataclass(frozen=True)
class Factor:
    """A column, or a function of columns. Its `role` is "factor" for C(), "offset", or "value"."""

    expression: Expression
    role: str
    text: str = field(compare=False)

    @property
    def label(self) -> str:
        """Its name in a coefficient's."""
        if self.role != "offset" and isinstance(self.expression, Column):
            return self.expression.name
        return self.text


type Term = tuple[Factor, ...]  # the intercept has no factors


def term_label(term: Term) -> str:
    return ":".join(factor.label for factor in term) or "Intercept"


def _factor(text: str, kind: str, quoted: dict[str, str]) -> Factor:
    if kind == "lookup":
        name = quoted.get(text, text)
        return Factor(Column(name), "value", name)
    if kind == "literal":
        raise ValueError(f"a term cannot be multiplied by {text}, except inside I()")
    expression = parse_expression(text, quoted)
    text = _STAND_IN.sub(lambda found: f"`{quoted.get(found[0], found[0])}`", text)
    if not any(columns_in(expression)):
        raise ValueError(f"{text} names no column")
    if isinstance(expression, Call) and expression.function in ("factor", "offset"):
        return Factor(expression.arguments[0], expression.function, text)
    return Factor(expression, "value", text)


def _with_stand_ins(text: str) -> tuple[str, dict[str, str]]:
    """Plain names in place of those in backticks, and of those that Python reserves, as `yield`."""
    stand_ins: dict[str, str] = {}

    def replace(found: re.Match[str]) -> str:
        if found["text"] or (found["word"] and not keyword.iskeyword(found["word"])):
            return found[0]
        if found["word"] in ("True", "False"):
            return found[0]
        return stand_ins.setdefault(found["word"] or found["name"], f"_column_{len(stand_ins)}_")

    plain = _TOKEN.sub(replace, text)
    return plain, {stand_in: name for name, stand_in in stand_ins.items()}


def _refuse_idle_operators(node: Any) -> None:
    """R would pass over these in silence."""
    if not hasattr(node, "operator"):
        return
    for argument in node.args:
        _refuse_idle_operators(argument)
    if node.operator.symbol in ("**", "^") and len(node.args[0].to_terms()) == 1:
        raise ValueError("write the square of a column as I(x**2)")
    if node.operator.symbol == "-":
        *kept, removed = ({term for term in side.to_terms() if term.degree} for side in node.args)
        if not removed <= set().union(*kept):
            raise ValueError(f"it removes a term that it does not have; {_QUOTING}")


def _n_products(node: Any) -> float:
    """An upper bound, since a few characters can ask for more terms than there is memory."""
    if not hasattr(node, "operator"):
        return 1
    sizes = [min(_n_products(argument), 2 * _MAX_PRODUCTS) for argument in node.args]
    if node.operator.symbol in ("**", "^"):
        powers = map(float, re.findall(r"\d+", str(node.args[1])))
        return max(sizes[0], 1.5) ** min(max(powers, default=1), 40)
    return sum(sizes) + (0 if node.operator.symbol in "+-" else math.prod(sizes))


def _parse(text: str) -> tuple[Term, ...]:
    from formulaic import Formula
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    text, quoted = _with_stand_ins(text)
    if re.match(r"[^(]*~", text):
        raise ValueError("give only what stands right of the ~")
    parser = DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.NONE)
    try:
        tree = parser.get_ast(text)
        if _n_products(tree) > _MAX_PRODUCTS:
            raise ValueError("it has too many terms")
        _refuse_idle_operators(tree)
        parsed: Any = Formula(text, _parser=parser)
        return tuple(
            tuple(_factor(f.expr, f.eval_method.value, quoted) for f in term.factors if term.degree)
            for term in parsed
        )
    except (SyntaxError, RecursionError, MemoryError, OverflowError):
        raise ValueError(f"its syntax is wrong; {_QUOTING}") from None
    except FormulaicError as error:
        sentence = re.split(r"\.\s|\n", str(error))[0].rstrip(".")
        sentence = _STAND_IN.sub(lambda found: quoted.get(found[0], found[0]), sentence)
        remedy = f"; {_QUOTING}" if sentence.startswith("Missing operator") else ""
        raise ValueError(f"{sentence[0].lower()}{sentence[1:]}{remedy}") from None


@functools.lru_cache(maxsize=4096)
def parse_terms(text: str) -> tuple[Term, ...]:
    """The intercept, if there is one, and then the terms by their number of factors."""
    if not 0 < len(text.strip()) <= MAX_LENGTH:
        raise ValueError(f"A formula must have from 1 to the limit of {MAX_LENGTH:,} characters.")
    try:
        terms = _parse(text.strip().removeprefix("~"))
        if any(len(term) > 1 and factor.role == "offset" for term in terms for factor in term):
            raise ValueError("an offset cannot be part of an interaction")
        if not terms:
            raise ValueError("it has no terms")
    except ValueError as error:
        raise ValueError(f"Cannot read the formula {text[:80]!r}: {error}.") from None
    return terms
