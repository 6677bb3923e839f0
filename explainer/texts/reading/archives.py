"""The files in a folder, a zip or a tar, all alike. An archive is read in memory, and measured before that."""

import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath

from explainer.core import limits
from explainer.core.errors import ExplainerError, first_line
from explainer.texts.reading.grid import key

DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)


@dataclass(frozen=True)
class File:
    path: PurePosixPath  # within the folder or archive
    size: int
    read: Callable[[], bytes]

    def is_called(self, name: str | None) -> bool:
        return name is not None and key(name) in map(key, (str(self.path), self.path.name, self.path.stem))


def in_folder(folder: Path) -> list[File]:
    return _visible(
        File(PurePosixPath(path.relative_to(folder).as_posix()), path.stat().st_size, path.read_bytes)
        for path in folder.rglob("*")
        if path.is_file()
    )


def in_archive(content: bytes, name: str) -> list[File] | None:
    """None if it is no archive. A folder around all of its files is left out of their paths."""
    if content.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        files = _in_zip(content, name)
    elif content[257:265] in (tarfile.POSIX_MAGIC, tarfile.GNU_MAGIC):
        files = _in_tar(content)
    else:
        return None
    limits.check_size(f"{name}, unpacked,", sum(file.size for file in files))
    files = _visible(files)
    while all(len(file.path.parts) > 1 for file in files) and len({file.path.parts[0] for file in files}) == 1:
        files = [replace(file, path=PurePosixPath(*file.path.parts[1:])) for file in files]
    return files


def gunzip(content: bytes, name: str) -> bytes:
    with gzip.open(io.BytesIO(content)) as file:
        size = 0
        while block := file.read(1 << 24):  # measured before any of it is kept
            limits.check_size(f"{name}, unpacked,", size := size + len(block))
        file.seek(0)
        return file.read()


def _in_zip(content: bytes, name: str) -> list[File]:
    archive = zipfile.ZipFile(io.BytesIO(content))

    def read(member: zipfile.ZipInfo) -> bytes:
        try:
            with archive.open(member.filename) as file:
                return file.read(member.file_size + 1)  # never more than it was measured at
        except RuntimeError as error:  # a password, or a compression that Python lacks
            raise ExplainerError(f"Cannot read {name}: {first_line(error)}. Unpack it, and give its file.") from error

    return [
        File(PurePosixPath(member.filename.replace("\\", "/")), member.file_size, partial(read, member))
        for member in archive.infolist()
        if not member.is_dir()
    ]


def _in_tar(content: bytes) -> list[File]:
    archive = tarfile.TarFile(fileobj=io.BytesIO(content))
    opened = ((member, archive.extractfile(member)) for member in archive if member.isfile())
    return [File(PurePosixPath(member.name), member.size, file.read) for member, file in opened if file]


def _visible(files: Iterable[File]) -> list[File]:
    shown = (file for file in files if not any(part.startswith((".", "__MACOSX")) for part in file.path.parts))
    return sorted(shown, key=lambda file: file.path.parts)
