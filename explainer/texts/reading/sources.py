"""From whatever the user gives to a grid. A file's format is told by its content, since names mislead."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from explainer.core import limits
from explainer.core.errors import ExplainerError, first_line
from explainer.texts.reading import archives, decoding, delimited, folders, sheets, structured
from explainer.texts.reading.grid import Grid, ReadOptions


def load(data: Any, options: ReadOptions) -> Grid:
    if not isinstance(data, str | os.PathLike):
        return structured.from_memory(data)
    path = Path(os.path.expanduser(data))  # noqa: PTH111, since Path.expanduser raises for an unknown ~user
    try:
        if path.is_dir():
            return _from_files(archives.in_folder(path), str(path), options, 0)
        if not path.is_file():
            raise ExplainerError(f"There is no file {str(path)[:200]!r}. Check the path.")
        limits.check_size(path.name, path.stat().st_size)
        return _from_bytes(path.read_bytes(), path.name, options, 0)
    except archives.DAMAGE as error:
        raise ExplainerError(f"Cannot read {path}: {first_line(error)}. Check that it is whole and readable.") from None
    except MemoryError:
        raise ExplainerError(f"{path} does not fit in memory. Give a sample of a few thousand texts.") from None


def _from_bytes(content: bytes, name: str, options: ReadOptions, depth: int) -> Grid:
    """A grid of a file's content, in whatever format. `depth` counts the archives around the file."""
    if depth > limits.MAX_ARCHIVE_DEPTH:
        raise ExplainerError(f"{name} lies within over {limits.MAX_ARCHIVE_DEPTH} archives. Unpack it.")
    if content.startswith(b"\x1f\x8b"):
        grid = _from_bytes(archives.gunzip(content, name), name.removesuffix(".gz"), options, depth + 1)
        return replace(grid, form=f"gzip, {grid.form}")
    files = archives.in_archive(content, name)
    if sheets.is_workbook(content, files or []):
        return sheets.from_workbook(content, files or [], name, options)
    if files is not None:
        return _from_files(archives.unwrapped(files), name, options, depth + 1)
    if content.startswith((b"ARROW1\0\0", b"\xff\xff\xff\xff")) or content[:4] == content[-4:] == b"PAR1":
        from explainer.texts.reading.arrow import from_arrow  # pyarrow is slow to import

        return from_arrow([(content, {})], name, "Parquet" if content.startswith(b"PAR1") else "Arrow")
    encoding = decoding.encoding_of(content, options.encoding)
    try:
        grid = _from_utf8(decoding.as_utf8(content, encoding), name, options)
    except UnicodeError:
        if encoding == "utf-8" and b"\0" in content[:1000]:
            cause = f"{name} is not a text file, a spreadsheet, Parquet or Arrow. Export the texts as CSV."
            raise ExplainerError(cause, decoding.NAME_ENCODING) from None
        text = content.replace("\ufffd".encode(), b"???").decode(encoding, "replace")  # marks only the misfits
        marked = _from_utf8(text.encode(errors="replace"), name, options)
        rows = (f"Row {row} of {name}" for row, cells in marked.records if "\ufffd" in "".join(cells))
        raise decoding.undecodable(next(rows, name), encoding) from None
    return replace(grid, form=f"{grid.form}, {encoding}", encoding=encoding)


def _from_utf8(content: bytes, name: str, options: ReadOptions) -> Grid:
    grid = None if options.separator else structured.from_json(content, name) or structured.from_fasttext(content)
    return grid or delimited.from_text(content, name, options)


def _from_files(files: list[archives.File], name: str, options: ReadOptions, depth: int) -> Grid:
    if saved := folders.from_saved_dataset(files, name, options):
        return saved
    file = files[0] if depth and len(files) == 1 else folders.table_among(files, name, options)
    if not file:
        return folders.from_text_files(files, name, options)
    limits.check_size(file.path.name, file.size)
    is_named = file.is_called(options.sheet)
    grid = _from_bytes(file.read(), file.path.name, replace(options, sheet=None) if is_named else options, depth)
    return replace(grid, form=f"the file {str(file.path)!r}, {grid.form}", took_sheet=grid.took_sheet or is_named)
