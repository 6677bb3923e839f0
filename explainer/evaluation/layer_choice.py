"""At which layer is the ranking most faithful? Each layer's concepts go through one test, on the same texts."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from explainer.causal.effects import Effect
from explainer.causal.verdicts import Verifier
from explainer.core.plain import plain
from explainer.core.progress import Report
from explainer.core.seeds import stream
from explainer.evaluation.faithfulness import MIN_TESTED, TOP, faithfulness
from explainer.model.interface import Model
from explainer.runs.ranking import rank
from explainer.runs.results import Results

OTHERS = 40  # concepts that are tested beside the top ten, evenly spaced down the ranking
RANDOM_WORDS = 40
FIGURES = ("tested", "effect", "low", "high", "top_ten_share", "rho")
_STORED_AS = "layer test"


def measure_layers(
    results: Results, model: Model, layers: Sequence[Results], class_ids: Sequence[int], report: Report
) -> pd.DataFrame:
    """Test what is not stored yet, and give `layer_table`. All trials are stored in `results`."""
    missing = [(one, k) for k in class_ids for one in layers if k in one.concepts.class_ids and not _stored(one, k)]
    found = {}
    for done, (one, class_id) in enumerate(missing):

        def keep_alive(*_: object, done: int = done) -> None:
            report("Testing each layer's ranking", done, len(missing))

        keep_alive()
        test = partial(_test, Verifier(results, model, keep_alive), one, class_id)
        found[one.layer, class_id] = one.remembered(_STORED_AS, class_id, test)
    return pd.concat([layer_table(layers, class_id, found) for class_id in class_ids], ignore_index=True)


def _stored(results: Results, class_id: int) -> dict[str, Any] | None:
    return results.extras.measure(_STORED_AS, class_id)


def _test(verifier: Verifier, results: Results, class_id: int) -> dict[str, Any]:
    ranked = rank(results, class_id).table["words"].tolist()
    rest = ranked[TOP:]
    spaced = np.linspace(0, len(rest) - 1, min(OTHERS, len(rest))).round().astype(int)
    own = verifier.results
    drawn = stream(own.settings.seed, "layer test").choice(own.words.pool, RANDOM_WORDS)
    sets = [*({word: 1} for word in drawn), *ranked[:TOP], *(rest[place] for place in spaced)]
    random, tested = np.split(verifier.measure(sets, verifier.looks[0]), [RANDOM_WORDS], axis=1)
    means = np.array([Effect(own.head, class_id, tested[:, [one]], random).mean for one in range(tested.shape[1])])
    top, agreement = Effect(own.head, class_id, tested[:, :TOP], random), faithfulness(means)
    figures = (len(means), top.mean, *top.interval(), agreement.top_ten_share, agreement.rho)
    return plain(dict(zip(FIGURES, figures, strict=True)))


def layer_table(
    layers: Sequence[Results], class_id: int, unstored: dict[tuple[int, int], Any] | None = None
) -> pd.DataFrame:
    """A row for each layer, whose figures are NaN while untested.

    `best` has the highest top-ten share + ρ, among the layers with enough concepts whose top ten beat random words.
    """
    rows = [
        {"class": one.classes[class_id], "layer": one.layer, "run": one.folder.name}
        | {"concepts": int((one.concepts.discovered["class_id"] == class_id).sum())}
        | (_stored(one, class_id) or (unstored or {}).get((one.layer, class_id)) or dict.fromkeys(FIGURES))
        for one in layers
    ]
    table = pd.DataFrame(rows).astype(dict.fromkeys(FIGURES[1:], float))
    table["tested"] = table["tested"].fillna(0).astype(int)
    score = (table["top_ten_share"] + table["rho"]).where((table["tested"] >= MIN_TESTED) & (table["low"] > 0))
    return table.assign(best=table.index == (score.idxmax() if score.notna().any() else -1))
