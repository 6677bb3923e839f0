"""From bytes to text: in the user's encoding, or in the one that chardet finds in all of the content."""

import codecs
import io
from collections.abc import Sequence
from dataclasses import dataclass

from explainer.core.errors import Cure, ExplainerError, first_line
from explainer.core.notes import Note
from explainer.texts.reading.grid import Record, rows_note


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str
    replaced: bool = False  # some bytes did not fit, and are U+FFFD now
    partly_utf8: bool = False  # the encoding is chardet's, though some lines are UTF-8

    def warnings(self, records: Sequence[Record]) -> list[Note]:
        """`records` are those made of this text."""
        if self.replaced:
            rows = [row for row, cells in records if "\ufffd" in "".join(cells)]
            return [rows_note("bytes_replaced", rows, encoding=self.encoding)]
        if self.partly_utf8:
            rows = [row for row, cells in records if not _fits(",".join(cells).encode(self.encoding, "replace"))]
            return [rows_note("mixed_encodings", rows, encoding=self.encoding)]
        return []


def decode(content: bytes, name: str, given: str | None) -> Decoded:
    try:
        encoding = codecs.lookup(given or _encoding_of(content, name)).name
        text = content.decode(encoding, "replace").removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise ExplainerError(
            f"Cannot read {name} as {given}: {first_line(error)}.",
            Cure("encoding", "Name its encoding with --encoding, such as utf-8 or cp1252."),
        ) from error
    legacy = not given and not encoding.startswith("utf")
    partly_utf8 = legacy and any(not line.isascii() and _fits(line) for line in io.BytesIO(content))
    return Decoded(text, encoding, "\ufffd" in text and not _fits(content, encoding), partly_utf8)


def _fits(content: bytes, encoding: str = "utf-8") -> bool:
    try:
        content.decode(encoding)
    except UnicodeDecodeError:
        return False
    return True


def _encoding_of(content: bytes, name: str) -> str:
    import chardet

    found = chardet.detect(content, max_bytes=len(content) or 1)["encoding"]
    if found is None and b"\0" in content[:1000]:
        raise ExplainerError(
            f"{name} is not a text file, a spreadsheet, Parquet or Arrow. Export the texts as CSV.",
            Cure("encoding", "If it is text, name its encoding with --encoding."),
        )
    return "utf-8" if found is None or found == "ascii" else found
