"""A concept that the user defines, by words or by example texts, as in Kim et al.'s TCAV."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from explainer.causal.hosts import HOST_WORDS, Host
from explainer.causal.word_warnings import note_warnings
from explainer.concepts.cavs import neutral_words, svm_normal
from explainer.concepts.model_pass import pass_options, run_shard
from explainer.core.errors import Cure, ExplainerError
from explainer.core.notes import Note, Tell
from explainer.core.progress import Report
from explainer.core.seeds import digest, stream
from explainer.core.vectors import unit
from explainer.model.interface import Encoder, Model, related_words, without_answers
from explainer.runs.results import Results
from explainer.texts.patterns import checked_patterns, matched_words
from explainer.texts.reading import ReadOptions, read_table
from explainer.texts.word_sets import MOST_WORDS, chosen_words
from explainer.texts.words import find_phrases, spans, spelling
from store.vectors import to_lists

PER_WORD = 20  # occurrences, so that each word weighs the same, however common it is
CONTROL_WORDS = 8  # random ones in the same place, which show what a sample text contributes
MOST_EXAMPLES = 500
DISTINCTIVE = 2  # an example's word counts if it is this many times as common there as in the run
BY_CHANCE = 0.05  # and if so many occurrences are less likely than this
LONGEST_NAME = 120


@dataclass(frozen=True)
class Member:
    """One occurrence of a concept's word, at text[start:end], with its activation."""

    word: str
    text_id: int | None  # None in a sample text or an example
    text: str
    start: int
    end: int
    vector: np.ndarray


def add_concept(
    results: Results,
    encoder: Encoder,
    name: str,
    words: Iterable[str] | None,
    word_set: str | None,
    patterns: Iterable[str] | None,
    examples: Any,
    report: Report,
    tell: Tell,
) -> str:
    """Store a concept that is given by words, a word set, patterns or examples, and return its id.

    A concept that the run has already is not stored again.
    """
    if not isinstance(name, str) or not 0 < len(name := name.strip()) <= LONGEST_NAME:
        raise ExplainerError(f"A concept's name must have from 1 to {LONGEST_NAME} characters, such as 'colours'.")
    if (examples is None) == (words is None and word_set is None and patterns is None):
        raise ExplainerError(
            "Define the concept either by words or patterns, or by texts.",
            Cure("words", "Give --words, --word-set or --pattern, or else --examples."),
        )
    if results.concepts.discovered.empty:
        raise ExplainerError("This run found no concepts to compare yours with. Make a run with more texts.")
    given = (
        _named_words(results, words, word_set, patterns, tell)
        if examples is None
        else _read_examples(results, examples, tell)
    )
    by_words = examples is None or (len(given) <= MOST_WORDS and all(len([*spans(text)]) < 2 for text in given))
    concept_id = f"u{digest(name, given)[:6]}"
    if concept_id in results.concepts.own["id"].tolist():
        return concept_id
    if name in results.concepts.table["name"][results.concepts.own.index].tolist():
        raise ExplainerError(
            f"The run has a concept of yours called {name!r} already, with other words.",
            Cure("concept_name", "Choose another name, or first remove that one with `explainer remove-concept`."),
        )
    report("Reading the concept", 0, 1)
    overall = _mean_word(results)
    members = (
        _members_from_words(results, encoder, chosen_words(given), overall)
        if by_words
        else _members_from_examples(results, encoder, given)
    )
    _store(
        results,
        encoder,
        {"concept_id": concept_id, "name": name, "listed": by_words and not patterns},
        members,
        overall,
    )
    note_warnings(results, [concept_id], encoder)
    return concept_id


def remove_concept(results: Results, concept_id: str) -> None:
    stored_id = results.concepts.find(concept_id)
    if not results.concepts.is_own(stored_id):
        raise ExplainerError(f"The concept {concept_id!r} was discovered, and only one that you added can be removed.")
    results.extras.remove_concept(stored_id)


def _named_words(
    results: Results, words: Iterable[str] | None, word_set: str | None, patterns: Iterable[str] | None, tell: Tell
) -> list[str]:
    """The named words, and then each pattern's matches in turn, up to `MOST_WORDS`."""
    by_pattern = [matched_words(pattern, results.texts.read) for pattern in checked_patterns(patterns)]
    named = chosen_words(words, word_set) if words or word_set or not by_pattern else []
    all_words = list(dict.fromkeys([*named, *(word for turn in zip_longest(*by_pattern) for word in turn if word)]))
    if len(all_words) > MOST_WORDS:
        tell(Note("many_matches", {"words": len(all_words), "kept": MOST_WORDS}))
    return all_words[:MOST_WORDS]


def _read_examples(results: Results, examples: Any, tell: Tell) -> list[str]:
    """The distinct example texts, or a seeded sample of `MOST_EXAMPLES` of them."""
    texts = list(dict.fromkeys(read_table(examples, ReadOptions(label_column="none")).texts))
    if len(texts) > MOST_EXAMPLES:
        tell(Note("many_examples", {"texts": len(texts), "kept": MOST_EXAMPLES}))
    return [
        texts[row] for row in sorted(stream(results.settings.seed, "examples").permutation(len(texts))[:MOST_EXAMPLES])
    ]


def _mean_word(results: Results) -> np.ndarray:
    """(width,): the mean activation of the words that discovery used."""
    words = results.words.discovery
    return results.words.activations(words).mean(np.arange(len(words)))


def _members_from_words(results: Results, encoder: Encoder, words: Sequence[str], overall: np.ndarray) -> list[Member]:
    """`PER_WORD` occurrences of each word: real ones from the run, and for the rest, the word in sample texts.

    What a sample text adds to an activation is estimated from random words in the same place, and subtracted.
    """
    seed = results.settings.seed
    text_ids = np.resize(stream(seed, "sample texts").permutation(np.flatnonzero(~results.texts.held_out)), PER_WORD)
    hosts = [Host(results.texts.read[text_id], slot, seed, HOST_WORDS) for slot, text_id in enumerate(text_ids)]
    controls = stream(seed, "sample places").choice(results.words.pool, (PER_WORD, CONTROL_WORDS))

    def placed(word: str, slot: int) -> tuple[str, int, int]:
        """The word inside a sample text, as (text, start, end)."""
        host = hosts[slot]
        position, short = int(host.positions(1)[0]), host.cut.apply(host.text)
        position -= sum(end - start for start, end in host.cut.deleted if end < position)  # of a pair's first side
        before, after = (f"{short} ", "") if position >= len(short) else (short[:position], f" {short[position:]}")
        return before + word + after, len(before), len(before) + len(word)

    control_samples = [placed(word, slot) for slot, drawn in enumerate(controls) for word in drawn]
    random = _span_activations(encoder, control_samples, results.layer).reshape(PER_WORD, CONTROL_WORDS, -1)
    was_read = np.isfinite(random).all(axis=2, keepdims=True)
    contributed = np.where(was_read, random - overall, 0).sum(axis=1) / np.maximum(was_read.sum(axis=1), 1)
    members = []
    for word in words:
        occurrences = _real_occurrences(results, word)
        samples = [placed(word, slot) for slot in range(PER_WORD - len(occurrences))]
        vectors = _span_activations(encoder, samples, results.layer) - contributed[: len(samples)]
        occurrences += [
            Member(word, None, *sample, vector)
            for sample, vector in zip(samples, vectors, strict=True)
            if np.isfinite(vector).all()
        ]
        if not occurrences:
            raise ExplainerError(f"The model's tokenizer makes nothing of the word {word!r}. Leave it out.")
        members += occurrences
    return members


def related_to(results: Results, model: Model, concept_id: str) -> list[str]:
    """Words whose embeddings are like those of a concept's words. For the user's own concepts they are stored."""
    if results.concepts.is_own(concept_id):
        return list(results.concepts.own["related"][concept_id])
    return related_words(model, list(results.concepts.table["words"][concept_id]))


def _real_occurrences(results: Results, word: str) -> list[Member]:
    """Up to `PER_WORD` random occurrences of the whole word in the run's texts, with their stored activations."""
    candidates = results.words.discovery[results.words.pool == spelling(word)]
    word_ids = [
        word_id
        for word_id in np.sort(stream(results.settings.seed, "own words", word).permutation(candidates)[:PER_WORD])
        if tuple(results.words.places[word_id])
        in find_phrases(results.texts.read[results.words.text_of[word_id]], [word])  # no mere piece
    ]
    vectors = results.words.activations(np.array(word_ids, dtype=int))[:]
    return [
        Member(word, int(text_id), results.texts.table["text"][text_id], start, end, vector)
        for text_id, (start, end), vector in zip(
            results.words.text_of[word_ids], results.words.places[word_ids], vectors, strict=True
        )
    ]


def _span_activations(encoder: Encoder, places: Sequence[tuple[str, int, int]], layer: int) -> np.ndarray:
    """(places, width): the mean of the tokens in each (text, start, end); NaN where the model reads none."""
    means = np.full((len(places), encoder.width), np.nan, dtype=np.float32)
    for row, text in without_answers(encoder).encode([text for text, _, _ in places], [layer]):
        if (inside := (text.offsets[:, 0] < places[row][2]) & (text.offsets[:, 1] > places[row][1])).any():
            means[row] = text.activations[0][inside].mean(axis=0)
    return means


def _members_from_examples(results: Results, encoder: Encoder, texts: Sequence[str]) -> list[Member]:
    """The occurrences of words that are much commoner in the examples than in the run, by a Poisson test."""
    from scipy.stats import poisson

    chunk = run_shard(without_answers(encoder), texts, None, pass_options(results.settings, results.layer))
    spellings = [spelling(texts[row][start:end]) for row, start, end in chunk.words.tolist()]
    in_examples, in_run = Counter(spellings), Counter(results.words.spellings)
    expected = {word: len(spellings) * (in_run[word] + 1) / in_run.total() for word in in_examples}
    p_values = {
        word: poisson.sf(in_examples[word] - 1, expected[word])
        for word in in_examples
        if in_examples[word] >= DISTINCTIVE * expected[word]
    }
    distinctive = sorted((word for word in p_values if p_values[word] < BY_CHANCE), key=p_values.__getitem__)
    kept = set(distinctive[:MOST_WORDS])
    if not kept:
        raise ExplainerError(
            "No word is much commoner in these examples than in the run's texts, stop words apart.",
            Cure("words", "Give examples that share the concept, or name its words with --words."),
        )
    vectors = chunk.layers[results.layer].activations[:]
    return [
        Member(word, None, texts[row], start, end, vector)
        for word, (row, start, end), vector in zip(spellings, chunk.words.tolist(), vectors, strict=True)
        if word in kept
    ]


def _store(
    results: Results, encoder: Encoder, concept: dict[str, Any], members: Sequence[Member], overall: np.ndarray
) -> None:
    """Fit both kinds of CAV for the members, and store the concept. `overall` is the mean word's activation."""
    concept_id = concept["concept_id"]
    rng = stream(results.settings.seed, "neutral words", concept_id)
    vectors = np.array([member.vector for member in members])
    counts = Counter(member.word for member in members)
    others = results.words.discovery[
        ~results.words.table["word"][results.words.discovery].isin([*map(spelling, counts)])
    ]
    others = others if len(others) else results.words.discovery
    pools = [others[in_class] for in_class in results.texts.labels[results.words.text_of[others]].T]
    neutral = neutral_words(np.full(len(vectors), -1), pools if any(map(len, pools)) else [others], rng)
    inside = vectors[rng.permutation(len(vectors))[: len(neutral)]]
    cavs = {
        "pattern": vectors.mean(axis=0) - overall,
        "paper": svm_normal(inside, results.words.activations(neutral)[:]),
    }
    related = related_words(encoder, [word for word, _ in counts.most_common()])
    texts = sum(
        bool(find_phrases(results.texts.read[text_id], counts)) for text_id in np.flatnonzero(~results.texts.held_out)
    )
    columns = {key: [getattr(member, key) for member in members] for key in ("word", "text_id", "text", "start", "end")}
    results.extras.add_concept(
        concept | {"texts": texts, "related": related},
        {
            "concept_id": [concept_id] * len(members),
            "number": range(len(members)),
            **columns,
            "vector": to_lists(vectors),
        },
        {
            "concept_id": [concept_id] * len(cavs),
            "method": list(cavs),
            "vector": to_lists(unit(np.array([*cavs.values()]))),
        },
    )
