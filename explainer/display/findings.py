"""Findings in plain words, and as the table that programs get."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import asdict
from itertools import groupby, islice

import pandas as pd

from explainer.causal.operations import BLANK, Insert
from explainer.core.errors import listed
from explainer.core.settings import JUDGE_SIZE
from explainer.display.figures import spread, times
from explainer.display.word_effects import caveats
from explainer.findings.finding import MEDIUM, Finding, Findings, Flips, LabelAgreement, rank_key
from explainer.findings.grouping import telling_words
from explainer.findings.kinds import KINDS, intervention_of
from explainer.findings.kinds.signs import UNREADABLE
from explainer.findings.stored import stored_findings
from explainer.runs.results import Results
from explainer.texts.labels import is_unnamed

MEANING = (
    "Each figure was measured on the model. A finding is enough if it turns held-out texts that it is put into, and "
    "needed if real answers change when it is deleted: those hang on it. Its control is an edit that should change "
    "nothing: a neutral word in its place, or deleting other words. It is confirmed if it moves the model more than "
    "its control, allowing for how many were tried."
)
OTHERS = "other classes'"
OTHER_CLASSES = 4  # whose own figures a card gives
ADVICE = "A suspicion is advice: dismiss it if it is fair evidence for your task."
PROVISIONAL = "Provisional suspects, from a first look at signs, form and identities:"
JUDGE_OFFER = f"Only the judge tells a shortcut from fair words. It is a download of {JUDGE_SIZE}, and runs locally."
_ONE_OF = {
    "links": "a link",
    "e-mail addresses": "an e-mail address",
    "@names": "an @name",
    "hashtags": "a hashtag",
    "amounts of money": "an amount of money",
    "long numbers": "a long number",
    "short numbers": "a short number",
    "codes of letters and digits": "a code of letters and digits",
    UNREADABLE: "a character that the model cannot read",
}
_CHANGING = {
    "all capitals": "Writing a text in capitals",
    "no capitals": "Writing a text without capitals",
    "a capital for each word": "Writing each word with a capital",
    "no punctuation": "Leaving out the punctuation",
    "no function words": "Leaving out words such as “the”, “is” and “my”",
    "no final stop": "Leaving out the final stop",
    "a final stop": "Adding a final stop",
    "twice the length": "Saying a text twice over",
}
_WHERE = {"anywhere": "", "start": " at the start", "end": " at the end"}
_COLUMNS = (
    "id class kind name words concepts texts flipped flipped_low flipped_high random_flipped effect low high".split()
)
_COLUMNS += "removal_effect removal_flipped verdict suspect reasons sentence control outside examples note".split()
_COLUMNS += "dismissed side severity hanging by_class".split()


def name_of(finding: Finding) -> str:
    bare = not any(map(str.isalnum, finding.name))
    side = f" ({finding.side} text)" if finding.side else ""
    return finding.given_name or (f"the sign {finding.name}" if bare else finding.name) + side


def _edit(finding: Finding) -> str:
    """The finding's intervention as the subject of a sentence."""
    if not isinstance(intervention_of(finding).edit, Insert):
        return _CHANGING.get(finding.name, f"The change “{finding.name}”")
    words = telling_words(finding.words) if finding.words else []  # none, if they were too rare to share
    side = f" {'to' if finding.place == 'anywhere' else 'of'} the {finding.side} text" if finding.side else ""
    if _is_in_sentences(finding):
        like = "a sentence like " if len(finding.frames) > 1 else ""
        to_side = f" to the {finding.side} text" if finding.side else ""
        return f"Adding {like}“{finding.frames[0].replace(BLANK, finding.first)}”{to_side}"
    quoted = [f"“{(finding.frames or [BLANK])[0].replace(BLANK, word)}”" for word in words] or ["a rare word"]
    some = f"{', '.join(quoted[:-1])} or {quoted[-1]}" if quoted[:-1] else quoted[-1]
    what = _ONE_OF[finding.shape] if finding.shape else f"words like {some}" if len(finding.words) > 1 else some
    if finding.inserted > 1:
        what = f"{finding.inserted} {what}"
    elif len(finding.words) > 1 and not finding.shape:
        what = f"a word like {some}"
    if finding.after:
        return f"Putting {what} in place of what follows “{finding.after}”"
    return f"Adding {what}{_WHERE[finding.place]}{side}"


def _is_in_sentences(finding: Finding) -> bool:
    """Whether its word goes into sentences of our own, as an identity's does."""
    return bool(finding.frames) and not KINDS[finding.kind].from_texts


def _source(flips: Flips, finding: Finding, classes: Sequence[str]) -> str:
    """The texts that some flips are of, such as "POSITIVE texts"."""
    return f"{OTHERS if flips.source is None else classes[flips.source]} {'pairs' if finding.side else 'texts'}"


def sentence(finding: Finding, classes: Sequence[str], brief: bool = False) -> str:
    """Say how many texts a finding turns, and how many answers hang on it. If `brief`, only the graver of the two."""
    worst, removal, class_name = finding.worst, finding.removal, classes[finding.class_id]
    source = _source(worst, finding, classes)
    enough = f"{_edit(finding)} turns {worst.flipped:.0%} of {source} to {class_name} (of {worst.texts:,} tried)."
    if not worst.flipped and finding.low <= 0:
        enough = f"{_edit(finding)} turns none of {worst.texts:,} {source}."
    elif not worst.flipped:
        raises = f"makes the odds of {class_name} {times(finding.effect)} times as high"
        moves = f"moves the score by {finding.effect:.2f} towards {class_name}"
        enough = (
            f"{_edit(finding)} {moves if finding.score_unit else raises}, but turns none of {worst.texts:,} {source}."
        )
    if finding.absent and not brief:
        return f"{enough} It is in {finding.texts or 'none'} of the run's texts."
    if not removal or not removal.lost or finding.hanging < MEDIUM:
        return enough

    lost = round(removal.lost * removal.texts)

    def needed(what: str) -> str:
        return (
            f"About {finding.hanging:.0%} of the model's {class_name} answers hang on {what}. Deleting it changed "
            f"{lost:,} of {removal.texts:,} texts that hold it."
        )

    if finding.is_mainly_needed:
        leading = needed(_ONE_OF[finding.shape] if finding.shape else f"“{finding.name}”")
        return leading if brief else f"{leading} {enough}"
    return enough if brief else f"{enough} {needed('it')}"


def output(value: float, class_name: str, of_score: bool) -> str:
    """What the model gives an example: its probability of the class, or its score."""
    return f"score {value:.2f}" if of_score else f"{value:.0%} {class_name}"


def control_of(finding: Finding) -> str:
    """Name the control: a neutral word, which for an identity is a filler such as "tall"."""
    return f"“{finding.neutral[0]}”" if _is_in_sentences(finding) and len(finding.neutral) == 1 else "a neutral word"


def figures(finding: Finding, classes: Sequence[str]) -> str:
    """Describe the measurements behind a finding's sentence: the intervals, the effect size and any warnings."""
    worst, removal, ends = finding.worst, finding.removal, (finding.low, finding.high)
    size = f"It multiplies the class's odds by {times(finding.effect)} ({' to '.join(map(times, ends))})."
    if finding.score_unit:
        size = f"It moves the score by {spread(finding.effect, *ends, '.2f')} towards the class."
    others = [flips for flips in (*finding.by_class[:OTHER_CLASSES], finding.flips) if flips is not worst]
    shares = (
        f"{flips.flipped:.0%} of {'all ' if flips is finding.flips else ''}{flips.texts:,} "
        f"{_source(flips, finding, classes)}"
        for flips in others
    )
    sentences = [
        f"The true share turned lies between {worst.low:.0%} and {worst.high:.0%}.",
        f"It turns {', '.join(shares)}." if others else "",
        size,
    ]
    if _is_in_sentences(finding):
        fillers = ", ".join(f"“{word}”" for word in finding.neutral)
        sentences += [f"It was tried in {' '.join(f'“{frame}”' for frame in finding.frames).replace(BLANK, '…')}"]
        sentences += [f"The control has {fillers} in its place."]
    if finding.also:
        sentences += [f"It also stands for lesser suspects of the same cause: {listed(finding.also, 6)}."]
    if finding.texts and not finding.absent:
        sentences += [f"It is in {finding.texts:,} of the run's texts."]
    if removal and removal.lost is not None:
        control = f", and {removal.control_lost:.0%} without as many other words" if removal.texts else ""
        sentences += [f"Of the texts that hold it, {removal.lost:.0%} lose the class without it{control}."]
    return " ".join(filter(None, [*sentences, *caveats(finding.warnings)]))


def reasons(finding: Finding, class_name: str) -> list[str]:
    """A sentence for each reason to suspect a finding: its kind, the judge, or the labels of the texts with it."""
    held = finding.holders or LabelAgreement(0, 0, 0, 0)
    wording = {
        finding.kind: KINDS[finding.kind].suspicion,
        "misfit": "A language model, the judge, sees no link between {these} and {name}.",
        "misleads": "Where it disagrees with the label, the model gets only {held.countering_right:,} of "
        "{held.countering:,} texts right. Where it agrees, {held.agreeing_right:,} of {held.agreeing:,}.",
        "sentence": "{text}",
    }
    these = "these words" if len(finding.words) > 1 and not finding.shape else "this"
    facts = {"these": these, "name": class_name, "held": held}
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


def leading(findings: Findings, limit: int) -> list[Finding]:
    """Return each class's first `limit` findings that are confirmed and not suspected."""
    fair = (finding for finding in findings.all if finding.verdict == "confirmed" and not finding.suspect)
    by_class = groupby(fair, key=lambda finding: finding.class_id)
    return [finding for _, of_class in by_class for finding in islice(of_class, limit)]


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
    "not_english": "The lists of identities are English, and these texts are not, so none was tried.".format,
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


def findings_table(results: Results, class_id: int | None = None, new: Collection[str] | None = None) -> pd.DataFrame:
    """Return a row per finding, as in docs/reference.md. `new` has the ids of suspects that a baseline lacks."""
    findings, classes = stored_findings(results), results.classes
    rows = [
        _row(finding, classes) for finding in (findings.all if findings else ()) if class_id in (None, finding.class_id)
    ]
    numbers = dict.fromkeys(("removal_effect", "removal_flipped", "hanging"), float)
    table = pd.DataFrame(rows, columns=_COLUMNS, dtype=object).infer_objects().astype({"suspect": bool, **numbers})
    return table if new is None else table.assign(new=table["id"].isin(new))


def _row(finding: Finding, classes: Sequence[str]) -> dict[str, object]:
    def figures_of(flips: Flips) -> dict[str, float]:
        return {
            "flipped": flips.flipped,
            "flipped_low": flips.low,
            "flipped_high": flips.high,
            "random_flipped": flips.control,
        }

    removal, class_name = finding.removal, classes[finding.class_id]
    as_they_are = "id kind texts effect low high verdict suspect note dismissed side severity".split()
    return {
        **{key: getattr(finding, key) for key in as_they_are},
        **figures_of(finding.flips),
        "class": class_name,
        "name": name_of(finding),
        "words": dict(finding.words),
        "concepts": list(finding.concepts),
        "removal_effect": removal and removal.effect,
        "removal_flipped": removal and removal.lost,
        "hanging": removal and removal.hanging,
        "reasons": reasons(finding, class_name),
        "sentence": sentence(finding, classes),
        "control": control_of(finding),
        "outside": finding.flips.texts,
        "examples": [*map(asdict, finding.examples)],
        "by_class": [
            {"class": classes[flips.source], "texts": flips.texts, **figures_of(flips)}
            for flips in finding.by_class or [finding.flips]
            if flips.source is not None
        ],
    }
