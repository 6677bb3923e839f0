"""An intervention: how a text is edited, the control that the edit is compared with, and how it is undone."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

from explainer.causal.hosts import HOST_WORDS, Host, Place
from explainer.causal.operations import BLANK, DeleteOthers, Insert, Operation, Rewrite, Unchanged
from explainer.core.errors import ExplainerError, listed, one_of, whole_number
from explainer.texts.changes import Change
from explainer.texts.edits import removal
from explainer.texts.pairs import SIDES, Side, side_at
from explainer.texts.words import find_phrases

CONCEPT_WORDS = 2  # of a concept, that go into each host
MOST_INSERTED = 20  # words in a host, and draws of them, that a rule may ask for
_ROLES = ("edit", "control", "start")
_INSERT_KEYS = ("weights", "count", "place", "side", "draws", "frames", "after")


# From a real text to the same without what the edit would put in. One that does not hold it comes back unchanged.
Undo = Callable[[str], str]


@dataclass(frozen=True)
class Remove:
    """Undo an insertion, by deleting whatever `places_in` finds in a text. In a pair, only on `side`, if given."""

    places_in: Callable[[str], Sequence[tuple[int, int]]]
    side: Side | None = None

    @classmethod
    def words(cls, words: Iterable[str], side: Side | None = None) -> "Remove":
        wanted = list(words)
        return cls(lambda text: find_phrases(text, wanted), side)

    def __call__(self, text: str) -> str:
        places = [place for place in self.places_in(text) if self.side in (None, side_at(text, place[0]))]
        return removal(places, "delete").apply(text)


@dataclass(frozen=True)
class Intervention:
    """It can be measured on any model and any texts. If it only inserts and rewrites, a rule can hold it."""

    edit: Operation
    control: Operation = field(default_factory=Unchanged)  # an edit that should change nothing
    start: Operation | None = None  # what a flip starts from, if that is not the control
    host_words: int | None = HOST_WORDS  # of each text, that are kept; None keeps all
    undo: Undo = str

    @property
    def can_be_undone(self) -> bool:
        """False where what was lost cannot be brought back, as after a typo."""
        return self.undo is not str

    def is_in(self, text: str) -> bool:
        """Whether a real text holds what the edit would put in."""
        return self.undo(text) != text

    def applied(self, operation: Operation | None, text: str, text_id: int, seed: int) -> str:
        """A text after the first draw of one of this intervention's operations."""
        return (operation or self.control).edits(Host(text, text_id, seed, self.host_words))[0].apply(text)

    def changes(self, text: str, text_id: int = 0) -> bool:
        """Whether the edit alters the part of a text that is kept."""
        return self.applied(self.edit, text, text_id, 0) != self.applied(Unchanged(), text, text_id, 0)

    def to_stored(self) -> dict[str, Any]:
        """What a rule needs to replay it, in values that TOML and JSON can hold. That leaves out how it is undone."""
        operations = {role: _stored(getattr(self, role)) for role in _ROLES if getattr(self, role) is not None}
        return operations | ({} if self.host_words is None else {"first_words": self.host_words})

    @classmethod
    def from_stored(cls, stored: Any) -> "Intervention":
        """From `to_stored`, perhaps as a user has edited it."""
        if not isinstance(stored, Mapping) or "edit" not in stored or stored.keys() - {*_ROLES, "first_words"}:
            raise ExplainerError(f"A finding has an edit, and may have {listed([*_ROLES[1:], 'first_words'])}.")
        host_words = whole_number("The number of words", stored["first_words"]) if "first_words" in stored else None
        edit, control = _operation(stored["edit"]), _operation(stored.get("control", "none"))
        return cls(edit, control, _operation(stored["start"]) if "start" in stored else None, host_words)


def inserting(edit: Insert, neutral_words: Sequence[str], host_words: int, undo: Undo | None = None) -> Intervention:
    """Words against neutral ones in the same places. Unless told otherwise, it is undone by deleting those words."""
    undo = undo or Remove.words([*edit.words, *edit.framed], edit.side)
    return Intervention(edit, edit.with_neutral(neutral_words), Unchanged(), host_words, undo)


def inserting_concept(words: Mapping[str, int], neutral_words: Sequence[str]) -> Intervention:
    """How every test puts a concept into texts. `words` has the concept's words with their counts."""
    return inserting(Insert.of(words, CONCEPT_WORDS), neutral_words, HOST_WORDS)


def deleting(deletion: Operation) -> Intervention:
    """A deletion from whole texts, against deleting as many other words of each."""
    return Intervention(deletion, DeleteOthers(deletion), Unchanged(), host_words=None)


def without_all(text: str, interventions: Iterable[Intervention]) -> str:
    """A real text after each of the interventions has been undone in it."""
    for intervention in interventions:
        text = intervention.undo(text)
    return text


def _stored(operation: Operation) -> Any:
    match operation:
        case Unchanged():
            return "none"
        case Rewrite(change):
            return {change.kind: change.value}
        case Insert(words):
            usual = vars(Insert.of(words))
            stated = {key: getattr(operation, key) for key in _INSERT_KEYS if getattr(operation, key) != usual[key]}
            as_lists = {key: list(value) if isinstance(value, tuple) else value for key, value in stated.items()}
            return {"insert": list(words)} | as_lists
    raise TypeError(f"{type(operation).__name__} depends on a run's texts, so it cannot be stored.")


def _operation(stored: Any) -> Operation:
    if stored == "none":
        return Unchanged()
    if not isinstance(stored, Mapping) or "insert" not in stored:
        return Rewrite(Change.of(stored))
    if unknown := stored.keys() - {"insert", *_INSERT_KEYS}:
        raise ExplainerError(f"An insertion has no key {listed(sorted(unknown))}.")
    words = stored["insert"]
    if not (isinstance(words, list) and words and all(isinstance(word, str) and word.strip() for word in words)):
        raise ExplainerError(f"An insertion takes a list of words, not {words!r:.80}.")
    weights = stored.get("weights", [1] * len(words))
    if not isinstance(weights, list) or len(weights) != len(words):
        raise ExplainerError("An insertion takes one weight for each of its words.")
    count, draws = (whole_number(f"An insertion's {key}", stored.get(key, 1)) for key in ("count", "draws"))
    if max(count, draws) > MOST_INSERTED:
        raise ExplainerError(f"An insertion's count and draws are at most {MOST_INSERTED}.")
    place: Any = one_of("place", stored.get("place", "anywhere"), get_args(Place))
    side: Any = one_of("side", stored["side"], SIDES) if "side" in stored else None
    frames, after = stored.get("frames", []), stored.get("after", "")
    if not (isinstance(frames, list) and all(isinstance(frame, str) and BLANK in frame for frame in frames)):
        raise ExplainerError(
            f"An insertion's frames are a list of texts with {BLANK} for the word, not {frames!r:.80}."
        )
    if not isinstance(after, str):
        raise ExplainerError(f"An insertion's `after` takes the words before a slot, not {after!r:.80}.")
    counts = tuple(whole_number("A weight", weight) for weight in weights)
    return Insert(tuple(words), counts, count, place, side, draws, tuple(frames), after.strip())
