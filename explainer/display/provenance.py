"""What made a run, in words and as a command."""

import shlex
from dataclasses import replace
from pathlib import Path

from explainer.core.settings import FLOAT32, Settings
from explainer.display import overview
from explainer.model.source import ModelSource
from explainer.pipeline.request import Request, flags
from explainer.runs.results import Results
from explainer.texts.words import GERMAN_STOP_WORDS, STOP_WORDS, default_stop_words


def _model_name(results: Results, paths: bool) -> str:
    source = results.meta.model.source
    return Path(source).name if not paths and Path(source).is_absolute() else source


def facts(results: Results, paths: bool) -> dict[str, object]:
    """A run's model, data and settings, by heading. Without `paths`, a model's folder goes by its name alone."""
    model, data, settings, task = results.meta.model, results.meta.data, results.settings, results.task
    class_names = {label: results.classes[class_id] for label, class_id in data.class_of.items()}
    renamed = [f"{label} → {name}" for label, name in class_names.items() if label != name]
    by_heading = {
        "Model": f"{_model_name(results, paths) or 'handed over in Python'} ({model.type})",
        "Prompt": task.prompt,
        "Answers": ", ".join(word if name == word else f"{word} for {name}" for name, word in task.answers.items()),
        "Zero-shot classes": ", ".join(task.zero_shot),
        "Concepts found by": task.encoder and (task.encoder if paths else Path(task.encoder).name),
        "Revision": model.revision,
        "Weights": f"fingerprint {model.fingerprint}" if task.capabilities.can_be_fingerprinted else None,
        "Data": f"{data.source or 'in memory'}: {data.format}",
        "Columns": ", ".join(
            filter(None, [data.text_column, data.reading.pair_column, *data.label_columns, data.id_column])
        ),
        "Labels": ", ".join(renamed[:8]) + (", …" if len(renamed) > 8 else ""),
        "Cutoffs": ", ".join(f"{name} {cutoff:g}".strip() for name, cutoff in settings.cutoffs.items()),
        "Texts": f"{len(results.texts):,} of {data.rows:,}; "
        f"{results.texts.held_out.sum():,} held out, {overview.truncated(results):,} truncated",
        "Layer": f"{results.layer} of {model.layers}",
        "Preset": f"{settings.preset}, with seed {settings.seed} and {len(settings.stop_words or ())} stop words",
        "Clusters": settings.clusters,
        "Made": results.meta.created.replace("T", " ").replace("+00:00", " UTC"),
        "Versions": ", ".join(f"{name} {version}" for name, version in results.meta.versions.items() if version),
    }
    return {name: value for name, value in by_heading.items() if value}


def _options(results: Results, model: str) -> dict[str, object]:
    """The run's options of `explainer run` that differ from the defaults, leaving out a custom stop list."""
    data = results.meta.data
    settings = replace(results.settings, stop_words=None if results.settings.stop_words else ())
    request = Request(
        ModelSource(model, task=results.task),
        data.source or "FILE",
        settings,
        reading=data.reading,
        label_map=data.label_map,
        multi_label=results.head.kind == "multi-label",
    )
    defaults = Request(ModelSource(None), None, Settings(precision=FLOAT32)).options()
    return {option: value for option, value in request.options().items() if value != defaults[option]}


def repeating_command(results: Results, paths: bool = True, model: str | None = None) -> str:
    """The command that makes this run again, or the same run of another `model`.

    It is for a POSIX shell in the folder of the data.
    """
    stops = results.settings.stop_words or ()
    built_in = (
        [default_stop_words([], True)] if results.settings.choices.usual_stop_list else [STOP_WORDS, GERMAN_STOP_WORDS]
    )
    command = shlex.join(
        ["explainer", "run", *flags(_options(results, model or _model_name(results, paths) or "MODEL"))]
    )
    if stops and set(stops) not in map(set, built_in):
        return f"printf '%s\\n' {shlex.join(stops)} > stop-words.txt\n{command} --stop-words=stop-words.txt"
    return command
