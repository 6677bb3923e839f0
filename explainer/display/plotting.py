"""The plots that `Run.plot` offers."""

from typing import Any

import pandas as pd

from explainer.audit.tracing import stored_trace
from explainer.causal.experiments import finished_experiments
from explainer.core.errors import ExplainerError, one_of
from explainer.display.experiments import measure_of
from explainer.display.plots import bars, maps, tracing
from explainer.display.plots.confusion import confusion_chart
from explainer.display.plots.experiments import outcome_chart
from explainer.display.plots.style import class_colour
from explainer.evaluation.accuracy import confusion
from explainer.findings.stored import chosen_findings, stored_findings
from explainer.repair.stored import stored_repairs
from explainer.runs.maps import concept_map
from explainer.runs.ranking import rank
from explainer.runs.results import Results

# Each kind of plot, with what must have been called before it can be drawn.
_NEEDS = {
    "findings": "run.findings()",
    "groups": "run.findings(), and give a finding of the kind 'identity'",
    "concepts": "explain() with more texts",
    "map": "explain() with more texts",
    "confusion": "explain() with labelled texts, on a model that gives each text one class",
    "ablation": "run.ablate() for this class",
    "injection": "run.inject() for this class",
    "repair": "run.repair() with out=",
    "heads": "run.trace(), and give its finding",
    "restored": "run.trace(), and give its finding",
}


def plot(results: Results, kind: str, class_name: str | None, finding_id: str | None) -> Any:
    """A Plotly figure of this kind. If the run has nothing to draw yet, the error says what to call first."""
    class_id = None if class_name is None else results.class_id(class_name)
    figure = _figure(results, one_of("plot", kind, list(_NEEDS)), class_id, finding_id)
    if figure is None:
        raise ExplainerError(f"This run has nothing to draw as {kind!r} yet. First call {_NEEDS[kind]}.")
    return figure


def _figure(results: Results, kind: str, class_id: int | None, finding_id: str | None) -> Any:
    """The figure, or None if the run lacks what it shows."""
    match kind:
        case "findings":
            findings = stored_findings(results)
            return findings and bars.findings_chart(findings, results.classes, class_id)
        case "groups" if findings := stored_findings(results):
            chosen = chosen_findings(results, [finding_id]) if finding_id else [*findings.suspects, *findings.all]
            for finding in [finding for finding in chosen if finding.members][:1]:
                return bars.groups_chart(finding, results.classes[finding.class_id])
        case "concepts" | "map" if results.concepts.class_ids:
            first = results.concepts.class_ids[0] if class_id is None else class_id
            ranking = rank(results, first)
            return (
                bars.ranking_chart(ranking)
                if kind == "concepts"
                else maps.concept_map(concept_map(results), ranking, "")
            )
        case "confusion" if results.meta.labelled and results.head.kind != "multi-label":
            return confusion_chart(confusion(results))
        case "ablation" | "injection":
            matching = [
                experiment
                for experiment in finished_experiments(results)
                if experiment.kind == kind and class_id in (None, experiment.class_id)
            ]
            for stored in matching[-1:]:
                rows = pd.DataFrame(stored.rows)
                amounts = rows["top" if kind == "ablation" else "words"]
                return outcome_chart(rows, amounts, measure_of(results, kind), class_colour(stored.class_id), 0)
        case "repair":
            proofs = [
                repair.proof
                for repair in stored_repairs(results)
                if repair.proof and finding_id in (None, *repair.findings)
            ]
            return bars.proof_chart(proofs[-1]) if proofs else None
        case "heads" | "restored" if finding_id:
            (finding,) = chosen_findings(results, [finding_id])
            draw = tracing.heads_chart if kind == "heads" else tracing.restored_chart
            return (trace := stored_trace(results, finding)) and draw(trace, class_colour(finding.class_id))
    return None
