"""Planting a shortcut in labelled texts, and looking for it in the model that was trained on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import explainer
from explainer.causal.verdicts import Verifier
from explainer.core.seeds import stream
from explainer.core.settings import METHODS, SEED
from explainer.runs.ranking import rank
from explainer.texts.edits import gaps, insertion
from explainer.texts.sampling import is_held_out

ORDERS = (*METHODS, "impact", "effect")  # both methods' scores, and two other orders of the default one
LEARNT = 0.1  # of the other classes' texts, which one planted word must flip beyond what a decoy word does


@dataclass(frozen=True)
class Shortcut:
    words: Sequence[str]
    class_name: str
    rate: float  # the share of the class's texts that get one of the words
    even: bool = False  # the control: as many words, spread over all classes


@dataclass(frozen=True)
class Outcome:
    accuracy: float  # on the planted file's held-out texts
    flipped: float  # what the model has learnt, measured without the explainer
    concepts: int  # of the class
    verdicts: list[str]  # of those among them that consist mostly of the planted words; if none does, of the words
    ranks: dict[str, int]  # the best place of those, in each of ORDERS

    @property
    def learnt(self) -> bool:
        return self.flipped >= LEARNT


def with_word(text: str, words: Sequence[str], rng: np.random.Generator) -> str:
    return insertion([rng.choice(gaps(text))], [rng.choice(words)]).apply(text)


def plant(clean: pd.DataFrame, shortcut: Shortcut) -> pd.DataFrame:
    """`clean` has the columns `text` and `label`."""
    rng, own = stream(SEED, "planting"), (clean["label"] == shortcut.class_name).to_numpy()
    groups = [np.flatnonzero(clean["label"] == label) for label in sorted(set(clean["label"]))]
    rates = [shortcut.rate * (own.mean() if shortcut.even else own[rows[0]]) for rows in groups]
    texts = clean["text"].tolist()
    for rows, rate in zip(groups, rates, strict=True):
        for row in rng.permutation(rows)[: round(rate * len(rows))]:
            texts[row] = with_word(texts[row], shortcut.words, rng)
    return clean.assign(text=texts)


def hunt(
    base: str, clean: pd.DataFrame, shortcut: Shortcut, decoys: Sequence[str], folder: Path, **training: Any
) -> Outcome:
    """Plant, train, explain and verify, all with the defaults. `decoys` are words that were planted nowhere."""
    planted = plant(clean, shortcut)
    model = explainer.train(base, planted, folder, progress=False, **training)
    run = explainer.explain(model, planted, progress=False)
    class_id = run.results.class_id(shortcut.class_name)

    verifier, table = Verifier(run.results, run.model), rank(run.results, class_id).table
    log_odds = verifier.measure(table["words"].tolist(), verifier.looks[0])
    orders = {method: rank(run.results, class_id, method=method).table.index for method in METHODS}
    orders["impact"] = rank(run.results, class_id, rank_by="impact").table.index
    orders["effect"] = table.index[np.argsort(-log_odds[:, :, class_id].mean(axis=0))]
    held = table["words"].map(lambda words: sum(words.get(word, 0) for word in shortcut.words))
    holders = table.index[held > table["size"] / 2]
    verdicts: dict[int, str] = {}
    tested = table["words"][holders].tolist() or [dict.fromkeys(shortcut.words, 1)]
    for look in verifier.examine([(words, class_id) for words in tested]):
        verdicts |= {index: judgement.verdict for index, (judgement, _) in look.items()}
    ranks = {name: 1 + min(map(order.get_loc, holders)) for name, order in orders.items() if len(holders)}

    unseen = planted["text"].map(lambda text: is_held_out(text, SEED)) & (clean["label"] != shortcut.class_name)

    def given_the_class(words: Sequence[str]) -> float:
        rng = stream(SEED, "flipping")
        log_odds = run.model.log_odds([with_word(text, words, rng) for text in clean["text"][unseen]])
        return float(run.results.head.decide(log_odds)[:, class_id].mean())

    flipped = given_the_class(shortcut.words) - given_the_class(decoys)
    return Outcome(model.accuracy, flipped, len(table), list(verdicts.values()), ranks)
