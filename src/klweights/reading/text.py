"""Split text into a grid, finding its delimiter."""

import csv
import io
import re

from .cells import MISSING, counts_rows, is_name, is_number, is_quantity
from .grid import SAMPLE, Grid, Row, both_ends, check_size
from .messages import option, quoted

_NO_DELIMITER = "\0"  # no text holds it, so the csv module takes off the quotes and splits nothing
_LONG_INDEX = 10  # whole parts that count this far in ones are no accident
_LONGEST_SAMPLED_LINE = 2000


def text_grid(text: str, delimiter: str | None, decimal: str | None, *, several: bool) -> Grid:
    """`several` says that the caller asked for a column past the first, so that there must be more than one."""
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    text = text.lstrip("\ufeff").rstrip("\x1a\n")
    if text.startswith("```"):  # pasted with its Markdown fence
        text = re.sub(r"(?m)^```\w*$", "", text).rstrip("\n")
    check_size(text.count("\n") + 1, 0)
    if declared := re.match(r'"?sep=([^\w\n"])"?\n', text, re.IGNORECASE):  # Excel's convention
        text, delimiter = text[declared.end() - 1 :], delimiter or declared[1]
    if delimiter is None:
        sample = [line[:_LONGEST_SAMPLED_LINE].strip() for line in both_ends(text.split("\n"))]
        delimiter = _find_delimiter(sample, decimal, several)
    rows = _split(text, delimiter)
    if len(rows) <= text.count("\n"):
        _refuse_swallowed_rows(rows, delimiter)
    return Grid(rows, delimiter)


def _split(text: str, delimiter: str | None) -> list[Row]:
    if delimiter == " ":
        text = re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]{2,}|\t", " ", text))
    check_size(0, text.count(delimiter or _NO_DELIMITER) + text.count("\n"))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter or _NO_DELIMITER, skipinitialspace=True)
    try:
        return list(map(tuple, reader))
    except csv.Error:
        raise ValueError(f"a cell near row {reader.line_num} is too long, or a quote above it never closes") from None


def _cells(line: str, delimiter: str | None) -> list[str]:
    return [cell.strip() for row in _split(line, delimiter) for cell in row]


def _refuse_swallowed_rows(rows: list[Row], delimiter: str | None) -> None:
    """A stray quote turns the rows below it into one cell, which would lose their values unseen."""
    for number, row in enumerate(rows, 1):
        for line in (line for cell in row if "\n" in cell for line in cell.split("\n")[1:SAMPLE]):
            cells = _cells(line, delimiter)
            if len(cells) >= len(row) and any(map(is_number, cells)):
                raise ValueError(f"a quote in row {number} is not closed on its line and takes in the rows below")


def _find_delimiter(sample: list[str], decimal: str | None, several: bool) -> str | None:
    lines = [line for line in sample if line]
    split = {mark: [_cells(line, mark) for line in lines] for mark in "\t;|, "}
    numeric = {mark: sum(len(row) > 1 and any(map(is_number, row)) for row in rows) for mark, rows in split.items()}

    def splits_most(mark: str) -> bool:
        return 2 * sum(len(row) > 1 for row in split[mark]) > len(lines)

    for mark in "\t;|":  # never part of a number, so they go before commas and spaces
        if 2 * numeric[mark] > numeric[","] or (splits_most(mark) and mark in lines[0]):
            return mark
    spaced = [row for row in split[" "] if _is_spaced_data(row)]
    n_lone = sum(is_number(line) and " " not in line for line in lines)
    if len(spaced) > max(numeric[","] / 2, n_lone) and _spaces_win(split, spaced):
        return None if _is_one_column(sample, " ", decimal, several) else " "
    if numeric[","]:
        return None if _is_one_column(sample, ",", decimal, several) else ","
    return "," if splits_most(",") else None


def _is_spaced_data(row: list[str]) -> bool:
    """Tell `1912 3.5` from `1912, 3.5`, `3.5 mm`, `< 0.5` and a sentence that ends in a number."""
    if len(row) < 2 or any(cell.endswith(",") or cell.startswith(",") for cell in row):
        return False
    return sum(map(is_number, row)) > 1 or (row[0][:1].isalnum() and (is_number(row[-1]) or row[-1] in MISSING))


def _spaces_win(split: dict[str, list[list[str]]], spaced: list[list[str]]) -> bool:
    """Settle lines such as `Site 1,35`, which split well at either mark."""
    torn = [row for row in spaced if "," in "".join(row) and not all(map(is_number, row))]
    if 2 * len(torn) <= len(spaced):
        return True
    headers = [row for row in split[","] if all(map(is_name, row))]
    if not headers:
        line = quoted(" ".join(torn[0]))
        raise ValueError(f"{line} could be split at commas or at spaces; pass {option('delimiter')}")
    return len(headers[-1]) == 1


def _is_one_column(sample: list[str], mark: str, decimal: str | None, several: bool) -> bool:
    """Is `mark`, a comma or a space, inside numbers (3,52 or 1 234) and not between two columns?"""
    marked = [line for line in sample if len(_cells(line, mark)) > 1 and not is_name(line)]
    whole = [line for line in marked if (is_number(line, decimal) if decimal else is_quantity(line))]
    pairs = (_cells(line, mark) for line in marked if line not in whole)
    if several or 2 * len(whole) < max(len(marked), 1):
        return False
    if any(all(is_number(cell) or cell in MISSING for cell in cells) for cells in pairs):
        return False

    start = next(i for i, line in enumerate(sample) if is_quantity(line))
    above = next((line for line in reversed(sample[:start]) if not line or is_name(line.strip('"'))), "")
    n_names = len(_cells(above, mark))
    indexed = counts_rows([line.split(mark)[0] for line in whole], at_least=_LONG_INDEX)
    # Two columns would not have a row of one number (4), nor a second number with a leading zero (4,03).
    joined = any(re.search(f"{mark}0[0-9]", line) or (is_number(line) and mark not in line) for line in sample[start:])

    if indexed and n_names != 1 and not (decimal and n_names == 0):
        return False
    if decimal == "," or (decimal and n_names < 2) or (n_names == 1 and not indexed):
        return True
    if joined and not indexed and (n_names == 0 or mark == " " or ", " in above):
        return True
    if n_names == 2 and not joined and ", " not in above:
        return False
    raise ValueError(
        f"{quoted(whole[0])} could be one number or two columns; for one number give its decimal mark with "
        f"{option('decimal')}, for two columns pass {option('delimiter', mark)}"
    )
