"""What yields no word: punctuation, emoticons, markup and markers; and shapes, such as long numbers and links."""

from collections.abc import Iterator

import regex

from explainer.texts.pairs import sides

# Where several match, the first holds.
SHAPES = {
    "links": r"\b(?:https?://|www\.)[^\s<>\"]{0,90}[\w/]",
    "e-mail addresses": r"(?<![\w.+-])[\w.+-]{1,40}@[\w-]{1,40}(?:\.[\w-]{1,20}){1,4}",
    "@names": r"(?<!\w)@\w{2,30}",
    "hashtags": r"(?<![\w&])#\p{L}\w{1,40}",
    "amounts of money": r"\p{Sc} ?\d[\d,.]{0,14}(?<![,.])|\b\d[\d,.]{0,14} ?\p{Sc}",
    "long numbers": r"(?<![\w.,#])\+?\d(?:-?\d){4,24}(?!\w)",
    "short numbers": r"(?<![\w#])\d{1,4}(?:[.,:]\d{1,3}){0,3}(?!\w)",
    "codes of letters and digits": r"\b(?=\w{0,20}\d)(?=\w{0,20}[A-Za-z])[A-Za-z\d]{3,20}\b",
}
EMOTICON = regex.compile(r"(?<!\w)[:;=]-?[()DPp/](?!\w)|<3")
_LITERAL = (
    r"</?[A-Za-z]\w{0,9} ?/?>|&?#\d{1,7};|&\w{2,8};|%[0-9][0-9A-F]",  # markup
    r"\(\p{L}[\p{L} .]{0,18}\)|\[\p{L}[\p{L} .]{0,18}\]",  # markers
    EMOTICON.pattern,
    r"(?!(?<=\w)['’-]\w)(?!\p{Extended_Pictographic})(?P<mark>[\p{P}\p{S}])(?P=mark){0,9}",
)
_ANY = regex.compile("|".join([*(f"({shape})" for shape in SHAPES.values()), *_LITERAL]))
_FINAL_STOP = regex.compile(r"[.。]\s*")


def signs_in(text: str) -> Iterator[tuple[str | None, int, int]]:
    """Each sign's shape, or None for one that stands for itself, and its start and end. A final stop is none."""
    for match in _ANY.finditer(text):
        end = next(end for _, end in sides(text) if end >= match.start())
        if match.start() < end and not _FINAL_STOP.fullmatch(text, match.start(), end):
            shape = next((name for name, group in zip(SHAPES, match.groups(), strict=False) if group), None)
            yield shape, match.start(), match.end()
