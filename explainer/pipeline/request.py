"""All that a user asks of a run, and the command line that says the same."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from explainer.core.settings import MAX_TEXTS, PRECISIONS, SEED, Measuring, Settings
from explainer.model.source import ModelSource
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
        preset: str = "default",
        text_column: str | Sequence[str] | None = None,
        label_column: str | None = None,
        id_column: str | None = None,
        separator: str | None = None,
        encoding: str | None = None,
        header: bool | None = None,
        sheet: str | None = None,
        label_map: Mapping[str, str] | None = None,
        cutoffs: Mapping[str, float] | None = None,
        multi_label: bool = False,
        stop_words: str | os.PathLike[str] | Iterable[str] | None = None,
        seed: int = SEED,
        device: str = "auto",
        precision: str = PRECISIONS[0],
        scheduler: str | None = None,
        budget: int | None = None,
        judge: str | os.PathLike[str] | None = None,
        trust_remote_code: bool = False,
    ) -> "Request":
        """From the public options, which `explain` describes. What is wrong in them is refused before any slow work."""
        most, stops = (
            None if max_texts == "all" else max_texts,
            None if stop_words is None else read_stop_words(stop_words),
        )
        settings = Settings(preset, layer, clusters, most, stops, seed, cutoffs or {}, precision)
        reading = ReadOptions(text_column, label_column, id_column, separator, encoding, header, sheet)
        if name is not None:
            workspace.run_folder(name)
        source = ModelSource(model, device=device, trust_remote_code=trust_remote_code)
        measuring = Measuring.of(budget, judge)
        return cls(source, data, settings, name, reading, label_map or {}, layers, scheduler, multi_label, measuring)

    def options(self) -> dict[str, object]:
        """The values of `explainer run`, by flag. The scheduler is left out, since it may be gone by then."""
        settings, reading = self.settings, asdict(self.reading)
        header = reading.pop("header")
        return {
            "model": self.model.location,
            "data": self.data,
            "name": self.name,
            **{option.replace("_", "-"): value for option, value in reading.items()},
            "label-map": _pairs(self.label_map),
            "preset": settings.preset,
            "layer": settings.layer if self.layers is None else _layers(self.layers),
            "clusters": _pairs(settings.clusters) if isinstance(settings.clusters, Mapping) else settings.clusters,
            "max-texts": settings.max_texts or "all",
            "cutoff": _pairs(settings.cutoffs),
            "multi-label": self.multi_label or None,
            "seed": settings.seed,
            "precision": settings.precision,
            "device": self.model.device,
            "stop-words": "none" if settings.stop_words == () else None,
            "header": header,
            **asdict(self.measuring),
        }

    def arguments(self) -> list[str] | None:
        """Those of `explainer`: how the dashboard starts this run, and what resumes it. None if no command can."""
        on_disk = self.model.on_disk and isinstance(self.data, str | os.PathLike)
        if not on_disk or self.settings.stop_words or self.model.trust_remote_code:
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
    return ",".join(f"{key}={value}".replace(",", "\\,") for key, value in mapping.items()) or None
