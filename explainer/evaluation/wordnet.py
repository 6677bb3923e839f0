"""Finding WordNet: in nltk's data, or as the system's package."""

import io
import os
import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

_SYSTEM_FOLDERS = (
    "/usr/share/wordnet",
    "/usr/share/wordnet-3.0/dict",
    "/usr/local/WordNet-3.0/dict",
    "/opt/homebrew/opt/wordnet/dict",
    "/usr/local/opt/wordnet/dict",
)
_LEXICOGRAPHER_FILES = 45


def find_wordnet() -> Any | None:
    """nltk's reader for WordNet, or None if it is missing. WordNet's own WNSEARCHDIR overrides the search."""
    import nltk

    search_dir = os.environ.get("WNSEARCHDIR")
    for name in () if search_dir else ("corpora/wordnet", "corpora/wordnet.zip/wordnet/"):
        with suppress(LookupError, OSError):
            return _read(name, from_nltk=True) if nltk.data.find(name) else None
    for folder in [search_dir] if search_dir else _SYSTEM_FOLDERS:
        if (Path(folder) / "data.noun").is_file():
            with suppress(OSError):  # nltk refuses files that others can write to
                return _read(folder, from_nltk=False)
    return None


@cache
def _read(place: str, from_nltk: bool) -> Any:
    """Open WordNet at `place`: the name of an nltk resource, or else a folder."""
    import nltk
    from nltk.corpus.reader.wordnet import WordNetCorpusReader

    class Reader(WordNetCorpusReader):
        """System packages lack two files, which only serve features that are not used here."""

        def open(self, file: str) -> Any:
            if file == "lexnames":
                return io.StringIO("".join(f"{number} file{number} 0\n" for number in range(_LEXICOGRAPHER_FILES)))
            return super().open(file)

        def map_wn(self, version: str = "wordnet") -> None:
            return None

    if not from_nltk and place not in nltk.data.path:
        nltk.data.path.append(place)  # nltk reads only below the folders that it has been told of
    with warnings.catch_warnings(action="ignore"):  # that no other languages are loaded
        return Reader(nltk.data.find(place) if from_nltk else place, None)
