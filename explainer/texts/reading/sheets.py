"""Spreadsheets: xlsx, xls and ods."""

import io
import re
from collections.abc import Iterator, Sequence

from explainer.core.errors import Cure, ExplainerError, first_line, listed
from explainer.texts.reading.archives import File
from explainer.texts.reading.cells import to_cell
from explainer.texts.reading.grid import Grid, ReadOptions, Unsettled, key

_XLSX_CELL = re.compile(rb'<(?:\w+:)?c\b[^<>]* r="([A-Z]{1,3})(\d{1,7})"[^<>]*(?<!/)>')
_ODS_TAG = re.compile(rb"<table:(?:covered-)?table(-row|-cell)?(?![\w-])[^<>]*>")
_MOST_EMPTY_CELLS = 10_000_000  # calamine holds a sheet as a full rectangle, at 32 bytes a cell
_CHOOSE = Cure("sheet", "Choose one with --sheet.")


def is_workbook(content: bytes, parts: Sequence[File]) -> bool:
    """Whether the content is xls, or a zip with the `parts` of xlsx or ods."""
    tops = {part.path.parts[0].lower() for part in parts if content.startswith(b"PK")}
    return content.startswith(b"\xd0\xcf\x11\xe0") or bool(tops & {"xl", "[content_types].xml", "content.xml"})


def from_workbook(content: bytes, parts: Sequence[File], name: str, options: ReadOptions) -> Grid:
    """A grid of the sheet that the user named, or of the only one that holds data."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    _refuse_sparse_sheets(parts, name)
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        # Excel offers no way to show a "very hidden" sheet, so only one who names it can mean it.
        shown = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible != SheetVisibleEnum.VeryHidden]
        named = [title for title in workbook.sheet_names if key(title) == key(options.sheet or "")]
        titles = shown if options.sheet is None else named
        if not titles:
            raise ExplainerError(f"{name} has no sheet {options.sheet!r}, only {listed(shown)}.", _CHOOSE)
        sheets = {title: workbook.get_sheet_by_name(title).to_python(skip_empty_area=False) for title in titles}
    except CalamineError as error:
        cure = "If it has a password or is damaged, save it again as xlsx or CSV."
        raise ExplainerError(f"Cannot read {name} as a spreadsheet: {first_line(error)}. {cure}") from error
    # Empty sheets, and covers of a few lines beside a real table, are no rivals.
    sizes = {title: sum(bool(str(value).strip()) for row in rows for value in row) for title, rows in sheets.items()}
    rivals = [title for title, size in sizes.items() if size == max(sizes.values()) or size > 5]
    if len(rivals) > 1 and any(sizes.values()):
        raise Unsettled(f"{name} has data in {listed(rivals)}.", _CHOOSE)
    records = [(row, [*map(to_cell, values)]) for row, values in enumerate(sheets[rivals[0]], 1)]
    return Grid(f"the sheet {rivals[0]!r}", records, took_sheet=True)


def _refuse_sparse_sheets(parts: Sequence[File], name: str) -> None:
    """Refuse what calamine would abort on. A sheet's stated size may be missing or wrong, so its cells are counted."""
    for part in parts:
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml|content\.xml", path := str(part.path)):
            height = width = count = 0
            for row, column in (_ods_cells if path == "content.xml" else _xlsx_cells)(part.read()):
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
