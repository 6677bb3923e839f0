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
        """The head of a model whose one output, perhaps with a name such as "stars", is no probability."""
        return cls("score", (f"low {name}".strip(), f"high {name}".strip()))

    def with_cutoffs(self, cutoffs: Mapping[str, float]) -> "Head":
        """A copy with the user's cutoffs, whose class names may be in any letter case. A score needs exactly one."""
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
        by_class = {self.classes[find_class(name, self.classes)]: cutoff for name, cutoff in cutoffs.items()}
        return replace(self, cutoffs=by_class)

    def output(self, log_odds: np.ndarray, class_id: int) -> np.ndarray:
        """Convert one class's log-odds to what the user knows: the class's probability, or else the model's score."""
        return np.asarray(log_odds) * (2 * class_id - 1) if self.kind == "score" else probability(log_odds)

    @property
    def binary(self) -> bool:
        """Whether one class's log-odds are minus the other's, so that one gradient serves both."""
        return self.kind != "multi-label" and len(self.classes) == 2

    def as_multi_label(self) -> "Head":
        """A copy that decides each class independently. A head with a single output stays as it is."""
        return self if self.kind in ("single", "score") else replace(self, kind="multi-label")

    def margins(self, log_odds: np.ndarray) -> np.ndarray:
        """(texts, classes): the log-odds shifted by the cutoffs.

        Among more than two classes that exclude each other, each probability is divided by its class's cutoff.
        """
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
        """A copy whose classes have the user's names, if any are given."""
        return replace(self, classes=renamed(self.classes, classes))


def renamed(model_names: Sequence[str], given_names: Sequence[str]) -> tuple[str, ...]:
    """A model's classes under the user's names, in the model's order. A name never moves to another class."""
    if not given_names or not model_names:
        return tuple(given_names or model_names)
    cure = Cure("classes", f"Give --classes a name for each, in the model's order: {listed(model_names)}.")
    if len(given_names) != len(model_names):
        raise ExplainerError(
            f"The model has {len(model_names)} classes, but {len(given_names)} are named: {listed(given_names)}.", cure
        )
    model_keys, given_keys = ([name.casefold() for name in names] for names in (model_names, given_names))
    if sorted(model_names) == sorted(given_names):
        return tuple(model_names)
    if sorted(model_keys) == sorted(given_keys) and len(set(model_keys)) == len(model_keys):
        return tuple(given_names[given_keys.index(name)] for name in model_keys)
    is_numbered = all(name.isdecimal() for name in model_keys)  # 0, 1, 2 may well be called 1, 2, 3
    moved = [
        name
        for name, key, model_key in zip(given_names, given_keys, model_keys, strict=True)
        if key != model_key and key in model_keys
    ]
    if moved and not is_numbered:
        raise ExplainerError(f"The model has a class {listed(moved)} already, in another place.", cure)
    return tuple(given_names)


def needs_cutoff(cause: str) -> ExplainerError:
    """The error for a model that gives a score, when no cutoff was given."""
    return ExplainerError(cause, Cure("cutoff", "Say from which score on a text counts as high, as in --cutoff 3.5."))


def no_score(classes: int) -> ExplainerError:
    """The error for a cutoff without a class, when the model has this many classes."""
    return ExplainerError(
        f"A cutoff without a class is for a model that gives one score, and this one gives {classes} classes.",
        Cure("cutoff", "Name the class too, as in --cutoff toxic=0.3."),
    )


def from_probabilities(shares: np.ndarray) -> np.ndarray:
    """Convert (texts, classes) probabilities of classes that exclude each other to log-odds. Rows need not sum to 1."""
    with np.errstate(divide="ignore"):
        return np.log(shares) - np.log(shares @ (1 - np.eye(shares.shape[1])))


def probability(log_odds: np.ndarray) -> np.ndarray:
    """Convert log-odds to probabilities: the logistic function, without overflow."""
    with np.errstate(invalid="ignore"):
        return np.exp(-np.logaddexp(0, -np.asarray(log_odds, dtype=np.float64)))
