"""Findings that are ordinary words of the texts: a concept's, or a phrase. Only the judge makes them suspects."""

from collections.abc import Collection, Mapping

from explainer.causal.interventions import Intervention, inserting
from explainer.findings.finding import Cause, Finding
from explainer.findings.kinds.base import RELATIVES, Kind, Search
from explainer.model.interface import Model, related_words
from explainer.runs.results import Results
from explainer.texts.pairs import MARK
from explainer.texts.words import spelling

KNOWN_SHARE = 0.5  # of a later finding's occurrences, that must be of the earlier one's words


class Inserted(Kind):
    """What the kinds share whose words go into a text as they occur."""

    from_texts = judged = grouped_with_words = True

    def intervention(self, cause: Cause, words: Mapping[str, int] | None = None) -> Intervention:
        return inserting(cause.insertion(words), cause.neutral, cause.host_words)

    def key(self, cause: Cause) -> str:
        return (cause.shape or spelling(cause.first)) + (f"{MARK}{cause.side}" if cause.side else "")


class Concept(Inserted):
    name = "concept"
    suspect_by_nature = False

    def candidate_groups(self, search: Search) -> list[list[Cause]]:
        return [search.candidates.concepts]

    def relatives(self, finding: Finding, results: Results, model: Model, evidence: Collection[str]) -> list[str]:
        if not all(word.isalpha() for word in finding.words):  # the model has neighbours only for single words
            return []
        return [word for word in related_words(model, list(finding.words), RELATIVES) if word not in evidence]

    def new_members(self, before: Finding, after: Finding) -> list[str]:
        """Clusters differ by model, so other words are new only if they are most of the finding."""
        earlier = {*map(spelling, [*before.words, *before.also])}
        others = {word: count for word, count in after.words.items() if spelling(word) not in earlier}
        are_most = sum(others.values()) > (1 - KNOWN_SHARE) * sum(after.words.values())
        return list(dict.fromkeys([*super().new_members(before, after), *(others if are_most else ())]))


class Phrase(Concept):
    name = "phrase"

    def candidate_groups(self, search: Search) -> list[list[Cause]]:
        return [search.candidates.words, search.candidates.phrases]
