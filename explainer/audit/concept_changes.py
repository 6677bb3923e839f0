"""Two runs' concepts, matched by their words: which rose or fell by more than a change of seed would make them?"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from explainer.audit.following import effects_of, followed
from explainer.audit.reseeding import reseeded_concepts
from explainer.causal.effects import Effect
from explainer.core.errors import ExplainerError
from explainer.core.notes import Note, Tell
from explainer.core.progress import Report
from explainer.model.interface import Model
from explainer.runs.model import RunModel
from explainer.runs.ranking import rank
from explainer.runs.results import Results
from explainer.texts.words import spelling

ALIKE = 0.5  # the cosine of two concepts' word counts from which they match
BOUND_PERCENTILE = 99  # of the changes that the seed makes
CHANGES = ("rose", "fell", "appeared", "vanished")
_SIDE = ("id", "name", "tcav", "effect", "verdict")
_CLASS_COLUMNS = ["class", "unchanged", *CHANGES, *(f"seed_{change}" for change in CHANGES)]
_COLUMNS = [
    "class",
    "change",
    "similarity",
    "followed",
    *(f"{key}_{side}" for key in _SIDE for side in ("before", "after")),
]


def concept_changes(
    before: Results,
    after: Results,
    baseline: Results | None,
    shared: Sequence[Sequence[int]],
    models: tuple[RunModel, RunModel] | None,
    report: Report,
    tell: Tell,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table of how many concepts changed in each class, and a table of the concepts.

    `shared` has each class's id in `before`, in `after`, and in the `baseline` if there is one.
    """
    cared_for = followed(before, after)
    effects = _follow(cared_for, (before, after), models or (None, None), report, tell) if shared else []
    classes, rows = [], []
    for done, (first, second, *third) in enumerate(shared):
        report("Trying another seed", done, len(shared))
        old, new = _side(before, first), _side(after, second)
        reseeded = _side(baseline, third[0]) if baseline else reseeded_concepts(before, first)
        discovered = old[old["found_in"].notna()]
        moves = [
            _move(discovered.iloc[old_row], reseeded.iloc[new_row])
            for old_row, new_row, _ in _pairs(discovered, reseeded)
            if old_row is not None and new_row is not None
        ]
        bound = float(np.percentile(np.abs(moves), BOUND_PERCENTILE)) if moves else np.inf
        paired = _rows(old, new, bound)
        if effects:
            measured = (
                [side(index, class_id) for side, class_id in zip(effects, (first, second), strict=True)]
                for index in cared_for.index
            )
            paired = _with_followed(paired, cared_for, measured)
        changed = [{"class": before.classes[first], **row} for row in paired]
        counts, by_seed = (
            Counter(row["change"] for row in changes) for changes in (changed, _rows(discovered, reseeded, bound))
        )
        classes.append(
            {"class": before.classes[first], "unchanged": counts["unchanged"]}
            | {change: counts[change] for change in CHANGES}
            | {f"seed_{change}": by_seed[change] for change in CHANGES}
        )
        rows += changed
    table = pd.DataFrame(rows, columns=_COLUMNS, dtype=object)
    figures = [column for column in _COLUMNS if column.startswith(("similarity", "tcav", "effect"))]
    return pd.DataFrame(classes, columns=_CLASS_COLUMNS), table.astype(
        dict.fromkeys(figures, float) | {"followed": bool}
    )


def _follow(
    concepts: pd.DataFrame, runs: Sequence[Results], models: Sequence[Model | None], report: Report, tell: Tell
) -> list[Callable[[int, int], Effect]]:
    """Return `effects_of` the concepts for each run; empty if there are none, or if they cannot be measured."""
    if concepts.empty:
        return []
    why = ""
    try:
        effects = [effects_of(*pair, concepts["words"].tolist(), report) for pair in zip(runs, models, strict=True)]
        if all(effects):
            return list(filter(None, effects))
    except ExplainerError as error:  # the rest needs no model
        why = str(error)
    tell(Note("not_followed", {"concepts": concepts["name"].tolist(), "why": why}))
    return []


def _with_followed(
    rows: list[dict[str, Any]], concepts: pd.DataFrame, effects: Iterable[Sequence[Effect]]
) -> list[dict[str, Any]]:
    """Give each followed concept one row, first among its kind of change. Verdicts in both runs outrank `effects`."""
    followed_rows, others = [], list(rows)
    for concept, (old, new) in zip(concepts.to_dict("records"), effects, strict=True):
        side = "id_before" if concept["id_before"] else "id_after"
        paired = [row for row in others if row[side] == concept[side]]
        others = [row for row in others if row[side] != concept[side]]
        row = dict.fromkeys(_COLUMNS[1:]) | (
            paired[0] if paired else {key: concept[key] for key in ("id_before", "id_after")}
        )
        if not (row["verdict_before"] and row["verdict_after"]):
            (old_low, old_high), (new_low, new_high), move = old.interval(), new.interval(), new.mean - old.mean
            clear = abs(move) > min(abs(old.mean), abs(new.mean)) and (new_low > old_high or new_high < old_low)
            row["change"] = ("rose" if move > 0 else "fell") if clear else "unchanged"
            row |= {"effect_before": old.mean, "effect_after": new.mean}
        names = {key: row[key] or concept["name"] for key in ("name_before", "name_after")}
        followed_rows.append(row | names | {"followed": True})
    return sorted(followed_rows + others, key=lambda row: (*CHANGES, "unchanged").index(row["change"]))


def _side(results: Results, class_id: int) -> pd.DataFrame:
    """The class's concepts and the user's own, by the `pattern` method at its default threshold, in any preset."""
    table = rank(results, class_id, method="pattern", found_in="all").table
    table = table[table["found_in"].isna() | (table["found_in"] == results.classes[class_id])]
    return table.join(results.verdicts_for(class_id)[["low", "high"]])


def _similarity(first: Sequence[Mapping[str, int]], second: Sequence[Mapping[str, int]]) -> np.ndarray:
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.metrics.pairwise import cosine_similarity

    if not len(first) or not len(second):
        return np.zeros((len(first), len(second)))
    counts = DictVectorizer().fit_transform(
        [{spelling(word): count for word, count in words.items()} for words in (*first, *second)]
    )
    return cosine_similarity(counts[: len(first)], counts[len(first) :])


def _pairs(old: pd.DataFrame, new: pd.DataFrame) -> Iterator[tuple[int | None, int | None, float]]:
    """Pair two runs' concepts by their words, as (row in `old`, row in `new`, cosine); None stands for no partner.

    The pairing is one to one where possible. A concept that split or merged is also paired with its nearest match.
    """
    from scipy.optimize import linear_sum_assignment

    similarity = _similarity(old["words"].tolist(), new["words"].tolist())
    is_own = [side["found_in"].isna().to_numpy() for side in (old, new)]
    similarity[is_own[0][:, None] != is_own[1]] = 0
    # One word may head several concepts. Of equally alike partners, those with the nearest scores go together.
    apart = np.abs(old["tcav"].to_numpy(dtype=float)[:, None] - new["tcav"].to_numpy(dtype=float))
    worth = np.where(similarity >= ALIKE, similarity - 0.1 * apart, 0)
    pairs = {(a, b) for a, b in zip(*linear_sum_assignment(worth, maximize=True), strict=True) if worth[a, b]}
    lone_old, lone_new = (
        sorted(set(range(len(side))) - {pair[axis] for pair in pairs}) for axis, side in enumerate((old, new))
    )
    pairs |= {(a, worth[a].argmax()) for a in lone_old if worth[a].any()}
    pairs |= {(worth[:, b].argmax(), b) for b in lone_new if worth[:, b].any()}
    yield from ((a, b, float(similarity[a, b])) for a, b in sorted(pairs))
    # The user's own concept in only one of the runs is no change in the model.
    yield from ((a, None, np.nan) for a in lone_old if not worth[a].any() and not is_own[0][a])
    yield from ((None, b, np.nan) for b in lone_new if not worth[:, b].any() and not is_own[1][b])


def _move(old: pd.Series, new: pd.Series) -> float:
    """The change in arcsin √TCAV: on that scale, a share's sampling noise does not depend on the share."""
    return float(np.arcsin(np.sqrt(new["tcav"])) - np.arcsin(np.sqrt(old["tcav"])))


def _change(old: pd.Series | None, new: pd.Series | None, bound: float) -> tuple[str, tuple[bool, float]]:
    """The kind of a concept's change, and a key to sort by: whether tests on the model bear it out, and its size."""
    if old is None or new is None:
        kind, concept = ("appeared", new) if old is None else ("vanished", old)
        assert concept is not None
        confirmed = concept["verdict"] == "confirmed"
        return kind, (confirmed, concept["effect" if confirmed else "tcav"])
    if pd.notna(old["verdict"]) and pd.notna(new["verdict"]):
        move, smaller = new["effect"] - old["effect"], min(abs(old["effect"]), abs(new["effect"]))
        large = old["verdict"] != new["verdict"] or (old["verdict"] != "unclear" and abs(move) > smaller)
        clear = large and (new["low"] > old["high"] or new["high"] < old["low"])
        return ("rose" if move > 0 else "fell") if clear else "unchanged", (True, abs(move))
    move = _move(old, new)
    return ("rose" if move > 0 else "fell") if abs(move) > bound else "unchanged", (False, abs(move))


def _rows(old: pd.DataFrame, new: pd.DataFrame, bound: float) -> list[dict[str, Any]]:
    keyed_rows = []
    for a, b, similarity in _pairs(old, new):
        sides = {"before": None if a is None else old.iloc[a], "after": None if b is None else new.iloc[b]}
        change, (proven, size) = _change(sides["before"], sides["after"], bound)
        row = {"change": change, "similarity": similarity, "followed": False}
        for side, concept in sides.items():
            values = {key: None if concept is None or pd.isna(concept[key]) else concept[key] for key in _SIDE}
            row |= {f"{key}_{side}": value for key, value in values.items()}
        keyed_rows.append((((*CHANGES, "unchanged").index(change), not proven, -size), row))
    return [row for _, row in sorted(keyed_rows, key=lambda pair: pair[0])]
