"""A run on one page, for someone who must sign the model off. It states facts and severities, and no verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from explainer.audit.slices import weakest_slices
from explainer.causal.evasion import stored_suite, weaknesses
from explainer.causal.what_if import WhatIf
from explainer.core.errors import shortened
from explainer.core.settings import JUDGE_SIZE
from explainer.display import error_analysis, findings_summary, groups, overview, repair, what_if
from explainer.display.finding_cards import bars_of
from explainer.display.findings import name_of, sentence
from explainer.display.notes import worded
from explainer.display.shell import command_line
from explainer.evaluation import cautions
from explainer.evaluation.accuracy import accuracy, recall
from explainer.findings.finding import HIGH_FLIPPED, HIGH_HANGING, MEDIUM, Finding, Findings
from explainer.findings.kinds import KINDS
from explainer.findings.kinds.identities import Identity, set_name_of
from explainer.findings.stored import stored_findings
from explainer.repair.stored import Repair, stored_repairs
from explainer.runs.results import Results

MOST_WORDS = 450  # which leaves room within 500 for what a format adds, such as the labels of bars
MOST_SUSPECTS, MOST_SLICES, MOST_REPAIRS, MOST_RECALLS = 5, 2, 2, 3
FEWEST_UNJUDGED = 2  # that are shown even beside many suspects: one for each of two classes
NAME_CHARACTERS = 60
_DOUBTS_OF_ACCURACY = ("swapped_labels", "near_chance", "one_answer", "trained_on_these")
_SEVERITY = (
    "A shortcut changes answers though it seems irrelevant. High means that, allowing for chance, adding it turns "
    f"{HIGH_FLIPPED:.0%} of a class's texts, or deleting it changes {HIGH_HANGING:.0%} of a class's answers. Medium "
    f"begins at {MEDIUM:.0%}."
)


@dataclass(frozen=True)
class Point:
    """One statement of the summary."""

    text: str
    grade: str = ""  # a suspect's severity, or "unjudged"
    share: float | None = None  # the length of its bar
    control: tuple[str, float] | None = None  # what that share is compared with: a label and a share
    finding_id: str | None = None
    command: str = ""  # that does what the text advises


@dataclass(frozen=True)
class Summary:
    """A title, a line on the data, and the points under each heading, in the order in which they are read."""

    title: str
    about: str
    sections: dict[str, list[Point]]

    @property
    def words(self) -> int:
        texts = (f"{point.grade} {point.text} {point.command}" for points in self.sections.values() for point in points)
        return len(" ".join([self.title, self.about, *self.sections, *texts]).split())


def summary_of(results: Results) -> Summary:
    """The summary of what a run has stored. If it would outgrow a page, its lists are cut shorter."""
    return _summary(results, results.extras.stamp())


@lru_cache(maxsize=4)
def _summary(results: Results, _stamp: object) -> Summary:
    found, suite = stored_findings(results), stored_suite(results)
    repairs = [stored for stored in stored_repairs(results) if stored.proof]
    slices = weakest_slices(results).to_dict("records") if results.meta.labelled else None
    for most in range(MOST_SUSPECTS, 0, -1):
        sections = {
            "Accuracy": [*_accuracy(results)],
            "Suspected shortcuts": [*_suspects(found, results.classes, most)],
            "Groups": [Point(groups.answer(found) if found else "Groups were not compared.")],
            "Evasion": [_evasion(suite, results.classes)],
            "Weakest slices": _slices(slices, min(most, MOST_SLICES)),
            "Repairs": _repairs(repairs, min(most, MOST_REPAIRS)),
            "Not tested": [Point(" ".join(_not_tested(results, found, suite)))],
            "What to do next": [*_next_steps(results, found, suite)],
        }
        if (summary := Summary(*_heading(results), sections)).words <= MOST_WORDS:
            break
    return summary


def _heading(results: Results) -> tuple[str, str]:
    source, data, made = results.meta.model.source, results.meta.data, datetime.fromisoformat(results.meta.created)
    model = Path(source).name if Path(source).is_absolute() else source
    sample = f" of the {data.rows:,}" if len(results.texts) < data.rows else ""
    origin = f" in {shortened(Path(data.source).name, NAME_CHARACTERS)}" if data.source else ""
    return (
        f"Audit of {shortened(model, 2 * NAME_CHARACTERS) or 'a model from Python'}",
        f"On {len(results.texts):,}{sample} texts{origin}, {made:%Y-%m-%d}. Stored as “{results.folder.name}”.",
    )


def _accuracy(results: Results) -> Iterator[Point]:
    if (share_right := accuracy(results)) is None:
        yield Point("Unknown, since the texts have no labels.")
    else:
        by_class = {name: recall(results, class_id) for class_id, name in enumerate(results.classes)}
        ranked = sorted((share, name) for name, share in by_class.items() if share >= 0)  # NaN: a class without texts
        found = [f"{share:.0%} of {name} texts" for share, name in ranked[:MOST_RECALLS]]
        opening = "In its weakest classes it" if len(ranked) > MOST_RECALLS else "It"
        yield Point(
            f"Its {overview.accuracy_name(results)} is {share_right:.1%}. {opening} is right for {_and(found)}."
        )
    notes = [*cautions.of_run(results), *results.meta.data.notes]
    if doubt := next((note for note in notes if note.kind in _DOUBTS_OF_ACCURACY), None):
        yield Point(shortened(worded(doubt), 5 * NAME_CHARACTERS))


def _and(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def _suspects(found: Findings | None, classes: Sequence[str], most: int) -> Iterator[Point]:
    """The first `most` suspects, and then the gravest words that no judge has seen."""

    def point(finding: Finding, grade: str) -> Point:
        (_, share, _), (control, control_share, _) = bars_of(finding)
        about = f"{set_name_of(finding).capitalize()}. " if finding.kind == Identity.name else ""
        return Point(about + sentence(finding, classes, brief=True), grade, share, (control, control_share), finding.id)

    if found is None:
        yield Point("None were sought.")
        return
    yield Point(findings_summary.answer(found) + (f" {_SEVERITY}" if found.suspects else ""))
    yield from (point(suspect, suspect.severity or "") for suspect in found.suspects[:most])
    if rest := [f"“{shortened(name_of(suspect), NAME_CHARACTERS)}”" for suspect in found.suspects[most:]]:
        more = [f"{len(rest) - most} more"] if len(rest) > most else []
        yield Point(f"Also suspected: {_and(rest[:most] + more)}.")
    room = max(most - len(found.suspects), min(most, FEWEST_UNJUDGED))
    yield from (point(finding, "unjudged") for finding in findings_summary.unjudged(found)[:room])


def _evasion(suite: Sequence[WhatIf] | None, classes: Sequence[str]) -> Point:
    if not suite:
        return Point("It was not tried.")
    return Point(what_if.suite_answer(suite, classes), share=next((weak.lost for weak in weaknesses(suite)), None))


def _slices(rows: Sequence[dict[str, object]] | None, most: int) -> list[Point]:
    if rows is None:
        return [Point("Unknown without labels.")]
    return [Point(error_analysis.slice_sentence(row)) for row in rows[:most]] or [Point(error_analysis.NO_SLICE)]


def _repairs(repairs: Sequence[Repair], most: int) -> list[Point]:
    """The latest repairs. They made new models, so the rest of the summary still describes the original."""
    points = [
        Point(f"In the copy “{Path(stored.folder or '').name}”: {repair.brief(stored.proof)}")
        for stored in repairs[-most:]
        if stored.proof
    ]
    return points or [Point("Nothing has been repaired.")]


def _not_tested(results: Results, found: Findings | None, suite: Sequence[WhatIf] | None) -> Iterator[str]:
    yield "Other kinds of text."
    if found is None:
        yield "Anything that the model should not rely on."
        return
    limits = {note.kind for note in found.notes}
    yield "Effects of word order. Planted sentences that force an answer."
    if limits & {"no_gradient", "no_vocabulary", "no_words"}:
        yield "Planted words that these texts lack."
    if found.unjudged:
        which = f" for {len(found.unjudged)} of the classes" if found.judged else ""
        yield f"Whether the words that it relies on{which} are fair evidence."
    if limits & {"budget_spent", "too_few_held_out"} or found.screened < found.candidates:
        yield "Some candidates, for lack of model calls or texts."
    yield "Groups that are not on our lists." if found.screened_sets else "How it treats groups."
    yield "Fooling it by rewording." if suite else "Evasion of any kind."
    if cut := overview.truncated(results):
        yield f"The parts of {cut:,} long texts that the model does not read."


def _next_steps(results: Results, found: Findings | None, suite: Sequence[WhatIf] | None) -> Iterator[Point]:
    run = results.folder.name
    yield from suspect_steps(results)
    if found and findings_summary.could_use_a_judge(found, results.classes):
        offer = f"Have a language model judge the words (a download of {JUDGE_SIZE}):"
        yield Point(offer, command=command_line("findings", run, options={"judge": "auto"}))
    if weaknesses(suite or []):
        yield Point("If anyone gains by fooling it, see how they can:", command=command_line("what-if", run))
    yield Point("List every finding:" if found else "Seek shortcuts:", command=command_line("findings", run))


def suspect_steps(results: Results) -> Iterator[Point]:
    """What to do about the gravest suspect that is not repaired yet, and about the gravest identity or form.

    Words and signs may be fair evidence whatever the judge says, so for those a person decides first.
    """
    run, found = results.folder.name, stored_findings(results)
    repairs = [stored for stored in stored_repairs(results) if stored.proof]
    mended = [stored for stored in repairs if stored.proof and stored.proof.outcome == "repaired"]
    if mended:
        yield Point(f"Use “{Path(mended[-1].folder or '').name}” in place of this model, and check its rules in CI.")
    done = [finding_id for stored in mended[-1:] for finding_id in stored.findings]
    open_suspects = [suspect for suspect in (found.suspects if found else ()) if suspect.id not in done]
    can_be_tuned = results.task.capabilities.can_be_tuned
    folder = f"{run}-repaired{f'-{len(repairs) + 1}' if repairs else ''}"
    output = {"out": folder} if can_be_tuned else {"data-out": "balanced.csv"}
    cure = "retrain a copy" if can_be_tuned else "write balanced training data"
    by_nature = [suspect for suspect in open_suspects if not KINDS[suspect.kind].judged]
    for suspect in {suspect.id: suspect for suspect in open_suspects[:1] + by_nature[:1]}.values():
        name = shortened(name_of(suspect), NAME_CHARACTERS)
        repairing = command_line("repair", run, options={"findings": ",".join([*done, suspect.id]), **output})
        if KINDS[suspect.kind].judged:
            question = f"Is “{name}” a valid reason to answer {results.classes[suspect.class_id]}? If so, dismiss it:"
            yield Point(question, command=command_line("annotate", run, suspect.id, options={"dismissed": True}))
            yield Point(f"If not, {cure}:", command=repairing)
        else:
            yield Point(f"To repair “{name}”{' too' if done else ''}, {cure}:", command=repairing)
