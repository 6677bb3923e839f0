"""Where does it fail? The slices of a run's texts in which errors are commoner than chance explains.

A slice is the texts that hold a concept's words, name a group, have a certain length, or share a value in one of the
user's columns. Each of those four families is corrected by Benjamini and Hochberg's rule, and gets an equal share of
the error rate. So hundreds of concepts do not drown out a column's few values.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd

from explainer.core.intervals import share_interval
from explainer.findings.candidates import OWN_SHARE
from explainer.findings.grouping import telling_words
from explainer.findings.stored import identity_sets
from explainer.runs.columns import slice_columns
from explainer.runs.groups import FEWEST_TEXTS, error_rates, mentions
from explainer.runs.results import Results
from explainer.texts.privacy import HIDDEN
from explainer.texts.words import spans

FALSE_DISCOVERIES = 0.05  # the q-value below which a slice is shown
FEWEST_ERRORS = 4
MOST_VALUES = 12  # of a column of numbers, beyond which it is cut into ranges
TAILS = (0.05, 0.25)  # the shares of the texts at each end of such a column, and of the lengths
OVERLAP = 0.5  # the share of a slice's errors in a clearer one, from which it only repeats that

SLICES = "name column kind label missed texts error_rate low high overall q_value words rows".split()
GROUPS = "set name class negatives false_positive_rate positives false_negative_rate".split()


@dataclass(frozen=True, eq=False)
class Slice:
    """Some of a run's texts that have something in common."""

    kind: Literal["concept", "identity", "length", "column"]
    name: str
    text_ids: np.ndarray
    column: str | None = None  # of the user's
    words: list[str] = field(default_factory=list)  # of which each text holds one


@dataclass(frozen=True)
class Population:
    """The texts among which a slice is compared with the rest, and what counts as an error there."""

    label: str | None  # None: all texts
    missed: bool | None  # whether they have the label; if not, an error is a false alarm
    member: np.ndarray  # (texts,) booleans, like `wrong`
    wrong: np.ndarray


def weakest_slices(results: Results) -> pd.DataFrame:
    """The slices with clearly more errors, the clearest first. docs/reference.md describes the columns."""
    texts, counted = results.texts, results.texts.answered & results.counts_for_accuracy
    wrong = texts.labels != texts.predicted
    populations = [Population(None, None, counted, wrong.any(axis=1))]
    for class_id, name in enumerate(results.classes):
        for has_label in (True, False) if results.head.kind == "multi-label" else (True,):
            member = counted & (texts.labels[:, class_id] == has_label)
            populations.append(Population(name, has_label, member, wrong[:, class_id]))
    return striking_slices(results, populations)


def striking_slices(results: Results, populations: Sequence[Population]) -> pd.DataFrame:
    """The slices in which a population's errors are clearly commoner, by Fisher's test. None repeats a clearer one."""
    from scipy.sparse import csr_array
    from scipy.stats import false_discovery_control, hypergeom

    slices = [*_fixed_slices(results), *_identity_slices(results), *_column_slices(results)]
    slices = [candidate for candidate in slices if len(candidate.text_ids) >= FEWEST_TEXTS]
    if not slices:
        return pd.DataFrame(columns=SLICES)
    text_ids, ends = (
        np.concatenate([piece.text_ids for piece in slices]),
        np.cumsum([len(piece.text_ids) for piece in slices]),
    )
    holds = csr_array(
        (np.ones(len(text_ids), dtype=bool), text_ids, np.array([0, *ends], np.int32)),
        (len(slices), len(results.texts)),
    )
    member = np.column_stack([population.member for population in populations]).astype(np.int32)
    wrong = member * np.column_stack([population.wrong for population in populations])
    sizes, errors, all_sizes, all_errors = holds @ member, holds @ wrong, member.sum(axis=0), wrong.sum(axis=0)

    rows, columns = np.nonzero((sizes >= FEWEST_TEXTS) & (sizes < all_sizes))
    p_values = hypergeom.sf(errors[rows, columns] - 1, all_sizes[columns], all_errors[columns], sizes[rows, columns])
    kinds, q_values = np.array([slices[row].kind for row in rows]), np.ones(len(rows))
    for kind in set(kinds):
        adjusted = false_discovery_control(p_values[kinds == kind].clip(0, 1))
        q_values[kinds == kind] = np.minimum(adjusted * len(set(kinds)), 1)

    table, shown, source_rows = [], list[set[int]](), results.texts.table["row"].to_numpy()
    for test in np.lexsort((p_values, q_values))[: np.count_nonzero(q_values < FALSE_DISCOVERIES)]:
        chosen, column = slices[rows[test]], columns[test]
        failing = set(chosen.text_ids[wrong[chosen.text_ids, column] > 0].tolist())
        if len(failing) >= FEWEST_ERRORS and all(len(failing & other) <= OVERLAP * len(failing) for other in shown):
            shown.append(failing)
            size, population = int(sizes[rows[test], column]), populations[column]
            chosen, rate = _shareable(results, chosen), len(failing) / size
            figures = [size, rate, *share_interval(rate, size), all_errors[column] / all_sizes[column], q_values[test]]
            table.append(
                [
                    chosen.name,
                    chosen.column,
                    chosen.kind,
                    population.label,
                    population.missed,
                    *figures,
                    chosen.words,
                    source_rows[sorted(failing)].tolist(),
                ]
            )
    return pd.DataFrame(table, columns=SLICES, dtype=object).astype(dict.fromkeys(SLICES[6:11], float) | {"texts": int})


def _shareable(results: Results, chosen: Slice) -> Slice:
    """The slice, in a redacted run without what only a few texts hold."""
    if not results.redacted or chosen.kind in ("identity", "length"):
        return chosen
    redactor = results.texts.redactor
    name = HIDDEN if chosen.column else redactor(chosen.name)  # a column's values may be people
    return replace(chosen, name=name, words=list(redactor.words(dict.fromkeys(chosen.words, 1))))


@lru_cache(maxsize=1)
def _fixed_slices(results: Results) -> list[Slice]:
    """The slices of concepts and of lengths. A concept's are by spelling, so that anyone can count them again."""
    words = results.words
    overall, word_sets = words.counts, dict[tuple[str, ...], str]()
    for counts in results.concepts.discovered["words"]:
        leading = next(iter(counts))
        own = {word: count for word, count in counts.items() if word == leading or count >= OWN_SHARE * overall[word]}
        word_sets.setdefault((leading,), leading)
        word_sets.setdefault(tuple(own), ", ".join(telling_words(own)))
    holders = words.holders({word for held in word_sets for word in held})
    by_words = [
        Slice("concept", name, np.unique(np.concatenate([holders[word] for word in held])), words=list(held))
        for held, name in word_sets.items()
    ]
    lengths = np.array([sum(1 for _ in spans(text)) for text in results.texts.table["text"]], dtype=float)
    return by_words + [Slice("length", f"{name} words", text_ids) for name, text_ids in _tails(lengths)]


def _tails(values: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """The ids of the texts with the lowest and the highest values, under names such as "at most 4"."""
    for share in TAILS:
        low, high = np.nanquantile(values, [share, 1 - share], method="nearest")
        yield f"at most {low:,g}", np.flatnonzero(values <= low)
        yield f"at least {high:,g}", np.flatnonzero(values >= high)


def _column_slices(results: Results) -> Iterator[Slice]:
    for column, values in slice_columns(results).items():
        cells = pd.Series(values, dtype=object)
        numbers, is_empty = pd.to_numeric(cells, errors="coerce"), (cells == "").to_numpy()
        if cells.nunique() > MOST_VALUES and np.isfinite(numbers[~is_empty]).all():
            parts = {**dict(_tails(numbers.to_numpy(dtype=float))), "": np.flatnonzero(is_empty)}
        else:
            parts = cells.groupby(cells).indices
        yield from (Slice("column", name or "empty", text_ids, column) for name, text_ids in parts.items())


@lru_cache(maxsize=16)
def _naming(results: Results, members: tuple[str, ...]) -> dict[str, np.ndarray]:
    """By member of a set, the ids of the texts that name it."""
    return {member: np.array([*named], dtype=int) for member, named in mentions(results.texts.read, members).items()}


def _identity_slices(results: Results) -> Iterator[Slice]:
    for set_name, group in identity_sets(results).items():
        naming = _naming(results, group.members)
        yield from (Slice("identity", member, text_ids, words=[member]) for member, text_ids in naming.items())
        named = [member for member, text_ids in naming.items() if len(text_ids)]
        if len(named) > 1:
            yield Slice("identity", f"any {set_name}", np.unique(np.concatenate([*naming.values()])), words=named)


def group_rates(results: Results) -> pd.DataFrame:
    """The error rates on the real texts that name each member of an identity, after those on all texts.

    Of two classes, one's false positives are the other's false negatives, so only the second is given.
    """
    naming = {("", "all texts"): np.arange(len(results.texts))} | {
        (set_name, member): text_ids
        for set_name, group in identity_sets(results).items()
        for member, text_ids in _naming(results, group.members).items()
        if len(text_ids)
    }
    rows = [
        [set_name or None, member, results.classes[class_id], *vars(rates).values()]
        for class_id in ([1] if results.head.binary else range(len(results.classes)))
        for (set_name, member), text_ids in naming.items()
        if (rates := error_rates(results, text_ids, class_id))
    ]
    numbers = {"negatives": int, "positives": int, "false_positive_rate": float, "false_negative_rate": float}
    return pd.DataFrame(rows, columns=GROUPS, dtype=object).astype(numbers)
