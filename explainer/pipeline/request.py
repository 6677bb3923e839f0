"""All that a user asks of a run, and the command line that says the same."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from explainer.core.lists import typed_list
from explainer.core.settings import MAX_TEXTS, PRECISIONS, SCORE, SEED, STAND_IN, Measuring, Settings, cutoffs_of
from explainer.model.source import ModelSource
from explainer.model.task import AUTO, OWN_ENCODER, Answers, Task
from explainer.runs import workspace
from explainer.texts.reading import ReadOptions
from explainer.texts.words import read_stop_words


@dataclass(frozen=True)
class Request:
    model: ModelSource
    data: Any
    settings: Settings
    name: str | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    label_map: Mapping[str, str] = field(default_factory=dict)
    layers: Iterable[int] | str | None = None  # "all" or several, each for a run of its own; None: that of the settings
    scheduler: str | None = None
    multi_label: bool = False  # whatever the model says
    measuring: Measuring = field(default_factory=Measuring)

    @classmethod
    def of(
        cls,
        model: Any,
        data: Any,
        *,
        name: str | None = None,
        layer: int | None = None,
        layers: Iterable[int] | str | None = None,
        clusters: int | Mapping[str, int] | None = None,
        max_texts: int | Literal["all"] = MAX_TEXTS,
        max_tokens: int | None = None,
        preset: str = "default",
        text_column: str | Sequence[str] | None = None,
        label_column: str | None = None,
        id_column: str | None = None,
        separator: str | None = None,
        encoding: str | None = None,
        header: bool | None = None,
        sheet: str | None = None,
        label_map: Mapping[str, str] | None = None,
        cutoffs: Mapping[str, float] | float | None = None,
        multi_label: bool = False,
        stop_words: str | os.PathLike[str] | Iterable[str] | None = None,
        seed: int = SEED,
        device: str = "auto",
        precision: str = PRECISIONS[0],
        scheduler: str | None = None,
        budget: int | None = None,
        judge: str | os.PathLike[str] | None = None,
        trust_remote_code: bool = False,
        pair_column: str | None = None,
        prompt: str | None = None,
        answers: Answers | None = None,
        zero_shot: Iterable[str] | None = None,
        classes: Iterable[str] | None = None,
        encoder: str | os.PathLike[str] | None = None,
    ) -> "Request":
        """From the public options, which `explain` describes. What is wrong in them is refused before any slow work."""
        most, stops = (
            None if max_texts == "all" else max_texts,
            None if stop_words is None else read_stop_words(stop_words),
        )
        settings = Settings(preset, layer, clusters, most, stops, seed, cutoffs_of(cutoffs), precision)
        reading = ReadOptions(text_column, label_column, id_column, separator, encoding, header, sheet, pair_column)
        if name is not None:
            workspace.run_folder(name)
        pairs, score = pair_column is not None, SCORE in settings.cutoffs
        task = Task.of(prompt, answers, zero_shot, classes, encoder, pairs=pairs, max_tokens=max_tokens, score=score)
        source = ModelSource(model, device=device, trust_remote_code=trust_remote_code, task=task, named_by_user=True)
        measuring = Measuring.of(budget, judge)
        return cls(source, data, settings, name, reading, label_map or {}, layers, scheduler, multi_label, measuring)

    def options(self) -> dict[str, object]:
        """The values of `explainer run`, by flag. The scheduler is left out, since it may be gone by then."""
        settings, reading = self.settings, asdict(self.reading)
        header, task = reading.pop("header"), self.model.task
        answers = (name if name == word else f"{name}={word}" for name, word in task.answers.items())
        return {
            "model": self.model.location,
            "prompt": task.prompt,
            "answers": task.prompt and (typed_list(answers) or AUTO),
            "zero-shot": typed_list(task.zero_shot),
            "classes": typed_list(task.classes),
            "encoder": None if task.encoder in (STAND_IN, OWN_ENCODER) else task.encoder,
            "data": self.data,
            "name": self.name,
            **{option.replace("_", "-"): value for option, value in reading.items()},
            "label-map": _pairs(self.label_map),
            "preset": settings.preset,
            "layer": settings.layer if self.layers is None else _layers(self.layers),
            "clusters": _pairs(settings.clusters) if isinstance(settings.clusters, Mapping) else settings.clusters,
            "max-texts": settings.max_texts or "all",
            "max-tokens": task.max_tokens,
            "cutoff": settings.cutoffs.get(SCORE, _pairs(settings.cutoffs)),
            "multi-label": self.multi_label or None,
            "seed": settings.seed,
            "precision": settings.precision,
            "device": self.model.device,
            "stop-words": "none" if settings.stop_words == () else None,
            "header": header,
            "trust-remote-code": task.pickled or None,
            **asdict(self.measuring),
        }

    def arguments(self) -> list[str] | None:
        """Those of `explainer`: how the dashboard starts this run, and what resumes it. None if no command can."""
        on_disk = self.model.on_disk and isinstance(self.data, str | os.PathLike)
        if not on_disk or self.settings.stop_words or self.model.trust_remote_code or self.model.function:
            return None
        return ["run", *flags(self.options() | {"data": Path(self.data).expanduser().absolute()})]


def flags(options: Mapping[str, object]) -> list[str]:
    """Each value is joined to its flag, whatever it holds. None is left out."""
    return [
        f"--{'' if value else 'no-'}{option}" if isinstance(value, bool) else f"--{option}={value}"
        for option, value in options.items()
        if value is not None
    ]


def _layers(layers: Iterable[int] | str) -> str:
    """The comma tells a list of one layer from a single layer."""
    return layers if isinstance(layers, str) else "".join(f"{layer}," for layer in layers)


def _pairs(mapping: Mapping[str, object]) -> str | None:
    return typed_list(f"{key}={value}" for key, value in mapping.items())
