"""Read the numbers of one column, refusing whatever is not an observation."""

import math
import re
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from .cells import MISSING, counts_rows, find_decimal, is_number, to_numbers
from .grid import both_ends, label
from .layout import Table
from .messages import option, quoted

_SUMMARY = re.compile(
    r"(?:(?:grand |sub-? ?)?totals?(?: .*)?|sum|summe|gesamt|mean|average|avg|mittelwert|moyenne|median"
    r"|(?P<also_a_name>min|max|minimum|maximum|sd|std|stdev|count|n))[:.]?",
    re.IGNORECASE,
)
_SUMMARY_ROWS = 10


def column_values(table: Table, index: int, decimal: str | None, delimiter: str | None) -> NDArray[np.float64]:
    """One number for each row of the body, NaN where the cell is empty or NA."""
    cells = table.cells(index)
    present = [cell not in MISSING for cell in cells]
    filled = list(compress(cells, present))
    if not filled:
        raise ValueError(f"column {label(table.names, index)} has no values")
    decimal = decimal or find_decimal(filled, commas_nearby=delimiter == ";" or _has_decimal_commas(table))
    values = np.full(len(cells), np.nan)
    mask = np.array(present)
    values[mask] = to_numbers(filled, decimal)

    bad = np.flatnonzero(mask & ~np.isfinite(values))
    if bad.size:
        at = int(bad[0])
        where = f"{quoted(cells[at])} in row {table.row_numbers[at]} of column {label(table.names, index)}"
        if math.isinf(values[at]):
            raise ValueError(f"{where} is too large a number")
        if is_number(cells[at]):
            raise ValueError(f"{where} is not a number when the decimal mark is {decimal!r}")
        hint = f"; if that row names the columns, pass {option('header', True)}"
        raise ValueError(f"{where} is not a number{hint if at == 0 and not any(table.names) else ''}")
    _refuse_summary_rows(table, index, values)
    return values


def _has_decimal_commas(table: Table) -> bool:
    cells = (cell.strip() for row in both_ends(table.rows) for cell in row if "," in cell)
    return any(is_number(cell, ",") and not is_number(cell, ".") for cell in cells)


def _refuse_summary_rows(table: Table, index: int, values: NDArray[np.float64]) -> None:
    """A total or a mean at either end of the table would pass for one more observation."""
    last = len(values) - 1
    for at in sorted({0, *range(max(last - _SUMMARY_ROWS, 0), last + 1)}):
        for i, cell in enumerate(table.rows[at]):
            if not math.isnan(values[at]) and _is_summary_label(table, i, cell.strip()):
                raise ValueError(
                    f"row {table.row_numbers[at]} is marked {quoted(cell)}, so it is no observation; remove that row"
                )

    for i in range(len(table.names)):
        cells = table.cells(i, start=-_SUMMARY_ROWS)
        unnumbered = not re.search("[0-9]", cells[-1]) and all(map(is_number, cells[:-1]))
        if unnumbered and not math.isnan(values[last]) and counts_rows(cells, at_least=_SUMMARY_ROWS - 1):
            raise ValueError(
                f"row {table.row_numbers[last]} lacks the year or index of the rows above, as a total would; "
                "fill that in or remove the row"
            )

    labelled = any(cell.strip() for i, cell in enumerate(table.rows[last]) if i != index)
    others = values[:last][~np.isnan(values[:last])]
    # Among few, tied or signed values, or with one that dwarfs the rest, the last can equal the sum by chance.
    if not labelled and np.unique(others[:1000]).size >= 5 and 0 <= others.min() <= others.max() < 0.9 * values[last]:
        with np.errstate(over="ignore"):
            if math.isclose(others.sum(), values[last], rel_tol=1e-12):
                raise ValueError(f"row {table.row_numbers[last]} holds the total of the rows above; remove that row")


def _is_summary_label(table: Table, index: int, cell: str) -> bool:
    match = _SUMMARY.fullmatch(cell)
    if not match:
        return False
    cells = table.cells(index)
    sample = both_ends(cells)
    if 2 * sum(other[:1].isdigit() for other in sample) > len(sample):  # among years or dates
        return True
    return not match["also_a_name"] and cells.count(cell) == 1  # Max is a person, and a repeated word a category
