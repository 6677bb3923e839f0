"""What did retraining change? Two runs' answers, findings and concepts, side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from explainer.audit.changed_answers import SharedTexts
from explainer.audit.concept_changes import concept_changes
from explainer.core.errors import Cure, ExplainerError, listed
from explainer.core.notes import Note, Tell
from explainer.core.progress import Report
from explainer.core.showing import Shown
from explainer.findings.on_both import FindingChange, finding_changes
from explainer.findings.stored import findings_of
from explainer.runs.model import RunModel
from explainer.runs.results import Results


@dataclass(frozen=True)
class Comparison(Shown):
    classes: pd.DataFrame  # how many concepts changed in each, and how many the seed alone changes
    concepts: pd.DataFrame  # by class and kind of change, the largest first
    findings: pd.DataFrame  # empty unless both runs have them
    accuracy: pd.DataFrame  # and each class's recall, on the texts that both runs have; empty without labels
    changed: pd.DataFrame  # of those texts, the ones whose answer changed
    changed_slices: pd.DataFrame  # what those share
    shared_texts: int


def shared_classes(*runs: Results) -> list[list[int]]:
    """Return each run's id for every class that has texts in all the runs and concepts in at least one."""
    ids_by_name = [
        {run.classes[class_id].casefold(): class_id for class_id in run.texts.scored_classes} for run in runs
    ]
    shared = [
        [class_ids[name] for class_ids in ids_by_name]
        for name in ids_by_name[0]
        if all(name in class_ids for class_ids in ids_by_name)
    ]
    shared = [
        ids
        for ids in shared
        if any(class_id in run.concepts.class_ids for class_id, run in zip(ids, runs, strict=True))
    ]
    if not shared:
        described = "; ".join(f"{run.folder.name!r} has {listed(run.classes, 6)}" for run in runs)
        raise ExplainerError(f"These runs share no class with concepts: {described}. Compare runs of the same task.")
    return shared


def differences(before: Results, after: Results) -> Iterator[Note]:
    """A note on each thing, other than the model, that can make two runs' concepts differ."""
    shaping = ("preset", "layer", "clusters", "seed")
    if names := [name for name in shaping if getattr(before.settings, name) != getattr(after.settings, name)]:
        yield Note("other_settings", {"names": names})
    if set(before.texts.table["text"]) != set(after.texts.table["text"]):
        yield Note("other_texts")
    if lone := set(map(str.casefold, before.classes)) ^ set(map(str.casefold, after.classes)):
        yield Note("other_classes", {"classes": sorted(lone)})
    if before.task.prompt and after.task.prompt and before.task.identity != after.task.identity:
        old, new = (dict(zip(run.texts.table["text"], _answers(run), strict=True)) for run in (before, after))
        same = [old[text] == new[text] for text in old.keys() & new.keys()]
        asked = (f"{run.task.prompt} → {' / '.join(run.task.answers.values())}" for run in (before, after))
        yield Note(
            "other_questions", dict(zip(("before", "after"), asked, strict=True), same=np.mean(same) if same else None)
        )
    if not by_concepts(before, after):
        yield Note("no_gradients")


def _answers(results: Results) -> list[str]:
    return [results.classes[class_id].casefold() for class_id in results.texts.predicted.argmax(axis=1)]


def by_concepts(*runs: Results | None) -> bool:
    """Whether these runs' concepts can be compared."""
    return all(run.task.capabilities.has_gradients for run in runs if run)


def compare_results(
    before: Results,
    after: Results,
    baseline: Results | None,
    models: tuple[RunModel, RunModel] | None,
    report: Report,
    tell: Tell,
    only: int | None = None,
) -> Comparison:
    """Find the answers that changed between two runs, and the findings and concepts that rose or fell.

    `baseline` is `before` with another seed, and shows how much changes by chance; None simulates such a run. `models`
    are the two runs' models, where None uses only stored trials. `only` limits the work to one class of `before`.
    """
    if baseline is not None:
        _check_baseline(baseline, before, after)
    shared = [ids for ids in shared_classes(before, after, *filter(None, [baseline])) if only in (None, ids[0])]
    for difference in differences(before, after):
        tell(difference)
    shared = shared if by_concepts(before, after, baseline) else []
    with before.file.kept_open(), after.file.kept_open(), before.caching_together():
        classes, concepts = concept_changes(before, after, baseline, shared, models, report, tell)
    changes, texts = finding_changes(before, after, models, report) or [], SharedTexts.of(before, after)
    if not all(change.on_both for change in changes):
        tell(Note("not_on_both"))
    return Comparison(
        classes,
        concepts,
        _findings(before, after, changes),
        texts.accuracy(),
        texts.changed(),
        texts.slices(),
        len(texts.text_ids),
    )


def _findings(before: Results, after: Results, changes: Sequence[FindingChange]) -> pd.DataFrame:
    """A row for each change. If it was measured on both models, both names are those of the words that went in."""
    old, new = ({finding.id: finding for finding in findings_of(run)} for run in (before, after))
    rows = []
    for change in changes:
        sides = old.get(change.id_before or ""), new.get(change.id_after or "")
        named = [sides[change.of_later_run]] * 2 if change.on_both else sides
        rows.append(
            [change.class_name, change.change, change.id_before, change.id_after]
            + [side and side.name for side in named]
            + [flips and flips.flipped for flips in (change.before, change.after)]
            + [side and side.suspect for side in sides]
            + [change.new, change.on_both, max(flips.texts for flips in (change.before, change.after) if flips)]
        )
    by_side = (f"{key}_{side}" for key in ("id", "name", "flipped", "suspect") for side in ("before", "after"))
    types = {"flipped_before": float, "flipped_after": float, "new": bool, "on_both": bool, "texts": int}
    return pd.DataFrame(rows, columns=["class", "change", *by_side, "new", "on_both", "texts"], dtype=object).astype(
        types
    )


def _check_baseline(baseline: Results, before: Results, after: Results) -> None:
    """Refuse a compared run as the baseline: with the later run every change would count as chance, else none."""
    weights = [run.meta.model.fingerprint for run in (baseline, after, before)]
    if baseline.meta.key in (before.meta.key, after.meta.key) or weights[0] == weights[1] != weights[2]:
        which = "the earlier run itself" if baseline.meta.key == before.meta.key else "a run of the later model"
        raise ExplainerError(
            f"The baseline {baseline.folder.name!r} is {which}, so it cannot show what a mere change of seed does.",
            Cure("baseline", "Leave out --baseline, or give a run of the earlier model with another seed."),
        )
