"""All of a run's findings in plain words: the answer, what to read first, and how far the search went."""

from collections.abc import Callable, Iterator, Sequence

from explainer.core.errors import listed
from explainer.core.settings import JUDGE_SIZE
from explainer.display.findings import sentence
from explainer.findings.finding import MEDIUM, Finding, Findings, rank_key
from explainer.findings.kinds import KINDS
from explainer.texts.labels import is_unnamed

MEANING = (
    "Each figure was measured on the model. A finding is enough if it turns held-out texts that it is put into, and "
    "needed if real answers change when it is deleted: those hang on it. Its control is an edit that should change "
    "nothing: a neutral word in its place, or deleting other words. It is confirmed if it moves the model more than "
    "its control, allowing for how many were tried."
)
ADVICE = "A suspicion is advice: dismiss it if it is fair evidence for your task."
PROVISIONAL = "Provisional suspects, from a first look at signs, form and identities:"
JUDGE_OFFER = f"Only the judge tells a shortcut from fair words. It is a download of {JUDGE_SIZE}, and runs locally."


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
    """Where words were not judged, that is said, and the model is never said to have no suspected shortcut."""
    unjudged = ""
    if findings.unjudged:
        unjudged = f" {'The words of some classes' if findings.judged else 'Words'} were not judged, and may hold one."
    if count := len(findings.suspects):
        high = sum(suspect.severity == "high" for suspect in findings.suspects)
        if count == 1:
            return f"The model has 1 suspected shortcut, of {findings.suspects[0].severity} severity.{unjudged}"
        how_many = "all" if high == count else high or "none"
        return f"The model has {count} suspected shortcuts, {how_many} of high severity.{unjudged}"
    if any(finding.reasons for finding in findings.all):
        return f"Every suspected shortcut has been dismissed.{unjudged}"
    if not findings.all:
        return "Nothing was found that moves the model clearly."
    return (
        f"No shortcut was found among signs, the form of texts, or identities.{unjudged}"
        if unjudged
        else "No shortcut is suspected."
    )


def first_suspects(suspects: Sequence[tuple[Sequence[str], Finding]]) -> str:
    """Sum up the provisional suspects, each of which comes with its run's classes."""
    if not suspects:
        return "A first look at signs, form and identities shows no suspect. The words come next."
    return " ".join([PROVISIONAL, *(sentence(finding, classes, brief=True) for classes, finding in suspects[:3])])


def most_needed(findings: Findings, class_id: int) -> Finding | None:
    """The finding that most of a class's real answers hang on; None if only a few hang on any."""
    needed = (finding for finding in findings.all if finding.class_id == class_id and finding.hanging >= MEDIUM / 2)
    return max(needed, key=lambda finding: finding.hanging, default=None)


def unjudged(findings: Findings) -> list[Finding]:
    """The unjudged words that would be suspects of high severity if a judge saw no link, the gravest first."""
    worded = (finding for finding in findings.all if not KINDS[finding.kind].suspect_by_nature and not finding.reasons)
    grave = (
        finding
        for finding in worded
        if finding.class_id in findings.unjudged and finding.matters and finding.gravity >= 1
    )
    return sorted(grave, key=rank_key)


def basis(findings: Findings, classes: Sequence[str]) -> Iterator[str]:
    """How far the search went, and on what evidence words were suspected."""
    unreached = findings.candidates - findings.screened
    yield (
        f"{findings.screened:,} candidates were screened"
        + (f", and {unreached:,} were not reached" if unreached else "")
        + f". The best {findings.measured:,} were measured. "
        + f"That took {findings.calls:,} of {findings.budget:,} model calls."
    )
    yield from (_LIMITS[note.kind](**note.facts) for note in findings.notes)
    if findings.judge is None:
        yield "No judge was at hand, so words were not judged, and none is suspected."
    elif is_unnamed(classes):
        yield "The classes have no names that a judge could use, so words were not judged. Name them in a new run."
    else:
        yield f"The judge of words and signs was {findings.judge}."
        if findings.unjudged:
            unclear = listed([classes[class_id] for class_id in findings.unjudged], 4)
            yield f"It cannot make sense of {unclear}, and left those words unjudged. Plainer class names may help."


def could_use_a_judge(findings: Findings, classes: Sequence[str]) -> bool:
    return findings.judge is None and bool(findings.all) and not is_unnamed(classes)


_LIMITS: dict[str, Callable[..., str]] = {
    "no_words": "The texts hold no words that could serve as a control, so nothing was tried.".format,
    "too_few_held_out": lambda classes: (
        f"Nothing could be measured for {listed(classes, 4)}: hardly any held-out text has another class."
    ),
    "not_english": "These texts are not English, so only sets of identities that you give are tried.".format,
    "no_gradient": lambda tried: (
        "This model has no gradient, so its vocabulary was not searched. Beside the texts' own words, only signs and "
        + (
            f"{tried:,} common words were tried."
            if tried
            else "identities were tried; a larger budget adds common words."
        )
    ),
    "no_vocabulary": "The model's vocabulary was not searched. A larger budget seeks the findings again.".format,
    "judge_unavailable": "The judge {judge} could not be loaded.".format,
    "budget_spent": "The budget ran out before all of the best candidates were measured: {leaders:,} left.".format,
}
