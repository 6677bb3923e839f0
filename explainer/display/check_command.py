"""`explainer check` on a run's own texts: the file that holds them, and the command that reads it."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np

from explainer.audit.rules import RULES_FILE
from explainer.core.settings import Settings
from explainer.model.source import ModelSource
from explainer.pipeline.request import Request, flags
from explainer.runs.results import Results
from explainer.texts.pairs import halves
from explainer.texts.reading import ReadOptions

TEXTS_FILE = "check-texts.json"


def _label_map(results: Results) -> dict[str, str]:
    """The label map for the check: each named class with labelled texts, and its number.

    A model that names no classes gets their names from this.
    """
    class_ids = np.flatnonzero(results.texts.labels.any(axis=0) & results.meta.labelled)
    return {
        results.classes[class_id]: str(class_id)
        for class_id in class_ids
        if results.classes[class_id] != f"LABEL_{class_id}"
    }


def checked_texts(results: Results) -> bytes:
    """The content of `TEXTS_FILE`: the run's texts and labels in its order, on which the check's sample depends."""
    rows: list[dict[str, object]] = [
        dict(zip(("text", "pair"), halves(text), strict=True)) if results.task.pairs else {"text": text}
        for text in results.texts.table["text"]
    ]
    if _label_map(results):
        for row, has_label in zip(rows, results.texts.labels, strict=True):
            row["labels"] = [results.classes[class_id] for class_id in np.flatnonzero(has_label)]
    return json.dumps(rows, ensure_ascii=False, indent=0).encode()


def checking_command(results: Results, paths: bool = True, repaired: Path | None = None) -> str:
    """The `explainer check` command, for a POSIX shell in the folder that holds the texts and the rules.

    Without `paths`, a model's folder is left to the reader. A `repaired` model is checked by its own rules, on the file
    that the run was made from.
    """
    source, label_map = str(repaired or results.meta.model.source), _label_map(results)
    model = source if source and (paths or not Path(source).is_absolute()) else "MODEL"
    defaults = Request(ModelSource(None), None, Settings())
    request = replace(
        defaults,
        model=ModelSource(model, task=replace(results.task, encoder=None)),
        data=TEXTS_FILE,
        settings=Settings(cutoffs=results.settings.cutoffs),
        reading=ReadOptions(
            "text", "labels" if label_map else None, pair_column="pair" if results.task.pairs else None
        ),
        label_map=label_map,
        multi_label=results.head.kind == "multi-label",
    )
    if repaired:
        data = results.meta.data
        reading = replace(data.reading, id_column=None, slice_column=None)
        request = replace(request, data=data.source or "FILE", reading=reading, label_map=data.label_map)
    options = {option: value for option, value in request.options().items() if value != defaults.options()[option]}
    return shlex.join(["explainer", "check", *flags(options), f"--rules={Path(repaired or '', RULES_FILE)}"])
