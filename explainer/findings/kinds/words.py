"""Findings that are ordinary words: a concept's, or a phrase. They are suspected only on further evidence."""

from collections.abc import Collection, Iterator, Mapping

from explainer.causal.interventions import Intervention, inserting
from explainer.causal.operations import Insert
from explainer.core.notes import Note
from explainer.findings.finding import Cause, Finding, Fits
from explainer.findings.kinds.base import RELATIVES, Kind, matters, misleads
from explainer.model.interface import Model, related_words
from explainer.runs.results import Results

MISFIT = 0.4  # of the usual fit of its class's findings, below which the judge sees little link
KNOWN_SHARE = 0.5  # of a later finding's occurrences, that must be of the earlier one's words
# A giveaway: nearly all of many texts that hold it have the class, it turns many others, and its own hardly need it.
GIVEAWAY_TEXTS, GIVEAWAY_SHARE, GIVEAWAY_FLIPS, GIVEAWAY_NEEDED = 50, 0.85, 0.3, 0.3


class Concept(Kind):
    name = "concept"
    from_texts = judged = True
    suspect_by_nature = False

    def intervention(self, cause: Cause, words: Mapping[str, int] | None = None) -> Intervention:
        return inserting(Insert.of(words or cause.words, 1, cause.place, cause.side), cause.neutral, cause.host_words)

    def reasons(self, finding: Finding, fits: Fits | None) -> Iterator[Note]:
        if not matters(finding):
            return
        cleared_by_judge = False
        if fits and finding.class_id in fits.usual:
            fit, usual = fits.of_finding[finding.id], fits.usual[finding.class_id]
            cleared_by_judge = fit >= MISFIT * usual
            if not cleared_by_judge:
                yield Note("misfit", {"fit": fit, "usual": usual})
        if _gives_away(finding) and not cleared_by_judge:
            yield Note("giveaway")
        if misleads(finding):
            yield Note("misleads")

    def relatives(self, finding: Finding, results: Results, model: Model, evidence: Collection[str]) -> list[str]:
        if not all(word.isalpha() for word in finding.words):  # the model has neighbours only for single words
            return []
        return [word for word in related_words(model, list(finding.words), RELATIVES) if word not in evidence]

    def has_new_members(self, before: Finding, after: Finding) -> bool:
        known = sum(count for word, count in after.words.items() if word in before.words)
        return known < KNOWN_SHARE * sum(after.words.values())


class Phrase(Concept):
    name = "phrase"


def _gives_away(finding: Finding) -> bool:
    counts = finding.holders
    if not (counts and counts.agreeing >= GIVEAWAY_TEXTS and finding.net_low >= GIVEAWAY_FLIPS):
        return False
    lost = finding.removal_flipped
    is_needed = lost is None or lost >= max(GIVEAWAY_NEEDED, finding.flipped / 2)
    return counts.agreeing >= GIVEAWAY_SHARE * (counts.agreeing + counts.countering) and not is_needed
