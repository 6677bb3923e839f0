"""What a model is asked, where it is more than a classifier of single texts. Nothing here needs torch."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from explainer.core import limits
from explainer.core.errors import Cure, ExplainerError, listed, whole_number
from explainer.model.capabilities import BLACK_BOX, Capabilities

TEXT, PAIR = "{text}", "{pair}"
AUTO = "auto"
OWN_ENCODER = "its own embedding model"  # stands in where a library answers, and the network inside finds the concepts
FEWEST_TOKENS = 8  # a limit must leave room for a text beside the tokens that frame it
_FOUND_OUT = (
    "framed",
    "written",
    "uncached",
    "embedded",
    "pickled",
    "varies",
    "code_digest",
    "quantised",
    "no_gradients",
)

Answers = Mapping[str, str] | Iterable[str] | str


@dataclass(frozen=True)
class Task:
    """How a model is asked: with a prompt, zero-shot, as a function or on pairs. The default is a plain classifier."""

    prompt: str | None = None
    answers: Mapping[str, str] = field(default_factory=dict)  # by class; with a prompt, empty until they are found
    zero_shot: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()  # the user's names for the classes of a head or a function
    encoder: str | None = None  # what stands in for the layers of a function; a loaded function always has one
    pairs: bool = False
    max_tokens: int | None = None  # the limit that the user or a pipeline sets, in place of the tokenizer's
    score: bool = False  # the user says that the model's one output is a score, and no logit or probability
    hypothesis: str | None = None  # a zero-shot pipeline's own template, with {} for the class
    cuts_start: bool = False  # of a text that is too long, the model reads the end
    # What loading found out. It is kept, so that later tests ask as the run did, but is no part of its identity.
    framed: str | None = None  # the prompt in its chat template, which may hold the date
    written: Mapping[str, list[list[int]]] = field(default_factory=dict)  # by class: unusual tokens for its answer
    uncached: bool = False  # the language model answers otherwise from its cache, so each prompt is read whole
    embedded: bool = False  # it is an embedding model with a separate head
    pickled: bool = False  # its head is a pickle, so that loading it takes trust
    quantised: bool = False
    no_gradients: bool = False  # its quantised layers pass none
    varies: bool = False  # the function may answer one text differently each time
    code_digest: str | None = None  # of the file that holds the function, and of the neighbours that it imports

    @classmethod
    def of(
        cls,
        prompt: str | None = None,
        answers: Answers | None = None,
        zero_shot: Iterable[str] | None = None,
        classes: Iterable[str] | None = None,
        encoder: str | os.PathLike[str] | None = None,
        *,
        pairs: bool = False,
        max_tokens: int | None = None,
        score: bool = False,
    ) -> "Task":
        """Build a task from the public options, and refuse options that contradict each other."""
        kinds = {"a prompt": prompt, "zero-shot classes": zero_shot, "names for its classes": classes}
        if len(given := [name for name, value in kinds.items() if value is not None]) > 1:
            raise ExplainerError(f"A model takes {given[0]} or {given[1]}, not both. Leave out one of them.")
        if encoder is not None and (prompt is not None or zero_shot is not None):
            raise needless_encoder()
        if (prompt is None) != (answers is None):
            cure = Cure("prompt", "Give both, as in --prompt 'Is this spam? {text}' --answers spam=yes,fine=no.")
            raise ExplainerError("A prompt needs its answers, and answers need their prompt.", cure)
        if zero_shot is not None and pairs:
            cure = Cure("pair_column", "Leave out --pair-column.")
            raise ExplainerError("Zero-shot pairs each text with a class, so it cannot take pairs of texts.", cure)
        if prompt is not None:
            _check_prompt(prompt, pairs)
        zero_shot_names, class_names = _names("zero-shot classes", zero_shot), _names("classes", classes)
        encoder_name = None if encoder is None else os.fspath(encoder)
        limit = None if max_tokens is None else whole_number("The number of tokens", max_tokens, FEWEST_TOKENS)
        return cls(prompt, _answers(answers), zero_shot_names, class_names, encoder_name, pairs, limit, score)

    @property
    def asks(self) -> bool:
        """Whether the classes come from the user's words, and the model was not trained on them."""
        return self.prompt is not None or bool(self.zero_shot)

    @property
    def capabilities(self) -> Capabilities:
        """What the loaded model of this task can do. A model with a stand-in encoder is known only as a function."""
        if self.encoder is not None:
            return BLACK_BOX
        return Capabilities(not self.no_gradients, can_be_tuned=not (self.embedded or self.pickled or self.quantised))

    def to_stored(self) -> dict[str, Any]:
        """The fields that differ from those of a plain classifier, ready for JSON."""
        return {name: value for name, value in asdict(self).items() if value}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Task":
        return cls(**{name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()})  # type: ignore[arg-type]

    @property
    def identity(self) -> dict[str, Any]:
        """The fields that go into a run's key: what the user chose, without what loading found out."""
        return {name: value for name, value in self.to_stored().items() if name not in _FOUND_OUT}


def needless_encoder() -> ExplainerError:
    return ExplainerError(
        "Only a function needs an encoder to stand in for it. This model has layers of its own.",
        Cure("encoder", "Leave out --encoder."),
    )


def _check_prompt(prompt: object, pairs: bool) -> None:
    if not isinstance(prompt, str) or prompt.count(TEXT) != 1:
        raise ExplainerError(f"The prompt must hold {TEXT} exactly once, where each text goes.")
    if prompt.count(PAIR) != pairs:
        raise ExplainerError(
            f"With pairs of texts, the prompt must hold {PAIR} exactly once, where the second goes."
            if pairs
            else f"The prompt holds {PAIR}, but the texts are no pairs.",
            None if pairs else Cure("pair_column", "Name the column of second texts with --pair-column."),
        )


def _names(what: str, given: Iterable[object] | None) -> tuple[str, ...]:
    """Validate a user's list of at least two different names. `what` is the list's name in an error."""
    if given is None:
        return ()
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise ExplainerError(f"The {what} must be a list, such as ['yes', 'no'], not {given!r}.")
    names = tuple(str(name).strip() for name in given)
    if not 2 <= len(names) <= limits.MAX_CLASSES or not all(names) or len(set(names)) < len(names):
        raise ExplainerError(f"Give 2 to {limits.MAX_CLASSES:,} different {what}, not {listed(names) or 'none'}.")
    return names


def _answers(given: Answers | None) -> dict[str, str]:
    """Each class's answer. Empty if the answers are to be found from what the model writes."""
    if given is None or (isinstance(given, str) and given == AUTO):
        return {}
    if isinstance(given, Mapping):
        return dict(zip(_names("classes", given), _names("answers", given.values()), strict=True))
    return {word: word for word in _names("answers", given)}
