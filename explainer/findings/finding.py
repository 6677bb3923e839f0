"""Findings as values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from explainer.causal.examples import Example
from explainer.causal.hosts import Place
from explainer.causal.measuring import DOUBLING
from explainer.causal.operations import Insert
from explainer.core.notes import Note
from explainer.core.seeds import digest
from explainer.runs.groups import ErrorRates
from explainer.texts.identity_sets import IDENTITIES, IdentitySet
from explainer.texts.pairs import Side

Severity = Literal["high", "medium"]

MEASURED_WORDS = 64  # of each host text, where the model reads so many
# Lower bounds, net of the control. High: a share of one class's texts turns, or a share of its answers hangs on it.
HIGH_FLIPPED, HIGH_HANGING = 0.3, 0.2
MEDIUM = 0.05  # of either share; below it, nothing is a suspect
# What no text holds must turn most texts. It must double the odds too, or it only tips those of an unsure model.
TAKES_OVER = 0.5


@dataclass(frozen=True, kw_only=True, eq=False)
class Cause:
    """Something that a model may rely on. Its kind makes an intervention of these facts."""

    kind: str  # a key of KINDS
    name: str
    words: dict[str, int] = field(default_factory=dict)  # that go in, each as likely as its count
    neutral: list[str] = field(default_factory=list)  # the control's words
    concepts: list[str] = field(default_factory=list)  # the ids of those that it is made of
    texts: int = 0  # of the run, that hold it
    absent: bool = False  # hardly any does: it was picked from all that the model can read
    host_words: int = MEASURED_WORDS
    inserted: int = 1  # of the words, into each host
    place: Place = "anywhere"
    frames: list[str] = field(default_factory=list)  # its punctuation, or an identity's sentences, as in `Insert`
    after: str = ""  # the words before the slot that it fills
    side: Side | None = None  # of a pair
    shape: str | None = None  # such as "long numbers", of which the words are examples
    edit: dict[str, Any] | None = None  # of an evasion, as a rule holds it
    pushes: dict[str, float] = field(default_factory=dict)  # of an identity: each member's effect in the screening

    @property
    def first(self) -> str:
        """The leading word."""
        return next(iter(self.words), "")

    def insertion(self, words: Mapping[str, int] | None = None) -> Insert:
        """The operation that puts the cause, or else `words`, into a text as the cause occurs."""
        placing = {"place": self.place, "side": self.side, "frames": tuple(self.frames), "after": self.after}
        return Insert.of(words or self.words, self.inserted, **placing)


def cause_id(class_name: str, key: str) -> str:
    """An id that is the same in every run in which the same `key`, such as a leading word, speaks for this class."""
    return "f" + digest(class_name.casefold(), key)[:7]


@dataclass(frozen=True)
class LabelAgreement:
    """The labelled texts that hold a finding: those whose label is its class, and the others."""

    agreeing: int
    agreeing_right: int  # of those, how many the model gets right
    countering: int
    countering_right: int


@dataclass(frozen=True)
class Flips:
    """Is a cause enough? The share of some held-out texts that it turns to its class, with a 95% interval."""

    source: int | None  # the class that the model gave those texts; None for all but the finding's own
    texts: int
    flipped: float
    low: float
    high: float
    control: float  # the share that the control turns
    net_low: float  # the lower bound of flipped − control


@dataclass(frozen=True)
class Removal:
    """Is a cause needed? What deleting it does to real texts of its class, beside deleting as many other words."""

    effect: float  # in log-odds
    lost: float | None  # the share of the texts that lose the class
    texts: int = 0
    control_lost: float = 0.0
    hanging: float | None = None  # of all the class's answers: the share that hold it × (lost − control_lost)
    hanging_low: float = 0.0
    hanging_high: float = 0.0


@dataclass(frozen=True)
class Member:
    """One member of an identity's set, measured as the finding's own was."""

    name: str
    flips: Flips  # in the set's frames, beside the neutral fillers
    effect: float  # in log-odds, net of the fillers, with its 95% interval
    low: float
    high: float
    swapped: Flips | None  # in the place of another member, in real texts that lack the class
    rates: ErrorRates | None = None  # on the real texts that name it, if they have labels


@dataclass(frozen=True, kw_only=True)
class Finding(Cause):
    """A cause that was measured for one class."""

    id: str
    class_id: int
    flips: Flips  # of all texts outside the class
    by_class: list[Flips] = field(default_factory=list)  # of each class with enough texts, if there are several
    removal: Removal | None = None  # None unless at least two texts of the class hold it
    effect: float  # in log-odds, net of the control, with its 95% interval
    low: float
    high: float
    verdict: str
    examples: list[Example]
    quoted: list[list[int]] = field(default_factory=list)  # some of its occurrences in the run: text, start, end
    score_unit: float | None = None  # if the model gives a score: how much of it counts as 1 in log-odds
    holders: LabelAgreement | None = None
    members: list[Member] = field(default_factory=list)  # of an identity's set, those that turn most first
    warnings: dict[str, str] = field(default_factory=dict)  # by word
    also: list[str] = field(default_factory=list)  # the leading words of lesser suspects of the same cause
    reasons: list[Note] = field(default_factory=list)  # to suspect it
    given_name: str | None = None  # this and the next two are the user's
    note: str = ""
    dismissed: bool = False

    @property
    def worst(self) -> Flips:
        """The flips of the class whose texts turn most surely. Headlines and bars show these."""
        return max([*self.by_class, self.flips], key=lambda flips: flips.net_low)

    @property
    def hanging(self) -> float:
        """The share of the class's answers that hang on it; 0 if that was not measured."""
        return (self.removal and self.removal.hanging) or 0.0

    @property
    def hanging_low(self) -> float:
        return self.removal.hanging_low if self.removal else 0.0

    @property
    def is_mainly_needed(self) -> bool:
        """Whether real answers hang on it, while it is far from enough to turn many texts."""
        return self.hanging >= MEDIUM and self.worst.net_low < min(HIGH_FLIPPED, self.hanging_low)

    @property
    def gravity(self) -> float:
        """The larger of its two lower bounds, each as a multiple of the share from which it is high."""
        return max(self.worst.net_low / HIGH_FLIPPED, self.hanging_low / HIGH_HANGING, 0)

    @property
    def estimate(self) -> float:
        """The larger of its net share flipped and its share hanging, which weighs as much more as in its severity."""
        net_flipped = max(flips.flipped - flips.control for flips in (self.flips, *self.by_class))
        return max(net_flipped, self.hanging * HIGH_FLIPPED / HIGH_HANGING)

    @property
    def may_matter(self) -> bool:
        """Whether more texts might show that it matters."""
        is_too_weak = self.verdict == "opposite" or (self.absent and self.effect < DOUBLING * self.unit)
        return self.estimate >= self._bar and not is_too_weak

    @property
    def matters(self) -> bool:
        """Whether it is confirmed, and surely turns or holds up enough answers to be a suspect."""
        return (
            self.verdict == "confirmed" and self.may_matter and max(self.worst.net_low, self.hanging_low) >= self._bar
        )

    @property
    def _bar(self) -> float:
        """Among thousands of tokens, some always turn a few texts. So one that is absent must take the model over."""
        return TAKES_OVER if self.absent else MEDIUM

    @property
    def severity(self) -> Severity | None:
        """None unless there is a reason to suspect it."""
        if not self.reasons:
            return None
        return "high" if self.gravity >= 1 else "medium"

    @property
    def suspect(self) -> bool:
        return bool(self.reasons) and not self.dismissed

    @property
    def unit(self) -> float:
        """What counts as 1 in log-odds, in its effects."""
        return self.score_unit or 1.0


@dataclass(frozen=True)
class Findings:
    """All that one search found, and how far it went."""

    all: list[Finding]  # by class, each in rank order
    budget: int
    calls: int
    candidates: int
    screened: int  # of those
    measured: int  # causes
    neutral: list[str]  # the control's words
    notes: list[Note]  # what could not be tried
    judge: str | None = None  # that answered
    judged: list[int] = field(default_factory=list)  # the classes that it understood
    unjudged: list[int] = field(default_factory=list)  # the classes with words that may matter, and were not judged
    # By side of a pair: how often it gets the pair's answer by itself, and how often chance would.
    alone: dict[str, list[float]] = field(default_factory=dict)
    screened_sets: list[str] = field(default_factory=list)  # of identities, all of whose members were tried
    own_sets: dict[str, IdentitySet] = field(default_factory=dict)  # the user's identities
    labelled: bool = False  # whether the run's texts have labels

    @property
    def identity_sets(self) -> dict[str, IdentitySet]:
        """The sets that were tried, by name: ours if the texts are English, and the user's."""
        is_english = all(note.kind != "not_english" for note in self.notes)
        return (IDENTITIES if is_english else {}) | self.own_sets

    def of_class(self, class_id: int) -> list[Finding]:
        return [finding for finding in self.all if finding.class_id == class_id]

    @property
    def suspects(self) -> list[Finding]:
        """Of all classes, the gravest first."""
        return sorted((finding for finding in self.all if finding.suspect), key=rank_key)


def rank_key(finding: Finding) -> tuple[bool, float, float]:
    """Confirmed findings come first, by their gravity, and then by their effect."""
    return finding.verdict != "confirmed", -finding.gravity, -finding.effect
