"""All that a user asks of a run, and the command line that says the same."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from explainer.core.lists import typed_list
from explainer.core.settings import SCORE, STAND_IN, Measuring, Settings, cutoffs_of
from explainer.model.source import ModelSource
from explainer.model.task import AUTO, OWN_ENCODER, Task
from explainer.runs import workspace
from explainer.texts.identity_sets import read_identities
from explainer.texts.reading import ReadOptions
from explainer.texts.words import read_stop_words

Options = Mapping[str, Any]  # the arguments of `explain`, `check` or `train`, by name


def read_options(options: Options) -> ReadOptions:
    """Pick out the options that say how the data is read. One that the function does not offer is None."""
    return ReadOptions(**{option.name: options.get(option.name) for option in fields(ReadOptions)})


def model_source(options: Options) -> ModelSource:
    """Pick out the model and its task from the arguments of `explain` or `check`."""
    task = Task.of(
        prompt=options["prompt"],
        answers=options["answers"],
        zero_shot=options["zero_shot"],
        classes=options["classes"],
        encoder=options.get("encoder"),  # `check` finds no concepts, and so takes none
        pairs=options["pair_column"] is not None,
        max_tokens=options["max_tokens"],
        score=SCORE in cutoffs_of(options["cutoffs"]),
    )
    return ModelSource(
        options["model"],
        device=options["device"],
        trust_remote_code=options["trust_remote_code"],
        task=task,
        named_by_user=True,
    )


@dataclass(frozen=True)
class Request:
    """The model, the data and the checked options of one call of `explain`."""

    model: ModelSource
    data: Any
    settings: Settings
    name: str | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    label_map: Mapping[str, str] = field(default_factory=dict)
    layers: Iterable[int] | str | None = None  # "all" or several, each for a run of its own; None: the settings' layer
    scheduler: str | None = None
    multi_label: bool = False  # whatever the model says
    measuring: Measuring = field(default_factory=Measuring)

    @classmethod
    def of(cls, options: Options, layers: Iterable[int] | str | None = None) -> "Request":
        """Build a request from all the arguments of `explain`. A wrong value is refused here, before any slow work."""
        settings = Settings(
            preset=options["preset"],
            layer=options["layer"],
            clusters=options["clusters"],
            max_texts=None if options["max_texts"] == "all" else options["max_texts"],
            stop_words=None if options["stop_words"] is None else read_stop_words(options["stop_words"]),
            seed=options["seed"],
            cutoffs=cutoffs_of(options["cutoffs"]),
            precision=options["precision"],
        )
        if options["name"] is not None:
            workspace.run_folder(options["name"])  # refuses a name that no folder can have
        if options["identities"] is not None:
            read_identities(options["identities"])
        return cls(
            model=model_source(options),
            data=options["data"],
            settings=settings,
            name=options["name"],
            reading=read_options(options),
            label_map=options["label_map"] or {},
            layers=layers,
            scheduler=options["scheduler"],
            multi_label=options["multi_label"],
            measuring=Measuring.of(*(options[option.name] for option in fields(Measuring))),
        )

    def options(self) -> dict[str, object]:
        """The options of `explainer run` that repeat this request, by flag.

        The scheduler is left out, since it may be gone by then.
        """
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
            "label-map": _typed_pairs(self.label_map),
            "preset": settings.preset,
            "layer": settings.layer if self.layers is None else _typed_layers(self.layers),
            "clusters": _typed_pairs(settings.clusters)
            if isinstance(settings.clusters, Mapping)
            else settings.clusters,
            "max-texts": settings.max_texts or "all",
            "max-tokens": task.max_tokens,
            "cutoff": settings.cutoffs.get(SCORE, _typed_pairs(settings.cutoffs)),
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
        """The command line, after `explainer`, that starts or resumes this run. None if only Python can express it."""
        on_disk = self.model.on_disk and isinstance(self.data, str | os.PathLike)
        if isinstance(self.measuring.identities, Mapping):
            return None
        if not on_disk or self.settings.stop_words or self.model.trust_remote_code or self.model.function:
            return None
        return ["run", *flags(self.options() | {"data": Path(self.data).expanduser().absolute()})]


def flags(options: Mapping[str, object]) -> list[str]:
    """Write options as `--flag=value`, which is safe for a value that begins with a dash. None is left out."""
    return [
        f"--{'' if value else 'no-'}{option}" if isinstance(value, bool) else f"--{option}={value}"
        for option, value in options.items()
        if value is not None
    ]


def _typed_layers(layers: Iterable[int] | str) -> str:
    """The value of `--layer` for several runs. A trailing comma tells a list of one layer from a single layer."""
    return layers if isinstance(layers, str) else "".join(f"{layer}," for layer in layers)


def _typed_pairs(mapping: Mapping[str, object]) -> str | None:
    """A mapping as `a=x,b=y`, or None if it is empty."""
    return typed_list(f"{key}={value}" for key, value in mapping.items())
