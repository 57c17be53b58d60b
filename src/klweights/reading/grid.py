"""The rows of text cells that text files and workbooks both become, and the limits on their size."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from .messages import listed, quoted

MAX_BYTES = 50_000_000
MAX_UNPACKED_BYTES = 200_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 16_384  # as in Excel
MAX_CELLS = 10_000_000

SAMPLE = 300  # rows that are enough to tell a layout; every row is still checked when it is read

type Row = tuple[str, ...]


@dataclass(frozen=True)
class Grid:
    """All rows of a file, empty ones too, so that row i is the user's row i + 1."""

    rows: list[Row]
    delimiter: str | None = None  # None for a single column or a sheet; " " for runs of white space
    sheet: str | None = None


def check_size(n_rows: int, n_cells: int, n_columns: int = 1) -> None:
    if n_columns > MAX_COLUMNS:
        raise ValueError(f"the table has more than the limit of {MAX_COLUMNS:,} columns")
    if n_rows > MAX_ROWS:
        raise ValueError(f"the table has more than the limit of {MAX_ROWS:,} rows")
    if n_cells > MAX_CELLS:
        raise ValueError(f"the table spans more than the limit of {MAX_CELLS:,} cells")


def both_ends[T](items: list[T]) -> list[T]:
    return items if len(items) <= 2 * SAMPLE else items[:SAMPLE] + items[-SAMPLE:]


def folded(name: str) -> str:
    """A name without its letter case, and with spaces and underscores alike."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def locate(wanted: str | int, names: Sequence[str], kind: str) -> int:
    """Find a column or a sheet by its name or, failing that, by its position from 1."""
    if isinstance(wanted, str):
        matches = [i for i, name in enumerate(names) if name == wanted]
        matches = matches or [i for i, name in enumerate(names) if folded(name) == folded(wanted)]
        if len(matches) > 1:
            positions = listed([str(i + 1) for i in matches])
            raise ValueError(f"several {kind}s are named {quoted(wanted)}, so choose by position ({positions})")
        if matches:
            return matches[0]
    if re.fullmatch("[0-9]{1,9}", str(wanted)) and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    choices = listed([label(names, i) for i in range(len(names))])
    raise ValueError(f"there is no {kind} {wanted!r}; choose by name or by position from 1 among {choices}")


def label(names: Sequence[str], index: int) -> str:
    return quoted(names[index]) if names[index] else str(index + 1)
