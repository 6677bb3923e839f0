"""From findings to suspects: ask the judge, make one suspect of each cause, and measure those on more texts."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from explainer.findings.finding import MEDIUM, Finding, Findings, rank_key
from explainer.findings.fit import Fits
from explainer.findings.grouping import SAME, named
from explainer.findings.kinds import KINDS
from explainer.findings.measuring import Measurer
from explainer.findings.screening import Lead
from explainer.model.interface import Model, related_words
from explainer.texts.words import spelling

LOOKS = (64, 128, 256)  # texts, in each further look at what may be a suspect
WIDEST = 0.12  # of a share's interval, from which another look is taken
NEIGHBOURS = 100  # of a suspect's words in the model's embeddings, among which another's are of the same family
JOINS, JOINS_ABSENT = 0.5, 0.85  # of a suspect's share, from which another of its cause adds its words
STAGE = "Measuring the suspects"


def suspected(
    findings: Findings, fits: Fits | None, measurer: Measurer, model: Model | None, looks: Sequence[int]
) -> Findings:
    """The findings that are worth listing, each with its reasons if it is a suspect. `fits` is None without a judge."""

    def doubted(finding: Finding) -> Finding:
        reasons = KINDS[finding.kind].reasons(finding, fits.fits(finding) if fits else None)
        return replace(finding, reasons=list(reasons) if finding.may_matter else [])

    current, joined = _one_for_each_cause([*map(doubted, findings.all)], cache(lambda words: _family(model, words)))
    for texts in looks:
        waiting = [row for row, finding in enumerate(current) if finding.id in joined or _is_open(finding, texts)]
        waiting.sort(key=lambda row: (current[row].id not in joined, -current[row].estimate))
        leads = [Lead(joined.get(current[row].id, current[row]), current[row].class_id) for row in waiting]
        for row, closer in zip(waiting, measurer.findings(leads, texts, STAGE, findings.measured), strict=False):
            joined.pop(current[row].id, None)
            current[row] = replace(closer, reasons=current[row].reasons) if closer else current[row]

    listed = {finding.id: finding for finding in sorted(filter(_does_something, current), key=rank_key, reverse=True)}
    settled = [finding if finding.matters else replace(finding, reasons=[]) for finding in listed.values()]
    settled = [finding for finding in settled if finding.reasons or KINDS[finding.kind].listed_if_fair]
    worded = {
        finding.class_id for finding in settled if not KINDS[finding.kind].suspect_by_nature and finding.may_matter
    }
    return replace(
        findings,
        all=sorted(_for_one_class_only(settled), key=lambda finding: (finding.class_id, rank_key(finding))),
        judge=fits.judge if fits else None,
        judged=fits.understood if fits else [],
        unjudged=sorted(worded - set(fits.understood if fits else ())),
    )


def _is_open(finding: Finding, texts: int) -> bool:
    """Whether a finding may be a suspect, and a look at so many texts would make its figures more precise."""
    if not finding.reasons or not finding.may_matter or finding.flips.texts >= texts:
        return False
    removal, worst = finding.removal, finding.worst
    hanging_width = removal.hanging_high - removal.hanging_low if removal and finding.hanging >= MEDIUM else 0
    return texts == LOOKS[0] or not finding.matters or max(worst.high - worst.low, hanging_width) > WIDEST


def _does_something(finding: Finding) -> bool:
    """Whether it clearly moves the model, and turns some text or is needed by some."""
    is_clear = finding.verdict == "confirmed" or (finding.verdict == "unclear" and finding.low > 0)
    return is_clear and (finding.may_matter if finding.absent else finding.estimate > 0)


def _one_for_each_cause(
    findings: Sequence[Finding], family: Callable[[tuple[str, ...]], set[str]]
) -> tuple[list[Finding], dict[str, Finding]]:
    """The findings without those that a graver suspect of the same cause stands for.

    And by id, each graver one with the words of those that do about as much, which is yet to be measured.
    """
    kept: list[Finding] = []
    joined: dict[str, Finding] = {}
    for finding in sorted(findings, key=rank_key):
        graver = next((other for other in kept if _is_same_cause(finding, other, family)), None)
        if graver is None:
            kept.append(finding)
        elif _joins(finding, graver):
            joined[graver.id] = _with_words_of(finding, joined.get(graver.id, graver))
    return kept, joined


def _is_same_cause(finding: Finding, other: Finding, family: Callable[[tuple[str, ...]], set[str]]) -> bool:
    """Whether two suspects have one class, and one slot, one punctuation, one concept or one family of words.

    What hardly any text holds has no such marks, and counts as one cause: a model takes rare tokens for each other.
    """
    pair = (finding, other)
    if finding.class_id != other.class_id or not (finding.reasons and other.reasons):
        return False
    if finding.absent and other.absent:
        return True
    if finding.pushes and not other.pushes:  # a set of identities, many of which the texts hold as another suspect
        return len({*map(spelling, finding.pushes)} & {*map(spelling, other.words)}) > len(finding.pushes) / 4
    if any(KINDS[one.kind].suspect_by_nature or not KINDS[one.kind].grouped_with_words for one in pair):
        return False
    if set(finding.concepts) & set(other.concepts):
        return True
    if any(setting := (finding.after, finding.frames)) and setting == (other.after, other.frames):
        return True
    return any(spelling(one.first) in family(tuple(another.words)) for one, another in (pair, pair[::-1]))


def _joins(finding: Finding, graver: Finding) -> bool:
    """Whether a finding's words belong in a graver one's. Absent ones must do nearly as much, as they are many."""
    if KINDS[finding.kind].suspect_by_nature != KINDS[graver.kind].suspect_by_nature:
        return False
    return finding.estimate >= graver.estimate * (JOINS_ABSENT if finding.absent else JOINS)


def _family(model: Model | None, words: tuple[str, ...]) -> set[str]:
    return {*map(spelling, [*words, *related_words(model, words, NEIGHBOURS)])}


def _with_words_of(finding: Finding, graver: Finding) -> Finding:
    """The graver finding with the other's words too. It takes the kind and place of one that the texts hold."""
    held = finding if graver.kind == "word" and finding.kind != "word" else graver
    words = dict((Counter(graver.words) | Counter(finding.words)).most_common())
    concepts, texts = list(dict.fromkeys(graver.concepts + finding.concepts)), graver.texts + finding.texts
    return named(replace(held, words=words, concepts=concepts, texts=texts, absent=graver.absent and finding.absent))


def _for_one_class_only(findings: Sequence[Finding]) -> list[Finding]:
    """The findings, where the same words or form are a suspect only for the class for which they are gravest."""
    result: list[Finding] = []
    for finding in sorted(findings, key=rank_key):
        is_repeated = any(other.reasons and _shares_its_words(finding, other) for other in result)
        result.append(replace(finding, reasons=[]) if is_repeated else finding)
    return result


def _shares_its_words(finding: Finding, other: Finding) -> bool:
    if not finding.words or finding.shape or (finding.side or other.side) != (other.side or finding.side):
        return (finding.kind, finding.name, finding.side) == (other.kind, other.name, other.side)
    held = {*map(spelling, other.words)}
    shared = sum(count for word, count in finding.words.items() if spelling(word) in held)
    return shared > SAME * sum(finding.words.values())
