"""What can be repaired: a finding, a concept of the user's own, or an edit of the evasion suite. Each as a finding."""

from collections.abc import Iterable
from dataclasses import replace

from explainer.causal.controls import control_words
from explainer.causal.evasion import EVADED_WORDS, SUITE_EDITS, tried_edits
from explainer.causal.hosts import readable_words
from explainer.causal.oracles import RunOracle
from explainer.causal.what_if import WhatIf
from explainer.core.errors import ExplainerError
from explainer.core.notes import Note
from explainer.core.progress import Report
from explainer.findings.candidates import Candidates
from explainer.findings.finding import MEASURED_WORDS, Finding, Flips
from explainer.findings.measuring import Measurer
from explainer.findings.screening import Lead
from explainer.findings.stored import chosen_findings
from explainer.model.interface import Model
from explainer.runs.results import Results

TEXTS = 64  # on which a concept is measured, to find the class that it pushes
ASKED_FOR = Note("sentence", {"text": "You named it."})  # as the reason to repair it


def repair_targets(results: Results, model: Model, asked: Iterable[str], report: Report) -> list[Finding]:
    """The findings with these ids; then the user's concepts with these ids or names, and these edits of the suite."""
    names = list(dict.fromkeys([asked] if isinstance(asked, str) else asked))
    own = results.concepts.table.loc[results.concepts.own.index]
    concept_of = dict(zip(own["name"], own.index, strict=True)) | dict(zip(own.index, own.index, strict=True))
    edits = [name for name in names if name in SUITE_EDITS and name not in concept_of]
    others = [name for name in names if name not in concept_of and name not in edits]
    findings = chosen_findings(results, others) if others or not names else []
    concept_ids = dict.fromkeys(concept_of[name] for name in names if name in concept_of)
    findings += [_of_concept(results, model, concept_id, report) for concept_id in concept_ids]
    suite = {tried.name: tried for tried in tried_edits(results, model, None, None, report)} if edits else {}
    if untried := [name for name in edits if name not in suite]:
        raise ExplainerError(
            f"The edit {untried[0]!r} changes none of this run's texts, so there is nothing to repair."
        )
    return findings + [_of_evasion(results, suite[name]) for name in edits]


def _of_concept(results: Results, model: Model, concept_id: str, report: Report) -> Finding:
    """A concept of the user's, put into texts as it occurs, as a finding for the class that it does most for."""
    concept = results.concepts.table.loc[concept_id]
    candidates = Candidates(results, neutral=control_words(results), host_words=readable_words(results, MEASURED_WORDS))
    cause = candidates.as_it_occurs(
        candidates.cause("concept", concept["name"], words=dict(concept["words"]), concepts=[concept_id])
    )
    leads = [Lead(cause, class_id) for class_id in results.texts.scored_classes]
    measured = Measurer(results, RunOracle(results, model, report)).findings(leads, TEXTS, "Measuring your concept")
    if not (findings := [*filter(None, measured)]):
        raise ExplainerError(f"This run has too few held-out texts to measure {concept['name']!r}. Make a larger one.")
    strongest = max(findings, key=lambda finding: (finding.gravity, finding.effect))
    return replace(strongest, id=concept_id, reasons=[ASKED_FOR])


def _of_evasion(results: Results, tried: WhatIf) -> Finding:
    """An edit of the suite, for the class that it surely loses most of. Its flips are those losses."""
    outcome = max(tried.outcomes, key=lambda outcome: outcome.lost_low)
    lost, control = outcome.lost or 0.0, outcome.random_lost or 0.0
    return Finding(
        kind="evasion",
        name=tried.name,
        edit=tried.edit,
        host_words=readable_words(results, EVADED_WORDS),
        id=tried.name,
        class_id=outcome.class_id,
        flips=Flips(None, outcome.inside, lost, outcome.lost_low, outcome.lost_high, control, outcome.lost_low),
        effect=outcome.effect,
        low=outcome.low,
        high=outcome.high,
        verdict="confirmed" if outcome.lost_low > 0 else "unclear",
        examples=outcome.lost_examples,
        reasons=[Note("evasion")],
    )
