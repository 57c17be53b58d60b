"""Read a hypothesis from text. The text is parsed, never evaluated."""

import ast
import math
import warnings
from collections.abc import Iterator
from inspect import isabstract
from typing import Any

from ..formulas.linear import linear
from ..hypotheses.family import Family
from ..hypotheses.hypothesis import Hypothesis
from ..hypotheses.ranges import Range, above, below, between
from .exports import built_in, exported_from, is_own_module

MAX_LENGTH = 100_000
_MAX_DEPTH = 4
_MAX_WHOLE = 1e308  # a larger integer would overflow a float
_MAX_QUOTED = 80  # characters of the text in a message
_RANGES: dict[str, Any] = {"above": (above, 1), "below": (below, 1), "between": (between, 2)}
_WORDS = {"none": None, "free": Range(), "inf": math.inf, "true": True, "false": False}

type Call = tuple[str, list[Any], dict[str, Any]]  # the name, arguments and keywords


def _shortened(text: str) -> str:
    return repr(text if len(text) <= _MAX_QUOTED else text[: _MAX_QUOTED - 3] + "...")


def _value(node: ast.expr, depth: int, *, bare_words: bool = False) -> Any:
    if depth > _MAX_DEPTH:
        raise ValueError("it is nested too deeply")
    match node:
        case ast.Constant(value=str() | float() | None as value):
            return value
        case ast.Constant(value=int() as whole) if whole < _MAX_WHOLE:
            return whole
        case ast.Name(id=word) if word.lower() in _WORDS:
            return _WORDS[word.lower()]
        case ast.Name(id=word) if bare_words:
            return word.lower()
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            size = _value(operand, depth + 1)
            if type(size) in (int, float):
                return -size if isinstance(sign, ast.USub) else size
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value(item, depth + 1) for item in items]
        case ast.Call(func=ast.Name(id=word), args=ends, keywords=[]) if word.lower() in _RANGES:
            bound, n_ends = _RANGES[word.lower()]
            if len(ends) != n_ends:
                raise ValueError(f"{word}() takes {'one number' if n_ends == 1 else 'two numbers'}")
            return bound(*(_value(end, depth + 1) for end in ends))
        case ast.Call(func=ast.Name(id=word), args=texts, keywords=pairs) if (
            word.lower() == "linear"
        ):
            options = {str(pair.arg): _value(pair.value, depth + 1) for pair in pairs}
            return linear(*(_value(text, depth + 1) for text in texts), **options)
    raise ValueError(
        "a value must be a number, above(a), below(b), between(a, b), a list of these, "
        "or linear('a + b') with its quotes"
    )


def _call(node: ast.expr | None, example: str, *, bare_words: bool) -> Call:
    match node:
        case ast.Name(id=name):
            return name, [], {}
        case ast.Call(func=ast.Name(id=name), args=values, keywords=pairs):
            if all(pair.arg for pair in pairs):  # **keywords has no name
                keywords = {
                    str(pair.arg): _value(pair.value, 0, bare_words=bare_words) for pair in pairs
                }
                if len(keywords) < len(pairs):
                    raise ValueError("a name is given twice")
                return name, [_value(value, 0) for value in values], keywords
    raise ValueError(f"write it like {example}")


def parse_call(text: str, example: str, *, bare_words: bool = False) -> Call:
    """The name, the arguments and the keywords in `Name(1, key=value)`, or in a bare `Name`.

    Values are numbers, quoted text, ranges, formulas, lists of these, and the words None, free,
    inf, True and False. With `bare_words`, a keyword's text needs no quotes.
    """
    if not isinstance(text, str):
        raise TypeError(f"Expected text such as {example!r}, not {type(text).__name__}.")
    if len(text) > MAX_LENGTH:
        raise ValueError(
            f"The text has {len(text):,} characters, past the limit of {MAX_LENGTH:,}."
        )
    try:
        with warnings.catch_warnings(action="ignore"):
            node = ast.parse(text.strip().replace("−", "-"), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        node = None
    try:
        return _call(node, example, bare_words=bare_words)
    except (ValueError, TypeError) as error:
        cause = str(error).rstrip(".")
        raise ValueError(
            f"Cannot read {_shortened(text)}: {cause[0].lower()}{cause[1:]}."
        ) from None


def _subclasses(base: Any) -> Iterator[Any]:
    for subclass in base.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


def _family(name: str, module: str | None) -> Any:
    may_be_built_in = module is None or is_own_module(module)
    if may_be_built_in and (family := built_in("families", name)):
        return family
    defined = [
        family
        for family in _subclasses(Family)
        if family.__name__.lower() == name.lower() and _is_complete(family)
    ]
    if module is not None:
        defined = [family for family in defined if not is_own_module(family.__module__)]
    if not defined:
        known = ", ".join(exported_from("families"))
        raise ValueError(f"Unknown family {_shortened(name)}: the built-in ones are {known}.")

    def closeness(family: Any) -> tuple[bool, bool]:
        return family.__module__ == module, family.__name__ == name

    return max(reversed(defined), key=closeness)  # among equals, the one defined last


def _is_complete(family: Any) -> bool:
    return hasattr(family, "parameters") and not isabstract(family)


def parse_hypothesis(text: str, *, module: str | None = None) -> Hypothesis:
    """The hypothesis whose `repr` is this text. Nothing in the text is evaluated or imported.

    A family's name may be in any letter case. A family of your own is found once its class is
    defined; `module` says where, if it shares its name with another.

    Examples
    --------
    >>> parse_hypothesis("gev(xi=above(0))")
    GEV(xi=above(0))
    """
    name, values, keywords = parse_call(text, "Normal(mu=0, sigma=above(1))")
    family = _family(name, module)
    try:
        return family(*values, **keywords)
    except TypeError as error:
        raise ValueError(f"Cannot read {_shortened(text)}: {str(error).rstrip('.')}.") from None
