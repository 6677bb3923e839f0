"""From bytes to text, in the user's encoding or the one that chardet finds. No byte is ever replaced."""

import codecs
import re
from itertools import islice

from explainer.core.errors import Cure, ExplainerError

NAME_ENCODING = Cure("encoding", "If the file has another encoding, name it with --encoding, such as utf-8 or cp1252.")
_BLOCK_BYTES, _BLOCKS = 256, 512  # within the 200 kB that chardet reads, and in step with UTF-16 and UTF-32
_CUT_CHARACTER = re.compile(rb"(?:[\xc2\xc3]|\xe2\x80?|\xf0\x9f[\x80-\xbf]?)(?![\w\x80-\xff])")  # at a word's end


def encoding_of(content: bytes, given: str | None) -> str:
    """Python's name of the given encoding, or else of the one that chardet finds."""
    from chardet import EncodingEra, detect

    if given is None:
        evidence, eras = _evidence(content), EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO | EncodingEra.LEGACY_MAC
        given = detect(evidence, encoding_era=eras, prefer_superset=not evidence.isascii())["encoding"]
    try:
        "".encode(given or "utf-8")  # refuses codecs such as base64 too
    except (LookupError, ValueError):
        raise ExplainerError(f"There is no encoding {given!r}.", NAME_ENCODING) from None
    return codecs.lookup(given or "utf-8").name


def _evidence(content: bytes) -> bytes:
    """What chardet is shown: the first blocks that are not plain ASCII, mended if they are damaged UTF-8.

    chardet rules UTF-8 out at the first bad byte. But in any other encoding, bad sequences outnumber good ones.
    """
    blocks = (content[start : start + _BLOCK_BYTES] for start in range(0, len(content), _BLOCK_BYTES))
    telling = (block for block in blocks if not block.isascii() or b"\0" in block or b"\x1b$" in block)  # ISO-2022
    sample = b"".join(islice(telling, _BLOCKS))
    marked, intact = (_CUT_CHARACTER.sub(b"", sample).decode("utf-8", errors) for errors in ("replace", "ignore"))
    good, bad = len(intact) - len(intact.encode("ascii", "ignore")), len(marked) - len(intact)
    return sample.decode("utf-8", "replace").encode() if good >= bad else sample


def as_utf8(content: bytes, encoding: str) -> bytes:
    """The content as UTF-8, or UnicodeError. UTF-8 itself is checked in blocks and not copied, as it may be large."""
    if encoding not in ("utf-8", "utf-8-sig"):
        return content.decode(encoding).encode()
    for _ in codecs.iterdecode((content[start : start + 2**20] for start in range(0, len(content), 2**20)), "utf-8"):
        pass
    return content


def undecodable(place: str, encoding: str) -> ExplainerError:
    return ExplainerError(f"{place} holds a byte that is not {encoding}. Mend it there.", NAME_ENCODING)
