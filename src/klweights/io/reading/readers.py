"""The public readers and what they return."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .choice import choose_column
from .messages import counted, labels, option, quoted
from .names import locate
from .options import Choice, Marks, Options, as_list
from .source import Source, decode, read_content, source_name
from .table import Table, find_table
from .text import text_rows
from .totals import refuse_marked_rows
from .values import column_values
from .workbook import workbook_rows

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Column:
    """Numbers read from a file. It converts to an array, and `str` says what was read.

    Attributes
    ----------
    values : read-only floats, of shape (n,) from `read_column` and (n, d) from `read_columns`.
    names : each column's name in the file, or "column 2" where it has none.
    n_skipped : how many rows were left out for a missing value.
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
    column: Choice | None = None,
    *,
    decimal: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    sheet: Choice | None = None,
    missing: Marks = None,
    keep: Marks = None,
    encoding: str | None = None,
) -> Column:
    """Read one column of numbers from CSV, TSV, plain text or xlsx.

    Empty and NA cells are skipped and counted. Any other cell that is not a number is a ValueError
    with its row. So are a code such as -999 far from the other values, and a file with two
    readings: the message names the option that settles it.

    Parameters
    ----------
    source : a path, "-" for standard input, or an open file.
    column : a name, in any letter case, or a position from 1. By default, the only column of
        numbers that is not a year or an index.
    decimal : the decimal mark, "." or ",". The other one may then separate thousands.
    delimiter : one character, "tab", or "space" for runs of white space.
    header : whether a row names the columns.
    sheet : a workbook's sheet or a text's [section], by name or position from 1.
    missing : numbers or texts that mark a missing value, one or a list: `[-999, "***"]`.
    keep : numbers that are data although they look like a code, a total or a mean.
    encoding : the encoding of text that is not UTF-8, UTF-16 or Windows-1252, such as "cp1251".
    """
    options = Options(
        decimal=decimal,
        delimiter=delimiter,
        header=header,
        sheet=sheet,
        missing=missing,
        keep=keep,
        encoding=encoding,
    )
    return _read_numbers(source, [] if column is None else [column], options, flat=True)


def read_columns(
    source: Source,
    columns: Sequence[Choice],
    *,
    decimal: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    sheet: Choice | None = None,
    missing: Marks = None,
    keep: Marks = None,
    encoding: str | None = None,
) -> Column:
    """Read d columns, in the order given, as values of shape (n, d).

    A row that lacks any of them is skipped and counted. The options are those of `read_column`.
    """
    is_list = np.iterable(columns) and not isinstance(columns, str)
    wanted = list(columns) if is_list else []
    if not wanted:
        raise TypeError("columns must be a list of one or more names or positions")
    options = Options(
        decimal=decimal,
        delimiter=delimiter,
        header=header,
        sheet=sheet,
        missing=missing,
        keep=keep,
        encoding=encoding,
    )
    return _read_numbers(source, wanted, options, flat=False)


def read_table(
    source: Source,
    *,
    decimal: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    sheet: Choice | None = None,
    missing: Marks = None,
    keep: Marks = None,
    encoding: str | None = None,
    text: Choice | Sequence[Choice] | None = None,
    dayfirst: bool | None = None,
) -> "pd.DataFrame":
    """Read a whole table as a DataFrame of number, date and text columns.

    Numbers are checked as by `read_column`, whose options it takes, but a row with a missing value
    stays. `attrs["report"]` says what was read and what was passed over.

    Parameters
    ----------
    text : columns to leave as text, by name or position from 1.
    dayfirst : whether 01/02/2024 is in February, where the column itself does not show it.
    """
    from .frame import to_frame

    if not isinstance(dayfirst, bool | None):
        raise TypeError(f"dayfirst must be True, False or None, not {dayfirst!r}")
    options = Options(
        decimal=decimal,
        delimiter=delimiter,
        header=header,
        sheet=sheet,
        missing=missing,
        keep=keep,
        encoding=encoding,
    )
    with _opened(source, as_list(text), options) as (table, as_text, place):
        refuse_marked_rows(table, range(len(table.names)))
        frame = to_frame(table, as_text, dayfirst)
    frame.attrs["report"] = _report(table, f"Read {counted(len(frame), 'row')} from {place}")
    return frame


def read_named(
    source: Source,
    numbers: Sequence[Choice],
    others: Sequence[str],
    factors: Sequence[str],
    **settings: Any,
) -> "tuple[Column, pd.DataFrame]":
    """Columns of numbers, and others of any kind under the names given, in the rows that have all.

    Those among `factors` may mix numbers and words. The rest of the file is not looked at. The
    settings are those of `read_column`.
    """
    import pandas as pd

    from .frame import covariate_column

    with _opened(source, [*numbers, *others], Options(**settings)) as (table, indices, place):
        refuse_marked_rows(table, indices)
        values = np.column_stack([column_values(table, i) for i in indices[: len(numbers)]])
        named = zip(others, indices[len(numbers) :], strict=True)
        frame = pd.DataFrame(
            {name: covariate_column(table, i, is_factor=name in factors) for name, i in named}
        )
        is_complete = ~np.isnan(values).any(axis=1) & frame.notna().all(axis=1).to_numpy()
        if not is_complete.any():
            raise ValueError(f"no row has a value in each of {labels(table.names, indices)}")
    n_skipped = int(np.count_nonzero(~is_complete))
    rows = counted(len(values) - n_skipped, "row")
    read = f"Read {rows} from columns {labels(table.names, indices)} of {place}"
    if n_skipped:
        read += f"; {counted(n_skipped, 'incomplete row')} skipped"
    column = Column(
        values=values[is_complete],
        names=tuple(table.names[i] or f"column {i + 1}" for i in indices[: len(numbers)]),
        n_skipped=n_skipped,
        source=source_name(source),
        report=_report(table, read),
    )
    return column, frame[is_complete]


def _read_numbers(source: Source, wanted: list[Choice], options: Options, *, flat: bool) -> Column:
    with _opened(source, wanted, options) as (table, indices, place):
        indices = indices or [choose_column(table)]
        refuse_marked_rows(table, indices)
        columns = f"column{'s' if len(indices) > 1 else ''} {labels(table.names, indices)}"
        values = np.column_stack([column_values(table, i) for i in indices])
        values = values[~np.isnan(values).any(axis=1)]
        if not len(values):
            raise ValueError(f"there are no values in {columns}, or no row has them all")
    n_skipped = len(table.rows) - len(values)
    if len(table.names) == 1:  # in a lone column, an empty row between values is an empty cell
        n_skipped = table.row_numbers[-1] - table.row_numbers[0] + 1 - len(values)
    values = values[:, 0] if flat else values
    values.flags.writeable = False

    lone = len(indices) == 1
    read = f"Read {counted(len(values), 'value' if lone else 'row')} from {columns} of {place}"
    if n_skipped:
        cell = "missing value" if options.marks else "empty or NA cell"
        read += f"; {counted(n_skipped, cell if lone else 'incomplete row')} skipped"
    names = tuple(table.names[i] or f"column {i + 1}" for i in indices)
    return Column(
        values=values,
        names=names,
        n_skipped=n_skipped,
        source=source_name(source),
        report=_report(table, read),
    )


def _report(table: Table, read: str) -> str:
    return f"{read}; {', '.join(table.passed)} passed over" if table.passed else read


@contextlib.contextmanager
def _opened(
    source: Source, wanted: list[Choice], options: Options
) -> Iterator[tuple[Table, list[int], str]]:
    """The table, the wanted columns, and words for where it is. Errors inside name the file."""
    for choice in (*wanted, 1 if options.sheet is None else options.sheet):
        if isinstance(choice, bool) or not isinstance(choice, str | Integral):
            raise TypeError(f"a column or a sheet is chosen by name or by position, not {choice!r}")
    name = source_name(source)
    place = PurePath(name).name
    may_be_garbled = False
    try:
        content = read_content(source)
        if isinstance(content, bytes) and content.startswith(b"PK\x03\x04"):
            delimiter = None
            rows, sheet = workbook_rows(content, options.sheet)
            place = f"sheet {quoted(sheet)} of {place}"
        else:
            text = decode(content, options.encoding) if isinstance(content, bytes) else content
            may_be_garbled = text is not content and len(text) == len(content)  # a code page
            several = len(wanted) > 1 or "2" in map(str, wanted)
            rows, delimiter = text_rows(text, options, several=several)
        table = find_table(rows, delimiter, wanted, options)
        indices = [locate(column, table.names, "column") for column in wanted]
        if len(set(indices)) < len(indices):
            raise ValueError("the same column is asked for twice")
        yield table, indices, place
    except ValueError as error:
        message = str(error)
        if may_be_garbled and not message.isascii():
            message += f"; if the text is garbled, name its encoding with {option('encoding')}"
        raise ValueError(f"{name}: {message}") from error.__cause__
