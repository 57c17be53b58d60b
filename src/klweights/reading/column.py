"""The public readers and what they return."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .choice import choose_column
from .grid import Grid, label, locate
from .layout import Table, find_table
from .messages import counted, listed, option, quoted
from .source import Source, decode, read_content, source_name
from .text import text_grid
from .values import column_values
from .workbook import workbook_grid


@dataclass(frozen=True, eq=False, repr=False)
class Column:
    """Numbers read from a file. It converts to an array, and `str` gives one line on what was read.

    Attributes
    ----------
    values : read-only floats, of shape (n,) from `read_column` and (n, d) from `read_columns`.
    names : each column's name in the file, or "column 2" where it has none.
    n_skipped : how many rows were left out for an empty or NA cell.
    source : the path, "standard input" or "the open file".
    report : which column was read, how many values, and what was passed over.
    """

    values: NDArray[np.float64]
    names: tuple[str, ...]
    n_skipped: int
    source: str
    report: str

    @property
    def name(self) -> str:
        return ", ".join(self.names)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.values)

    def __str__(self) -> str:
        return self.report

    def __repr__(self) -> str:
        return f"<Column: {self.report}>"


def read_column(
    source: Source,
    column: str | int | None = None,
    *,
    decimal: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
) -> Column:
    """Read one column of numbers from CSV, TSV, plain text or xlsx.

    Empty and NA cells are skipped and counted. Any other cell that is not a number is a ValueError with its row, and
    so is a file with two readings: the message names the option that settles it.

    Parameters
    ----------
    source : a path, "-" for standard input, or an open file.
    column : a name, in any letter case, or a position from 1. By default, the only column of numbers that is not a
        year or an index.
    decimal : the decimal mark, "." or ",". The other one may then separate thousands.
    delimiter : one character, "tab", or "space" for runs of white space.
    header : whether a row names the columns.
    sheet : a workbook's sheet, by name or position from 1. By default, the only visible one with numbers.
    """
    return _read(source, [] if column is None else [column], decimal, delimiter, header, sheet, flat=True)


def read_columns(
    source: Source,
    columns: Sequence[str | int],
    *,
    decimal: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
) -> Column:
    """Read d columns, in the order given, as values of shape (n, d). The options are those of `read_column`.

    A row with an empty or NA cell in any of these columns is skipped whole, and counted.
    """
    if isinstance(columns, str) or not np.iterable(columns) or not (columns := list(columns)):
        raise TypeError("columns must be a list of one or more names or positions")
    return _read(source, columns, decimal, delimiter, header, sheet, flat=False)


def _read(
    source: Source,
    wanted: Sequence[str | int],
    decimal: str | None,
    delimiter: str | None,
    header: bool | None,
    sheet: str | int | None,
    *,
    flat: bool,
) -> Column:
    name = source_name(source)
    delimiter = {"tab": "\t", "\\t": "\t", "space": " "}.get(delimiter or "", delimiter)
    _check_options(wanted, decimal, delimiter, header, sheet)
    try:
        grid = _read_grid(source, wanted, decimal, delimiter, sheet)
        table = find_table(grid, header, wanted)
        indices, passed = _find_columns(table, wanted)
        values = np.column_stack([column_values(table, i, decimal, grid.delimiter) for i in indices])
        values = values[~np.isnan(values).any(axis=1)]
        if not len(values):
            raise ValueError("no row has a value in every one of these columns")
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error.__cause__

    n_skipped = len(table.rows) - len(values)
    if len(table.names) == 1:  # in a lone column, an empty row between values is an empty cell
        n_skipped = table.row_numbers[-1] - table.row_numbers[0] + 1 - len(values)
    values = values[:, 0] if flat else values
    values.flags.writeable = False
    place = ("" if grid.sheet is None else f"sheet {quoted(grid.sheet)} of ") + PurePath(name).name
    report = _report(table, indices, passed, place, len(values), n_skipped)
    return Column(values, tuple(table.names[i] or f"column {i + 1}" for i in indices), n_skipped, name, report)


def _check_options(
    wanted: Sequence[object], decimal: object, delimiter: object, header: object, sheet: object | None
) -> None:
    for choice in (*wanted, *([] if sheet is None else [sheet])):
        if isinstance(choice, bool) or not isinstance(choice, str | Integral):
            raise TypeError(f"a column or a sheet is chosen by name or by position from 1, not by {choice!r}")
    if decimal not in (None, ".", ","):
        raise ValueError(f"{option('decimal')} must be '.' or ',', not {decimal!r}")
    if delimiter is not None and (not isinstance(delimiter, str) or len(delimiter) != 1 or delimiter in '"\r\n.'):
        raise ValueError(f"{option('delimiter')} must be one separating character, 'tab' or 'space', not {delimiter!r}")
    if not isinstance(header, bool | None):
        raise TypeError(f"header must be True, False or None, not {header!r}")


def _read_grid(
    source: Source, wanted: Sequence[str | int], decimal: str | None, delimiter: str | None, sheet: str | int | None
) -> Grid:
    content = read_content(source)
    if isinstance(content, bytes) and content.startswith(b"PK\x03\x04"):
        return workbook_grid(content, sheet)
    if sheet is not None:
        raise ValueError(f"this is not an xlsx workbook, so {option('sheet')} does not apply")
    several = len(wanted) > 1 or any(str(column) == "2" for column in wanted)
    return text_grid(decode(content) if isinstance(content, bytes) else content, delimiter, decimal, several=several)


def _find_columns(table: Table, wanted: Sequence[str | int]) -> tuple[list[int], list[int]]:
    if not wanted:
        index, passed = choose_column(table)
        return [index], passed
    indices = [locate(column, table.names, "column") for column in wanted]
    if len(set(indices)) < len(indices):
        raise ValueError("the same column is asked for twice")
    return indices, []


def _report(table: Table, indices: list[int], passed: list[int], place: str, n: int, n_skipped: int) -> str:
    def columns(chosen: list[int]) -> str:
        return f"column{'s' if len(chosen) > 1 else ''} {listed([label(table.names, i) for i in chosen])}"

    lone = len(indices) == 1
    parts = [f"Read {counted(n, 'value' if lone else 'row')} from {columns(indices)} of {place}"]
    if n_skipped:
        parts.append(f"{counted(n_skipped, 'empty or NA cell' if lone else 'incomplete row')} skipped")
    unread = [counted(k, noun) for k, noun in [(table.n_titles, "title row"), (table.n_footnotes, "footnote")] if k]
    if passed:
        unread.append(f"index {columns(passed)}")
    if unread:
        parts.append(f"{', '.join(unread)} passed over")
    return "; ".join(parts)
