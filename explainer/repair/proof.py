"""What a corrected model does beside the original, on held-out texts: its flips, its accuracy and each recall."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from explainer.causal.carriers import held_out_texts
from explainer.causal.effects import Effect
from explainer.causal.trials import unstored_log_odds
from explainer.core.intervals import paired_interval
from explainer.findings.arms import Arms
from explainer.findings.measuring import MEASURED_WORDS
from explainer.findings.reliance import Reliance, cleaned
from explainer.model.interface import Model
from explainer.runs.results import Results

FLIP_TEXTS = 150
ACCURACY_TEXTS, FEWEST_TEXTS, ACCURACY_CHARACTERS = 1000, 64, 150_000
_FLIPS = "id name class words texts before before_low before_high after after_low after_high".split()
_FLIPS += "control_before control_after effect_before effect_after".split()
_COSTS = "measure class clean texts before after low high".split()


def flip_table(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=_FLIPS).astype(dict.fromkeys(_FLIPS[5:], float))


def cost_table(rows: Iterable[Any]) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=_COSTS, dtype=object).infer_objects().astype({"class": object})


def flip_row(before: Effect, after: Effect) -> dict[str, float]:
    """From one edit's effect on each of the two models."""
    row: dict[str, float] = {"texts": after.outside}
    for when, effect in (("before", before), ("after", after)):
        low, high = effect.flipped_interval
        row |= {when: effect.flipped, f"{when}_low": low, f"{when}_high": high}
        row |= {f"control_{when}": effect.control_flipped, f"effect_{when}": effect.mean}
    return row


def flips(
    results: Results, models: Sequence[Model], reliance: Reliance, unseen: Sequence[str], others: Sequence[Reliance]
) -> Iterator[dict[str, Any]]:
    """With the finding's own words, and with those `unseen`. The texts have first lost it, and the `others`."""
    finding, texts = reliance.finding, results.texts
    wanted = texts.answered & ~texts.predicted[:, finding.class_id]
    text_ids = held_out_texts(results, wanted, FLIP_TEXTS, f"outside {results.classes[finding.class_id]!r}")
    plain = [cleaned(texts.read[one], others) for one in text_ids]
    arms = Arms(plain, results.settings.seed, MEASURED_WORDS)
    edits = {"own": reliance.edit(arms)} | ({"unseen": reliance.edit(arms, dict.fromkeys(unseen, 1))} if unseen else {})
    asked = [reliance.before(arms), *edits.values(), reliance.control(arms)]
    answers = [unstored_log_odds(model, plain, asked, range(len(plain))) for model in models]
    for column, words in enumerate(edits, 1):
        sides = ([one[:, [column]], one[:, len(edits) + 1 :], one[:, :1]] for one in answers)
        known_as = {"id": finding.id, "name": finding.name, "class": results.classes[finding.class_id], "words": words}
        yield known_as | flip_row(*(Effect(results.head, finding.class_id, *own) for own in sides))


def accuracy_texts(results: Results) -> list[int]:
    held_out = held_out_texts(results, results.texts.answered, ACCURACY_TEXTS, "at all")
    fitting = np.count_nonzero(np.cumsum([len(results.texts.read[one]) for one in held_out]) <= ACCURACY_CHARACTERS)
    return held_out[: max(int(fitting), FEWEST_TEXTS)]


def costs(results: Results, given: np.ndarray, reliances: Sequence[Reliance]) -> pd.DataFrame:
    """From the corrected model's (texts, classes) decisions. A clean text holds none of the findings.

    As in the run's own accuracy, a sample's texts are weighted back to the source.
    """
    texts, rows = results.texts, []
    held_out = texts.held_out & texts.answered
    clean = held_out.copy()
    clean[held_out] = [not any(one.is_in(texts.read[at]) for one in reliances) for at in np.flatnonzero(held_out)]
    both, weights = np.array([texts.predicted, given]), texts.table["weight"].to_numpy()
    for is_clean, among in ((True, clean), (False, held_out))[: 1 + (clean != held_out).any()]:
        right = {None: ((both == texts.labels).all(axis=2), among)}
        recalls = {name: (both[:, :, k], among & texts.labels[:, k]) for k, name in enumerate(results.classes)}
        for name, (hits, own) in (right | recalls).items():
            if own.any():
                before, after = hits[:, own].astype(float)
                shares = np.average([before, after], axis=1, weights=weights[own])
                figures = len(before), *shares, *paired_interval(after - before, weights[own])
                rows.append(["recall" if name else "accuracy", name, is_clean, *figures])
    return cost_table(rows)
