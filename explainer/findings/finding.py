"""Findings as values."""

from dataclasses import dataclass, field

from explainer.causal.examples import Example
from explainer.causal.hosts import Place
from explainer.core.notes import Note
from explainer.core.seeds import digest
from explainer.texts.pairs import Side

MEASURED_WORDS = 64  # of each host text, where the model reads so many


@dataclass(frozen=True, kw_only=True)
class Cause:
    """Something that a model may rely on for one class. Its kind makes an intervention of these facts."""

    id: str
    class_id: int
    kind: str  # a key of KINDS
    name: str
    words: dict[str, int] = field(default_factory=dict)  # that go in, each as likely as its count
    neutral: list[str] = field(default_factory=list)  # the control's words
    concepts: list[str] = field(default_factory=list)  # the ids of those that it is made of
    texts: int = 0  # of the run, that hold it
    host_words: int = MEASURED_WORDS
    place: Place = "anywhere"
    side: Side | None = None  # of a pair
    shape: str | None = None  # such as "long numbers", of which the words are examples
    sentences: list[str] | None = None  # of an identity: with a typical member, and with the first of the words
    control_sentence: str | None = None  # of an identity: with another typical member
    alone: Example | None = None  # of an identity that decides a sentence which says nothing else
    pushes: dict[str, float] = field(default_factory=dict)  # of an identity: each member's effect in the screening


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


@dataclass(frozen=True, kw_only=True)
class Finding(Cause):
    """A cause that was measured. Shares are of the held-out texts outside the class, and intervals are 95%."""

    tested: int  # texts that could flip
    flipped: float
    flipped_low: float
    flipped_high: float
    random_flipped: float  # by the control
    net_low: float  # the lower bound of flipped − random_flipped
    effect: float  # in log-odds, net of the control
    low: float
    high: float
    verdict: str
    examples: list[Example]
    quoted: list[list[int]] = field(default_factory=list)  # some of its occurrences in the run: text, start, end
    score_unit: float | None = None  # if the model gives a score: how much of it counts as 1 in log-odds
    removal_effect: float | None = None
    removal_flipped: float | None = None  # of its texts that have the class, the share that lose it
    holders: LabelAgreement | None = None
    warnings: dict[str, str] = field(default_factory=dict)  # by word
    reasons: list[Note] = field(default_factory=list)  # to suspect it
    given_name: str | None = None  # this and the next two are the user's
    note: str = ""
    dismissed: bool = False

    @property
    def shown(self) -> list[Example]:
        """The examples for a reader."""
        return [self.alone, *self.examples] if self.alone else self.examples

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
    judge: str | None = None  # that was asked
    judged: list[int] = field(default_factory=list)  # the classes whose names it could use
    # By side of a pair: how often it gets the pair's answer by itself, and how often chance would.
    alone: dict[str, list[float]] = field(default_factory=dict)
    labelled: bool = False  # whether the run's texts have labels

    def of_class(self, class_id: int) -> list[Finding]:
        return [finding for finding in self.all if finding.class_id == class_id]

    @property
    def suspects(self) -> list[Finding]:
        """Of all classes, in rank order."""
        return sorted((finding for finding in self.all if finding.suspect), key=rank_key)


@dataclass(frozen=True)
class Fits:
    """The judge's view. A fit is how much a finding's words raise its log-odds of the class, net of neutral ones."""

    judge: str
    of_finding: dict[str, float]  # by id
    usual: dict[int, float]  # the median, by class; only where it is clear


def rank_key(finding: Finding) -> tuple[bool, float, float]:
    """Confirmed findings come first, by the lower bound of their net flips, and then by their effect."""
    return finding.verdict != "confirmed", -max(finding.net_low, 0), -finding.effect
