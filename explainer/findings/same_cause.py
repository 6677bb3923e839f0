"""One suspect for each cause: which suspects tell of the same thing, and how they are joined."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from explainer.core.heads import Head
from explainer.findings.finding import Finding, rank_key
from explainer.findings.grouping import SAME, named
from explainer.findings.kinds import KINDS
from explainer.model.interface import Model, related_words
from explainer.texts.words import spelling

NEIGHBOURS = 100  # of a suspect's words in the model's embeddings, among which another's are of the same family
JOINS, JOINS_ABSENT = 0.5, 0.85  # of a suspect's share, from which another of its cause adds its words


def one_for_each_cause(findings: Sequence[Finding], model: Model | None) -> tuple[list[Finding], dict[str, Finding]]:
    """The findings without those that a graver suspect of the same cause stands for.

    And by id, each graver one with the words of those that do about as much, which is yet to be measured.
    """
    family = cache(partial(_family, model))
    kept: list[Finding] = []
    joined: dict[str, Finding] = {}
    for finding in sorted(findings, key=rank_key):
        row = next((row for row, other in enumerate(kept) if _is_same_cause(finding, other, family)), None)
        if row is None:
            kept.append(finding)
            continue
        graver = kept[row] = replace(kept[row], also=[*kept[row].also, finding.first])
        if finding.pushes:  # an identity stays listed, for the table of its members
            kept.append(replace(finding, reasons=[]))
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


def without_repeats(findings: Sequence[Finding], head: Head) -> list[Finding]:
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
