"""The repaired model: a copy that has learnt to answer an edited text as the original answers it unedited."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from explainer.core.errors import Cure, ExplainerError
from explainer.core.outputs import write_json
from explainer.core.progress import Report, log
from explainer.core.seeds import digest
from explainer.findings.finding import Finding
from explainer.findings.stored import redacted
from explainer.model.record import pass_on_record
from explainer.repair.families import Family, families_of
from explainer.repair.folders import check_free, drafted
from explainer.repair.training_pairs import training_pairs
from explainer.runs.model import RunModel
from explainer.runs.results import Results
from store.measures import Measure, reader

RECORD = "repair.json"
# For each finding of a repair: the related words that are taught, and those that are kept for the proof.
RELATIVES = Measure("relatives", reader(list[tuple[list[str], list[str]]]))


def tune(results: Results, model: RunModel, findings: Sequence[Finding], folder: Path, report: Report) -> list[Family]:
    """Tune a repaired model and save it in `folder`, unless it is there already. Return the findings' families."""
    key = digest(results.meta.key, [[finding.id, list(finding.words)] for finding in findings])
    draft = folder / f"unfinished-repair-{key}"
    if not (done := _holds(folder, key)):
        check_free(draft)
    report("Loading the model", 0, 1)
    from explainer.training.distillation import distil, tunable

    classifier = tunable(model.loaded)
    if (original := classifier.source.location) and folder.resolve().is_relative_to(Path(original).resolve()):
        raise ExplainerError(f"{folder} lies inside the original model.", Cure("out", "Give --out another folder."))
    report("Looking for relatives of the words", 0, 1)
    # They may be the texts' own addresses or numbers, so they stay with the run: a model's folder is passed on.
    relatives = results.cached(
        RELATIVES.keyed(key),
        lambda: [(family.taught, family.unseen) for family in families_of(results, classifier, findings)],
    )
    families = [Family(finding, *words) for finding, words in zip(findings, relatives, strict=True)]
    if done:
        log.warning(f"The model in {folder} is repaired already, for these findings.")
        return families
    report("Asking the original model", 0, 1)
    shown, target_texts = zip(*training_pairs(results, families), strict=True)
    asked = {text: row for row, text in enumerate(dict.fromkeys(target_texts))}
    targets = classifier.log_odds(list(asked))[[asked[text] for text in target_texts]]
    usable = np.flatnonzero(np.isfinite(targets).all(axis=1))
    with drafted(draft):
        distil(classifier, [shown[row] for row in usable], targets[usable], results.settings.seed, draft, report)
        pass_on_record(original, draft)
        described = [{"id": finding.id, "name": redacted(finding, results.texts.redactor).name} for finding in findings]
        write_json(draft / RECORD, {"key": key, "original": classifier.source.fingerprint, "findings": described})
    return families


def _holds(folder: Path, key: str) -> bool:
    """Whether the folder holds the finished repair with this key."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
        return record["key"] == key and (folder / "config.json").is_file()
    return False
