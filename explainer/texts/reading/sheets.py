"""Spreadsheets: xlsx, xls and ods."""

import io
import re
import zipfile

from explainer.core import limits
from explainer.core.errors import Cure, ExplainerError, first_line, listed
from explainer.texts.reading.grid import Grid, ReadOptions, Unsettled, filled, key, to_cell

_LAST_CELL = re.compile(rb'<dimension ref="[A-Z0-9]+:([A-Z]{1,3})(\d{1,7})"')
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
        titles = (
            shown if options.sheet is None else [one for one in workbook.sheet_names if key(one) == key(options.sheet)]
        )
        if not titles:
            raise ExplainerError(f"{name} has no sheet {options.sheet!r}, only {listed(shown)}.", _CHOOSE)
        sheets = {title: workbook.get_sheet_by_name(title).to_python(skip_empty_area=False) for title in titles}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ExplainerError(
            f"Cannot read {name} as a spreadsheet: {first_line(error)}. If it has a "
            "password or is damaged, save it again as xlsx or CSV."
        ) from error
    grids = [
        Grid(
            f"the sheet {title!r}", [(row, [to_cell(value) for value in values]) for row, values in enumerate(rows, 1)]
        )
        for title, rows in sheets.items()
    ]
    # Empty sheets, and covers of a few lines beside a real table, are no rivals.
    cells = [sum(len(filled(cells)) for _, cells in grid.records) for grid in grids]
    rivals = [index for index, count in enumerate(cells) if count == max(cells) or count > 5]
    if len(rivals) > 1 and max(cells):
        raise Unsettled(f"{name} has data in {listed(titles[index] for index in rivals)}.", _CHOOSE)
    return grids[rivals[0]]


def _check_unpacked(content: bytes, name: str) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.check_size(f"{name}, unpacked,", sum(member.file_size for member in archive.infolist()))
        for member in archive.namelist():
            if member.startswith("xl/worksheets/") and member.endswith(".xml"):
                with archive.open(member) as sheet:
                    last = _LAST_CELL.search(sheet.read(4096))
                if last:  # a sheet is held as a full rectangle, however few of its cells are filled
                    columns = sum((letter - 64) * 26**place for place, letter in enumerate(last[1][::-1]))
                    limits.check_cells(f"A sheet of {name}", columns * int(last[2]))
