"""Find the titles, the header and the body of a grid."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

from .cells import MISSING, YEARS, counts_rows, is_name, is_number, is_quantity, to_numbers, whole_number
from .grid import SAMPLE, Grid, Row, both_ends, check_size, folded
from .messages import counted, option, quoted


@dataclass(frozen=True)
class Table:
    names: list[str]  # one for each column; "" where it has none
    rows: list[Row]  # the body, without its empty rows
    row_numbers: list[int]  # as an editor or a spreadsheet shows them
    n_titles: int
    n_footnotes: int

    def cells(self, index: int, start: int = 0) -> list[str]:
        return [row[index].strip() if index < len(row) else "" for row in self.rows[start:]]


def find_table(grid: Grid, header: bool | None, wanted: Sequence[str | int]) -> Table:
    filled = [bool("".join(row).strip()) for row in grid.rows]
    rows, numbers = list(compress(grid.rows, filled)), list(compress(range(1, len(filled) + 1), filled))
    if not rows:
        raise ValueError("there are no values: it is empty")
    width = max(map(len, rows))
    check_size(len(rows), len(rows) * width, width)

    sample = [_trimmed(row) for row in both_ends(rows)]
    top = _Top(sample[:SAMPLE], numbers, _numeric_columns(sample), _usual([len(row) for row in sample]))
    at = None if header is False else top.find_header(header, wanted)
    n_titles = top.count_titles() if at is None else at
    start, end = n_titles + (at is not None), len(rows)
    while end > start + 1 and len(rows[end - 1]) == 1 and top.width > 1 and _is_footnote(rows[end - 1][0].strip()):
        end -= 1
    body, numbers = rows[start:end], numbers[start:end]
    if not body:
        raise ValueError(f"there are no values below the header {quoted(', '.join(sample[start - 1]))}")

    names = [] if at is None else _names(rows[at], body, grid.delimiter)
    if grid.delimiter:
        _refuse_ragged(body, numbers, names, grid.delimiter)
    names += [""] * (max(map(len, body)) - len(names))
    return Table(names, body, numbers, n_titles, len(rows) - end)


def _trimmed(row: Row) -> list[str]:
    cells = [cell.strip() for cell in row]
    while not cells[-1]:
        cells.pop()
    return cells


def _usual[T](items: list[T]) -> T:
    return Counter(reversed(items)).most_common(1)[0][0]  # ties go to the bottom, away from the titles


def _numeric_columns(sample: list[list[str]]) -> tuple[int, ...]:
    """Where a usual row of data has its numbers."""
    shapes = [tuple(i for i, cell in enumerate(row) if is_number(cell)) for row in sample]
    return _usual([shape for shape in shapes if shape] or [(len(sample[-1]) - 1,)])


def _is_footnote(cell: str) -> bool:
    return is_name(cell) and not is_number(cell[-1])


@dataclass(frozen=True)
class _Top:
    """The first filled rows of a table, with the shape of its data."""

    rows: list[list[str]]
    numbers: list[int]
    numeric: tuple[int, ...]
    width: int

    def over_numbers(self, at: int) -> list[str]:
        return [self.rows[at][i] if i < len(self.rows[at]) else "" for i in self.numeric]

    def is_title(self, at: int) -> bool:
        """One cell of text, at the left of a table that has more columns."""
        row = self.rows[at]
        if self.width == 1 or any(row[:-1]) or len(row) >= self.width:
            return False
        return row[-1] not in MISSING and not is_quantity(row[-1])

    def count_titles(self) -> int:
        return next((at for at in range(len(self.rows)) if not self.is_title(at)), 0)

    def find_header(self, header: bool | None, wanted: Sequence[str | int]) -> int | None:
        """The last row of names above the first row with all its numbers."""
        end = next((at for at in range(len(self.rows)) if all(map(is_number, self.over_numbers(at)))), len(self.rows))
        names = {folded(name) for name in wanted if isinstance(name, str) and not is_quantity(name)}
        for at in reversed(range(end)):
            if names and names <= {folded(cell) for cell in self.rows[at]}:
                return at
        worded = [at for at in range(end) if self._has_names(at)]
        if end == len(self.rows) and worded:  # no numbers at all: errors should still use the names
            return worded[0]
        if worded:
            if not header and len(worded) > 1:
                self._refuse_word_under_header(worded[-2], worded[-1], end)
            return worded[-1]
        first = self.count_titles()
        if header:
            return max(first, end - 1) if end < len(self.rows) else first
        if len(self.rows[first]) > 1 and self.rows[first] == ["", *map(str, range(len(self.rows[first]) - 1))]:
            return first  # what pandas writes for unnamed columns
        self._refuse_doubtful_first_row(first)
        return None

    def _has_names(self, at: int) -> bool:
        cells = self.over_numbers(at)
        n_names, n_numbers = sum(map(is_name, cells)), sum(map(is_number, cells))
        return n_names > n_numbers and not self.is_title(at)

    def _refuse_word_under_header(self, above: int, at: int, first_data: int) -> None:
        """In `level / abc / 3.5`, abc may be a name under a title or a bad value under a name."""
        if self.numbers[at] - self.numbers[above] > at - above:  # an empty row sets the title apart
            return
        pairs = zip(self.rows[at], self.rows[first_data], strict=False)
        if sum(is_name(cell) and (is_number(below) or below[:1].isdigit()) for cell, below in pairs) > 1:
            return
        word, title = (next(filter(is_name, self.over_numbers(row))) for row in (at, above))
        is_phrase = " " in title and not title.endswith((")", "]"))  # not one word, nor a name with its unit
        if self.width > 1 or not is_phrase or is_number(word.split()[-1]):
            raise ValueError(
                f"{quoted(word)} in row {self.numbers[at]} is not a number; "
                f"if that row names the columns, pass {option('header', True)}"
            )

    def _refuse_doubtful_first_row(self, at: int) -> None:
        """Columns may be named by numbers, years above all."""
        cells = self.over_numbers(at)
        below = [self.over_numbers(i) for i in range(at + 1, len(self.rows))]
        lone_year = len(below) > 2 and any(
            whole_number(cell) in YEARS and not _reaches_thousands([row[i] for row in below])
            for i, cell in enumerate(cells)
        )
        if lone_year or any(map(is_name, cells)):
            raise ValueError(
                f"row {self.numbers[at]} ({quoted(', '.join(self.rows[at]))}) could hold names or values; "
                f"pass {option('header', True)} or {option('header', False)}"
            )


def _reaches_thousands(cells: list[str]) -> bool:
    return bool((abs(to_numbers([cell.replace(",", ".") for cell in cells], ".")) >= 1000).any())


def _names(row: Row, body: list[Row], delimiter: str | None) -> list[str]:
    names = [" ".join(cell.split()) for cell in row]
    if names[0] == "#" and len(names) > len(body[0]):  # NumPy writes its header as a comment
        del names[0]
    names[0] = names[0].removeprefix("# ")
    if delimiter != "," and len(names) + 1 == len(body[0]) and counts_rows([row[0] for row in body[:SAMPLE]]):
        names.insert(0, "")  # R gives its row numbers no name
    return names


def _refuse_ragged(body: list[Row], numbers: list[int], names: list[str], delimiter: str) -> None:
    """A cell too many or too few moves values into the wrong column."""
    width = len(names) or len(_trimmed(body[0]))
    # Under a header that ends in a comma, the split halves of 3,52 would still fit.
    named = len(_trimmed(tuple(names))) if delimiter == "," and any(names) else width
    usual = len(body[0])
    if named == width == usual and len(set(map(len, body))) == 1:
        return
    for number, row in zip(numbers, body, strict=True):
        if names:
            too_many = "".join(row[width:]).strip() or "".join(row[named:]).strip().isdigit()
            too_few = len(row) < width and (delimiter == " " or (len(row) == 1 and not is_number(row[0].strip())))
        else:
            too_many, too_few = "".join(row[usual:]).strip(), len(row) < width
        if too_many or too_few:
            other = f"the header has {named}" if names else f"row {numbers[0]} has {usual}"
            raise ValueError(
                f"row {number} has {counted(len(_trimmed(row)), 'cell')} where {other}; "
                f"mend that row or, if {delimiter!r} does not separate the columns, pass {option('delimiter')}"
            )
