"""What a cell holds: a number, a missing value, a name, or a value gone wrong."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from .grid import SAMPLE
from .messages import option, quoted

MISSING = frozenset(
    spelling
    for word in ("", "NA", "N/A", "N.A.", "#N/A", "<NA>", "NaN")
    for spelling in (word, word.lower(), word.upper(), word.title())
)
YEARS = range(1500, 2201)

_OTHER_MARK = {".": ",", ",": "."}
_NUMBER = {
    decimal: re.compile(
        rf"[-+−–]?(?:(?:\d+|[1-9]\d{{0,2}}([{other} '’\xa0\u2009\u202f])\d{{3}}(?:\1\d{{3}})*)(?:[{decimal}]\d*)?"
        rf"|[{decimal}]\d+)(?:[eE][-+−]?\d+)?",
        re.ASCII,
    )
    for decimal, other in _OTHER_MARK.items()
}
_TO_PYTHON = {
    decimal: str.maketrans(f"{decimal}−–", ".--", f"{other} '’\xa0\u2009\u202f")
    for decimal, other in _OTHER_MARK.items()
}
_FAULTY = re.compile(
    r"[\W_]*(?:\d.*)?|[oli]\d*[.,]\d+|#[a-z/0]+[!?]"  # <0.5, 12a, -, O.5, #DIV/0!
    r"|[-+−]?(?:inf|infinity|nan)|null|none|nil|missing|unknown|n\.?d\.?|bdl|trace|true|false",
    re.IGNORECASE | re.DOTALL,
)
_QUANTITY = re.compile(r"[^\w#,]{0,3}(\d(?:[\d.,' ]{0,30}\d)?)(?:[^\d,]{0,8}| ?[^\W\d]{1,3}[23])")


def is_number(cell: str, decimals: str = ".,") -> bool:
    return any(_NUMBER[decimal].fullmatch(cell) for decimal in decimals)


def is_name(cell: str) -> bool:
    """Could this head a column? A mistyped or censored value could not."""
    return cell not in MISSING and not _FAULTY.fullmatch(cell)


def is_quantity(cell: str) -> bool:
    """A number, perhaps spoilt by a sign or a unit (<0.5, $3, 12 mm); not a date, a code or a word."""
    match = _QUANTITY.fullmatch(cell)
    return is_number(match[1] if match else cell)


def whole_number(cell: str) -> int | None:
    match = re.fullmatch(r"([0-9]{1,18})(?:[.,]0+)?", cell)
    return int(match[1]) if match else None


def counts_rows(cells: Sequence[str], at_least: int = 3) -> bool:
    """Do the cells count up or down in ones, or run through years with few gaps?"""
    numbers = [whole_number(cell) for cell in cells[:SAMPLE] if is_number(cell)]
    whole = [number for number in numbers if number is not None]
    if len(whole) < max(len(numbers), 3):
        return False
    direction = 1 if whole[-1] > whole[0] else -1
    steps = [direction * (after - before) for before, after in pairwise(whole)]
    if all(number in YEARS for number in whole):
        return min(steps) >= 1 and 2 * steps.count(1) >= len(steps)
    return len(whole) >= at_least and set(steps) == {1}


def find_decimal(cells: list[str], *, commas_nearby: bool) -> str:
    """The decimal mark of a column's filled cells. Only cells such as 1,234 and 1.234 leave a doubt."""
    text = f";{';'.join(cells)};"
    marks = {mark for mark in ".," if mark in text}
    # A point is a decimal mark unless something hints otherwise: decimal commas, 987 beside 1.234, or 1.234.567.
    if not marks or (marks == {"."} and not commas_nearby and not re.search(r";\d{3};|\.\d{3}\.", text)):
        return "."
    if marks == {","} and commas_nearby and not re.search(r",\d{3},", text):
        return ","
    doubtful: dict[str, str] = {}
    decimal = None
    for cell in cells:
        if "," not in cell and "." not in cell:
            continue
        readings = [mark for mark in ".," if is_number(cell, mark)]
        if len(readings) == 2:
            doubtful.setdefault("," if "," in cell else ".", cell)
        elif readings:
            if len(marks) == 1 or _OTHER_MARK[readings[0]] in cell:  # one mark only, or thousands in plain sight
                return readings[0]
            decimal = decimal or readings[0]
    if decimal:
        doubtful.pop(decimal, None)
    if not doubtful:
        return decimal or "."
    raise ValueError(
        f"the mark in {quoted(next(iter(doubtful.values())))} could be a decimal mark or a thousands separator; "
        f"give the decimal mark, '.' or ',', with {option('decimal')}"
    )


def to_numbers(cells: list[str], decimal: str) -> NDArray[np.float64]:
    """Convert filled cells; one that is not a number becomes NaN."""
    text = ";".join(cells)
    # Within these characters float() accepts just what _NUMBER does, several times faster.
    if re.fullmatch(f"[-+0-9eE{decimal};]*", text):
        plain = cells if decimal == "." else [cell.replace(",", ".") for cell in cells]
        try:
            return np.fromiter(map(float, plain), np.float64, len(cells))
        except ValueError:
            pass
    matches, table = _NUMBER[decimal].fullmatch, _TO_PYTHON[decimal]
    return np.array([float(cell.translate(table)) if matches(cell) else math.nan for cell in cells])
