"""Findings in a text's form, with what it says unchanged: capitals, punctuation, function words, repetition."""

from collections.abc import Mapping

from explainer.causal.interventions import Intervention
from explainer.causal.operations import Insert, Rewrite, Unchanged
from explainer.findings.finding import Cause
from explainer.findings.kinds.base import Kind, Search
from explainer.texts.changes import Change
from explainer.texts.words import STOP_WORDS

# What preprocessing drops, but for negations and question words, which carry meaning.
_FUNCTION_WORDS = sorted(
    {word for word in STOP_WORDS if word.isascii() and word.isalpha()} | {*"i me my we our you your it its".split()}
)
FORMS = {
    "all capitals": Change("case", "upper"),
    "no capitals": Change("case", "lower"),
    "a capital for each word": Change("case", "title"),
    "no punctuation": Change("drop", "punctuation"),
    "no function words": Change("replace", rf"(?i)\b(?:{'|'.join(_FUNCTION_WORDS)})\b(?!['’]) ?="),
    "no final stop": Change("replace", r"(?<=[^.。])[.。]+\s*$="),
    "a final stop": Change("replace", r"(\w)$=\1."),
    "twice the length": Change("replace", r"(?s)^.+$=\0 \0"),
}
_INVERSES = {  # words and punctuation that were dropped cannot be brought back
    "all capitals": FORMS["no capitals"],
    "no capitals": Change("function", lambda text: text[:1].upper() + text[1:]),
    "a capital for each word": Change("function", str.capitalize),
    "no final stop": FORMS["a final stop"],
    "a final stop": FORMS["no final stop"],
    "twice the length": Change("replace", r"(?s)^(.+) \1$=\1"),
}


class Form(Kind):
    name = "form"
    suspicion = "The text says the same, yet the model changes its answer."

    def candidate_groups(self, search: Search) -> list[list[Cause]]:
        return [[search.candidates.cause(self.name, name) for name in FORMS]]

    def intervention(self, cause: Cause, words: Mapping[str, int] | None = None) -> Intervention:
        """The control is a neutral word, as a change that means nothing."""
        form = FORMS[cause.name]

        def undo(text: str) -> str:
            (undone,) = _INVERSES[cause.name].apply([text])
            has_form = text in form.apply([text, undone])
            return undone if has_form else text

        control = Insert.of(cause.neutral).with_neutral(cause.neutral)
        return Intervention(
            Rewrite(form), control, Unchanged(), cause.host_words, undo if cause.name in _INVERSES else str
        )

    def is_all_capitals(self, cause: Cause) -> bool:
        return cause.name == "all capitals"
