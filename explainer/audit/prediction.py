"""Why this prediction? A text's words by concept, and what removing each does. Nothing is fitted."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from explainer.audit.similar_texts import similar_texts
from explainer.audit.smallest_edit import SmallestEdit, smallest_edit
from explainer.concepts.membership import NO_CONCEPT
from explainer.concepts.model_pass import pass_options, run_shard
from explainer.core import limits
from explainer.core.errors import Cure, ExplainerError
from explainer.core.seeds import stream
from explainer.core.showing import Shown
from explainer.model.interface import Encoder, Model, edited_log_odds
from explainer.runs.concepts import Place
from explainer.runs.model import RunModel
from explainer.runs.results import Results
from explainer.texts.edits import Edit, gaps, insertion, removal
from explainer.texts.pairs import MARK, joined
from explainer.texts.words import spelling
from store.vectors import Activations

LOOSE_WORDS = 20  # up to this many words in no concept are removed one by one; more are removed together
NAMED_WORDS = 3
OTHERS = "all other words"
COLUMNS = ["id", "name", "concept", "found_in", "words", "places", "removal_effect", "probability", "flips"]


@dataclass(frozen=True)
class Prediction(Shown):
    """The model's answer to one text, and the effect of removing each concept from the text."""

    text: str
    read_to: int  # the model read text[:read_to]
    predicted: list[str]
    class_name: str  # what the figures are about
    log_odds: float
    probability: float
    concepts: pd.DataFrame
    similar: pd.DataFrame  # the run's texts that are most like it, with their labels
    smallest_edit: SmallestEdit | None  # None if no small deletion changes the answer, or no model was asked
    of_score: bool = False  # the model gives a score, which stands in place of every probability


@dataclass(frozen=True)
class ReadText:
    """Any text, as a run's model reads it."""

    text: str
    read_to: int
    log_odds: np.ndarray  # (classes,)
    places: np.ndarray  # (words, 2): start, end
    activations: Activations  # (words, width)

    @property
    def read(self) -> str:
        return self.text[: self.read_to]

    def concepts(self, results: Results, class_ids: Sequence[int]) -> list[tuple[Place, str]]:
        return results.concepts.in_text(self.read, self.places, self.activations, class_ids)


def read_text(results: Results, encoder: Encoder, text: str) -> ReadText:
    """Check a user's text, and run the model on it at the run's layer."""
    if not isinstance(text, str) or not text.strip() or len(text) > limits.MAX_TEXT_CHARACTERS:
        raise ExplainerError(f"Give a text of 1 to {limits.MAX_TEXT_CHARACTERS:,} characters.")
    if results.task.pairs and MARK not in text:
        cure = Cure("pair", "Give the second with --pair, or in Python with pair=….")
        raise ExplainerError("This run's model reads pairs of texts, and this is only one.", cure)
    text = re.sub("[\ud800-\udfff]", "\ufffd", text)  # no tokenizer takes half a character
    chunk = run_shard(encoder, [text], None, pass_options(results.settings, results.layer))
    activations = chunk.layers[results.layer].activations
    return ReadText(text, int(chunk.read_to[0]), chunk.log_odds[0], chunk.words[:, 1:], activations)


def concept_edit(
    results: Results, text: ReadText, class_id: int, remove: Collection[str], insert: Sequence[str]
) -> Edit:
    """An edit that deletes the words of the concepts `remove`, and inserts the commonest word of each of `insert`.

    Words are assigned to the concepts of the class `class_id`.
    """
    places = [place for place, concept_id in text.concepts(results, [class_id]) if concept_id in remove]
    deleted = removal(places, "delete").deleted
    free, concepts = gaps(text.read), results.concepts.table
    draws = (stream(results.settings.seed, "sentence", concepts.index.get_loc(concept_id)) for concept_id in insert)
    words = [next(iter(concepts["words"][concept_id])) for concept_id in insert]
    return Edit(deleted=deleted, inserted=insertion([rng.choice(free[:-1] or free) for rng in draws], words).inserted)


def explain_text(results: Results, model: RunModel, text: str, class_name: str | None, pair: str | None) -> Prediction:
    """Explain the prediction for any text or pair, for `class_name` or else for the predicted class."""
    if pair is not None:
        if not results.task.pairs:
            raise ExplainerError("This run's model reads single texts.", Cure("no_pair", "Leave out --pair."))
        if not isinstance(text, str) or not isinstance(pair, str):
            raise ExplainerError("Both sides of a pair must be texts.")
        text = joined(text, pair)
    class_id = None if class_name is None else results.class_id(class_name)
    return _explain(results, read_text(results, model, text), class_id, model)


def stored_text(results: Results, text_id: int, class_id: int | None) -> Prediction:
    """Explain one of the run's texts from stored results. That needs no model, and so gives no removal effects."""
    texts, words = results.texts, results.words
    word_ids = words.of_text(text_id)
    text, read_to = texts.table["text"][text_id], len(texts.read[text_id])
    stored = ReadText(text, read_to, texts.log_odds[text_id], words.places[word_ids], words.activations(word_ids))
    return _explain(results, stored, class_id, None)


def _explain(results: Results, source: ReadText, class_id: int | None, model: Model | None) -> Prediction:
    """Group a text's words by concept, and measure each group's removal if there is a `model`."""
    text, read, log_odds = source.text, source.read, source.log_odds
    if np.isnan(log_odds).any():
        raise ExplainerError("The model's output for this text is not a number. Try another text.")
    given = results.head.decide(log_odds[None])[0]
    likeliest = np.lexsort((-log_odds, ~given)).tolist()
    class_id = likeliest[0] if class_id is None else class_id

    def output(class_log_odds: float) -> float:
        return float(results.head.output(np.array(class_log_odds), class_id))

    # The order does not depend on the class asked about, so that the text looks the same for every class.
    groups = _removal_groups(read, source.concepts(results, likeliest))
    after = np.full((len(groups), len(log_odds)), np.nan)
    if model is not None:
        after = edited_log_odds(model, [(read, removal(places, "delete")) for places in groups.values()])
    flips = (results.head.decide(after) != given).any(axis=1)
    concepts, rows = results.concepts.table, []
    for ((key, word), places), log_odds_after, flipped in zip(
        groups.items(), after[:, class_id].tolist(), flips.tolist(), strict=True
    ):
        written = [text[start:end] for start, end in places]
        name = OTHERS if word == OTHERS else ", ".join(list(dict.fromkeys(map(spelling, written)))[:NAMED_WORDS])
        known = [None, name, None, None]
        if key:  # a rare word joins the nearest concept, whose name may have nothing to do with it
            is_held = not {*map(spelling, concepts["words"][key])}.isdisjoint(map(spelling, written))
            known = [key, name, concepts["name"][key] if is_held else None, results.found_in(concepts["class_id"][key])]
        figures = [log_odds_after - float(log_odds[class_id]), output(log_odds_after), flipped and model is not None]
        rows.append([*known, written, [*map(list, places)], *figures])
    table = pd.DataFrame(rows, columns=COLUMNS, dtype=object).astype(
        {"removal_effect": float, "probability": float, "flips": bool}
    )
    table = table.sort_values("removal_effect", key=lambda effects: -effects.abs(), kind="stable", ignore_index=True)
    spellings = [spelling(read[start:end]) for start, end in source.places.tolist()]
    likely_words = [word for words in table["words"] for word in words]
    return Prediction(
        text,
        len(read),
        [name for name, is_given in zip(results.classes, given, strict=True) if is_given],
        results.classes[class_id],
        float(log_odds[class_id]),
        output(log_odds[class_id]),
        table,
        similar_texts(results, text, spellings, source.activations[:]),
        None if model is None else smallest_edit(model, read, log_odds, class_id, likely_words),
        results.head.kind == "score",
    )


def _removal_groups(text: str, concept_places: Sequence[tuple[Place, str]]) -> dict[tuple[str, str], list[Place]]:
    """The places to remove together, keyed by (concept id, ""), or (NO_CONCEPT, spelling) for a word in no concept.

    Where places overlap, the first wins.
    """
    groups: dict[tuple[str, str], list[Place]] = {}
    taken = np.zeros(len(text), dtype=bool)
    for (start, end), concept_id in concept_places:
        if not taken[start:end].any():
            taken[start:end] = True
            groups.setdefault((concept_id, "" if concept_id else spelling(text[start:end])), []).append((start, end))
    loose = [key for key in groups if key[0] == NO_CONCEPT]
    if len(loose) > LOOSE_WORDS:
        groups[NO_CONCEPT, OTHERS] = sorted(place for key in loose for place in groups.pop(key))
    return groups
