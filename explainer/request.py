"""The command line that makes a run: how the dashboard starts one, and what resumes an unfinished one."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from explainer.reading import ReadOptions
from explainer.settings import Settings


def run_arguments(
    model: str,
    data: str | os.PathLike[str],
    name: str,
    reading: ReadOptions,
    label_map: Mapping[str, object],
    settings: Settings,
    device: str = "auto",
) -> list[str]:
    """The arguments of `explainer`, apart from a stop list. Each value is joined to its flag, whatever it holds."""
    options = {
        "model": model,
        "data": Path(data).expanduser().absolute(),
        "name": name,
        **{option.replace("_", "-"): value for option, value in asdict(reading).items() if option != "header"},
        "label-map": _pairs(label_map),
        "preset": settings.preset,
        "layer": settings.layer,
        "clusters": _pairs(settings.clusters) if isinstance(settings.clusters, Mapping) else settings.clusters,
        "max-texts": settings.max_texts or "all",
        "cutoff": _pairs(settings.cutoffs),
        "seed": settings.seed,
        "device": device,
        "stop-words": "none" if settings.stop_words == () else None,
    }
    header = {None: [], True: ["--header"], False: ["--no-header"]}[reading.header]
    return ["run", *(f"--{option}={value}" for option, value in options.items() if value is not None), *header]


def _pairs(mapping: Mapping[str, object]) -> str | None:
    return ",".join(f"{key}={value}".replace(",", "\\,") for key, value in mapping.items()) or None
