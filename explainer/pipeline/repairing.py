"""A repair from end to end: training data, a tuned model, a run of that model, and the proof."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from explainer.audit.guarding import floor_rule, guarding_rules
from explainer.audit.rules import RULES_FILE, to_toml
from explainer.core.errors import Cure, ExplainerError, listed
from explainer.core.notes import Tell
from explainer.core.outputs import output_folder, write_file
from explainer.core.progress import Report
from explainer.findings.finding import MEDIUM, Finding
from explainer.findings.on_both import BothModels, new_suspects
from explainer.findings.stored import findings_of, stored_findings
from explainer.model.source import ModelSource
from explainer.pipeline.recutting import repeat_search_for_findings, stored_corpus
from explainer.pipeline.request import Request
from explainer.pipeline.stages import PreparedRuns, compute_runs
from explainer.repair.data import data_path, write_data
from explainer.repair.families import Family
from explainer.repair.harm import HarmCheck, outcome_of
from explainer.repair.proof import flip_table, flips, repair_costs
from explainer.repair.stored import ASSUMPTION, Proof, Repair, store_repair
from explainer.repair.targets import repair_targets
from explainer.repair.tuning import repair_record, training_source, tune
from explainer.runs.metadata import ModelFacts, Origin, inputs_digest
from explainer.runs.model import RunModel
from explainer.runs.results import Results


class NoSuspect(ExplainerError):
    """Raised when a finding to repair may be fair evidence, and the user has not confirmed the repair."""

    @classmethod
    def of(cls, findings: Sequence[Finding]) -> "NoSuspect":
        names = listed(finding.given_name or finding.name for finding in findings)
        return cls(
            f"Not suspected of being a shortcut: {names}. {ASSUMPTION}",
            Cure("yes", "To repair it all the same, give --yes, or in Python yes=True."),
        )


def repair(
    results: Results,
    model: RunModel,
    finding_ids: Iterable[str],
    out: str | os.PathLike[str] | None,
    data_out: str | os.PathLike[str] | None,
    data: Any,
    yes: bool,
    report: Report,
    tell: Tell,
) -> Repair:
    if data_out is None and out is None:
        cure = Cure("out", "Give --out a new folder for a repaired model, or --data-out a file for training data.")
        raise ExplainerError("There is nowhere to put the repair.", cure)
    folder, path = None if out is None else output_folder(out), None if data_out is None else data_path(data_out)
    findings = repair_targets(results, model, finding_ids, report)
    if not yes and (fair := [finding for finding in findings if not finding.suspect]):
        raise NoSuspect.of(fair)
    outcome = Repair(
        [finding.id for finding in findings],
        data=write_data(results, model, findings, data, path, tell) if path else None,
    )
    if folder:
        families = tune(results, model, findings, training_source(results, model, data, tell), folder, report)
        outcome = replace(outcome, folder=str(folder), proof=_prove(results, model, families, folder, report))
        store_repair(results, outcome)
    return outcome


def _prove(results: Results, model: RunModel, families: Sequence[Family], folder: Path, report: Report) -> Proof:
    """Measure what the repair changed, on the model as loaded back from `folder`, and write rules that guard it."""
    after, repaired = _run_of(results, model, folder, report)
    models, findings, rows = (model, repaired), [family.finding for family in families], list[dict[str, Any]]()
    for done, family in enumerate(families):
        report("Measuring the repair", done, len(families))
        own, *unseen = flips(results, models, family.finding, family.unseen, findings)
        rows += [own | _hanging(model, repaired, family.finding, report), *unseen]
    record = repair_record(folder)
    recalls = HarmCheck(results, model, repaired, after.texts.predicted).recalls(families, record["learnt_labels"])
    fresh = [pair.latest for pair in new_suspects(model, repaired, report)]
    outcome = outcome_of(flip_table(rows), recalls, sum(finding.severity == "high" for finding in fresh))
    guards = guarding_rules(results, model.loaded, repaired.loaded, findings, report) if outcome == "repaired" else {}
    floors = floor_rule(results, repaired, [finding.class_id for finding in findings], report) if guards else None
    rules = to_toml([*guards.values(), floors]) if floors else ""  # limits alone would pass a useless model
    if rules and not (folder / RULES_FILE).exists():
        write_file(folder / RULES_FILE, rules.encode(), Cure("out", "Make room, and repeat the command."))
    accounted_for = {finding.id for finding in (*findings, *fresh)}
    return Proof(
        flip_table(rows),
        repair_costs(results, after.texts.predicted, findings),
        results.meta.labelled,
        {family.finding.id: family.unseen for family in families},
        flip_table(row for finding in fresh for row in flips(results, models, finding, (), [finding])),
        all(map(stored_findings, (results, after))) and _judge(after) == _judge(results),
        after.folder.name,
        rules,
        [finding.name for finding in findings if finding.id not in guards or not rules],
        recalls,
        outcome,
        [finding.name for finding in findings_of(after) if finding.suspect and finding.id not in accounted_for],
        record["lowercases"],
    )


def _hanging(original: RunModel, repaired: RunModel, finding: Finding, report: Report) -> dict[str, float]:
    """If real answers hung on a finding: the share of its class's that did, and the share that surely still does."""
    both = BothModels(original, repaired, report).measured(finding) if finding.hanging >= MEDIUM else None
    return {"hanging_before": finding.hanging, "hanging_after": both[1].hanging_low} if both else {}


def _judge(results: Results) -> str | None:
    return findings.judge if (findings := stored_findings(results)) else None


def _run_of(results: Results, model: RunModel, folder: Path, report: Report) -> tuple[Results, RunModel]:
    """Load the repaired model and make a run of it, with the original run's texts, settings and judge."""
    from explainer.model.loading import load_model

    location = {"location": str(folder.resolve()), "revision": None, "fingerprint": None, "tokenizer_digest": None}
    report("Loading the repaired model", 0, 1)
    repaired = load_model(replace(model.loaded.source, **location))  # type: ignore[arg-type]
    corpus, facts = stored_corpus(results), ModelFacts.of(repaired)
    origin = Origin(inputs_digest(facts, repaired.head, corpus), results.settings, facts, results.meta.data)
    request = Request(repaired.source, None, results.settings)
    (run_folder,), _ = compute_runs(
        PreparedRuns(repaired, corpus, origin),
        request,
        report,
        f"{results.folder.name[:31].replace('.', '-')}-repaired",
    )
    after = Results(run_folder)
    run_model = RunModel(after, ModelSource(None, device=model.device), repaired)
    repeat_search_for_findings(results, after, run_model, report)
    return after, run_model
