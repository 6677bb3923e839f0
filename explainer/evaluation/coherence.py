"""Whether a concept's words are related in WordNet (the paper's section 4.4.2, equations 3 to 5)."""

import math
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np
from typing_extensions import TypedDict

from explainer.core.seeds import stream
from explainer.runs.results import Results

MOST_WORDS = 200  # a set's commonest known words: the pairs grow with the square
MEASURES = ("path_similarity", "common_synsets", "path_similarity_all_pairs", "common_synsets_all_pairs", "known")

_reading = threading.Lock()  # nltk's reader seeks in files that it shares
RANDOM_SETS = 200  # whose coherence the concepts' is compared with


class Coherence(TypedDict):
    """The MEASURES of a class's concepts."""

    mean: dict[str, float | None]
    random: dict[str, float | None]  # the mean of random word sets
    concepts: list[dict[str, Any]]  # for each concept: id, name and the MEASURES


@dataclass(frozen=True)
class Entry:
    """What WordNet says of a word, over all its senses."""

    ancestors: dict[str, int]  # each synset above a sense, and the fewest steps to it
    to_root: float  # the fewest steps to the root that nltk imagines above all taxonomies
    to_root_not_noun: float  # nltk uses that root only if one of the two senses is not a noun
    neighbourhood: frozenset[str]  # equation 4: its synsets, and their hyponyms and hypernyms


@lru_cache(maxsize=20_000)
def look_up(wordnet: Any, word: str) -> Entry | None:
    ancestors: dict[str, int] = {}
    roots, near = [], set()
    with _reading:
        for sense in wordnet.synsets(word):
            steps: dict[str, int] = {}
            for synset, distance in sorted(sense.hypernym_distances(), key=lambda pair: -pair[1]):
                steps[synset.name()] = distance
            ancestors |= {name: min(distance, ancestors.get(name, distance)) for name, distance in steps.items()}
            roots.append((max(steps.values()) + 1, sense.pos()))
            near |= {synset.name() for synset in (sense, *sense.hyponyms(), *sense.hypernyms())}
    if not roots:
        return None
    not_noun = min((steps for steps, part in roots if part != "n"), default=math.inf)
    return Entry(ancestors, min(roots)[0], not_noun, frozenset(near))


def path_similarity(first: Entry, second: Entry) -> float:
    """The highest of nltk's path similarities between a sense of one word and a sense of the other."""
    shared = (
        first.ancestors[name] + second.ancestors[name] for name in first.ancestors.keys() & second.ancestors.keys()
    )
    return 1 / (1 + min(first.to_root + second.to_root_not_noun, first.to_root_not_noun + second.to_root, *shared))


def measure_set(counts: Mapping[str, int], entries: Mapping[str, Entry | None]) -> dict[str, float | None]:
    """Equations 3 and 5, over pairs of different words and over all pairs of occurrences. Without pairs, None."""
    known = [(entry, count) for word, count in counts.items() if (entry := entries[word])]
    measures: dict[str, float | None] = dict.fromkeys(MEASURES)
    measures["known"] = sum(count for _, count in known) / sum(counts.values())
    known = sorted(known, key=lambda pair: -pair[1])[:MOST_WORDS]
    if not known:
        return measures
    pairs = list(combinations(known, 2))
    weights = np.array([2 * times * others for (_, times), (_, others) in pairs], dtype=float)
    values: dict[str, list[float]] = {
        "path_similarity": [path_similarity(first, second) for (first, _), (second, _) in pairs],
        "common_synsets": [
            not first.neighbourhood.isdisjoint(second.neighbourhood) for (first, _), (second, _) in pairs
        ],
    }
    same_word, total = sum(count**2 for _, count in known), sum(count for _, count in known) ** 2
    for name, scores in values.items():
        measures[name] = float(np.mean(scores)) if pairs else None
        measures[f"{name}_all_pairs"] = float((same_word + weights @ np.array(scores, dtype=float)) / total)
    return measures


def _means(rows: Sequence[Mapping[str, float | None]]) -> dict[str, float | None]:
    columns = {name: [value for row in rows if (value := row[name]) is not None] for name in MEASURES}
    return {name: float(np.mean(values)) if values else None for name, values in columns.items()}


def coherence(results: Results, class_id: int, wordnet: Any) -> Coherence:
    """Measure each of a class's concepts, their mean, and the mean of random word sets with the same word counts."""
    concepts = results.concepts.table[results.concepts.table["class_id"] == class_id]
    entries = {word: look_up(wordnet, word) for word in set().union(*concepts["words"])}
    rows = [{"id": row.id, "name": row.name, **measure_set(row.words, entries)} for row in concepts.itertuples()]
    return {"mean": _means(rows), "random": _by_chance(results, wordnet), "concepts": rows}


@lru_cache(maxsize=1)
def _by_chance(results: Results, wordnet: Any) -> dict[str, float | None]:
    """Return the mean measures of random word sets, which are the same for every class."""
    sets = _random_sets(results)
    entries = {word: look_up(wordnet, word) for word in set().union(*sets)}
    return _means([measure_set(words, entries) for words in sets])


def _random_sets(results: Results) -> list[dict[str, int]]:
    """Sets of the run's words, each with the word counts of some concept. Frequent words are the likelier."""
    overall = results.words.counts
    words, shares = list(overall), np.array(list(overall.values())) / overall.total()
    rng, sets = stream(results.settings.seed, "random word sets", "reference"), []
    for number in rng.integers(len(results.concepts.discovered), size=RANDOM_SETS):
        counts = list(results.concepts.discovered["words"].iloc[number].values())
        drawn = rng.permutation(rng.choice(len(words), len(counts), replace=False, p=shares))
        sets.append({words[index]: count for index, count in zip(drawn, counts, strict=True)})
    return sets
