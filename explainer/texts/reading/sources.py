"""From whatever the user gives to a grid. A file's format is told by its content, since names mislead."""

import codecs
import gzip
import os
import zlib
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from explainer.core import limits
from explainer.core.errors import ExplainerError, first_line, listed
from explainer.texts.reading import delimited, sheets, structured
from explainer.texts.reading.grid import Grid, ReadOptions

_SHEET_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_STRAY_BYTES = "explainer-stray-bytes"


def load(data: Any, options: ReadOptions) -> Grid:
    if not isinstance(data, str | os.PathLike):
        return structured.from_memory(data)
    path = Path(data).expanduser()
    try:
        if path.is_dir():
            return _from_folder(path, options)
        if not path.is_file():
            raise ExplainerError(f"There is no file {str(path)[:200]!r}. Check the path.")
        limits.check_size(path.name, path.stat().st_size)
        content = path.read_bytes()
        if content.startswith(b"\x1f\x8b"):
            grid = _from_bytes(_unzip(path), path.name.removesuffix(".gz"), options)
            return replace(grid, form=f"gzip, {grid.form}")
        return _from_bytes(content, path.name, options)
    except (OSError, EOFError, zlib.error) as error:
        raise ExplainerError(
            f"Cannot read {path}: {first_line(error)}. Check that it is whole and readable."
        ) from error


def _unzip(path: Path) -> bytes:
    with gzip.open(path) as file:
        size = 0
        while block := file.read(1 << 24):  # measured before any of it is kept
            limits.check_size(f"{path.name}, unpacked,", size := size + len(block))
        file.seek(0)
        return file.read()


def _from_bytes(content: bytes, name: str, options: ReadOptions) -> Grid:
    if content.startswith(_SHEET_MARKS):
        return sheets.from_workbook(content, name, options)
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        return structured.from_parquet(content, name)
    text, encoding = decode(content, name, options.encoding)
    grid = None if options.separator else structured.from_json(text, name) or structured.from_fasttext(text)
    grid = grid or delimited.from_text(text, name, options)
    return replace(grid, form=f"{grid.form}, {encoding}")


def decode(content: bytes, name: str, encoding: str | None) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    try:
        encoding = codecs.lookup(encoding or _encoding_of(content, name)).name
        errors = _STRAY_BYTES if encoding == "utf-8" and _is_utf8(content) else "strict"
        return content.decode(encoding, errors).removeprefix("\ufeff"), encoding
    except (LookupError, UnicodeError) as error:
        raise ExplainerError(
            f"Cannot read {name} as {encoding}: {first_line(error)}. Name its encoding with --encoding, such as cp1252."
        ) from error


def _is_utf8(content: bytes) -> bool:
    """Also with a few stray bytes among many valid sequences, which no other encoding would give by chance."""
    text = content.decode(errors="ignore")
    valid = len(text.encode())
    return "\0" not in text[:1000] and valid - len(text) >= 5 * (len(content) - valid)


def _as_western(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", errors="replace"), error.end


codecs.register_error(_STRAY_BYTES, _as_western)


def _encoding_of(content: bytes, name: str) -> str:
    if _is_utf8(content):
        return "utf-8"
    import chardet

    found = chardet.detect(content)["encoding"]
    if found is None:
        raise ExplainerError(
            f"{name} is not a text file, a spreadsheet or Parquet. Export the texts as CSV, or name the file's "
            "encoding with --encoding."
        )
    return found


def _from_folder(folder: Path, options: ReadOptions) -> Grid:
    """One folder per class and one file per text; or, without folders, texts that have no labels."""

    def visible(path: Path) -> bool:
        return not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)

    files = sorted(path for path in folder.rglob("*") if path.is_file() and visible(path))
    in_classes = any(path.parent != folder for path in files)
    kept, skipped = [], Counter[str]()
    for path in files:
        if in_classes and path.parent == folder:
            skipped["file outside the class folders"] += 1
        elif path.suffix.lower() not in ("", ".txt", ".text", ".md", ".eml") and not path.suffix[1:].isdigit():
            skipped["not a text file"] += 1
        else:
            kept.append(path)
    if not kept:
        raise ExplainerError(
            f"{folder} holds no text files. Give a file, or a folder with a folder of .txt files a class."
        )
    if nested := sorted({path.parent.parent for path in kept if in_classes and path.parent.parent != folder}):
        inside = listed((path.relative_to(folder) for path in nested), 4)
        raise ExplainerError(f"The class folders lie deeper in {folder}. Give one of its folders: {inside}.")
    limits.check_size(str(folder), sum(path.stat().st_size for path in kept))
    records = []
    for row, path in enumerate(kept, 1):
        text = decode(path.read_bytes(), path.name, options.encoding)[0].rstrip("\r\n")
        records.append((row, [text, path.parent.name if in_classes else "", path.relative_to(folder).as_posix()]))
    return Grid("a folder of text files", records, ["text", "label", "file"], skipped=skipped)
