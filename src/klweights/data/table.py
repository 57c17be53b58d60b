"""Named columns of numbers and of labels."""

import math
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from .arrays import as_numbers
from .labels import check_savable, listed

_MOST_NUMERALS = 10  # labels that read as numbers; more are a column of numbers that was spoilt
_GENOTYPE = re.compile(r"(?:(\w)\1)+")  # as in Aa and AA, where case tells labels apart
_MAX_EXACT = 2**53


class Table(NamedTuple):
    """A column of labels holds each label's place among its `levels`. NaN is a missing value."""

    names: tuple[str, ...]
    values: ndarray  # (row, column)
    levels: Mapping[str, tuple[str, ...]]

    def take(self, rows: ndarray | slice) -> "Table":
        return self._replace(values=self.values[rows])

    def column(self, name: str) -> ndarray:
        """Its numbers, or its labels as text. None may be missing."""
        values = self.values[:, self.names.index(name)]
        if name not in self.levels:
            return values
        return np.array(self.levels[name], object)[values.astype(int)]

    def to_dict(self) -> dict[str, ndarray]:
        return {name: self.column(name) for name in self.names}


def label_text(value: Any) -> str:
    """A level's name, which is the same for 1 and 1.0, and however its accents are stored."""
    if isinstance(value, Real) and not isinstance(value, bool):
        whole = math.floor(value) if math.isfinite(value) else None
        if whole == value:
            return str(whole)
        single = np.float32(float(value))  # so that 0.1 in single precision is still 0.1
        return str(single if float(single) == value else value)
    return unicodedata.normalize("NFC", str(value))


def _plain(name: object) -> str:
    return unicodedata.normalize("NFKC", str(name)).strip()


def column_names(data: Any) -> list[Any]:
    if hasattr(data, "collect"):
        raise TypeError("A lazy table must be collected first, with .collect().")
    if hasattr(data, "columns"):
        return list(data.columns)
    if hasattr(data, "keys"):
        return list(data.keys())
    raise TypeError(
        "A table must be a pandas or Polars DataFrame, or a dict of columns, "
        f"not {type(data).__name__}."
    )


def find_name(names: Sequence[Any], wanted: str) -> Any:
    """The name that reads the same, or None."""
    found = [name for name in names if name == wanted]
    found = found or [name for name in names if _plain(name) == _plain(wanted)]
    if len(found) > 1:
        raise ValueError(f"Several columns are named {wanted!r}.")
    return found[0] if found else None


def find_column(data: Any, wanted: str) -> Any:
    names = column_names(data)
    if (name := find_name(names, wanted)) is None:
        is_part = any(wanted in str(name) and not str(name).isidentifier() for name in names)
        remedy = " In a formula, a name with spaces or signs goes in backticks." * is_part
        raise ValueError(f"There is no column {wanted!r}: the data have {listed(names)}.{remedy}")
    return data[name]


def _is_numeral(label: str) -> bool:
    return label.strip().lstrip("+-<>").replace(",", "").replace(".", "").isdigit()


def _check_labels(name: str, levels: Sequence[str]) -> None:
    """Refuse text that would silently become more groups than were meant."""
    remedy = f"correct the data or, if these are different groups, write C({name})"
    seen: dict[str, str] = {}
    for level in levels:
        word = " ".join(_plain(level).split())
        first = seen.setdefault(
            word if _GENOTYPE.fullmatch(word.casefold()) else word.casefold(), level
        )
        if first != level:
            raise ValueError(f"The column {name!r} has both {first!r} and {level!r}: {remedy}.")
    if sum(map(_is_numeral, levels)) > _MOST_NUMERALS:
        example = next((level for level in levels if not _is_numeral(level)), levels[0])
        raise ValueError(
            f"The column {name!r} holds numbers as text, such as {example!r}: {remedy}."
        )


def _stated_categories(column: Any) -> list[Any] | None:
    """Those of a pandas Categorical or a Polars Enum, in their own order."""
    categories: Any = getattr(getattr(column, "dtype", None), "categories", None)
    return list(categories) if hasattr(categories, "to_list") else None


def _read(name: str, column: Any, *, is_factor: bool) -> tuple[ndarray, tuple[str, ...] | None]:
    import pandas as pd

    what = f"values of the column {name!r}"
    categories = _stated_categories(column)
    # Left to itself, NumPy would turn the NaN in a list of labels into text.
    cells = np.asanyarray(column, object if isinstance(column, list | tuple) else None)
    if cells.ndim != 1:
        raise ValueError(f"The column {name!r} must be a list of values, one for each row.")
    if cells.dtype.kind in "mM" or any(hasattr(cell, "toordinal") for cell in cells[:1]):
        raise TypeError(f"The column {name!r} holds dates or times: give it as numbers, of years.")
    are_long_codes = is_factor and cells.dtype.kind in "iu" and (abs(cells) > _MAX_EXACT).any()
    if categories is None and cells.dtype.kind not in "OUT" and not are_long_codes:
        return as_numbers(cells, what), None
    codes, distinct = pd.factorize(cells.astype(object))
    are_numbers = not any(isinstance(cell, str | pd.Interval) for cell in distinct)
    if categories is None and are_numbers and not are_long_codes:
        return as_numbers(cells, what), None

    labels = [label_text(cell) for cell in distinct]
    present = {label for label in labels if label.strip()}  # an empty label is a missing one
    order = sorted(present) if categories is None else map(label_text, categories)
    levels = tuple(label for label in dict.fromkeys(order) if label in present)
    check_savable("".join(levels))
    if categories is None and not is_factor:
        _check_labels(name, levels)
    place = {level: i for i, level in enumerate(levels)}
    return np.array([*(place.get(label, np.nan) for label in labels), np.nan])[codes], levels


def take_columns(data: Any, names: Sequence[str], factors: Collection[str] = ()) -> Table:
    """Columns of a DataFrame or a dict. Those among `factors` are known to hold groups."""
    columns = {}
    levels = {}
    for name in names:
        columns[name], own = _read(name, find_column(data, name), is_factor=name in factors)
        if own is not None:
            levels[name] = own
        if np.isinf(columns[name]).any():
            row = np.isinf(columns[name]).argmax()
            raise ValueError(f"The value at row {row} of the column {name!r} is infinite.")
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{name!r} has {len(column):,}" for name, column in columns.items())
        raise ValueError(f"The columns differ in their numbers of rows: {lengths}.")
    return Table(tuple(names), np.column_stack(list(columns.values())), levels)
