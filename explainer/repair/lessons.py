"""What a repair teaches: pairs of a text with the finding put in, and the text whose answer it should get."""

from collections.abc import Sequence
from itertools import cycle, islice

import numpy as np

from explainer.core.errors import ExplainerError
from explainer.core.seeds import stream
from explainer.findings.arms import Arms
from explainer.findings.reliance import cleaned
from explainer.repair.families import Family
from explainer.runs.results import Results
from explainer.texts.edits import gaps
from explainer.texts.pairs import MARK, halves, joined

TEXTS, MORE_TEXTS = 800, 300  # each is shown with a finding and without; for every further finding, so many more
WORDS, FEW_WORDS = 32, 4  # of a text, and of one in every four: a fragment is easily swayed
OWN_SHARE = 0.5  # of the edits, that use the finding's own words rather than relatives

Lesson = tuple[str, str]


def lessons_for(results: Results, families: Sequence[Family]) -> list[Lesson]:
    """For each of some discovery texts, a lesson with an edit and one without, which keeps all else as it was."""
    texts, seed, reliances = results.texts, results.settings.seed, [one.reliance for one in families]
    rng = stream(seed, "lessons")
    order = rng.permutation(np.flatnonzero(texts.answered & ~texts.held_out))
    usable = (
        rest
        for text in (texts.read[one] for one in order)
        if not any(one.reliance.places(text, one.unseen) for one in families)
        and (rest := cleaned(text, reliances)).strip()
    )
    plain = list(islice(cycle(usable), TEXTS + MORE_TEXTS * (len(families) - 1)))
    if not plain:
        raise ExplainerError("No text is left to learn from once the findings are taken out. Repair fewer at once.")
    whole, fragments = Arms(plain, seed, WORDS), Arms(plain, seed, FEW_WORDS)
    cut, lessons = [whole.nothing.edits(number)[0].apply(text) for number, text in enumerate(plain)], []
    for number, text in enumerate(plain):
        arms, kept = fragments if rng.random() < 0.25 else whole, _spliced(cut[number], cut[rng.integers(len(cut))])
        lessons += [_edited(families[number % len(families)], text, number, arms, rng), (kept, kept)]
    return lessons


def _spliced(one: str, other: str) -> str:
    """Half of each. A model is sure of the texts that it was trained on, so those alone would not hold its boundary."""
    if MARK in one:
        return joined(halves(one)[0], halves(other)[1])
    return one[: gaps(one)[len(gaps(one)) // 2]] + other[gaps(other)[len(gaps(other)) // 2 - 1] :]


def _edited(family: Family, text: str, number: int, arms: Arms, rng: np.random.Generator) -> Lesson:
    reliance = family.reliance
    pool = family.taught if family.taught and rng.random() > OWN_SHARE else list(reliance.finding.words)
    word = pool[rng.integers(len(pool))] if pool else ""
    edit, before = reliance.edit(arms, {word: 1}), reliance.before(arms)
    if word and rng.random() < 0.4:  # real texts, and the rules of a check, have it in any place
        edit, before = arms.putting({word: 1}, side=reliance.finding.side), arms.nothing
    return edit.edits(number)[0].apply(text), before.edits(number)[0].apply(text)
