"""The files in a folder, a zip or a tar, all alike. An archive's size is checked before it is unpacked in memory."""

import gzip
import io
import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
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
    is_dead_link: bool = False  # what it points to is missing, or was not packed

    def is_called(self, name: str | None) -> bool:
        return name is not None and key(name) in map(key, (str(self.path), self.path.name, self.path.stem))


def in_folder(folder: Path) -> list[File]:
    """The files below a folder. Links are followed, unless they lead back to a folder above them."""

    def walk(parent: Path, above: set[Path]) -> Iterator[File]:
        for path in parent.iterdir():
            if path.is_dir() and not path.name.startswith(".") and path.resolve() not in above:
                yield from walk(path, above | {path.resolve()})
            elif path.is_file() or not path.exists():
                size = path.stat().st_size if (exists := path.exists()) else 0
                yield File(PurePosixPath(path.relative_to(folder).as_posix()), size, path.read_bytes, not exists)

    return _visible(walk(folder, {folder.resolve(), *folder.resolve().parents}))


def in_archive(content: bytes, name: str) -> list[File] | None:
    """The files of a zip or tar. None if the content is neither."""
    is_zip = content.startswith((b"PK\x03\x04", b"PK\x05\x06"))
    if not is_zip and content[257:265] not in (tarfile.POSIX_MAGIC, tarfile.GNU_MAGIC):
        return None
    files = list((_in_zip if is_zip else _in_tar)(content, name))
    limits.check_size(f"{name}, unpacked,", sum(file.size for file in files))
    return _visible(files)


def unwrapped(files: list[File]) -> list[File]:
    """An archive's files, without any folder that lies around all of them."""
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


def _in_zip(content: bytes, name: str) -> Iterator[File]:
    archive = zipfile.ZipFile(io.BytesIO(content))

    def read(member: zipfile.ZipInfo) -> bytes:
        try:
            with archive.open(member.filename) as file:
                return file.read(member.file_size + 1)  # never more than it was measured at
        except RuntimeError as error:  # a password, or a compression that Python lacks
            raise ExplainerError(f"Cannot read {name}: {first_line(error)}. Unpack it, and give its file.") from error

    for member in archive.infolist():
        if not member.is_dir():
            path, is_link = PurePosixPath(member.filename.replace("\\", "/")), stat.S_ISLNK(member.external_attr >> 16)
            yield File(path, member.file_size, partial(read, member), is_link)


def _in_tar(content: bytes, name: str) -> Iterator[File]:
    archive = tarfile.TarFile(fileobj=io.BytesIO(content))
    members = archive.getmembers()
    if content[archive.offset : archive.offset + 512] != bytes(512):  # tarfile takes a cut or bad header for the end
        raise ExplainerError(f"{name} is cut off or damaged after {len(members):,} files. Pack or copy it again.")
    sizes = {member.name: member.size for member in members}
    for member in members:
        size = sizes.get(member.linkname) if member.islnk() else member.size
        if member.issym() or size is None:
            yield File(PurePosixPath(member.name), 0, bytes, is_dead_link=True)
        elif file := archive.extractfile(member):
            yield File(PurePosixPath(member.name), size, file.read)


def _visible(files: Iterable[File]) -> list[File]:
    shown = (file for file in files if not any(part.startswith((".", "__MACOSX")) for part in file.path.parts))
    return sorted(shown, key=lambda file: file.path.parts)
