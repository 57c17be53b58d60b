"""Turn a table into a DataFrame of number, date and text columns."""

import re

import pandas as pd

from ...data.arrays import are_whole
from .cells import DATE, MISSING, is_name, is_number, is_quantity, mostly
from .limits import both_ends
from .messages import quoted
from .table import Table
from .values import column_values

_MISSING_TEXT = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan"}  # but Na and Nan are words
_CODE = re.compile(r"0\d+|[1-9]\d{15,}")  # as a number it would lose its first or last digits
_LONG_CODE = 5  # from this length on, codes of one column may differ in length
_MONTHS = 12


def to_frame(table: Table, text: list[int], dayfirst: bool | None) -> pd.DataFrame:
    columns: dict[str, pd.Series] = {}
    for i, name in enumerate(table.names):
        cells = table.cells(i)
        if not name and not any(cells):
            continue
        if not name or name in columns:
            name = f"column {i + 1}"
        try:
            columns[name] = _texts(cells) if i in text else _typed(table, i, cells, dayfirst)
        except ValueError as error:
            choice = name if name == table.names[i] else i + 1
            raise ValueError(f"{error}; to read the column as text, pass text={choice!r}") from None
    return pd.DataFrame(columns)


def covariate_column(table: Table, index: int, *, is_factor: bool) -> pd.Series:
    cells = table.cells(index)
    marks = MISSING | table.options.marks
    if is_factor and not all(is_number(cell) or cell in marks for cell in set(cells)):
        return _texts(["" if cell in table.options.marks else cell for cell in cells])
    try:
        return _typed(table, index, cells, None)
    except ValueError as error:
        raise ValueError(f"{error}; if the column holds groups, put it in C()") from None


def _typed(table: Table, index: int, cells: list[str], dayfirst: bool | None) -> pd.Series:
    filled = [cell for cell in cells if cell not in MISSING]
    sample = both_ends(filled)
    if mostly(DATE.fullmatch, sample):
        return _dates(table, index, cells, dayfirst)
    # Counted also without repeats, since one word such as `dry` may fill most of a column.
    are_words = mostly(is_name, sample) and mostly(is_name, list(set(sample)))
    if filled and (are_words or not any(map(_is_measured, sample)) or _are_codes(filled)):
        return _texts(cells)
    values = pd.Series(column_values(table, index))
    return values.astype("int64") if are_whole(values.to_numpy()) else values


def _is_measured(cell: str) -> bool:
    """3 and <0.5 are measurements, whereas 10 mg and 1st may well be labels."""
    return is_number(cell) or (is_quantity(cell) and bool(re.search(r"\d\D\d", cell)))


def _are_codes(cells: list[str]) -> bool:
    """Station 01594440 is a code, but a stray 03 among 1, 2 and 4 is a number."""
    if not all(map(str.isalnum, cells)):
        return False
    lengths = [len(cell) for cell in cells if _CODE.fullmatch(cell)]
    return bool(lengths) and min(map(len, cells)) >= min(*lengths, _LONG_CODE)


def _texts(cells: list[str]) -> pd.Series:
    missing = _MISSING_TEXT
    if all(re.fullmatch("[A-Z]{2}", cell) for cell in set(cells) - missing):
        missing = missing - {"NA"}  # among US and DE, it is Namibia
    return pd.Series([None if cell in missing else cell for cell in cells])


def _dates(table: Table, index: int, cells: list[str], dayfirst: bool | None) -> pd.Series:
    # One spelling and one order throughout: left to itself, pandas chooses for each cell anew.
    spellings = [match.lastgroup if (match := DATE.fullmatch(cell)) else None for cell in cells]
    spelling = next(filter(None, spellings))
    texts = pd.Series(cells).where([other == spelling for other in spellings])
    if spelling == "year_last":
        parts = texts.str.extract(r"(?P<left>\d+)\D(?P<right>\d+)").astype(float)
        doubtful = texts[abs(parts.left - parts.right) > 0]
        if dayfirst is None and doubtful.size and not (parts > _MONTHS).any(axis=None):
            raise ValueError(
                f"{quoted(doubtful.iloc[0])} in {table.place(doubtful.index[0], index)} could have "
                "its day or its month first; pass dayfirst=True or dayfirst=False"
            )
        if dayfirst is None:
            dayfirst = bool((parts.left > _MONTHS).any())
        texts = texts.where((parts.right if dayfirst else parts.left) <= _MONTHS)
    dates = pd.to_datetime(
        texts,
        format="ISO8601" if spelling == "year_first" else "mixed",
        dayfirst=bool(dayfirst) and spelling == "year_last",
        utc=bool(texts.str.contains(r":\d\d.*(?:Z|UTC|GMT|[-+]\d+)").any()),
        errors="coerce",
    )
    if bad := [at for at in dates.index[dates.isna()] if cells[at] not in MISSING]:
        raise ValueError(
            f"{quoted(cells[bad[0]])} in {table.place(bad[0], index)} is not a date like the "
            f"others; to skip such cells, pass missing={quoted(cells[bad[0]])}"
        )
    return dates
