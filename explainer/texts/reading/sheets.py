"""Spreadsheets: xlsx, xls and ods."""

import io
import re
import zipfile
from collections.abc import Iterator

from explainer.core import limits
from explainer.core.errors import Cure, ExplainerError, first_line, listed
from explainer.texts.reading.grid import Grid, ReadOptions, Unsettled, filled, key, to_cell

_XLSX_CELL = re.compile(rb'<(?:\w+:)?c\b[^<>]* r="([A-Z]{1,3})(\d{1,7})"[^<>]*(?<!/)>')
_ODS_TAG = re.compile(rb"<table:(?:covered-)?table(-row|-cell)?(?![\w-])[^<>]*>")
_MOST_EMPTY_CELLS = 10_000_000  # calamine holds a sheet as a full rectangle, at 32 bytes a cell
_CHOOSE = Cure("sheet", "Choose one with --sheet.")


def is_workbook(content: bytes) -> bool:
    """xlsx and ods are zips, with parts of fixed names."""
    if not content.startswith(b"PK\x03\x04"):
        return content.startswith(b"\xd0\xcf\x11\xe0")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = {name.replace("\\", "/").partition("/")[0].lower() for name in archive.namelist()}
    return bool(parts & {"xl", "[content_types].xml", "content.xml"})


def from_workbook(content: bytes, name: str, options: ReadOptions) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if content.startswith(b"PK"):
            _check_unpacked(content, name)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        # Excel offers no way to show a "very hidden" sheet, so only one who names it can mean it.
        shown = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible != SheetVisibleEnum.VeryHidden]
        named = [title for title in workbook.sheet_names if key(title) == key(options.sheet or "")]
        titles = shown if options.sheet is None else named
        if not titles:
            raise ExplainerError(f"{name} has no sheet {options.sheet!r}, only {listed(shown)}.", _CHOOSE)
        sheets = {title: workbook.get_sheet_by_name(title).to_python(skip_empty_area=False) for title in titles}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ExplainerError(
            f"Cannot read {name} as a spreadsheet: {first_line(error)}. If it has a "
            "password or is damaged, save it again as xlsx or CSV."
        ) from error
    # Empty sheets, and covers of a few lines beside a real table, are no rivals.
    sizes = {
        title: sum(len(filled(to_cell(value) for value in row if value != "")) for row in sheets[title])
        for title in titles
    }
    rivals = [title for title, size in sizes.items() if size == max(sizes.values()) or size > 5]
    if len(rivals) > 1 and any(sizes.values()):
        raise Unsettled(f"{name} has data in {listed(rivals)}.", _CHOOSE)
    records = [(row, [*map(to_cell, values)]) for row, values in enumerate(sheets[rivals[0]], 1)]
    return Grid(f"the sheet {rivals[0]!r}", records, took_sheet=True)


def _check_unpacked(content: bytes, name: str) -> None:
    """Refuse what calamine would abort on. A sheet's stated size may be missing or wrong, so its cells are counted."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.check_size(f"{name}, unpacked,", sum(member.file_size for member in archive.infolist()))
        for path in filter(re.compile(r"xl/worksheets/[^/]+\.xml|content\.xml").fullmatch, archive.namelist()):
            height = width = count = 0
            for row, column in (_ods_cells if path == "content.xml" else _xlsx_cells)(archive.read(path)):
                height, width, count = max(height, row), max(width, column), count + 1
            if height * width - count > _MOST_EMPTY_CELLS:
                raise ExplainerError(
                    f"A sheet of {name} is nearly empty, but reaches to row {height} and column {width}. Delete the "
                    "stray cells there (Ctrl+End leads to them), or copy the table into a new file."
                )


def _xlsx_cells(sheet: bytes) -> Iterator[tuple[int, int]]:
    """The row and column of each filled cell, from 1."""
    for cell in _XLSX_CELL.finditer(sheet):
        yield int(cell[2]), sum((letter - 64) * 26**place for place, letter in enumerate(reversed(cell[1])))


def _ods_cells(document: bytes) -> Iterator[tuple[int, int]]:
    """The row and column of each filled cell, from 1. Of a repeated cell, those of its last copy."""
    row = column = 0
    for tag in _ODS_TAG.finditer(document):
        copies = int(repeated[1]) if (repeated := re.search(rb'-repeated="(\d{1,12})"', tag[0])) else 1
        row, column = (row, column + copies) if tag[1] == b"-cell" else (row + copies if tag[1] else 0, 0)
        if b"value-type=" in tag[0]:
            yield row, column
