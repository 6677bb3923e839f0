"""Findings in a class's style, such as a formal tone: many words that each do little, and together do much."""

from collections.abc import Sequence

from explainer.findings.finding import Cause
from explainer.findings.kinds.base import Search
from explainer.findings.kinds.words import Inserted
from explainer.findings.screening import Lead
from explainer.texts.words import spelling

MOST_WORDS, FEWEST_WORDS = 80, 20  # that go with a class; a few would be a topic, which a concept has already
ASSOCIATED = 2.5  # the z-score from which a word goes with a class
TOGETHER = 20  # of them go into each host
NAMED = 3


class Style(Inserted):
    name = "style"
    suspect_by_nature = grouped_with_words = listed_if_fair = False
    acts_together = True

    def candidate_groups(self, search: Search) -> list[list[Cause]]:
        return []

    def follow_up_leads(self, search: Search, leads: Sequence[Lead]) -> list[Lead]:
        """For each class, the words that go with it but are no stop words and belong to none of the best leads."""
        candidates, index = search.candidates, search.candidates.index
        strong = {spelling(word) for lead in leads for word in candidates.own_words(lead.cause.words)}
        strong |= set(search.results.settings.stop_words or ())
        associated = index.associated(1, MOST_WORDS, ASSOCIATED) if not search.results.task.pairs else ()
        scores = {word: index.association(places) for word, places in associated if word not in strong}
        styles = []
        for class_id in search.class_ids:
            words = sorted(
                (word for word in scores if scores[word][class_id] >= ASSOCIATED),
                key=lambda word: -scores[word][class_id],
            )
            if len(words) >= FEWEST_WORDS:
                words[: 4 * NAMED] = sorted(words[: 4 * NAMED], key=len, reverse=True)  # long words show a style best
                name, texts = f"many weak words: {', '.join(words[:NAMED])}", len(index.places(words).texts)
                cause = candidates.cause(self.name, name, words=dict.fromkeys(words, 1), inserted=TOGETHER, texts=texts)
                styles.append(Lead(cause, class_id))
        return styles

    def key(self, cause: Cause) -> str:
        return "many weak words"
