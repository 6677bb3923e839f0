"""The repaired model: a copy that is trained, round by round, until the findings no longer change its answers."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from explainer.core.errors import Cure, ExplainerError
from explainer.core.notes import Tell
from explainer.core.outputs import write_json
from explainer.core.progress import Report, log
from explainer.core.seeds import digest
from explainer.findings.finding import Finding
from explainer.findings.kinds import KINDS
from explainer.findings.stored import redacted
from explainer.model.interface import Model
from explainer.model.labelling import score_labels
from explainer.model.record import REPAIR_RECORD, pass_on_record
from explainer.repair import stopping
from explainer.repair.data import training_table
from explainer.repair.families import Family, evidence_words, families_of
from explainer.repair.folders import check_free, drafted
from explainer.repair.training_texts import Source, TrainingTexts
from explainer.runs.model import RunModel
from explainer.runs.results import Results
from explainer.texts.labels import label_texts
from explainer.texts.sampling import is_held_out, sample
from store.measures import Measure, reader

MOST_SOURCE_TEXTS = 20_000  # of a training file
# For each finding of a repair: the related words that are taught, and those that are kept for the proof.
RELATIVES = Measure("relatives", reader(list[tuple[list[str], list[str]]]))


def training_source(results: Results, model: Model, data: Any, tell: Tell) -> Source:
    """The run's own texts or, if `data` is given, that file's. Either way without those that the proof is made on."""
    texts, facts, seed = results.texts, results.meta.data, results.settings.seed
    if data is None:
        usable = texts.answered & ~texts.held_out
        is_for_training = usable & texts.table["row"].isin(facts.split_rows.get("train", ())).to_numpy()
        kept = np.flatnonzero(is_for_training if is_for_training.any() else usable)
        return Source([texts.read[text_id] for text_id in kept], texts.labels[kept], results.meta.labelled)
    table = training_table(results, data, tell)
    known = {
        label: results.classes[class_id] for label, class_id in facts.class_of.items() if label in table.label_counts
    }
    label_map = score_labels(table, results.head, results.settings.cutoffs) or known
    labels = label_texts(table, results.head, label_map, model.log_odds).matrix
    drawn, _ = sample(
        np.zeros(len(table.texts), dtype=int) if labels is None else labels.rarest, MOST_SOURCE_TEXTS, seed
    )
    kept = np.array([position for position in drawn if not is_held_out(table.texts[position], seed)], dtype=int)
    chosen = [table.texts[position] for position in kept.tolist()]
    if labels is None:
        return Source(chosen, results.head.decide(model.log_odds(chosen)), False)
    return Source(chosen, labels[kept], True)


def tune(
    results: Results, model: RunModel, findings: Sequence[Finding], source: Source, folder: Path, report: Report
) -> list[Family]:
    """Tune a repaired model and save it in `folder`, unless it is there already. Return the findings' families."""
    described = [[finding.id, list(finding.words)] for finding in findings]
    key, seed = digest(results.meta.key, described, source.texts, source.labels.tolist()), results.settings.seed
    draft = folder / f"unfinished-repair-{key}"
    if not (done := _holds(folder, key)):
        check_free(draft)
    report("Loading the model", 0, 1)
    from explainer.training.distillation import Rounds, distil, tunable

    classifier = tunable(model.loaded)
    if (original := classifier.source.location) and folder.resolve().is_relative_to(Path(original).resolve()):
        raise ExplainerError(f"{folder} lies inside the original model.", Cure("out", "Give --out another folder."))
    report("Looking for relatives of the words", 0, 1)
    # They may be the texts' own addresses or numbers, so they stay with the run: a model's folder is passed on.
    relatives = results.cached(
        RELATIVES.keyed(digest(results.meta.key, described)),
        lambda: [(family.taught, family.unseen) for family in families_of(results, classifier, findings)],
    )
    families = [Family(finding, *words) for finding, words in zip(findings, relatives, strict=True)]
    if done:
        log.warning(f"The model in {folder} is repaired already, for these findings.")
        return families
    evidence = [word for words in evidence_words(results, families, unseen=False).values() for word in words]
    training = TrainingTexts(source, classifier, families, seed, evidence)
    rounds = Rounds(
        training.round,
        training.learns_labels,
        stopping.Validation(results, training, families).score,
        stopping.is_over,
    )
    of_capitals = any(KINDS[finding.kind].is_all_capitals(finding) for finding in findings)
    lowercasing = classifier.lowercasing(source.texts) if of_capitals else None
    with drafted(draft):
        scores = distil(lowercasing or classifier, rounds, seed, draft, report)
        pass_on_record(original, draft)
        named = [{"id": finding.id, "name": redacted(finding, results.texts.redactor).name} for finding in findings]
        record = {
            "key": key,
            "original": classifier.source.fingerprint,
            "findings": named,
            "rounds": scores,
            "learnt_labels": training.learns_labels,
            "lowercases": lowercasing is not None,
        }
        write_json(draft / REPAIR_RECORD, record)
    return families


def repair_record(folder: Path) -> dict[str, Any]:
    """What `tune` has noted of a finished repair, such as each of its `rounds`' score."""
    return json.loads((folder / REPAIR_RECORD).read_text(encoding="utf-8"))


def _holds(folder: Path, key: str) -> bool:
    """Whether the folder holds the finished repair with this key."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return repair_record(folder)["key"] == key and (folder / "config.json").is_file()
    return False
