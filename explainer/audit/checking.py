"""`check`: does any word or edit of a rule push a model beyond its limit? It needs no run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from explainer.audit.judging import MATCHES_TESTED, Check, judge_rules
from explainer.audit.rules import Rule
from explainer.causal.operations import RANDOM_DRAWS
from explainer.core.heads import Head
from explainer.core.notes import Note, Tell
from explainer.core.progress import Report
from explainer.core.settings import Settings
from explainer.model.interface import PROBES, LoadedModel, announce_calls, examined
from explainer.model.labelling import check_class_order, with_cutoffs
from explainer.model.source import ModelSource
from explainer.texts.labels import PROBE_TEXTS, is_unnamed, label_texts
from explainer.texts.reading import Table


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
    announce_calls(model.source.task, calls, "for this check")
    model, notes = examined(model, table.texts)
    model = model.read_as(head=model.head.as_multi_label()) if multi_label else model
    for note in (*table.warnings, *notes):
        tell(note)
    head = _head(model, table, rules, label_map, tell)
    model = with_cutoffs(model, head, settings.cutoffs, table.texts)
    if source.task.classes and not label_map:
        check_class_order(model, table)
    return judge_rules(model, table.texts, rules, settings.max_texts, settings.seed, report)


def _calls_per_text(rule: Rule) -> int:
    """Return a rule's most model calls per text, shared control apart. A function may get a long text twice."""
    if rule.finding:
        operations = rule.finding.edit, rule.finding.control, rule.finding.start
        return 2 * sum(getattr(operation, "draws", 1) for operation in operations)
    return 4 if rule.edit else len(rule.words) + MATCHES_TESTED * len(rule.patterns)


def _head(model: LoadedModel, table: Table, rules: Sequence[Rule], label_map: Mapping[str, object], tell: Tell) -> Head:
    """Return the model's head, matched to the data's labels only where they can tell something about the model."""
    head = model.head
    to_name = is_unnamed(head.classes) and not all(rule.class_name.upper() in head.classes for rule in rules)
    telling = table.labels is None or any(len(labels) != 1 for labels in table.labels)
    if head.kind == "score" or not (to_name or label_map or (model.open_head and telling)):
        return head
    labelling = label_texts(table, head, label_map, model.log_odds, open_head=model.open_head)
    for note in labelling.notes:
        tell(Note(note.kind, {**note.facts, "of_run": False}) if note.kind == "label_order" else note)
    return labelling.head if to_name else replace(labelling.head, classes=head.classes)
