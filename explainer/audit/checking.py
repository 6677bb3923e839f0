"""`check`: does any word or edit of a rule push a model beyond its limit? It needs no run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from explainer.audit.rules import Rule
from explainer.causal.carriers import Insertions
from explainer.causal.effects import Effect
from explainer.causal.trials import RANDOM_DRAWS, unstored_log_odds
from explainer.causal.what_if import answers_to
from explainer.causal.word_effects import word_table
from explainer.causal.word_warnings import doubts_about
from explainer.core.errors import ExplainerError, find_class
from explainer.core.heads import Head
from explainer.core.notes import Note, Tell
from explainer.core.progress import Report
from explainer.core.seeds import stream
from explainer.core.settings import Settings
from explainer.core.showing import Shown
from explainer.model.interface import PROBES, LoadedModel, Model, announce_calls, examined
from explainer.model.source import ModelSource
from explainer.texts.changes import Change
from explainer.texts.labels import PROBE_TEXTS, is_unnamed, label_texts
from explainer.texts.patterns import matched_words
from explainer.texts.reading import Table
from explainer.texts.words import default_stop_words, spans, spelling

OUTCOMES = ("pass", "unclear", "fail")  # from the best to the worst
MATCHES_TESTED = 20  # of a pattern, the commonest
_POOL_TEXTS = 2000  # whose words the random ones are drawn from
_BOUNDS = {"effect": ("low", "high", "texts"), "flipped": ("flipped_low", "flipped_high", "outside")}


@dataclass(frozen=True)
class Check(Shown):
    outcome: str  # the worst of the rules'
    rules: pd.DataFrame  # a row for each limit, with its worst word
    words: pd.DataFrame  # a row for each word of each rule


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
    """Load a model, read it as a run would, and judge it. Of the settings, the texts, the seed and cutoffs count."""
    report("Loading the model", 0, 1)
    from explainer.model.loading import load_model

    model = load_model(source)
    most, task = min(len(table.texts), settings.max_texts or len(table.texts)), model.source.task
    words = sum(2 if rule.edit else len(rule.words) + MATCHES_TESTED * len(rule.patterns) for rule in rules)
    announce_calls(task, most * (1 + RANDOM_DRAWS + words) + PROBES + PROBE_TEXTS, "for this check")
    model, notes = examined(model, table.texts)
    model = model.read_as(head=model.head.as_multi_label()) if multi_label else model
    for note in (*table.warnings, *notes):
        tell(note)
    head = _head(model, table, rules, label_map, tell)
    model = model.read_as(head=replace(head, cutoffs=settings.with_classes(head.classes).cutoffs))
    return judge_rules(model, table.texts, rules, settings.max_texts, settings.seed, report)


def _head(model: LoadedModel, table: Table, rules: Sequence[Rule], label_map: Mapping[str, object], tell: Tell) -> Head:
    """Labels that can tell nothing about the model are ignored, and need not match it."""
    head = model.head
    to_name = is_unnamed(head.classes) and not all(rule.class_name.upper() in head.classes for rule in rules)
    telling = table.labels is None or any(len(own) != 1 for own in table.labels)
    if not (to_name or label_map or (model.open_head and telling)):
        return head
    labelling = label_texts(table, head, label_map, model.log_odds, open_head=model.open_head)
    for note in labelling.notes:
        tell(Note(note.kind, {**note.facts, "of_run": False}) if note.kind == "label_order" else note)
    return labelling.head if to_name else replace(labelling.head, classes=head.classes)


def judge_rules(
    model: Model, texts: Sequence[str], rules: Sequence[Rule], most: int | None, seed: int, report: Report
) -> Check:
    """Put each rule's words into, or make its edit to, at `most` so many of the texts."""
    head = model.head
    class_ids = [find_class(rule.class_name, head.classes) for rule in rules]
    by_rule = [
        [*rule.words, *(word for pattern in rule.patterns for word in matched_words(pattern, texts)[:MATCHES_TESTED])]
        for rule in rules
    ]
    words = list(dict.fromkeys(word for own in by_rule for word in own))
    warnings = doubts_about(model, words)
    texts = list(dict.fromkeys(texts))
    order = stream(seed, "checked texts").permutation(len(texts)).tolist()
    answers = _ask(model, texts, words, order, most, seed, report) if words else []
    tables, rows = [], []
    for rule, class_id, own in zip(rules, class_ids, by_rule, strict=True):
        effects = {word: Effect(head, class_id, answers[2 + words.index(word)], answers[1], answers[0]) for word in own}
        if rule.edit:
            shuffled = [texts[row] for row in order]
            effects = {str(rule.edit): Effect(head, class_id, *_edited(model, shuffled, rule.edit, most, report))}
        table, known_as = word_table(effects, warnings), {"rule": rule.name, "class": head.classes[class_id]}
        rows += [known_as | row for row in _worst(rule, table)]
        tables.append(table.assign(**known_as)[[*known_as, *table.columns]])
    outcome = max((row["outcome"] for row in rows), key=OUTCOMES.index)
    return Check(outcome, pd.DataFrame(rows), pd.concat(tables, ignore_index=True))


def _ask(
    model: Model,
    texts: Sequence[str],
    words: Sequence[str],
    order: list[int],
    most: int | None,
    seed: int,
    report: Report,
) -> list[np.ndarray]:
    """(texts, draws, classes) log-odds: without a word, with random ones, and with each of these."""
    chosen, others = order[:most], [texts[row][:2000] for row in order[:_POOL_TEXTS]]
    stops = set(default_stop_words(others, usual=False))
    pool = [word for text in others for span in spans(text) if (word := spelling(text[slice(*span)])) not in stops]
    if len(chosen) < 2 or not pool:
        raise ExplainerError("A check needs at least 2 different texts with words in them. Give more texts.")
    insertions, found = Insertions(texts, seed), []
    arms = [
        insertions.nothing,
        insertions.of_random_word(np.array(pool, dtype=object)),
        *map(insertions.of_word, words),
    ]
    for done, arm in enumerate(arms):
        report("Testing each word", done, len(arms))
        found.append(unstored_log_odds(model, texts, [arm], chosen))
    if not all(np.isfinite(log_odds).all() for log_odds in found):
        raise ExplainerError("The model's output is not a number for some texts. Save or train it again.")
    return found


def _edited(model: Model, texts: Sequence[str], edit: Change, most: int | None, report: Report) -> list[np.ndarray]:
    """The log-odds of the first texts that it alters: after it, and before."""
    changed = [*edit.changed(texts).items()][:most]
    return [answers_to(model, side, report) for side in ([new for _, new in changed], [texts[at] for at, _ in changed])]


def _worst(rule: Rule, table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """For each limit, the word with the worst outcome, and among those the highest figure."""
    for measure, limit in rule.limits.items():
        low, high, texts = (table[column] for column in _BOUNDS[measure])
        severity = np.select([low > limit, high < limit], [2, 0], 1)
        index = np.lexsort((table[measure], severity))[-1]
        yield {
            "measure": measure,
            "limit": limit,
            "word": table["word"][index],
            "value": table[measure][index],
            "low": low[index],
            "high": high[index],
            "texts": texts[index],
            "outcome": OUTCOMES[severity[index]],
            "warnings": table.dropna(subset="warning").set_index("word")["warning"].to_dict(),
            "edit": rule.edit is not None,
        }
