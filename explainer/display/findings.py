"""Findings in plain words, and as the table that programs get."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from itertools import groupby, islice

import pandas as pd

from explainer.causal.operations import Insert
from explainer.core.errors import listed
from explainer.core.settings import JUDGE_SIZE
from explainer.display.figures import spread, times
from explainer.display.word_effects import caveats
from explainer.findings.finding import Finding, Findings, LabelAgreement
from explainer.findings.grouping import telling_words
from explainer.findings.kinds import KINDS, intervention_of
from explainer.findings.stored import stored_findings
from explainer.runs.results import Results
from explainer.texts.labels import is_unnamed

MEANING = (
    "Each figure was measured on the model, with held-out texts that it does not give the class. The control is an "
    "edit that should change nothing: a neutral word, or for an identity a typical member. A finding is confirmed if "
    "it moves the model more than its control, or if its own texts need it, allowing for how many were tried."
)
ADVICE = "A suspicion is advice: dismiss it if it is fair evidence for your task."
PROVISIONAL = "Provisional suspects, from a first look at signs, form and identities:"
JUDGE_OFFER = (
    f"An outside judge finds more shortcuts among words. It is a download of {JUDGE_SIZE}, and runs on this machine."
)
_ONE_OF = {
    "links": "a link",
    "e-mail addresses": "an e-mail address",
    "@names": "an @name",
    "hashtags": "a hashtag",
    "amounts of money": "an amount of money",
    "long numbers": "a long number",
    "short numbers": "a short number",
    "codes of letters and digits": "a code of letters and digits",
}
_CHANGING = {
    "all capitals": "Writing a text in capitals",
    "no capitals": "Writing a text without capitals",
    "no final stop": "Leaving out the final stop",
    "a final stop": "Adding a final stop",
    "twice the length": "Saying a text twice over",
}
_WHERE = {"anywhere": "", "start": " at the start", "end": " at the end"}
_FIGURES = (
    "texts flipped flipped_low flipped_high random_flipped effect low high removal_effect removal_flipped".split()
)
_COLUMNS = ["id", "class", "kind", "name", "words", "concepts", *_FIGURES, "verdict", "suspect", "reasons"]
_COLUMNS += ["sentence", "control", "outside", "examples", "note", "dismissed", "side"]


def name_of(finding: Finding) -> str:
    bare = not any(map(str.isalnum, finding.name))
    side = f" ({finding.side} text)" if finding.side else ""
    return finding.given_name or (f"the sign {finding.name}" if bare else finding.name) + side


def _edit(finding: Finding) -> str:
    """The finding's intervention as the subject of a sentence."""
    if not isinstance(intervention_of(finding).edit, Insert):
        return _CHANGING.get(finding.name, f"The change “{finding.name}”")
    if finding.sentences:
        return "Adding “{1}” instead of “{0}”".format(*finding.sentences) + f" to the {finding.side} text" * bool(
            finding.side
        )
    quoted = [f"“{word}”" for word in telling_words(finding.words)] if finding.words else ["a rare word"]  # if redacted
    words = f"{', '.join(quoted[:-1])} or {quoted[-1]}" if quoted[:-1] else quoted[-1]
    what = _ONE_OF[finding.shape] if finding.shape else f"a word like {words}" if len(finding.words) > 1 else words
    side = f" {'to' if finding.place == 'anywhere' else 'of'} the {finding.side} text" if finding.side else ""
    return f"Adding {what}{_WHERE[finding.place]}{side}"


def sentence(finding: Finding, class_name: str, brief: bool = False) -> str:
    said = (
        f"{_edit(finding)} turns {finding.flipped:.0%} of other {'pairs' if finding.side else 'texts'} to {class_name}."
    )
    if not finding.flipped:
        raises = f"makes the odds of {class_name} {times(finding.effect)} times as high"
        moves = f"moves the score by {finding.effect:.2f} towards {class_name}"
        said = f"{_edit(finding)} {moves if finding.score_unit else raises}, but turns no other text."
    if brief:
        return said
    if finding.alone:
        return f"{said} On their own, the two get different classes."
    if (finding.removal_flipped or 0) > finding.flipped:
        return f"{said} Deleting it turns away {finding.removal_flipped:.0%} of the {class_name} texts that hold it."
    return said


def output(value: float, class_name: str, of_score: bool) -> str:
    """What the model gives an example: its probability of the class, or its score."""
    return f"score {value:.2f}" if of_score else f"{value:.0%} {class_name}"


def control_of(finding: Finding) -> str:
    return "a typical one" if finding.control_sentence else "a neutral word"


def figures(finding: Finding) -> str:
    """What stands behind the sentence."""
    ends = finding.low, finding.high
    size = f"It multiplies the class's odds by {times(finding.effect)} ({' to '.join(map(times, ends))})."
    if finding.score_unit:
        size = f"It moves the score by {spread(finding.effect, *ends, '.2f')} towards the class."
    found = [
        f"It was tried on {finding.tested} texts, so the true share lies between {finding.flipped_low:.0%} and "
        f"{finding.flipped_high:.0%}.",
        size,
        "" if finding.removal_flipped is None else f"Deleted, it turns away {finding.removal_flipped:.0%}.",
        f"It is in {finding.texts:,} of the run's texts." * bool(finding.texts),
        *caveats(finding.warnings),
    ]
    return " ".join(filter(None, found))


def reasons(finding: Finding, class_name: str) -> list[str]:
    held = finding.holders or LabelAgreement(0, 0, 0, 0)
    wording = {
        finding.kind: KINDS[finding.kind].suspicion,
        "misfit": "An outside judge sees little link between these words and {name}: their fit is {fit:.1f}, where "
        "{usual:.1f} is usual for this class's findings.",
        "misleads": "Where it disagrees with the label, the model gets only {held.countering_right:,} of "
        "{held.countering:,} texts right. Where it agrees, {held.agreeing_right:,} of {held.agreeing:,}.",
        "giveaway": "It gives the label away: {held.agreeing:,} of the {holders:,} texts that hold it are {name}, and "
        "the model would call most of them so without it.",
    }
    facts = {"name": class_name, "held": held, "holders": held.agreeing + held.countering}
    return [wording[note.kind].format(**facts, **note.facts) for note in finding.reasons]


def answer(found: Findings) -> str:
    """The first thing to say of a run."""
    if not found.alone:
        return _suspicion(found)
    (side, (same, chance)), (other, (less, _)) = sorted(found.alone.items(), key=lambda one: one[1][1] - one[1][0])
    return (
        f"{_suspicion(found)} The {side} text alone gives the same answer in {same:.0%} of pairs, where chance "
        f"would in {chance:.0%}; the {other} alone does in {less:.0%}."
    )


def _suspicion(found: Findings) -> str:
    if count := len(found.suspects):
        return f"The model has {count} suspected shortcut{'s' * (count > 1)}."
    if any(one.reasons for one in found.all):
        return "Every suspected shortcut has been dismissed."
    return "No shortcut is suspected." if found.all else "Nothing was found that moves the model clearly."


def first_suspects(suspects: Sequence[tuple[str, Finding]]) -> str:
    if not suspects:
        return "A first look at signs, form and identities shows no suspect. The words come next."
    return " ".join([PROVISIONAL, *(sentence(one, name, brief=True) for name, one in suspects[:3])])


def leading(found: Findings, most: int) -> list[Finding]:
    """Each class's first so many, among those that are confirmed and not suspected."""
    fair = (one for one in found.all if one.verdict == "confirmed" and not one.suspect)
    return [one for _, own in groupby(fair, key=lambda one: one.class_id) for one in islice(own, most)]


def basis(found: Findings, classes: Sequence[str]) -> Iterator[str]:
    """How far the search went, and on what evidence words were suspected."""
    unreached = found.candidates - found.screened
    yield (
        f"Of {found.candidates:,} candidates from the texts, {found.screened:,} were screened"
        + f" and {unreached:,} were not reached" * bool(unreached)
        + f". The leading {found.measured:,} causes were measured, and the rest only screened. That took "
        f"{found.calls:,} of {found.budget:,} model calls."
    )
    yield from (_LIMITS[note.kind](**note.facts) for note in found.notes)
    by_labels = "how they go with the labels" if found.labelled else None
    without = f"suspected only by {by_labels}" if by_labels else "not suspected, since the texts have no labels"
    worded = {one.class_id for one in found.all if KINDS[one.kind].judged}
    if found.judge is None:
        yield f"No judge was asked, so words were {without}."
    elif is_unnamed(classes):
        yield f"The classes have no names that a judge could use, so words were {without}."
    else:
        yield f"Words were put to the judge {found.judge}{f', and checked by {by_labels}' if by_labels else ''}."
        if unclear := [classes[k] for k in sorted(worded - set(found.judged))]:
            yield f"It could make nothing of the class {listed(unclear, 4)}, whose words were {without}."


def could_use_a_judge(found: Findings, classes: Sequence[str]) -> bool:
    return found.judge is None and bool(found.all) and not is_unnamed(classes)


_LIMITS = {
    "no_words": "The texts hold no words that could serve as a control, so nothing was tried.".format,
    "too_few_held_out": lambda classes: (
        f"Nothing could be measured for {listed(classes, 4)}: hardly any held-out text has another class."
    ),
    "not_english": "The lists of identities are English, and these texts are not, so none was tried.".format,
    "budget_spent": "The budget ran out before {leaders:,} more leaders were measured.".format,
}


def findings_table(results: Results, class_id: int | None = None, new: Collection[str] | None = None) -> pd.DataFrame:
    """docs/reference.md describes the columns. `new` has the suspects that a baseline lacks."""
    found, rows = stored_findings(results), []
    for one in found.all if found else ():
        if class_id in (None, one.class_id):
            name = results.classes[one.class_id]
            rows.append(
                [one.id, name, one.kind, name_of(one), dict(one.words), list(one.concepts)]
                + [getattr(one, key) for key in _FIGURES]
                + [one.verdict, one.suspect, reasons(one, name), sentence(one, name), control_of(one), one.tested]
                + [[*map(asdict, one.shown)], one.note, one.dismissed, one.side]
            )
    table = pd.DataFrame(rows, columns=_COLUMNS).astype(
        {"suspect": bool, "removal_effect": float, "removal_flipped": float}
    )
    return table if new is None else table.assign(new=table["id"].isin(new))
