"""The one place that decides whether a gate in CI passes, fails or cannot tell: `check`, and `findings --baseline`.

A pass means that something was measured and holds. Whatever weakens the measurement is a *doubt*, and no gate passes
with one. A failure that was measured stands all the same. `display.checking` words each kind of doubt.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from explainer.core.errors import Cure, ExplainerError, listed
from explainer.core.intervals import FEW_TEXTS
from explainer.core.notes import Note
from explainer.core.progress import Report
from explainer.findings.baseline import carry_dismissals
from explainer.findings.budget import default_budget
from explainer.findings.finding import Findings
from explainer.findings.on_both import new_suspects
from explainer.findings.stored import stored_findings
from explainer.runs.model import RunModel
from explainer.runs.results import Results

Outcome = Literal["pass", "unclear", "fail"]

OUTCOMES: tuple[Outcome, ...] = ("pass", "unclear", "fail")  # from the best to the worst
EXIT_STATUS = {"pass": 0, "fail": 1, "unclear": 3}


class Unclear(ExplainerError):
    """A gate has measured too little to pass or to fail, and has no result to show."""


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    doubts: list[Note]  # why it is unclear

    def as_row(self) -> dict[str, object]:
        """The columns of `Check.rules` that hold it."""
        return {"outcome": self.outcome, "doubts": [{"kind": doubt.kind, **doubt.facts} for doubt in self.doubts]}


def decide(broken: bool, doubts: Iterable[Note]) -> Decision:
    """Fail if a breach was measured (`broken`). Otherwise pass, unless there is a doubt."""
    doubts = [] if broken else list(doubts)
    return Decision("fail" if broken else "unclear" if doubts else "pass", doubts)


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    return max(outcomes, key=OUTCOMES.index)


def against_limit(low: float, high: float, limit: float, texts: int, doubts: Sequence[Note] = ()) -> Decision:
    """Fail if the whole interval is above the limit. Pass if it is below, on enough `texts` and without doubts."""
    doubts = list(doubts)
    if texts < FEW_TEXTS:
        doubts.append(Note("few_texts", {"texts": texts, "needed": FEW_TEXTS}))
    elif not high < limit:
        doubts.append(Note("holds_limit"))
    return decide(low > limit, doubts)


def against_baseline(
    baseline_model: RunModel, model: RunModel, class_id: int | None, report: Report
) -> tuple[Decision, set[str]]:
    """Whether the candidate's run has a suspect that the baseline's lacks, and the ids of those suspects.

    Both have the same classes, and only `class_id` counts, if it is given.
    The baseline's dismissals are carried into the candidate's run. If the baseline's model is still there, and is
    known to be the same, each suspect that may be new is tried on it too.
    """
    baseline, candidate = baseline_model.results, model.results
    before, after = stored_findings(baseline), stored_findings(candidate)
    if before is None or after is None:
        raise ExplainerError("A comparison with a baseline needs the findings of both runs. Give a budget above 0.")
    carry_dismissals(baseline, candidate)
    names = candidate.classes if class_id is None else [candidate.classes[class_id]]
    new = {pair.latest.id for pair in new_suspects(baseline_model, model, report) if pair.class_name in names}
    # What the baseline's search passed over would look new, so then not even a failure is measured.
    of_baseline = [
        *_doubts_about_search(baseline, before, names),
        *_doubts_about_skipped_tests(baseline, before, after),
    ]
    of_candidate = [
        *_doubts_about_search(candidate, after, names),
        *_doubts_about_skipped_tests(candidate, after, before),
    ]
    unjudged_before = {baseline.classes[class_id].casefold() for class_id in before.unjudged}
    unjudged = [candidate.classes[class_id] for class_id in after.unjudged] if after.judge else []
    if unjudged := [name for name in unjudged if name in names and name.casefold() not in unjudged_before]:
        of_candidate.append(Note("class_not_judged", {"run": candidate.folder.name, "classes": listed(unjudged)}))
    return decide(bool(new) and not of_baseline, of_baseline + of_candidate), new


def check_same_classes(baseline: Results, candidate: Results) -> None:
    if {name.casefold() for name in baseline.classes} != {name.casefold() for name in candidate.classes}:
        raise ExplainerError(
            f"The baseline {baseline.folder.name!r} has the classes {listed(baseline.classes)}, and this run has "
            f"{listed(candidate.classes)}, so their suspects cannot be matched.",
            Cure("classes", "Give a baseline of the same task, or name the classes alike with --classes."),
        )


def _doubts_about_search(results: Results, findings: Findings, class_names: Sequence[str]) -> Iterator[Note]:
    """Why this search may have passed over a suspect of these classes."""
    run, texts, usual_budget = results.folder.name, results.texts, default_budget(results)
    noted = {note.kind for note in findings.notes}
    ran_out = findings.screened < findings.candidates or bool(noted & {"budget_spent", "no_vocabulary"})
    if "no_words" in noted:
        yield Note("nothing_tried", {"run": run})
    elif findings.budget < usual_budget or ran_out:
        enough = usual_budget if findings.budget < usual_budget else 2 * findings.budget
        yield Note("small_budget", {"run": run, "budget": findings.budget, "enough": enough})
    could_flip = np.count_nonzero((texts.held_out & texts.answered)[:, None] & ~texts.predicted, axis=0)
    scarcest = min(map(results.class_id, class_names), key=could_flip.__getitem__)
    if could_flip[scarcest] < FEW_TEXTS:
        facts = {"class_name": results.classes[scarcest], "texts": int(could_flip[scarcest]), "needed": FEW_TEXTS}
        yield Note("few_held_out", {"run": run, **facts})


def _doubts_about_skipped_tests(results: Results, findings: Findings, other: Findings) -> Iterator[Note]:
    """A doubt for each test that only the other run's search made: the judge's, or that of identity terms."""
    wanted = next((note.facts["judge"] for note in findings.notes if note.kind == "judge_unavailable"), other.judge)
    if wanted and not findings.judge:
        yield Note("not_judged", {"run": results.folder.name, "judge": wanted})
    if untried := [name for name in other.identity_sets if name not in findings.identity_sets]:
        yield Note("no_identities", {"run": results.folder.name, "sets": listed(untried, 4)})
