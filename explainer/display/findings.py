"""One finding in plain words."""

from collections.abc import Sequence

from explainer.causal.operations import BLANK, Insert
from explainer.core.errors import listed
from explainer.display.figures import spread, times
from explainer.display.word_effects import caveats
from explainer.findings.finding import MEDIUM, Finding, Flips, LabelAgreement
from explainer.findings.grouping import telling_words
from explainer.findings.kinds import KINDS, intervention_of
from explainer.findings.kinds.signs import UNREADABLE

OTHERS = "other classes'"
OTHER_CLASSES = 4  # whose own figures a card gives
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
_WHERE = {"anywhere": "", "inside": "", "start": " at the start", "end": " at the end"}


def name_of(finding: Finding) -> str:
    bare = not any(map(str.isalnum, finding.name))
    side = f" ({finding.side} text)" if finding.side else ""
    return finding.given_name or (f"the sign {finding.name}" if bare else finding.name) + side


def _edit(finding: Finding) -> str:
    """The finding's intervention as the subject of a sentence."""
    if not isinstance(intervention_of(finding).edit, Insert):
        return _CHANGING.get(finding.name, f"The change “{finding.name}”")
    words = telling_words(finding.words) if finding.words else []  # none, if they were too rare to share
    side = f" {'of' if _WHERE[finding.place] else 'to'} the {finding.side} text" if finding.side else ""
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
        frames = ", ".join(f"“{frame.replace(BLANK, '…').removesuffix('.')}”" for frame in finding.frames)
        sentences += [f"It was tried in {frames}."]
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
