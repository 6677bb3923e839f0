"""From whatever the user gives to a grid. A file's format is told by its content, since names mislead."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from explainer.core import limits
from explainer.core.errors import ExplainerError, first_line
from explainer.texts.reading import archives, arrow, delimited, folders, sheets, structured
from explainer.texts.reading.decoding import decode
from explainer.texts.reading.grid import Grid, ReadOptions
from explainer.texts.reading.large import left_on_disk


def load(data: Any, options: ReadOptions) -> Grid:
    if not isinstance(data, str | os.PathLike):
        return structured.from_memory(data)
    path = Path(data).expanduser()
    try:
        if path.is_dir():
            return _from_files(archives.in_folder(path), str(path), options, 0)
        if not path.is_file():
            raise ExplainerError(f"There is no file {str(path)[:200]!r}. Check the path.")
        limits.check_size(path.name, path.stat().st_size)
        large = left_on_disk(path, options, lambda start: _from_bytes(start, path.name, options, 0))
        return large or _from_bytes(path.read_bytes(), path.name, options, 0)
    except archives.DAMAGE as error:
        raise ExplainerError(
            f"Cannot read {path}: {first_line(error)}. Check that it is whole and readable."
        ) from error


def _from_bytes(content: bytes, name: str, options: ReadOptions, depth: int) -> Grid:
    """`depth` counts the archives around it."""
    if depth > limits.MAX_ARCHIVE_DEPTH:
        raise ExplainerError(f"{name} lies within over {limits.MAX_ARCHIVE_DEPTH} archives. Unpack it.")
    if content.startswith(b"\x1f\x8b"):
        grid = _from_bytes(archives.gunzip(content, name), name.removesuffix(".gz"), options, depth + 1)
        return replace(grid, form=f"gzip, {grid.form}")
    if sheets.is_workbook(content):
        return sheets.from_workbook(content, name, options)
    if (files := archives.in_archive(content, name)) is not None:
        if len(files) == 1:
            return _from_member(files[0], options, depth + 1)
        return _from_files(files, name, options, depth + 1)
    if arrow.is_arrow(content):
        return arrow.from_arrow([(content, {})], name)
    decoded = decode(content, name, options.encoding)
    text = decoded.text
    stated = None if options.separator else structured.from_json(text, name) or structured.from_fasttext(text)
    grid = stated or delimited.from_text(text, name, options)
    return replace(grid, form=f"{grid.form}, {decoded.encoding}", warnings=decoded.warnings(grid.records))


def _from_files(files: list[archives.File], name: str, options: ReadOptions, depth: int) -> Grid:
    if saved := folders.from_saved_dataset(files, name, options):
        return saved
    if table := folders.table_among(files, name, options):
        return _from_member(table, replace(options, sheet=None) if table.is_called(options.sheet) else options, depth)
    return folders.from_text_files(files, name, options)


def _from_member(file: archives.File, options: ReadOptions, depth: int) -> Grid:
    limits.check_size(file.path.name, file.size)
    grid = _from_bytes(file.read(), file.path.name, options, depth)
    return replace(grid, form=f"the file {str(file.path)!r}, {grid.form}")
