"""A repair's results as values, kept with the run that it began from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from explainer.core.plain import plain
from explainer.core.seeds import digest
from explainer.core.showing import Shown
from explainer.findings.stored import stored_findings
from explainer.repair.data import BalancedData
from explainer.repair.erasure import stored_erasures
from explainer.repair.harm import Outcome, recall_table
from explainer.repair.proof import cost_table, flip_table
from explainer.runs.results import Results
from store.measures import Measure

ASSUMPTION = "A repair teaches the model to ignore it, which costs accuracy if it is fair evidence."


@dataclass(frozen=True)
class Proof(Shown):
    """What a repair changed, measured on held-out texts that the repair never saw."""

    flips: pd.DataFrame  # for each finding, with its own words and with relatives that the repair never saw
    accuracy: pd.DataFrame  # and each class's recall: on clean texts, and on all
    labelled: bool  # else the original's answers stand for the labels
    unseen: dict[str, list[str]]  # those relatives, by finding
    new_suspects: pd.DataFrame  # as `flips`, for the suspects of the repaired model that the original did not have
    searched: bool  # whether those could be sought
    run: str  # of the repaired model, on the same texts
    rules: str  # TOML that the original fails and the repaired model passes; empty if no rule tells them apart
    unguarded: list[str]  # the names of the findings that it has no rule for
    recalls: pd.DataFrame  # on texts that hold the findings' words, and on all texts without them
    outcome: Outcome | None  # None for a stored repair whose harm was never measured
    remaining: list[str] = field(default_factory=list)  # the names of the original's other suspects that are still such
    lowercases: bool = False  # whether the repair made the model's tokenizer lowercase words in capitals


@dataclass(frozen=True)
class Repair(Shown):
    findings: list[str]
    folder: str | None = None  # of the repaired model
    proof: Proof | None = None  # None if no model was tuned
    data: BalancedData | None = None


def _repair_from_json(stored: dict[str, Any]) -> Repair:
    proof = stored["proof"]
    tables = {key: flip_table(proof[key]) for key in ("flips", "new_suspects")}
    tables["accuracy"] = cost_table(proof["accuracy"])
    tables["recalls"] = recall_table(proof["recalls"])
    return Repair(stored["findings"], stored["folder"], Proof(**proof | tables))


REPAIR = Measure("repair", _repair_from_json, plain)  # keyed by the ids of its findings


def store_repair(results: Results, repair: Repair) -> None:
    """Store a repair that has a proof. Its counterbalanced data is not stored."""
    results.extras.write(REPAIR.keyed(digest(repair.findings)).holding(replace(repair, data=None)))


def stored_repairs(results: Results, finding_ids: Sequence[str] | None = None) -> list[Repair]:
    """The latest repair of each set of findings, or only that of these findings."""
    return [
        replace(repair, proof=_redacted(repair.proof, results)) if results.redacted and repair.proof else repair
        for repair in results.extras.read_all(REPAIR)
        if finding_ids is None or set(repair.findings) == set(finding_ids)
    ]


def _redacted(proof: Proof, results: Results) -> Proof:
    """Return the proof without its rules, and without anything that only a few of the run's texts contain."""
    redactor, findings = results.texts.redactor, stored_findings(results)
    names = {finding.id: finding.name for finding in (findings.all if findings else ())}

    def renamed(flips: pd.DataFrame) -> pd.DataFrame:
        return flips.assign(
            name=pd.Series(
                [row.name and (names.get(row.id) or redactor(row.name)) for row in flips.itertuples()], dtype=object
            )
        )

    return replace(
        proof,
        flips=renamed(proof.flips),
        new_suspects=renamed(proof.new_suspects),
        recalls=renamed(proof.recalls),
        unseen={key: list(redactor.words(dict.fromkeys(words, 1))) for key, words in proof.unseen.items()},
        rules="",
        unguarded=[*map(redactor, proof.unguarded)],
        remaining=[*map(redactor, proof.remaining)],
    )


def erased_flips(results: Results, repair: Repair) -> pd.DataFrame | None:
    """Return the flips of the latest erasure that removed only concepts of the repair's findings."""
    findings = stored_findings(results)
    repaired = [finding for finding in (findings.all if findings else ()) if finding.id in repair.findings]
    concept_ids = {concept_id for finding in repaired for concept_id in finding.concepts}
    erasures = (erasure for erasure in stored_erasures(results) if len(erasure.flips))
    matching = [erasure for erasure in erasures if set(erasure.flips["id"]) <= concept_ids]
    return matching[-1].turned if matching else None
