"""From bytes to text, in the user's encoding or the one that chardet finds. No byte is ever replaced."""

import codecs
import re

from explainer.core.errors import Cure, ExplainerError

NAME_ENCODING = Cure("encoding", "If the file has another encoding, name it with --encoding, such as utf-8 or cp1252.")
_EVIDENCE_BYTES = 256  # on each side: few, so that a damaged character further on is refused, and does not decide
_LEAST_CONFIDENCE = 0.025  # below it lies damaged UTF-8 of other scripts than Latin, and hardly any legacy text


def encoding_of(content: bytes, given: str | None) -> str:
    """Python's name of the given encoding; or of chardet's, which is shown the place where ASCII ends."""
    import chardet
    from chardet import EncodingEra

    if given is None:
        beyond_ascii = re.search(rb"[\x80-\xff]", content)
        middle = beyond_ascii.start() if beyond_ascii else 0
        start = max(middle - _EVIDENCE_BYTES, 0) // 4 * 4  # in step with UTF-16 and UTF-32
        guess = chardet.detect(
            content[start : middle + 2 * _EVIDENCE_BYTES],
            max_bytes=middle - start + _EVIDENCE_BYTES,
            encoding_era=EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO | EncodingEra.LEGACY_MAC,
            prefer_superset=bool(beyond_ascii),
            no_match_encoding=None,
        )
        given = guess["encoding"] if guess["confidence"] >= _LEAST_CONFIDENCE and guess["encoding"] != "ascii" else None
    try:
        "".encode(given or "utf-8")  # refuses codecs such as base64 too
    except (LookupError, ValueError):
        raise ExplainerError(f"There is no encoding {given!r}.", NAME_ENCODING) from None
    return codecs.lookup(given or "utf-8").name


def as_utf8(content: bytes, encoding: str) -> bytes:
    """Raises UnicodeError. UTF-8 is checked in blocks and not copied, since a file may be large."""
    if encoding not in ("utf-8", "utf-8-sig"):
        return content.decode(encoding).encode()
    for _ in codecs.iterdecode((content[at : at + 2**20] for at in range(0, len(content), 2**20)), "utf-8"):
        pass
    return content


def undecodable(place: str, encoding: str) -> ExplainerError:
    return ExplainerError(f"{place} holds a byte that is not {encoding}. Mend it there.", NAME_ENCODING)
