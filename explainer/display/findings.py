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
        side = f" to the {finding.side} text" if finding.side else ""
        return "Adding “{1}” instead of “{0}”".format(*finding.sentences) + side
    quoted = [f"“{word}”" for word in telling_words(finding.words)] if finding.words else ["a rare word"]  # if redacted
    words = f"{', '.join(quoted[:-1])} or {quoted[-1]}" if quoted[:-1] else quoted[-1]
    what = _ONE_OF[finding.shape] if finding.shape else f"a word like {words}" if len(finding.words) > 1 else words
    side = f" {'to' if finding.place == 'anywhere' else 'of'} the {finding.side} text" if finding.side else ""
    return f"Adding {what}{_WHERE[finding.place]}{side}"


def sentence(finding: Finding, class_name: str, brief: bool = False) -> str:
    """Say what share of the texts outside the class the edit turns. Unless `brief`, add any other striking figure."""
    statement = (
        f"{_edit(finding)} turns {finding.flipped:.0%} of other {'pairs' if finding.side else 'texts'} to {class_name}."
    )
    if not finding.flipped:
        raises = f"makes the odds of {class_name} {times(finding.effect)} times as high"
        moves = f"moves the score by {finding.effect:.2f} towards {class_name}"
        statement = f"{_edit(finding)} {moves if finding.score_unit else raises}, but turns no other text."
    if brief:
        return statement
    if finding.alone:
        return f"{statement} On their own, the two get different classes."
    if (finding.removal_flipped or 0) > finding.flipped:
        return (
            f"{statement} Deleting it turns away {finding.removal_flipped:.0%} of the {class_name} texts that hold it."
        )
    return statement


def output(value: float, class_name: str, of_score: bool) -> str:
    """What the model gives an example: its probability of the class, or its score."""
    return f"score {value:.2f}" if of_score else f"{value:.0%} {class_name}"


def control_of(finding: Finding) -> str:
    """Name the control: a typical member of an identity's set, or else a neutral word."""
    return "a typical one" if finding.control_sentence else "a neutral word"


def figures(finding: Finding) -> str:
    """Describe the measurements behind a finding's sentence: the interval, the effect size and any warnings."""
    ends = finding.low, finding.high
    size = f"It multiplies the class's odds by {times(finding.effect)} ({' to '.join(map(times, ends))})."
    if finding.score_unit:
        size = f"It moves the score by {spread(finding.effect, *ends, '.2f')} towards the class."
    sentences = [
        f"It was tried on {finding.tested} texts, so the true share lies between {finding.flipped_low:.0%} and "
        f"{finding.flipped_high:.0%}.",
        size,
        "" if finding.removal_flipped is None else f"Deleted, it turns away {finding.removal_flipped:.0%}.",
        f"It is in {finding.texts:,} of the run's texts." if finding.texts else "",
        *caveats(finding.warnings),
    ]
    return " ".join(filter(None, sentences))


def reasons(finding: Finding, class_name: str) -> list[str]:
    """A sentence for each reason to suspect a finding: its kind, the judge, or the labels of the texts with it."""
    held = finding.holders or LabelAgreement(0, 0, 0, 0)
    wording = {
        finding.kind: KINDS[finding.kind].suspicion,
        "misfit": "An outside judge, a language model, sees little link between these words and {name}.",
        "misleads": "Where it disagrees with the label, the model gets only {held.countering_right:,} of "
        "{held.countering:,} texts right. Where it agrees, {held.agreeing_right:,} of {held.agreeing:,}.",
        "giveaway": "It gives the label away: {held.agreeing:,} of the {holders:,} texts that hold it are {name}, and "
        "the model would call most of them so without it.",
    }
    facts = {"name": class_name, "held": held, "holders": held.agreeing + held.countering}
    return [wording[note.kind].format(**facts, **note.facts) for note in finding.reasons]


def answer(findings: Findings) -> str:
    """Say whether the model has suspected shortcuts and, for pairs, how far one text alone decides the answer."""
    if not findings.alone:
        return _suspicion(findings)
    by_excess = sorted(findings.alone.items(), key=lambda item: item[1][1] - item[1][0])  # most above chance first
    (side, (same, chance)), (other, (less, _)) = by_excess
    return (
        f"{_suspicion(findings)} The {side} text alone gives the same answer in {same:.0%} of pairs, where chance "
        f"would in {chance:.0%}; the {other} alone does in {less:.0%}."
    )


def _suspicion(findings: Findings) -> str:
    if count := len(findings.suspects):
        return f"The model has {count} suspected shortcut{'s' if count > 1 else ''}."
    if any(finding.reasons for finding in findings.all):
        return "Every suspected shortcut has been dismissed."
    return "No shortcut is suspected." if findings.all else "Nothing was found that moves the model clearly."


def first_suspects(suspects: Sequence[tuple[str, Finding]]) -> str:
    if not suspects:
        return "A first look at signs, form and identities shows no suspect. The words come next."
    return " ".join([PROVISIONAL, *(sentence(finding, name, brief=True) for name, finding in suspects[:3])])


def leading(findings: Findings, limit: int) -> list[Finding]:
    """Return each class's first `limit` findings that are confirmed and not suspected."""
    fair = (finding for finding in findings.all if finding.verdict == "confirmed" and not finding.suspect)
    by_class = groupby(fair, key=lambda finding: finding.class_id)
    return [finding for _, of_class in by_class for finding in islice(of_class, limit)]


def basis(findings: Findings, classes: Sequence[str]) -> Iterator[str]:
    """How far the search went, and on what evidence words were suspected."""
    unreached = findings.candidates - findings.screened
    yield (
        f"Of {findings.candidates:,} candidates from the texts, {findings.screened:,} were screened"
        + (f" and {unreached:,} were not reached" if unreached else "")
        + f". The leading {findings.measured:,} causes were measured, and the rest only screened. That took "
        f"{findings.calls:,} of {findings.budget:,} model calls."
    )
    yield from (_LIMITS[note.kind](**note.facts) for note in findings.notes)
    by_labels = "how they go with the labels" if findings.labelled else None
    without = f"suspected only by {by_labels}" if by_labels else "not suspected, since the texts have no labels"
    worded = {finding.class_id for finding in findings.all if KINDS[finding.kind].judged}
    if findings.judge is None:
        yield f"No judge was asked, so words were {without}."
    elif is_unnamed(classes):
        yield f"The classes have no names that a judge could use, so words were {without}."
    else:
        yield f"Words were put to the judge {findings.judge}{f', and checked by {by_labels}' if by_labels else ''}."
        if unclear := [classes[class_id] for class_id in sorted(worded - set(findings.judged))]:
            yield f"It could make nothing of the class {listed(unclear, 4)}, whose words were {without}."


def could_use_a_judge(findings: Findings, classes: Sequence[str]) -> bool:
    return findings.judge is None and bool(findings.all) and not is_unnamed(classes)


_LIMITS = {
    "no_words": "The texts hold no words that could serve as a control, so nothing was tried.".format,
    "too_few_held_out": lambda classes: (
        f"Nothing could be measured for {listed(classes, 4)}: hardly any held-out text has another class."
    ),
    "not_english": "The lists of identities are English, and these texts are not, so none was tried.".format,
    "kind_cut_short": "The budget ran out before every {of_kind} was tried.".format,
    "budget_spent": "The budget ran out before {leaders:,} more leaders were measured.".format,
}


def findings_table(results: Results, class_id: int | None = None, new: Collection[str] | None = None) -> pd.DataFrame:
    """Return a row per finding, as in docs/reference.md. `new` has the ids of suspects that a baseline lacks."""
    findings, rows = stored_findings(results), []
    for finding in findings.all if findings else ():
        if class_id in (None, finding.class_id):
            name = results.classes[finding.class_id]
            rows.append(
                [finding.id, name, finding.kind, name_of(finding), dict(finding.words), list(finding.concepts)]
                + [getattr(finding, key) for key in _FIGURES]
                + [finding.verdict, finding.suspect, reasons(finding, name), sentence(finding, name)]
                + [control_of(finding), finding.tested, [*map(asdict, finding.shown)]]
                + [finding.note, finding.dismissed, finding.side]
            )
    table = pd.DataFrame(rows, columns=_COLUMNS).astype(
        {"suspect": bool, "removal_effect": float, "removal_flipped": float}
    )
    return table if new is None else table.assign(new=table["id"].isin(new))
