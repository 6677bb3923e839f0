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

# Each with what must have been called before.
_NEEDS = {
    "findings": "run.findings()",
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
    class_id = None if class_name is None else results.class_id(class_name)
    if (found := _plot(results, one_of("plot", kind, list(_NEEDS)), class_id, finding_id)) is None:
        raise ExplainerError(f"This run has nothing to draw as {kind!r} yet. First call {_NEEDS[kind]}.")
    return found


def _plot(results: Results, kind: str, class_id: int | None, finding_id: str | None) -> Any:
    match kind:
        case "findings":
            found = stored_findings(results)
            return found and bars.findings_chart(found, results.classes, class_id)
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
            alike = [
                one
                for one in finished_experiments(results)
                if one["kind"] == kind and class_id in (None, one["class_id"])
            ]
            for stored in alike[-1:]:
                rows = pd.DataFrame(stored["rows"])
                amounts = rows["top" if kind == "ablation" else "words"]
                return outcome_chart(rows, amounts, measure_of(results, kind), class_colour(stored["class_id"]), 0)
        case "repair":
            proofs = [one.proof for one in stored_repairs(results) if one.proof and finding_id in (None, *one.findings)]
            return bars.proof_chart(proofs[-1]) if proofs else None
        case "heads" | "restored" if finding_id:
            (finding,) = chosen_findings(results, [finding_id])
            draw = tracing.heads_chart if kind == "heads" else tracing.restored_chart
            return (trace := stored_trace(results, finding)) and draw(trace, class_colour(finding.class_id))
    return None
