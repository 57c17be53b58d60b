"""Choose the column of values when the user names none."""

import re
from itertools import islice

from .cells import MISSING, counts_rows, is_number, is_quantity, whole_number
from .grid import SAMPLE, folded, label
from .layout import Table
from .messages import listed, option

_INDEX_NAME = re.compile(
    r"(water |calendar )?year|yr|jahr|jaar|ann[ée]e|a[ñn]o|anno|år|month|day|date"
    r"|index|idx|row|rownames|nr|#|unnamed: 0|patient|subject|(.+ )?id"
)


def choose_column(table: Table) -> tuple[int, list[int]]:
    """Return the one column of values, and the year or index columns passed over for it."""
    if len(table.names) == 1:
        return 0, []
    filled = {
        i: list(islice((cell for cell in table.cells(i) if cell not in MISSING), SAMPLE))
        for i in range(len(table.names))
    }
    in_use = [i for i, cells in filled.items() if cells or table.names[i]]
    if len(in_use) == 1:
        return in_use[0], []

    # A column of spoilt numbers counts too: passing over it would read its neighbour in its place.
    numeric = [i for i in in_use if any(map(is_number, filled[i])) or _mostly_quantities(filled[i])]
    if not numeric:
        raise ValueError(f"no column holds numbers; if the columns are split wrongly, pass {option('delimiter')}")
    named = [i for i in numeric if _is_named_index(table.names[i], filled[i])]
    values = [i for i in numeric if i not in named]
    if not named or len(in_use) > 2:  # beside a named year and nothing else, even 1, 2, 3 are values
        values = [i for i in values if not counts_rows(filled[i])]
    if len(values) == 1:
        return values[0], [i for i in numeric if i not in values]

    if len(table.rows) == 1 and not any(table.names):
        raise ValueError("the numbers stand side by side in one row; put each in a row of its own")
    if len(numeric) == 1:
        problem, choices = (
            f"only column {label(table.names, numeric[0])} holds numbers, and it looks like an index",
            in_use,
        )
    else:
        problem, choices = "several columns hold numbers", numeric
    raise ValueError(
        f"{problem}; choose among {listed([label(table.names, i) for i in choices])} with {option('column')}"
    )


def _mostly_quantities(cells: list[str]) -> bool:
    return 2 * sum(map(is_quantity, cells)) > len(cells)


def _is_named_index(name: str, cells: list[str]) -> bool:
    return bool(_INDEX_NAME.fullmatch(folded(name))) and all(
        whole_number(cell) is not None for cell in cells if is_number(cell)
    )
