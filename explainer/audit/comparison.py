"""What did retraining change? Two runs' concepts, matched by their words, beside what a mere change of seed does."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from explainer.audit.changed_answers import SharedTexts
from explainer.audit.following import effects_of, followed
from explainer.causal.effects import Effect
from explainer.concepts.cavs import pattern_cavs
from explainer.concepts.discovery import find_concepts, grow_tree, sample_words
from explainer.concepts.tcav import default_threshold, sensitivities, tcav
from explainer.core.errors import Cure, ExplainerError, listed
from explainer.core.notes import Note, Tell
from explainer.core.progress import Report
from explainer.core.seeds import stream
from explainer.core.showing import Shown
from explainer.findings.on_both import FindingChange, finding_changes
from explainer.findings.stored import findings_of
from explainer.model.interface import Model
from explainer.runs.model import RunModel
from explainer.runs.ranking import rank
from explainer.runs.results import Results
from explainer.texts.sampling import is_held_out
from explainer.texts.words import spelling
from store.measures import Measure, reader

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


@dataclass(frozen=True)
class Comparison(Shown):
    classes: pd.DataFrame  # how many concepts changed in each, and how many the seed alone changes
    concepts: pd.DataFrame  # by class and kind of change, the largest first
    findings: pd.DataFrame  # empty unless both runs have them
    accuracy: pd.DataFrame  # and each class's recall, on the texts that both runs have; empty without labels
    changed: pd.DataFrame  # of those texts, the ones whose answer changed
    changed_slices: pd.DataFrame  # what those share
    shared_texts: int


@dataclass(frozen=True)
class ReseededConcept:
    """A concept that discovery finds in the same run with another seed."""

    words: dict[str, int]
    tcav: float


RESEEDED = Measure("reseeded", reader(list[ReseededConcept]))  # for each class


def shared_classes(*runs: Results) -> list[list[int]]:
    """Return each run's id for every class that has texts in all the runs and concepts in at least one."""
    ids_by_name = [
        {run.classes[class_id].casefold(): class_id for class_id in run.texts.scored_classes} for run in runs
    ]
    shared = [
        [class_ids[name] for class_ids in ids_by_name]
        for name in ids_by_name[0]
        if all(name in class_ids for class_ids in ids_by_name)
    ]
    shared = [
        ids
        for ids in shared
        if any(class_id in run.concepts.class_ids for class_id, run in zip(ids, runs, strict=True))
    ]
    if not shared:
        described = "; ".join(f"{run.folder.name!r} has {listed(run.classes, 6)}" for run in runs)
        raise ExplainerError(f"These runs share no class with concepts: {described}. Compare runs of the same task.")
    return shared


def differences(before: Results, after: Results) -> Iterator[Note]:
    """A note on each thing, other than the model, that can make two runs' concepts differ."""
    shaping = ("preset", "layer", "clusters", "seed")
    if names := [name for name in shaping if getattr(before.settings, name) != getattr(after.settings, name)]:
        yield Note("other_settings", {"names": names})
    if set(before.texts.table["text"]) != set(after.texts.table["text"]):
        yield Note("other_texts")
    if lone := set(map(str.casefold, before.classes)) ^ set(map(str.casefold, after.classes)):
        yield Note("other_classes", {"classes": sorted(lone)})
    if before.task.prompt and after.task.prompt and before.task.identity != after.task.identity:
        old, new = (dict(zip(run.texts.table["text"], _answers(run), strict=True)) for run in (before, after))
        same = [old[text] == new[text] for text in old.keys() & new.keys()]
        asked = (f"{run.task.prompt} → {' / '.join(run.task.answers.values())}" for run in (before, after))
        yield Note(
            "other_questions", dict(zip(("before", "after"), asked, strict=True), same=np.mean(same) if same else None)
        )
    if not by_concepts(before, after):
        yield Note("no_gradients")


def _answers(results: Results) -> list[str]:
    return [results.classes[class_id].casefold() for class_id in results.texts.predicted.argmax(axis=1)]


def by_concepts(*runs: Results | None) -> bool:
    """Whether these runs' concepts can be compared."""
    return all(run.task.capabilities.has_gradients for run in runs if run)


def compare_results(
    before: Results,
    after: Results,
    baseline: Results | None,
    models: tuple[RunModel, RunModel] | None,
    report: Report,
    tell: Tell,
    only: int | None = None,
) -> Comparison:
    """Find the answers that changed between two runs, and the findings and concepts that rose or fell.

    `baseline` is `before` with another seed, and shows how much changes by chance; None simulates such a run. `models`
    are the two runs' models, where None uses only stored trials. `only` limits the work to one class of `before`.
    """
    if baseline is not None:
        _check_baseline(baseline, before, after)
    shared = [ids for ids in shared_classes(before, after, *filter(None, [baseline])) if only in (None, ids[0])]
    for difference in differences(before, after):
        tell(difference)
    shared = shared if by_concepts(before, after, baseline) else []
    cared_for = followed(before, after)
    effects = _follow(cared_for, (before, after), models or (None, None), report, tell) if shared else []
    classes, rows = [], []
    for done, (first, second, *third) in enumerate(shared):
        report("Trying another seed", done, len(shared))
        old, new = _side(before, first), _side(after, second)
        reseeded = _side(baseline, third[0]) if baseline else _reseeded(before, first)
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
    concepts = table.astype(dict.fromkeys(figures, float) | {"followed": bool})
    changes, texts = finding_changes(before, after, models, report) or [], SharedTexts.of(before, after)
    if not all(change.on_both for change in changes):
        tell(Note("not_on_both"))
    return Comparison(
        pd.DataFrame(classes, columns=_CLASS_COLUMNS),
        concepts,
        _findings(before, after, changes),
        texts.accuracy(),
        texts.changed(),
        texts.slices(),
        len(texts.text_ids),
    )


def _findings(before: Results, after: Results, changes: Sequence[FindingChange]) -> pd.DataFrame:
    """A row for each change. If it was measured on both models, both names are those of the words that went in."""
    old, new = ({finding.id: finding for finding in findings_of(run)} for run in (before, after))
    rows = []
    for change in changes:
        sides = old.get(change.id_before or ""), new.get(change.id_after or "")
        named = [sides[change.of_later_run]] * 2 if change.on_both else sides
        rows.append(
            [change.class_name, change.change, change.id_before, change.id_after]
            + [side and side.name for side in named]
            + [flips and flips.flipped for flips in (change.before, change.after)]
            + [side and side.suspect for side in sides]
            + [change.new, change.on_both, max(flips.texts for flips in (change.before, change.after) if flips)]
        )
    by_side = (f"{key}_{side}" for key in ("id", "name", "flipped", "suspect") for side in ("before", "after"))
    types = {"flipped_before": float, "flipped_after": float, "new": bool, "on_both": bool, "texts": int}
    return pd.DataFrame(rows, columns=["class", "change", *by_side, "new", "on_both", "texts"], dtype=object).astype(
        types
    )


def _check_baseline(baseline: Results, before: Results, after: Results) -> None:
    """Refuse a compared run as the baseline: with the later run every change would count as chance, else none."""
    weights = [run.meta.model.fingerprint for run in (baseline, after, before)]
    if baseline.meta.key in (before.meta.key, after.meta.key) or weights[0] == weights[1] != weights[2]:
        which = "the earlier run itself" if baseline.meta.key == before.meta.key else "a run of the later model"
        raise ExplainerError(
            f"The baseline {baseline.folder.name!r} is {which}, so it cannot show what a mere change of seed does.",
            Cure("baseline", "Leave out --baseline, or give a run of the earlier model with another seed."),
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


def is_reseeded(results: Results, class_id: int) -> bool:
    """Whether this class can be compared without slow work."""
    return results.extras.read(RESEEDED.of_class(class_id)) is not None


def _reseeded(results: Results, class_id: int) -> pd.DataFrame:
    """The class's concepts when another seed splits the texts, from the stored activations and gradients."""
    concepts = results.cached(
        RESEEDED.of_class(class_id), lambda: _discover_again(results, class_id, results.settings.seed + 1)
    )
    return pd.DataFrame(map(asdict, concepts), columns=["words", "tcav"]).assign(
        id=None, name=None, effect=np.nan, verdict=None, found_in=results.classes[class_id]
    )


def _discover_again(results: Results, class_id: int, seed: int) -> list[ReseededConcept]:
    settings, kept = results.settings, ~np.array([is_held_out(text, seed) for text in results.texts.table["text"]])
    word_ids = sample_words(
        np.flatnonzero((kept & results.texts.labels[:, class_id])[results.words.text_of]), stream(seed, "discovery")
    )
    others = stream(seed, "mean word").permutation(np.flatnonzero(kept[results.words.text_of]))[:20_000]
    activations, leaves = results.words.activations(np.concatenate([word_ids, others])), np.arange(len(word_ids))
    if len(leaves) < 2:
        return []
    tree = grow_tree(activations, leaves, settings.choices.centre)
    clusters = settings.clusters_for(results.classes[class_id], len(leaves))
    concepts = find_concepts(tree, class_id, activations, clusters, settings.choices.split_large)
    cavs = pattern_cavs(
        activations, [concept.word_ids for concept in concepts], np.arange(len(leaves), len(activations))
    )
    text_ids, gradients = results.file.gradients(class_id)
    gradients = gradients[kept[text_ids]] if kept[text_ids].any() else gradients
    threshold = default_threshold(sensitivities(gradients, results.file.cavs("pattern")), "pattern")
    scores = tcav(sensitivities(gradients, cavs), threshold)
    return [
        ReseededConcept(dict(Counter(results.words.spellings[word_ids[concept.word_ids]])), float(score))
        for concept, score in zip(concepts, scores, strict=True)
    ]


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
