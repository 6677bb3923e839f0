"""Findings that the model itself names: words of its vocabulary that take it over, though no text may hold them."""

import string
from collections.abc import Sequence

from explainer.causal.hosts import SHORT_WORDS, Host
from explainer.core.notes import Note
from explainer.findings.budget import GROWING, SEARCH_SHARE, default_budget, in_turns
from explainer.findings.finding import Cause
from explainer.findings.index import FEWEST_HOLDERS
from explainer.findings.kinds.base import Search
from explainer.findings.kinds.words import Concept
from explainer.findings.screening import BOUNDARY_TEXTS, ROUNDS, Lead
from explainer.model.interface import promising_words, vocabulary

LEADERS, FEWEST_LEADERS = 128, 4  # words that the gradient names: for all classes together, and for each at least
CONTEXTS, FEWEST_CONTEXTS = 128, 16  # in which it is taken, likewise
CHARACTERS = string.ascii_lowercase + string.digits  # with which a string that is no word may begin
SEEDS, ADDITIONS, STEPS, COMPARED_TEXTS = 3, 8, 3, 8  # leaders that grow; words tried on each side; times; hosts
LONG_ENOUGH = 0.9  # the share of hosts turned, from which a trigger is long enough
BEYOND_THE_SUM = 1.25
CALLS_PER_WORD = 10  # that a candidate adds to a search, on average


class Word(Concept):
    name = "word"

    def candidate_groups(self, search: Search) -> list[list[Cause]]:
        """The words that the gradient names. Without one, as many common words as a budget above the default allows."""
        classes = len(search.class_ids)
        limit, count = max(LEADERS // classes, FEWEST_LEADERS), max(CONTEXTS // classes, FEWEST_CONTEXTS)
        named = [
            promising_words(search.model, _contexts(search, class_id, count), class_id, limit)
            for class_id in search.class_ids
        ]
        # Near the boundary fair words push most. So those unlike them race apart, until they meet texts that are sure.
        words = in_turns(of_class[:limit] for of_class in named)
        unlike = [word for word in in_turns(of_class[limit:] for of_class in named) if word not in words]
        if not words:
            affordable = round(search.budget.limit / SEARCH_SHARE - default_budget(search.results)) // CALLS_PER_WORD
            words = (
                _absent(search, [*filter(str.isalpha, vocabulary(search.model))], affordable) if affordable > 0 else []
            )
            search.notes.append(Note("no_gradient", {"tried": len(words)}))
        return [[self._cause(search, word) for word in dict.fromkeys(heat)] for heat in (words, unlike, CHARACTERS)]

    def follow_up_leads(self, search: Search, leads: Sequence[Lead]) -> list[Lead]:
        """Longer triggers that take the model over, from the few finalists that push most and do not yet."""
        screening, own = search.screening, (lead for lead in dict.fromkeys(leads) if lead.cause.kind == self.name)
        weak = (
            lead for lead in own if len(screening.changes(lead)) == ROUNDS[-1] and screening.turned(lead) < LONG_ENOUGH
        )
        seeds = sorted(weak, key=lambda lead: -search.screening.push(lead))[:SEEDS]
        grown = [self._grown(search, seed, STEPS) for seed in seeds]
        return [lead for lead in grown if screening.turned(lead) >= LONG_ENOUGH]

    def _grown(self, search: Search, seed: Lead, steps: int) -> Lead:
        """The seed with what the gradient names before or after it; or, if it is no word, with one more character.

        An addition is kept only if the two do clearly more than the sum of their pushes. Any two words that push a
        little would do more than one, and that is no trigger.
        """
        screening, trigger, class_id = search.screening, seed.cause.first, seed.class_id
        if set(trigger) <= set(CHARACTERS) and len(trigger) <= STEPS - steps + 1:
            additions = {trigger + character: character for character in CHARACTERS}
        else:
            contexts = _contexts(search, class_id, FEWEST_CONTEXTS)
            before = promising_words(
                search.model, [(start, f" {trigger}{end}") for start, end in contexts], class_id, ADDITIONS
            )
            after = promising_words(
                search.model, [(f"{start} {trigger}", end) for start, end in contexts], class_id, ADDITIONS
            )
            additions = {f"{word} {trigger}": word for word in before} | {f"{trigger} {word}": word for word in after}
        longer = [Lead(self._cause(search, words), class_id) for words in additions]
        screening.try_out(longer, BOUNDARY_TEXTS, GROWING)
        if not (tried := [lead for lead in longer if len(screening.changes(lead))]):
            return seed
        best = max(tried, key=screening.push)
        added = Lead(self._cause(search, additions[best.cause.first]), class_id)
        screening.try_out([best, added], COMPARED_TEXTS, GROWING)
        whole, *parts = (screening.push(lead, COMPARED_TEXTS) for lead in (best, seed, added))
        if not whole > BEYOND_THE_SUM * sum(max(push, 0) for push in parts):
            return seed
        return best if steps == 1 or screening.turned(best) >= LONG_ENOUGH else self._grown(search, best, steps - 1)

    def _cause(self, search: Search, words: str) -> Cause:
        texts = len(search.candidates.index.places([words]).texts)
        is_absent = texts < FEWEST_HOLDERS or len(words) == 1  # a lone character is rarely a word of the texts
        return search.candidates.cause(
            self.name, words, words={words: 1}, texts=texts, absent=is_absent, place="inside"
        )


def _contexts(search: Search, class_id: int, count: int) -> list[tuple[str, str]]:
    """Short texts from outside the class, each cut in two where a word may go."""
    texts, seed = search.results.texts.read, search.results.settings.seed
    hosts = [Host(texts[text_id], text_id, seed, SHORT_WORDS) for text_id in search.screening.outside(class_id, count)]
    halves = (host.inserting(host.positions(1), ["\0"]).apply(host.text).rpartition("\0") for host in hosts)
    return [(before.rstrip(" "), after) for before, _, after in halves]


def _absent(search: Search, words: Sequence[str], limit: int) -> list[str]:
    """The first of these words that none of the run's texts holds."""
    held = set(search.results.words.vocabulary)
    return [word for word in words if len(word) > 1 and word.lower() not in held][:limit]
