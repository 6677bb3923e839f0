"""Findings as values, kept with their run, and what the user says of them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from typing import Any

from explainer.causal.carriers import Place
from explainer.causal.examples import Example
from explainer.core.errors import Cure, ExplainerError, listed
from explainer.core.notes import Note
from explainer.findings.candidates import Kind
from explainer.runs import differences
from explainer.runs.results import Results
from explainer.texts.pairs import Side
from explainer.texts.privacy import Redactor, made_up
from store.extras import NO_CLASS

STORED_AS = "findings"
DOUBLING = math.log(2)  # of the odds


@dataclass(frozen=True)
class Holders:
    """The labelled texts that hold a finding: those of its class, and the others."""

    agreeing: int
    agreeing_right: int  # of those, how many the model gets right
    countering: int
    countering_right: int


@dataclass(frozen=True)
class Finding:
    """Shares are of the held-out texts outside the class, and intervals are 95%."""

    id: str
    class_id: int
    kind: Kind
    name: str
    words: dict[str, int]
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
    concepts: list[str] = field(default_factory=list)
    texts: int = 0  # of the run, that hold it
    quoted: list[list[int]] = field(default_factory=list)  # its occurrences in a sample of those: text, start, end
    place: Place = "anywhere"
    side: Side | None = None  # of a pair
    shape: str | None = None
    sentences: list[str] | None = None  # of an identity: with a typical member, and with the first of the words
    control_sentence: str | None = None  # of an identity: with another typical member
    alone: Example | None = None  # of an identity that decides a sentence which says nothing else
    pushes: dict[str, float] = field(default_factory=dict)  # of an identity: each member's effect in the screening
    score_unit: float | None = None  # if the model gives a score, in whose units the effects are: see `effect_unit`
    removal_effect: float | None = None
    removal_flipped: float | None = None  # of its texts that have the class, the share that lose it
    holders: Holders | None = None
    warnings: dict[str, str] = field(default_factory=dict)  # by word
    reasons: list[Note] = field(default_factory=list)  # to suspect it
    given_name: str | None = None  # this and the next two are the user's
    note: str = ""
    dismissed: bool = False

    @property
    def shown(self) -> list[Example]:
        return [self.alone, *self.examples] if self.alone else self.examples

    @property
    def suspect(self) -> bool:
        return bool(self.reasons) and not self.dismissed

    def redacted(self, redactor: Redactor) -> "Finding":
        """As it may be told outside the workspace: without texts, and without anything that only a few of them hold."""
        public = replace(self, examples=[], quoted=[], note=made_up(self.note))
        public = replace(public, given_name=self.given_name and made_up(self.given_name))
        if self.kind in ("identity", "form"):  # their words are from our own lists
            return public
        words = redactor.words(self.words)
        warnings = {word: warning for word, warning in self.warnings.items() if word in words}
        return replace(public, name=self.name if self.shape else redactor(self.name), words=words, warnings=warnings)


@dataclass(frozen=True)
class Findings:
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
    alone: dict[str, list[float]] = field(
        default_factory=dict
    )  # by side: how often it gets the pair's answer, and by chance
    labelled: bool = False  # whether the run's texts have labels

    def of_class(self, class_id: int) -> list[Finding]:
        return [one for one in self.all if one.class_id == class_id]

    @property
    def suspects(self) -> list[Finding]:
        """Of all classes, in rank order."""
        return sorted((one for one in self.all if one.suspect), key=rank_key)


def rank_key(finding: Finding) -> tuple[bool, float, float]:
    return finding.verdict != "confirmed", -max(finding.net_low, 0), -finding.effect


def store(results: Results, found: Findings, measured: Mapping[int, differences.Differences | None]) -> None:
    by_class = {(differences.STORED_AS, k): one and asdict(one) for k, one in measured.items()}
    unannotated = [replace(one, given_name=None, note="", dismissed=False) for one in found.all]
    results.extras.set_measures({(STORED_AS, NO_CLASS): asdict(replace(found, all=unannotated)), **by_class})


def stored_findings(results: Results) -> Findings | None:
    """With the user's names, notes and dismissals."""
    return _read(results, results.extras.stamp())


@lru_cache(maxsize=4)
def _read(results: Results, _stamp: object) -> Findings | None:
    if (stored := results.extras.measure(STORED_AS, NO_CLASS)) is None:
        return None
    given = {row.concept_id: row for row in results.extras.annotations().itertuples()}
    dismissed = results.extras.dismissed()

    def annotated(one: Finding) -> Finding:
        if own := given.get(one.id):
            one = replace(one, given_name=own.name if isinstance(own.name, str) else None, note=own.note)
        return replace(one, dismissed=one.id in dismissed)

    found = [annotated(typed(row)) for row in stored["all"]]
    if results.redacted:
        found = [finding.redacted(results.texts.redactor) for finding in found]
    notes = [Note(**note) for note in stored["notes"]]
    return Findings(**stored | {"all": found, "notes": notes, "labelled": results.meta.labelled})


def typed(row: dict[str, Any]) -> Finding:
    """From what was stored."""
    row["examples"] = [Example(**one) for one in row["examples"]]
    row["reasons"] = [Note(**one) for one in row["reasons"]]
    row["alone"] = row["alone"] and Example(**row["alone"])
    row["holders"] = row["holders"] and Holders(**row["holders"])
    return Finding(**row)


def chosen_findings(results: Results, asked: Iterable[str]) -> list[Finding]:
    """By id, in the run's order."""
    found, wanted = stored_findings(results), [asked] if isinstance(asked, str) else list(asked)
    if found is None:
        cure = Cure("findings", "`explainer findings RUN` seeks them.")
        raise ExplainerError(f"The run {results.folder.name!r} has no findings yet.", cure)
    unknown = [one for one in wanted if all(one != finding.id for finding in found.all)]
    if unknown or not wanted:
        cause = f"The run {results.folder.name!r} has no finding {listed(unknown)}." if unknown else "Name a finding."
        raise ExplainerError(cause, Cure("finding", "`explainer findings RUN` lists the ids."))
    return [one for one in found.all if one.id in wanted]


def neutral_words(results: Results) -> list[str]:
    """Those of the findings' controls."""
    return found.neutral if (found := stored_findings(results)) else []


def annotate(results: Results, asked: str, name: str | None, note: str | None, dismissed: bool | None) -> None:
    """A finding, or a concept. None leaves a value as it is, and an empty name restores the first."""
    found = stored_findings(results)
    is_finding = found is not None and any(one.id == asked for one in found.all)
    if not is_finding and asked not in results.concepts.table.index:
        raise ExplainerError(
            f"The run {results.folder.name!r} has no finding or concept {asked!r}.",
            Cure("finding", "`explainer findings RUN` lists the ids."),
        )
    if dismissed is not None and not is_finding:
        raise ExplainerError(f"{asked!r} is a concept, and only a finding can be dismissed. Give a finding's id.")
    if name is None and note is None and dismissed is None:
        raise ExplainerError("There is nothing to change. Give a name, a note, or whether it is dismissed.")
    if name is not None or note is not None:
        results.extras.annotate(asked, None if name is None else name.strip(), note)
    if dismissed is not None:
        results.extras.set_dismissed([asked], dismissed)
