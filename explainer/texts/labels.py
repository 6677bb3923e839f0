"""Matching the labels of a source to the classes of a model."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from explainer.core.errors import Cure, ExplainerError, find_class, listed
from explainer.core.heads import Head
from explainer.core.notes import Note
from explainer.core.seeds import stream
from explainer.texts.label_sets import LabelSets
from explainer.texts.reading import Table
from explainer.texts.reading.grid import key
from explainer.texts.reading.label_cells import FLAGS, tidy_label
from explainer.texts.reading.names import words_of

Predict = Callable[[list[str]], np.ndarray]  # texts to (texts, classes) log-odds

PROBE_TEXTS = 200  # that the model reads, to tell which of its unnamed classes is which


@dataclass(frozen=True)
class Labelling:
    head: Head  # the model's; classes that it calls LABEL_n have the source's names
    matrix: LabelSets | None  # None without labels
    class_of: dict[str, int]  # by label
    notes: list[Note]  # what was settled on the user's behalf


def label_texts(
    table: Table,
    head: Head,
    label_map: Mapping[str, object],
    predict: Predict | None = None,
    *,
    open_head: bool = False,
) -> Labelling:
    """Give each text its classes. With `open_head`, the model does not say whether it is multi-label."""
    if table.labels is None:
        # Two classes are nearly always each other's opposite.
        doubtful = open_head and head.kind == "softmax" and len(head.classes) > 2
        return Labelling(head, None, {}, [Note("maybe_multi_label")] if doubtful else [])
    if head.kind == "multi-label":
        table = _as_flags(table, head.classes)
    labels, notes = list(table.label_counts), []
    class_of = known_classes(table, head.classes, label_map)
    numbered = bool(class_of)
    if is_unnamed(head.classes) and not class_of and len(labels) <= len(head.classes):
        class_of, note = _by_prediction(table, len(head.classes), predict)
        notes.append(note)
    if unknown := [label for label in labels if label not in class_of]:
        raise _unknown(unknown, table, head.classes)

    matrix = LabelSets.of(table.labels or (), class_of, len(head.classes))
    odd = np.flatnonzero(matrix.counts != 1)
    if head.kind == "softmax" and open_head and len(odd) > len(table.texts) / 20:
        head = replace(head, kind="multi-label")
        notes.append(Note("read_as_multi_label"))
    if len(odd) and head.kind != "multi-label":
        raise ExplainerError(
            f"Row {table.rows[odd[0]]} has {matrix.counts[odd[0]]} labels, but this model gives each text exactly one "
            "class.",
            Cure(
                "multi_label",
                "If it can give several, add --multi-label. Otherwise mend the row, choose a single column "
                "with --label-column, or give --label-column none.",
            ),
        )
    classes = _named(table, head.classes, class_of, numbered)
    notes += _check_map(table, classes, class_of, label_map)
    return Labelling(replace(head, classes=classes), matrix, class_of, notes)


def _check_map(
    table: Table, classes: Sequence[str], class_of: Mapping[str, int], label_map: Mapping[str, object]
) -> list[Note]:
    """Refuse a number that falls into a mapped label's class unasked. Note a map that leaves a single class."""
    given = {key(tidy_label(str(label))) for label in label_map}
    numbers = [label for label in class_of if _number(label) and label not in table.label_names]
    mapped = {class_of[label]: label for label in numbers if key(label) in given}
    for label in numbers:
        if key(label) not in given and class_of[label] in mapped and _by_name(label, classes) is None:
            raise ExplainerError(
                f"The label map leaves out {label!r}. As a class's number it would mean {classes[class_of[label]]!r}, "
                f"like {mapped[class_of[label]]!r}.",
                _map_cure(sorted(numbers)),
            )
    if label_map and len(class_of) > 1 and len(used := set(class_of.values())) == 1:
        return [Note("one_class", {"labels": list(class_of), "class_name": classes[used.pop()]})]
    return []


def is_unnamed(classes: Sequence[str]) -> bool:
    return all(name == f"LABEL_{number}" for number, name in enumerate(classes))


def known_classes(table: Table, classes: Sequence[str], label_map: Mapping[str, object]) -> dict[str, int]:
    """The class of each label that has one: by `label_map`, else by name, else by number."""
    spelt = {label: table.label_names.get(label, label) for label in table.label_counts}
    given = {key(tidy_label(str(label))): _class_named(name, classes) for label, name in label_map.items()}
    mapped = {label: given[form] for label, name in spelt.items() for form in (key(name), key(label)) if form in given}
    if given and not mapped:
        raise ExplainerError(
            f"The data has no label {listed(label_map)}. Its labels are {listed(spelt)}.", _map_cure(list(spelt))
        )
    rest = [label for label in spelt if label not in mapped]
    named = {label: class_id for label in rest if (class_id := _by_name(spelt[label], classes)) is not None}
    if len(named) < len(rest) and all(map(_number, rest)):
        named = {}  # "1" and "2" against classes called "0" and "1" are a numbering, not one name and one stray
    rest = [label for label in rest if label not in named]
    numbered = (_by_meaning(table, classes) or _by_number(list(spelt), rest, classes)) if rest else {}
    if any(numbered.get(label, class_id) != class_id for label, class_id in (named | mapped).items()):
        numbered = {}  # the numbers mean something else
    return numbered | named | mapped


def _unknown(labels: Sequence[str], table: Table, classes: Sequence[str]) -> ExplainerError:
    rows = (row for row, given in zip(table.rows, table.labels or (), strict=True) if labels[0] in given)
    where = "".join(f", first seen in row {row}" for row in islice(rows, 1))
    # Where one number fits no class, the others may not be classes' numbers either.
    to_map = sorted(table.label_counts) if all(map(_number, table.label_counts)) else labels
    return ExplainerError(
        f"No class of the model ({listed(classes)}) matches the label {listed(labels)}{where}.", _map_cure(to_map)
    )


def _map_cure(labels: Sequence[str]) -> Cure:
    """How to write a label map. The example names no class, since a wrong one would be copied."""
    pairs = ",".join(label[:60].replace(",", "\\,") + "=CLASS" for label in labels[:6])
    ellipsis = ",…" if len(labels) > 6 else ""
    return Cure(
        "label_map",
        f"Say which class each label means, as in --label-map {shlex.quote(pairs)}{ellipsis}, "
        "or do without labels by --label-column none.",
    )


def _named(table: Table, classes: Sequence[str], class_of: Mapping[str, int], numbered: bool) -> tuple[str, ...]:
    """The classes' names. An unnamed class takes the name of its only label, unless that is merely its number."""
    names, uses = list(classes), Counter(class_of.values())
    for label, class_id in class_of.items() if is_unnamed(classes) else ():
        name = table.label_names.get(label, label)
        if uses[class_id] == 1 and not (numbered and _number(name)):
            names[class_id] = name
    return tuple(names)


def _class_named(name: object, classes: Sequence[str]) -> int:
    by_number = str(name) not in classes and str(name).isdigit() and int(str(name)) < len(classes)
    return int(str(name)) if by_number else find_class(name, classes)


def _by_name(label: str, classes: Sequence[str]) -> int | None:
    """The class of this name, or the only one that it shortens or lengthens by letters, as `pos` does `positive`."""
    for form in (str, key):  # "e-mail" and "email" may both be classes
        if form(label) in (exact := [form(name) for name in classes]):
            return exact.index(form(label))
    wanted, names = key(label).replace(" ", ""), [key(tidy_label(name)).replace(" ", "") for name in classes]
    if wanted in names:
        return names.index(wanted)

    def abbreviates(short: str, long: str) -> bool:
        return len(short) == 3 and short.isalpha() and long.startswith(short) and not long.startswith(("not", "non"))

    near = [index for index, name in enumerate(names) if abbreviates(wanted, name) or abbreviates(name, wanted)]
    return near[0] if len(near) == 1 else None


def _number(label: str) -> re.Match[str] | None:
    return re.fullmatch(r"(?:label ?|class ?)?(-?\d{1,9})", key(label))


def _by_meaning(table: Table, classes: Sequence[str]) -> dict[str, int]:
    """The class of each sign, or of yes and no, where the names of the classes or of the column say what they mean."""
    keys = {label: key(label) for label in table.label_counts}
    sides = {"-1": _by_name("neg", classes), "0": _by_name("neu", classes), "1": _by_name("pos", classes)}
    if "-1" in keys.values():
        if is_unnamed(classes) and len(classes) < 4:
            sides = {"-1": 0, "0": 1 if len(classes) == 3 else None, "1": len(classes) - 1}
        return {label: side for label, sign in keys.items() if (side := sides.get(sign)) is not None}
    if len(classes) != 2 or not set(keys.values()) <= FLAGS.keys():
        return {}
    asked = words_of(table.label_columns[0]) - {"is", "has"}
    negated = [bool(re.match(r"not?\b|non", key(name))) for name in classes]
    by_column = [words_of(name) == asked for name in classes]
    in_words = not any(map(_number, keys))  # a plain 0 and 1 are otherwise the model's own numbers
    if sum(by_column) == 1:
        yes = by_column.index(True)
    elif in_words and sum(negated) == 1:
        yes = negated.index(False)
    elif in_words and (is_unnamed(classes) or sides["1"] is not None):
        yes = 1 if sides["1"] is None else sides["1"]
    else:
        return {}
    return {label: yes if FLAGS[flag] else 1 - yes for label, flag in keys.items()}


def _by_number(labels: Sequence[str], open_labels: Sequence[str], classes: Sequence[str]) -> dict[str, int]:
    """The class of each label that is a number, counted from 0 or from 1. A number that fits none is left out."""
    count = len(classes)
    numbers = {label: int(match[1]) for label in labels if (match := _number(label))}
    present = set(numbers.values())
    if not present & {numbers.get(label) for label in open_labels} or min(present) < 0:
        return {}
    if min(present) > 0 and max(present) < count:
        label = next(label for label in open_labels if label in numbers)
        raise ExplainerError(
            f"The label {label!r} is the class {classes[numbers[label]]!r} if labels count from 0, and "
            f"{classes[numbers[label] - 1]!r} if from 1.",
            _map_cure(sorted(numbers)),
        )
    first = 0 if 0 in present else 1
    if first == 1 and max(present) > count:  # stars, say: which of them mean what is the user's choice
        return {}
    return {label: number - first for label, number in numbers.items() if 0 <= number - first < count}


def _by_prediction(table: Table, count: int, predict: Predict | None) -> tuple[dict[str, int], Note]:
    """Each label's unnamed class: in the order that the model's predictions clearly favour, or else the usual one."""
    from scipy.optimize import linear_sum_assignment
    from scipy.stats import binomtest

    flags = len(table.label_columns) > 1
    labels = table.label_columns if flags else sorted(table.label_counts, key=str.casefold)
    usual = np.arange(len(labels))
    by = "columns" if flags else "alphabet"
    if predict and not flags and table.labels:
        label_ids = np.array([labels.index(given[0]) if given else -1 for given in table.labels])
        rng, each = stream(0, "label probe"), max(PROBE_TEXTS // len(labels), 5)
        rows = np.concatenate([rng.permutation(np.flatnonzero(label_ids == index))[:each] for index in usual])
        predicted = predict([table.texts[row] for row in rows]).argmax(axis=1)
        agreement = np.zeros((len(labels), count))
        np.add.at(agreement, (label_ids[rows], predicted), 1)
        best = linear_sum_assignment(agreement, maximize=True)[1]
        difference = (best[label_ids[rows]] == predicted).astype(int) - (usual[label_ids[rows]] == predicted)
        gained, lost = int((difference > 0).sum()), int((difference < 0).sum())
        if gained and binomtest(gained, gained + lost, alternative="greater").pvalue < 0.01:
            usual, by = best, "predictions"
    class_of = dict(zip(labels, usual.tolist(), strict=True))
    return class_of, Note("label_order", {"by": by, "class_of": class_of})


def _as_flags(table: Table, classes: Sequence[str]) -> Table:
    """For a multi-label model, a lone 0/1 column that bears a class's name marks that class."""
    lone = len(table.label_columns) == 1 and all(key(label) in FLAGS for label in table.label_counts)
    if not lone or _by_name(table.label_columns[0], classes) is None:
        return table
    return replace(
        table,
        labels=[tuple(table.label_columns) if given and FLAGS[key(given[0])] else () for given in table.labels or ()],
    )
