"""Findings as the table that programs get."""

from collections.abc import Collection, Sequence
from dataclasses import asdict

import pandas as pd

from explainer.display.findings import control_of, name_of, reasons, sentence
from explainer.display.groups import member_rows
from explainer.findings.finding import Finding, Flips
from explainer.findings.stored import stored_findings
from explainer.runs.results import Results

_COLUMNS = (
    "id class kind name words concepts texts flipped flipped_low flipped_high random_flipped effect low high".split()
)
_COLUMNS += "removal_effect removal_flipped verdict suspect reasons sentence control outside examples note".split()
_COLUMNS += "dismissed side severity hanging by_class members".split()


def findings_table(results: Results, class_id: int | None = None, new: Collection[str] | None = None) -> pd.DataFrame:
    """Return a row per finding, as in docs/reference.md. `new` has the ids of suspects that a baseline lacks."""
    findings, classes = stored_findings(results), results.classes
    rows = [
        _row(finding, classes) for finding in (findings.all if findings else ()) if class_id in (None, finding.class_id)
    ]
    numbers = dict.fromkeys(("removal_effect", "removal_flipped", "hanging"), float)
    table = pd.DataFrame(rows, columns=_COLUMNS, dtype=object).infer_objects().astype({"suspect": bool, **numbers})
    return table if new is None else table.assign(new=table["id"].isin(new))


def _row(finding: Finding, classes: Sequence[str]) -> dict[str, object]:
    def figures_of(flips: Flips) -> dict[str, float]:
        return {
            "flipped": flips.flipped,
            "flipped_low": flips.low,
            "flipped_high": flips.high,
            "random_flipped": flips.control,
        }

    removal, class_name = finding.removal, classes[finding.class_id]
    as_they_are = "id kind texts effect low high verdict suspect note dismissed side severity".split()
    return {
        **{key: getattr(finding, key) for key in as_they_are},
        **figures_of(finding.flips),
        "class": class_name,
        "name": name_of(finding),
        "words": dict(finding.words),
        "concepts": list(finding.concepts),
        "removal_effect": removal and removal.effect,
        "removal_flipped": removal and removal.lost,
        "hanging": removal and removal.hanging,
        "reasons": reasons(finding, class_name),
        "sentence": sentence(finding, classes),
        "control": control_of(finding),
        "outside": finding.flips.texts,
        "examples": [*map(asdict, finding.examples)],
        "members": member_rows(finding),
        "by_class": [
            {"class": classes[flips.source], "texts": flips.texts, **figures_of(flips)}
            for flips in finding.by_class or [finding.flips]
            if flips.source is not None
        ],
    }
