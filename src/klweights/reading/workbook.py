"""Turn one sheet of an xlsx workbook into a grid."""

import io
import re
import zipfile
import zlib

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from .cells import is_number
from .grid import MAX_UNPACKED_BYTES, Grid, check_size, locate
from .messages import listed, option, quoted

_FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]{0,200}?\br=["']([A-Za-z]+)([0-9]+)["'][^<>]{0,200}(?<!/)>""")
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, OverflowError)


def workbook_grid(content: bytes, sheet: str | int | None) -> Grid:
    try:
        _check_archive(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is not None:
            return _sheet_grid(book, book.sheet_names[locate(sheet, book.sheet_names, "sheet")])
        return _only_sheet_with_numbers(book)
    except _DAMAGE as error:
        raise ValueError(f"the workbook is damaged or locked ({quoted(str(error))})") from error


def _check_archive(content: bytes) -> None:
    """calamine allocates the whole rectangle that a sheet's cells span, and ends the process if it cannot."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise ValueError("this archive is not an xlsx workbook; save the data as CSV or xlsx")
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError(f"the workbook unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6} MB")
        for member in archive.infolist():
            with archive.open(member) as part:
                _check_span(part.read(member.file_size + 1))


def _check_span(xml: bytes) -> None:
    # The sheet's own <dimension> will not do: it counts formatted empty cells, and some writers leave it wrong.
    columns, height = set(), 0
    for cell in _FILLED_CELL.finditer(xml):
        columns.add(cell[1])
        height = max(height, int(cell[2][:12]))
    width = max((_column_number(letters[:6].upper()) for letters in columns), default=0)
    check_size(height, height * width)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _only_sheet_with_numbers(book: CalamineWorkbook) -> Grid:
    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    grids = (_sheet_grid(book, name) for name in names)
    numeric = (grid for grid in grids if any(is_number(cell.strip()) for row in grid.rows for cell in row if cell))
    first = next(numeric, None)
    if first is None:
        raise ValueError("no visible sheet holds a number")
    if next(numeric, None):
        choices = listed([quoted(name) for name in names])
        raise ValueError(f"several sheets hold numbers; choose among {choices} with {option('sheet')}")
    return first


def _sheet_grid(book: CalamineWorkbook, name: str) -> Grid:
    rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False, preserve_errors=True)
    return Grid([tuple(map(_as_text, row)) for row in rows], sheet=name)


def _as_text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if not isinstance(cell, float):
        return str(cell)
    if cell.is_integer():
        return str(int(cell))
    # Exact, and free of a decimal mark (3.52 is 352e-2), so that it reads the same beside text cells such as 3,6.
    mantissa, _, exponent = repr(cell).partition("e")
    whole, _, fraction = mantissa.partition(".")
    return f"{whole}{fraction}e{int(exponent or 0) - len(fraction)}"
