"""A stored finding as a change to any text: where a text holds it, how it comes out, and how it goes in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from explainer.causal.trials import Arm
from explainer.findings.arms import FORMS, Arms
from explainer.findings.identities import IDENTITIES, IdentitySet
from explainer.findings.stored import Finding
from explainer.texts.changes import Change
from explainer.texts.edits import removal
from explainer.texts.pairs import side_at
from explainer.texts.signs import signs_in
from explainer.texts.words import find_phrases

_UNDOING = {
    "all capitals": FORMS["no capitals"],
    "no capitals": Change("function", lambda text: text[:1].upper() + text[1:]),
    "no final stop": FORMS["a final stop"],
    "a final stop": FORMS["no final stop"],
    "twice the length": Change("replace", r"(?s)^(.+) \1$=\1"),
}


@dataclass(frozen=True)
class Reliance:
    finding: Finding
    neutral: Sequence[str]  # the control's words

    @cached_property
    def identities(self) -> IdentitySet | None:
        typical = self.finding.sentences[0] if self.finding.sentences else ""
        return next((one for one in IDENTITIES.values() if typical in map(one.frame.format, one.members)), None)

    def places(self, text: str, words: Sequence[str] | None = None) -> list[tuple[int, int]]:
        """Of these words in a text; by default of its own, or of whatever has its shape."""
        finding = self.finding
        if finding.shape and words is None:
            found = [(start, end) for shape, start, end in signs_in(text) if shape == finding.shape]
        elif finding.kind == "sign" and not finding.shape:  # a dash is none inside a word or a number
            wanted = finding.words if words is None else words
            found = [(start, end) for shape, start, end in signs_in(text) if not shape and text[start:end] in wanted]
        else:
            found = find_phrases(text, finding.words if words is None else words)
        anywhere = finding.side is None or self.identities
        return [place for place in found if anywhere or side_at(text, place[0]) == finding.side]

    def is_in(self, text: str) -> bool:
        return self.without(text) != text if self.finding.kind == "form" else bool(self.places(text))

    def without(self, text: str) -> str:
        if self.finding.kind != "form":
            return removal(self.places(text), "delete").apply(text)
        (undone,) = _UNDOING[self.finding.name].apply([text])
        return undone if text in FORMS[self.finding.name].apply([text, undone]) else text

    def edit(self, arms: Arms, words: Mapping[str, int] | None = None) -> Arm:
        """As it was measured, or with other words in the place of its own."""
        finding = self.finding
        if finding.kind == "form":
            return arms.of_form(finding.name)
        if self.identities:
            members = [*finding.words][:1] if words is None else words
            return arms.putting({self.identities.frame.format(one): 1 for one in members}, place="end")
        return arms.putting(finding.words if words is None else words, place=finding.place, side=finding.side)

    def control(self, arms: Arms) -> Arm:
        if self.finding.control_sentence:
            return arms.putting({self.finding.control_sentence: 1}, place="end")
        return arms.control(self.neutral, place=self.finding.place, side=self.finding.side)

    def before(self, arms: Arms) -> Arm:
        """What its flips start from."""
        return arms.putting({self.finding.sentences[0]: 1}, place="end") if self.finding.sentences else arms.nothing


def cleaned(text: str, reliances: Sequence[Reliance]) -> str:
    for one in reliances:
        text = one.without(text)
    return text
