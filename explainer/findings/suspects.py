"""From findings to suspects: ask the judge, make one suspect of each cause, and measure those on more texts."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from explainer.core.heads import Head
from explainer.core.notes import Note
from explainer.findings.finding import MEDIUM, Finding, Findings, rank_key
from explainer.findings.fit import Fits
from explainer.findings.grouping import SAME, named
from explainer.findings.kinds import KINDS
from explainer.findings.measuring import Measurer
from explainer.findings.screening import Lead
from explainer.model.interface import Model, related_words
from explainer.texts.words import spelling

LOOKS = (64, 128, 256)  # texts, in each further look at what may be a suspect
LEADING = 2  # suspects that a reader surely reads; they and the high ones get most of the precision
WIDEST, WIDEST_LEADING = 0.22, 0.11  # of a share's interval, from which another look is taken
NEIGHBOURS = 100  # of a suspect's words in the model's embeddings, among which another's are of the same family
JOINS, JOINS_ABSENT = 0.5, 0.85  # of a suspect's share, from which another of its cause adds its words
LIKELY = 0.15  # the share from which a finding that the budget left undecided is said to be so
STAGE = "Measuring the suspects"


def suspected(
    findings: Findings, fits: Fits | None, measurer: Measurer, model: Model | None, looks: Sequence[int]
) -> Findings:
    """The findings that are worth listing, each with its reasons if it is a suspect. `fits` is None without a judge."""

    def doubted(finding: Finding) -> Finding:
        reasons = KINDS[finding.kind].reasons(finding, fits.fits(finding) if fits else None)
        return replace(finding, reasons=list(reasons) if finding.may_matter else [])

    listed = [
        finding for finding in findings.all if KINDS[finding.kind].listed_if_fair or not (fits and fits.fits(finding))
    ]
    current, joined = _one_for_each_cause([*map(doubted, listed)], cache(lambda words: _family(model, words)))
    joined = {key: replace(finding, texts=measurer.texts_holding(finding)) for key, finding in joined.items()}
    for texts in looks:
        by_size = sorted(range(len(current)), key=lambda row: (not current[row].reasons, -current[row].estimate))
        waiting = [row for row in by_size if current[row].id in joined]
        waiting += [
            row
            for place, row in enumerate(by_size)
            if row not in waiting and _is_open(current[row], texts, place < LEADING)
        ]
        leads = [Lead(joined.get(current[row].id, current[row]), current[row].class_id) for row in waiting]
        for row, closer in zip(waiting, measurer.findings(leads, texts, STAGE, findings.measured), strict=False):
            joined.pop(current[row].id, None)
            current[row] = (
                replace(closer, reasons=current[row].reasons, also=current[row].also) if closer else current[row]
            )

    by_id = {finding.id: finding for finding in sorted(filter(_does_something, current), key=rank_key, reverse=True)}
    settled = [finding if finding.matters else replace(finding, reasons=[]) for finding in by_id.values()]
    worded = {
        finding.class_id for finding in settled if not KINDS[finding.kind].suspect_by_nature and finding.may_matter
    }
    undecided = sum(
        not finding.matters and finding.estimate > LIKELY and measurer.has_more_hosts(finding, LOOKS[0])
        for finding in current
        if finding.reasons and finding.may_matter
    )
    return replace(
        findings,
        all=sorted(
            _without_repeats(settled, measurer.results.head), key=lambda finding: (finding.class_id, rank_key(finding))
        ),
        judge=fits.judge if fits else None,
        judged=fits.understood if fits else [],
        unjudged=sorted(worded - set(fits.understood if fits else ())),
        notes=findings.notes + ([Note("budget_spent", {"leaders": undecided})] if undecided else []),
    )


def _is_open(finding: Finding, texts: int, is_leading: bool) -> bool:
    """Whether a finding may be a suspect, and a look at so many texts would make its figures more precise."""
    if not finding.reasons or not finding.may_matter or finding.flips.texts >= texts:
        return False
    removal, worst = finding.removal, finding.worst
    hanging_width = removal.hanging_high - removal.hanging_low if removal and finding.hanging >= MEDIUM else 0
    widest = WIDEST_LEADING if is_leading or finding.severity == "high" else WIDEST
    return texts == LOOKS[0] or not finding.matters or max(worst.high - worst.low, hanging_width) > widest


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
        row = next((row for row, other in enumerate(kept) if _is_same_cause(finding, other, family)), None)
        if row is None:
            kept.append(finding)
            continue
        graver = kept[row] = replace(kept[row], also=[*kept[row].also, finding.first])
        if _joins(finding, graver):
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
    settings = [(one.after, one.frames, one.place, one.side) for one in pair]
    if (finding.after or finding.frames) and settings[0] == settings[1]:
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
    concepts = list(dict.fromkeys(graver.concepts + finding.concepts))
    return named(replace(held, words=words, concepts=concepts, absent=graver.absent and finding.absent))


def _without_repeats(findings: Sequence[Finding], head: Head) -> list[Finding]:
    """The findings, where the same words or form are a suspect only once, where they are gravest.

    Each label of a multi-label model is a decision of its own, and keeps its suspects.
    """
    result: list[Finding] = []
    for finding in sorted(findings, key=rank_key):
        rivals = (
            other
            for other in result
            if other.reasons and (head.kind != "multi-label" or other.class_id == finding.class_id)
        )
        is_repeated = any(_shares_its_words(finding, other) for other in rivals)
        result.append(replace(finding, reasons=[]) if is_repeated else finding)
    return result


def _shares_its_words(finding: Finding, other: Finding) -> bool:
    if not finding.words or finding.shape or (finding.side or other.side) != (other.side or finding.side):
        return (finding.kind, finding.name, finding.side) == (other.kind, other.name, other.side)
    held = {*map(spelling, other.words)}
    shared = sum(count for word, count in finding.words.items() if spelling(word) in held)
    return shared > SAME * sum(finding.words.values())
