"""The arithmetic inside a formula, such as log(dose). It is interpreted, never run as Python."""

import ast
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import special

_MAX_DEPTH = 30
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.Mod: np.mod,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_OF_ONE = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos", "floor")
FUNCTIONS: dict[str, Any] = {name: getattr(np, name) for name in (*_OF_ONE, "minimum", "maximum")}
FUNCTIONS["logit"] = special.logit
# These learn from the data. The last three give several columns.
TRANSFORMS = ("center", "scale", "poly", "bs", "cr")
_TRANSFORM_OPTIONS = ("degree", "df", "raw")
# These say what a whole factor is.
WRAPPERS = {"C": "factor", "factor": "factor", "offset": "offset"}


class Column(NamedTuple):
    name: str


class Call(NamedTuple):
    function: Any  # a NumPy function, or the name of a transform or of a wrapper
    arguments: "tuple[Expression, ...]"
    options: tuple[tuple[str, int], ...] = ()


type Expression = Column | Call | float | str


def _dotted(node: ast.expr) -> str | None:
    """A name such as Sepal.Length or np.log."""
    if isinstance(node, ast.Attribute) and (start := _dotted(node.value)):
        return f"{start}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def _whole_number(node: ast.expr) -> int:
    if not (isinstance(node, ast.Constant) and isinstance(node.value, int) and node.value < 100):
        raise ValueError("a degree or a df must be a whole number below 100")
    return node.value


def _call(node: ast.Call, convert: Callable[[ast.expr], Expression], depth: int) -> Expression:
    name = (_dotted(node.func) or "").removeprefix("np.")
    if name in TRANSFORMS and len(node.args) in (1, 1 + (name in ("poly", "bs", "cr"))):
        given = {str(pair.arg): pair.value for pair in node.keywords}
        if len(node.args) == 2:
            given["degree" if name == "poly" else "df"] = node.args[1]
        if not given.keys() <= set(_TRANSFORM_OPTIONS):
            raise ValueError(f"the options of a transform are {', '.join(_TRANSFORM_OPTIONS)}")
        options = tuple((key, _whole_number(given[key])) for key in sorted(given))
        return Call(name, (convert(node.args[0]),), options)
    known = ("I", "Q", *WRAPPERS, *FUNCTIONS, *TRANSFORMS)
    if name not in known:
        raise ValueError(f"the functions are {', '.join(known)}")
    if node.keywords or len(node.args) != getattr(FUNCTIONS.get(name), "nin", 1):
        remedy = "; the reference is a Categorical's first level" * (WRAPPERS.get(name) == "factor")
        raise ValueError(f"{name}() does not take these arguments{remedy}")
    if name in WRAPPERS and depth:
        raise ValueError(f"{name}() cannot stand inside other arithmetic")
    arguments = tuple(map(convert, node.args))
    if name == "Q" and isinstance(arguments[0], str):
        return Column(arguments[0])
    if name in ("I", "Q"):
        return arguments[0]
    return Call(WRAPPERS.get(name) or FUNCTIONS[name], arguments)


def _convert(node: ast.expr, quoted: dict[str, str], depth: int) -> Expression:
    def convert(child: ast.expr) -> Expression:
        return _convert(child, quoted, depth + 1)

    if depth > _MAX_DEPTH:
        raise ValueError("it is nested too deeply")
    match node:
        case ast.Constant(value=str() as label):
            return label
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.Name() | ast.Attribute() if name := _dotted(node):
            return np.pi if name == "np.pi" else Column(quoted.get(name, name))
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            return Call(_OPERATORS[type(op)], (convert(operand),))
        case (
            ast.BinOp(op=op, left=left, right=right)
            | ast.Compare(ops=[op], left=left, comparators=[right])
        ) if type(op) in _OPERATORS:
            return Call(_OPERATORS[type(op)], (convert(left), convert(right)))
        case ast.BinOp(op=ast.BitXor()):
            raise ValueError("write a power as x**2")
        case ast.Call():
            return _call(node, convert, depth)
    raise ValueError("it may hold only columns, numbers, arithmetic, comparisons and functions")


def parse_expression(text: str, quoted: dict[str, str]) -> Expression:
    """`quoted` gives the column for which a name stands, where that is another."""
    with warnings.catch_warnings(action="ignore"):
        node = ast.parse(text.strip(), mode="eval").body
    return _convert(node, quoted, 0)


def columns_in(expression: Expression) -> Iterator[str]:
    if isinstance(expression, Column):
        yield expression.name
    elif isinstance(expression, Call):
        for argument in expression.arguments:
            yield from columns_in(argument)
