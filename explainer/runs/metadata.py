"""A run's `meta` table as dataclasses: how the run was made, and from which model and data."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from explainer.core.errors import ExplainerError, first_line
from explainer.core.heads import Head, HeadKind
from explainer.core.identity import Identity
from explainer.core.notes import Note
from explainer.core.seeds import digest
from explainer.core.settings import Settings
from explainer.model.interface import LoadedModel
from explainer.model.source import ModelSource
from explainer.model.task import Task
from explainer.texts.reading import ReadOptions
from explainer.texts.sampling import Corpus

# Which settings enter a run's key. A new setting goes into `unless`, so that every stored run keeps its key.
RUN_IDENTITY = Identity(("preset", "layer", "clusters", "max_texts", "stop_words", "seed", "cutoffs", "precision"))


@dataclass(frozen=True)
class ModelFacts:
    source: str  # a hub id or a folder; empty if the model was never saved
    revision: str | None
    fingerprint: str | None  # of the weights
    type: str  # its family
    layers: int
    max_tokens: int | None
    tokenizer_digest: str | None = None  # None if the run recorded none; its stored answers then tell the tokenizer
    task: Task = field(default_factory=Task)

    @classmethod
    def of(cls, model: LoadedModel) -> "ModelFacts":
        source = model.source
        known_by = source.location, source.revision, source.fingerprint
        return cls(*known_by, model.family, model.layers, source.max_tokens, source.tokenizer_digest, source.task)

    def to_source(self, asked: ModelSource) -> ModelSource:
        """The source that loads this model again. `asked` has the device, and a location if the model has moved."""
        source = replace(asked, location=self.source, revision=self.revision) if asked.location is None else asked
        source = replace(source, tokenizer_digest=self.tokenizer_digest)
        return replace(source, max_tokens=self.max_tokens, fingerprint=self.fingerprint, task=self.task)


@dataclass(frozen=True)
class DataFacts:
    source: str  # the file's name; empty for data in memory
    format: str
    rows: int  # usable ones, before sampling
    text_column: str
    label_columns: list[str]
    id_column: str | None
    class_of: dict[str, int]  # by label
    skipped: dict[str, int]  # rows, by reason
    reading: ReadOptions
    label_map: dict[str, str]
    notes: list[Note]  # what was settled on the user's behalf
    # Under "train", "validation" and "test": the source rows of the run's texts. Empty if the source has no splits.
    split_rows: dict[str, list[int]] = field(default_factory=dict)


@dataclass(frozen=True)
class StopWordLoss:
    texts: int  # of a class, that the model gets right
    lost: int  # of those, once their stop words are deleted


@dataclass(frozen=True)
class Diagnostics:
    """Small measurements that a run takes while it has the model, for its warnings."""

    words_with_gradient: float | None  # a share; None without words
    stop_words: list[StopWordLoss]  # by class
    cut_at_start: list[int] = field(default_factory=list)  # the ids of the texts of which the model read only the end


@dataclass(frozen=True)
class Origin:
    """What is known of a run before it starts, and is enough to repeat it."""

    inputs: str  # a digest of the model and the texts
    settings: Settings
    model: ModelFacts
    data: DataFacts

    @property
    def key(self) -> str:
        """A digest that is equal for runs which give the same result, if their tokenizers are the same too."""
        return digest(self.inputs, RUN_IDENTITY.of(asdict(self.settings)))

    def with_settings(self, **changes: Any) -> "Origin":
        return Origin(self.inputs, replace(self.settings, **changes), self.model, self.data)


@dataclass(frozen=True)
class Metadata(Origin):
    diagnostics: Diagnostics
    layer: int
    width: int
    head: HeadKind
    labelled: bool
    dropped_words: int  # whose activation was zero or not finite
    created: str  # in ISO 8601
    versions: dict[str, str | None]  # by library

    def to_stored(self) -> dict[str, Any]:
        stored = asdict(self)
        stored["model"]["task"] = self.model.task.to_stored()
        return stored | {"key": self.key}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Metadata":
        try:
            return cls._from_stored(stored)
        except (TypeError, KeyError) as error:
            raise ExplainerError(
                f"This run describes itself in a way that this version does not know ({first_line(error)[:100]}). "
                "Upgrade Concept Explainer to open it."
            ) from error

    @classmethod
    def _from_stored(cls, stored: Mapping[str, Any]) -> "Metadata":
        data, diagnostics = stored["data"], stored["diagnostics"]
        reading, notes = ReadOptions(**data["reading"]), [Note(**note) for note in data["notes"]]
        losses = [StopWordLoss(**loss) for loss in diagnostics["stop_words"]]
        return cls(
            stored["inputs"],
            Settings(**stored["settings"]),
            ModelFacts(**stored["model"] | {"task": Task.from_stored(stored["model"]["task"])}),
            DataFacts(**data | {"reading": reading, "notes": notes}),
            Diagnostics(**diagnostics | {"stop_words": losses}),
            *(stored[key] for key in ("layer", "width", "head", "labelled", "dropped_words", "created", "versions")),
        )


def inputs_digest(model: ModelFacts, head: Head, corpus: Corpus) -> str:
    """A digest of the model and the texts. It is part of every stored run's key, so its parts must never change."""
    labels = None if corpus.labels is None else [axis.tolist() for axis in corpus.labels.nonzero()]
    texts = (corpus.texts, corpus.rows.tolist(), corpus.ids, corpus.weights.tolist(), labels)
    task = filter(None, [model.task.identity])
    return digest(model.fingerprint, head.kind, head.classes, model.max_tokens, texts, *task)
