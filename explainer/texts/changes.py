"""The user's own change to a text: one of a few that can be written down, or in Python any function."""

import string
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import regex

from explainer.core.errors import ExplainerError, first_line, listed, one_of, whole_number
from explainer.texts.disguises import DISGUISES, disguised, without_accents
from explainer.texts.edits import gaps
from explainer.texts.pairs import MARK, halves, joined
from explainer.texts.patterns import compiled, matches_in

CASES: dict[str, Callable[[str], str]] = {"upper": str.upper, "lower": str.lower, "title": string.capwords}
_PUNCTUATION = regex.compile(r"(?!(?<=\w)[[:ascii:]’]\w)\p{P}")  # as in don't and 3.5, a mark may belong to its word
DROPS: dict[str, Callable[[str], str]] = {"punctuation": partial(_PUNCTUATION.sub, ""), "accents": without_accents}
KINDS = ("append", "prepend", "replace", "case", "drop", "first_words", *DISGUISES)


@dataclass(frozen=True)
class Change:
    kind: str  # one of KINDS, or "function"
    value: Any

    @classmethod
    def of(cls, edit: Any) -> "Change":
        """The change that a function makes, or that a mapping with one of KINDS as its key describes."""
        if callable(edit):
            return cls("function", edit)
        if not isinstance(edit, Mapping) or len(edit) != 1:
            raise ExplainerError(f"An edit has exactly one of {listed(KINDS)}, not {edit!r:.80}.")
        ((kind, value),) = edit.items()
        kind = one_of("edit", str(kind).replace("-", "_"), KINDS)
        if kind == "first_words":
            return cls(kind, whole_number("The number of words", value))
        if kind in DISGUISES:
            if value is not True:
                raise ExplainerError(f"The edit {kind!r} takes only the value true, not {value!r:.80}.")
            return cls(kind, True)
        if not isinstance(value, str) or not value.strip():
            raise ExplainerError(f"The edit {kind!r} takes a text, not {value!r}.")
        if kind == "replace":
            _parts(value)
        choices = {"case": ("case", CASES), "drop": ("thing to drop", DROPS)}.get(kind)
        return cls(kind, one_of(choices[0], value, list(choices[1])) if choices else value)

    def __str__(self) -> str:
        return self.kind if self.kind in DISGUISES else f"{self.kind} {getattr(self.value, '__name__', self.value)}"

    def apply(self, texts: Sequence[str]) -> list[str]:
        """The changed texts. A pair's sides change separately, but `prepend` and `append` treat it as one text."""
        if self.kind in ("append", "prepend") or not any(MARK in text for text in texts):
            return self._apply(texts)
        return [*map(joined, *map(self._apply, zip(*map(halves, texts), strict=True)))]

    def _apply(self, texts: Sequence[str]) -> list[str]:
        if self.kind == "replace":
            pattern, new = _parts(self.value)
            matches = matches_in(pattern, texts)
            return [_replaced(text, in_text, new) for text, in_text in zip(texts, matches, strict=True)]
        return [*map(self._apply_to, texts)]

    def _apply_to(self, text: str) -> str:
        match self.kind:
            case "append":
                return text + self.value if self.value[0].isspace() else f"{text} {self.value}"
            case "prepend":
                return self.value + text if self.value[-1].isspace() else f"{self.value} {text}"
            case "case":
                return CASES[self.value](text)
            case "drop":
                return DROPS[self.value](text)
            case kind if kind in DISGUISES:
                return disguised(text, kind)
            case "first_words":
                end = gaps(text)[: self.value + 1][-1]
                return text[:end].rstrip() if end < len(text) else text
        try:
            new = self.value(text)
        except Exception as error:
            raise ExplainerError(f"The edit failed on {text!r:.80}: {first_line(error)}. Mend the function.") from error
        if not isinstance(new, str):
            raise ExplainerError(f"The edit must return a text, but returned {new!r:.80}. Mend the function.")
        return new

    def changed(self, texts: Sequence[str]) -> dict[int, str]:
        """The texts that the change alters, as they become, by position. Fewer than 2 are refused."""
        edited = {
            index: new for index, (old, new) in enumerate(zip(texts, self.apply(texts), strict=True)) if new != old
        }
        if len(edited) < 2:
            what = f"The pattern {_parts(self.value)[0]}" if self.kind == "replace" else "The edit"
            raise ExplainerError(
                f"{what} changes {len(edited)} of the {len(texts):,} texts, and a test needs at least 2. Give an edit "
                "that applies to these texts."
            )
        return edited


def replacement(pattern: str, new: str) -> str:
    """The value of a `replace` edit."""
    return pattern + "=" + new.replace("=", r"\=")


def _parts(value: str) -> tuple[str, str]:
    """The pattern and the new text of a `replace` edit. The last = without a backslash before it divides them."""
    if not (parts := regex.fullmatch(r"(?s)(.+)(?<!\\)=(.*)", value)):
        raise ExplainerError(f"A replacement is written PATTERN=TEXT, such as good=bad, not {value!r:.80}.")
    return compiled(parts[1]).pattern, parts[2].replace(r"\=", "=")


def _replaced(text: str, matches: Sequence[regex.Match[str]], new: str) -> str:
    r"""The text with `new` for each match. In `new`, \0 is the match and \1 its first group, if it has one."""
    template, pieces, done = regex.split(r"(\\\d)", new), [], 0
    for match in sorted(matches, key=lambda match: match.span()):  # the flag (?r) finds them backwards
        groups = {rf"\{number}": group for number, group in enumerate((match[0], *match.groups("")))}
        pieces += [text[done : match.start()], *(groups.get(piece, piece) for piece in template)]
        done = match.end()
    return "".join([*pieces, text[done:]])
