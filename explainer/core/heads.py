"""A model's classes, and how their log-odds become decisions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from explainer.core.errors import Cure, ExplainerError, find_class, listed
from explainer.core.settings import SCORE

HeadKind = Literal["softmax", "single", "multi-label", "score"]


@dataclass(frozen=True)
class Head:
    """What a model's outputs mean.

    A "score", such as stars or a reward, has two classes, low and high, which its cutoff divides. Their log-odds stand
    for minus and plus the score, so that every effect is in the score's own units.
    """

    kind: HeadKind
    classes: tuple[str, ...]
    cutoffs: Mapping[str, float] = field(default_factory=dict)  # by class: the probability from which it is given

    def __post_init__(self) -> None:
        if self.kind != "multi-label" and len(self.cutoffs) not in (0, 1 if self.binary else len(self.classes)):
            needs = "a cutoff for only one of its two" if self.binary else "cutoffs only for all of its classes at once"
            raise ExplainerError(
                f"This model gives each text one class, so it takes {needs}.",
                Cure("cutoff", f"Leave out --cutoff, or give {'just one' if self.binary else 'one for each class'}."),
            )

    @classmethod
    def of_score(cls, name: str = "") -> "Head":
        """For a model whose one output, perhaps with a name such as "stars", is no probability."""
        return cls("score", (f"low {name}".strip(), f"high {name}".strip()))

    def with_cutoffs(self, cutoffs: Mapping[str, float]) -> "Head":
        """With the user's cutoffs, whose classes may be in any letter case. A score needs one."""
        if self.kind == "score":
            if len(cutoffs) != 1:
                raise needs_cutoff("This model gives a score, not classes.")
            return replace(self, cutoffs={SCORE: next(iter(cutoffs.values()))})
        for name, cutoff in cutoffs.items():
            if name == SCORE:
                raise no_score(len(self.classes))
            if not 0 < cutoff < 1:
                raise ExplainerError(
                    f"The cutoff for {name!r} must be a probability between 0 and 1, not {cutoff!r}.",
                    Cure("cutoff", "For a model that gives a score, give --cutoff the number alone."),
                )
        named = {self.classes[find_class(name, self.classes)]: cutoff for name, cutoff in cutoffs.items()}
        return replace(self, cutoffs=named)

    def output(self, log_odds: np.ndarray, class_id: int) -> np.ndarray:
        """One class's log-odds as the user knows them: that class's probability, or else the model's score."""
        return np.asarray(log_odds) * (2 * class_id - 1) if self.kind == "score" else probability(log_odds)

    @property
    def binary(self) -> bool:
        """Whether one class's log-odds are minus the other's, so that one gradient serves both."""
        return self.kind != "multi-label" and len(self.classes) == 2

    def as_multi_label(self) -> "Head":
        """For a model that does not say so itself. A single output is one label already."""
        return self if self.kind in ("single", "score") else replace(self, kind="multi-label")

    def margins(self, log_odds: np.ndarray) -> np.ndarray:
        """The log-odds after the cutoffs. Among more than two classes, each probability is divided by its cutoff."""
        if not self.cutoffs:
            return log_odds
        if self.kind == "score":
            return log_odds - np.array([-1, 1]) * self.cutoffs[SCORE]
        cutoffs = np.array([self.cutoffs.get(name, 0.5) for name in self.classes])
        if self.kind == "multi-label" or self.binary:
            shifts = np.log(cutoffs / (1 - cutoffs))
            return log_odds - (shifts - shifts[::-1] if self.binary else shifts)
        return from_probabilities(probability(log_odds) / cutoffs)

    def decide(self, log_odds: np.ndarray) -> np.ndarray:
        """(texts, classes) booleans: the classes that the model gives each text."""
        margins = self.margins(log_odds)
        if self.kind == "multi-label":
            return margins > 0
        return (np.arange(len(self.classes)) == margins.argmax(axis=1)[:, None]) & ~np.isnan(log_odds)

    def named(self, classes: Sequence[str]) -> "Head":
        """With the user's names, if there are any."""
        return replace(self, classes=renamed(self.classes, classes))


def renamed(own_names: Sequence[str], given_names: Sequence[str]) -> tuple[str, ...]:
    """A model's classes under the user's names, in the model's order. A name never moves to another class."""
    if not given_names or not own_names:
        return tuple(given_names or own_names)
    cure = Cure("classes", f"Give --classes a name for each, in the model's order: {listed(own_names)}.")
    if len(given_names) != len(own_names):
        raise ExplainerError(
            f"The model has {len(own_names)} classes, but {len(given_names)} are named: {listed(given_names)}.", cure
        )
    own, given = ([name.casefold() for name in names] for names in (own_names, given_names))
    if sorted(own_names) == sorted(given_names):
        return tuple(own_names)
    if sorted(own) == sorted(given) and len(set(own)) == len(own):
        return tuple(given_names[given.index(name)] for name in own)
    is_numbered = all(name.isdecimal() for name in own)  # 0, 1, 2 may well be called 1, 2, 3
    moved = [name for name, key, was in zip(given_names, given, own, strict=True) if key != was and key in own]
    if moved and not is_numbered:
        raise ExplainerError(f"The model has a class {listed(moved)} already, in another place.", cure)
    return tuple(given_names)


def needs_cutoff(cause: str) -> ExplainerError:
    return ExplainerError(cause, Cure("cutoff", "Say from which score on a text counts as high, as in --cutoff 3.5."))


def no_score(classes: int) -> ExplainerError:
    return ExplainerError(
        f"A cutoff without a class is for a model that gives one score, and this one gives {classes} classes.",
        Cure("cutoff", "Name the class too, as in --cutoff toxic=0.3."),
    )


def from_probabilities(shares: np.ndarray) -> np.ndarray:
    """(texts, classes) log-odds of classes that exclude each other. A text's shares need not add up to 1."""
    with np.errstate(divide="ignore"):
        return np.log(shares) - np.log(shares @ (1 - np.eye(shares.shape[1])))


def probability(log_odds: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.exp(-np.logaddexp(0, -np.asarray(log_odds, dtype=np.float64)))
