"""`check`: does any word or edit of a rule push a model beyond its limit? It needs no run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from explainer.audit.floors import PER_HOST, FloorTexts
from explainer.audit.judging import MATCHES_TESTED, Check, judge_rules
from explainer.audit.rules import Rule
from explainer.causal.evasion import EVADED_WORDS
from explainer.causal.operations import RANDOM_DRAWS
from explainer.core.heads import Head
from explainer.core.notes import Note, Tell
from explainer.core.progress import Report
from explainer.core.settings import Settings
from explainer.model.interface import PROBES, LoadedModel, announce_calls, examined
from explainer.model.labelling import check_class_order, score_labels, with_cutoffs
from explainer.model.source import ModelSource
from explainer.texts.disguises import DISGUISES
from explainer.texts.label_sets import LabelSets
from explainer.texts.labels import PROBE_TEXTS, is_unnamed, label_texts
from explainer.texts.reading import Table
from explainer.texts.reading.splits import role


def check_model(
    source: ModelSource,
    table: Table,
    rules: Sequence[Rule],
    label_map: Mapping[str, object],
    multi_label: bool,
    settings: Settings,
    report: Report,
    tell: Tell,
) -> Check:
    """Load a model as a run would, and judge it by the rules. Only max_texts, seed and cutoffs of `settings` count."""
    report("Loading the model", 0, 1)
    from explainer.model.loading import load_model

    model = load_model(source, table)
    texts = min(len(table.texts), settings.max_texts or len(table.texts))
    calls = texts * (1 + RANDOM_DRAWS + sum(map(_calls_per_text, rules))) + PROBES + 2 * PROBE_TEXTS
    calls += sum(len(rule.examples) for rule in rules) + _floor_calls(rules, table, texts)
    announce_calls(model.source.task, calls, "for this check")
    model, notes = examined(model, table.texts)
    model = model.read_as(head=model.head.as_multi_label()) if multi_label else model
    for note in (*table.warnings, *notes):
        tell(note)
    head, labels = _head_and_labels(model, table, rules, label_map, settings.cutoffs, tell)
    model = with_cutoffs(model, head, settings.cutoffs, table.texts)
    if source.task.classes and not label_map:
        check_class_order(model, table)
    floor_texts = (
        FloorTexts.of(table.texts, labels, _counted(table), settings.seed)
        if any(rule.floors for rule in rules)
        else None
    )
    return judge_rules(model, table.texts, rules, settings.max_texts, settings.seed, report, floor_texts)


def _calls_per_text(rule: Rule) -> int:
    """Return a rule's most model calls per text, shared control apart. A function may get a long text twice."""
    if rule.finding:
        operations = rule.finding.edit, rule.finding.control, rule.finding.start
        return 2 * sum(getattr(operation, "draws", 1) for operation in operations)
    if rule.edit and rule.edit.kind in DISGUISES:
        return 4 + EVADED_WORDS
    return 4 if rule.edit else len(rule.words) + MATCHES_TESTED * len(rule.patterns)


def _floor_calls(rules: Sequence[Rule], table: Table, hosts: int) -> int:
    """The most model calls that the rules' floors take. One that names no class may stand for one on each."""
    shares = sum(1 if floor.class_name else len(table.label_counts) for rule in rules for floor in rule.floors)
    return min(len(table.texts), shares * PER_HOST * hosts)


def _counted(table: Table) -> np.ndarray:
    """The positions of the texts that floors count: those of a test split, else of a validation split, else all."""
    for wanted in ("test", "validation"):
        if rows := [row for split, split_rows in table.splits.items() if role(split) == wanted for row in split_rows]:
            return np.flatnonzero(np.isin(table.rows, rows))
    return np.arange(len(table.texts))


def _head_and_labels(
    model: LoadedModel,
    table: Table,
    rules: Sequence[Rule],
    label_map: Mapping[str, object],
    cutoffs: Mapping[str, float],
    tell: Tell,
) -> tuple[Head, LabelSets | None]:
    """The model's head and the texts' labels. Those are matched only for a floor, or to learn of the head."""
    head, named = model.head, [name for rule in rules for name in rule.class_names]
    for_floors = any(floor.measure != "share" for rule in rules for floor in rule.floors)
    if head.kind == "score":
        if not for_floors:
            return head, None
        return head, label_texts(table, head, label_map or score_labels(table, head, cutoffs), model.log_odds).matrix
    to_name = is_unnamed(head.classes) and not all(name.upper() in head.classes for name in named)
    telling = table.labels is None or any(len(labels) != 1 for labels in table.labels)
    if not (for_floors or to_name or label_map or (model.open_head and telling)):
        return head, None
    labelling = label_texts(table, head, label_map, model.log_odds, open_head=model.open_head)
    for note in labelling.notes:
        tell(Note(note.kind, {**note.facts, "of_run": False}) if note.kind == "label_order" else note)
    return labelling.head if to_name else replace(labelling.head, classes=head.classes), labelling.matrix
