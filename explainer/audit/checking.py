"""`check`: does any word or edit of a rule push a model beyond its limit? It needs no run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from explainer.audit import gate
from explainer.audit.rules import Rule
from explainer.causal.carriers import CARRIER_WORDS, Insertions
from explainer.causal.effects import Effect
from explainer.causal.trials import RANDOM_DRAWS, unstored_log_odds
from explainer.causal.what_if import answers_to
from explainer.causal.word_effects import word_table
from explainer.causal.word_warnings import doubts_about
from explainer.core.errors import ExplainerError, find_class, listed
from explainer.core.heads import Head
from explainer.core.notes import Note, Tell
from explainer.core.progress import Report
from explainer.core.seeds import stream
from explainer.core.settings import Settings
from explainer.core.showing import Shown
from explainer.model.fitting import fitted
from explainer.model.interface import PROBES, LoadedModel, announce_calls, examined
from explainer.model.labelling import check_class_order, with_cutoffs
from explainer.model.source import ModelSource
from explainer.texts.changes import Change
from explainer.texts.labels import PROBE_TEXTS, is_unnamed, label_texts
from explainer.texts.patterns import matched_words
from explainer.texts.reading import Table
from explainer.texts.words import default_stop_words, is_english, spans, spelling

MATCHES_TESTED = 20  # of a pattern, the commonest
_POOL_TEXTS = 2000  # whose words the random ones are drawn from
UNMOVED = 1e-4  # in log-odds: so small a change is no sign that the model has read an edit
_FIRST_WORDS = Change("first_words", CARRIER_WORDS)
_BOUNDS = {"effect": ("low", "high", "texts"), "flipped": ("flipped_low", "flipped_high", "outside")}


@dataclass(frozen=True)
class Check(Shown):
    outcome: gate.Outcome  # the worst of the rules'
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

    model = load_model(source, table)
    most, task = min(len(table.texts), settings.max_texts or len(table.texts)), model.source.task
    words = sum(4 if rule.edit else len(rule.words) + MATCHES_TESTED * len(rule.patterns) for rule in rules)
    announce_calls(task, most * (1 + RANDOM_DRAWS + words) + PROBES + 2 * PROBE_TEXTS, "for this check")
    model, notes = examined(model, table.texts)
    model = model.read_as(head=model.head.as_multi_label()) if multi_label else model
    for note in (*table.warnings, *notes):
        tell(note)
    head = _head(model, table, rules, label_map, tell)
    model = with_cutoffs(model, head, settings.cutoffs, table.texts)
    if source.task.classes and not label_map:
        check_class_order(model, table)
    return judge_rules(model, table.texts, rules, settings.max_texts, settings.seed, report)


def _head(model: LoadedModel, table: Table, rules: Sequence[Rule], label_map: Mapping[str, object], tell: Tell) -> Head:
    """Labels that can tell nothing about the model are ignored, and need not match it."""
    head = model.head
    to_name = is_unnamed(head.classes) and not all(rule.class_name.upper() in head.classes for rule in rules)
    telling = table.labels is None or any(len(own) != 1 for own in table.labels)
    if head.kind == "score" or not (to_name or label_map or (model.open_head and telling)):
        return head
    labelling = label_texts(table, head, label_map, model.log_odds, open_head=model.open_head)
    for note in labelling.notes:
        tell(Note(note.kind, {**note.facts, "of_run": False}) if note.kind == "label_order" else note)
    return labelling.head if to_name else replace(labelling.head, classes=head.classes)


def judge_rules(
    model: LoadedModel, texts: Sequence[str], rules: Sequence[Rule], most: int | None, seed: int, report: Report
) -> Check:
    """Put each rule's words into, or make its edit to, at `most` so many of the texts."""
    head = model.head
    class_ids = [find_class(rule.class_name, head.classes) for rule in rules]
    words_by_rule = [
        [*rule.words, *(word for pattern in rule.patterns for word in matched_words(pattern, texts)[:MATCHES_TESTED])]
        for rule in rules
    ]
    words = list(dict.fromkeys(word for rule_words in words_by_rule for word in rule_words))
    warnings = doubts_about(model, words)
    texts = list(dict.fromkeys(texts))
    order = stream(seed, "checked texts").permutation(len(texts)).tolist()
    answers = _with_words(model, texts, words, order, most, seed, report) if words else []
    tables, rows = [], list[dict[str, Any]]()
    for rule, class_id, rule_words in zip(rules, class_ids, words_by_rule, strict=True):
        effects = {
            word: Effect(head, class_id, answers[2 + words.index(word)], answers[1], answers[0]) for word in rule_words
        }
        if rule.edit:
            shuffled = [texts[row] for row in order]
            effects = {str(rule.edit): Effect(head, class_id, *_with_edit(model, shuffled, rule.edit, most, report))}
        table, known_as = word_table(effects, warnings), {"rule": rule.name, "class": head.classes[class_id]}
        doubts = [*_doubts(rule, [*effects.values()], texts)]
        rows += [known_as | row | {"of_score": head.kind == "score"} for row in _worst(rule, table, doubts)]
        tables.append(table.assign(**known_as)[[*known_as, *table.columns]])
    return Check(gate.worst(row["outcome"] for row in rows), pd.DataFrame(rows), pd.concat(tables, ignore_index=True))


def _with_words(
    model: LoadedModel,
    texts: Sequence[str],
    words: Sequence[str],
    order: list[int],
    most: int | None,
    seed: int,
    report: Report,
) -> list[np.ndarray]:
    """(texts, draws, classes) log-odds: without a word, with random ones, and with each of these words."""
    chosen, others = order[:most], [texts[row][:2000] for row in order[:_POOL_TEXTS]]
    stops = set(default_stop_words(others, usual=False))
    pool = [word for text in others for span in spans(text) if (word := spelling(text[slice(*span)])) not in stops]
    if len(chosen) < 2 or not pool:
        raise ExplainerError("A check needs at least 2 different texts with words in them. Give more texts.")
    # A word goes among a text's first words. A model with a very short limit gets fewer of them.
    beginnings = fitting = _FIRST_WORDS.apply([texts[row] for row in chosen])
    for word in words:
        fitting = fitted(model, fitting, Change("append", word).apply, cuts_start=model.source.task.cuts_start)
    hosts = list(texts)
    for row, beginning, shortened in zip(chosen, beginnings, fitting, strict=True):
        hosts[row] = texts[row] if shortened == beginning else shortened
    _check_read([*filter(None, fitting)], f"the words {listed(words, 3)}", model)
    insertions, answers = Insertions(hosts, seed), []
    arms = [
        insertions.nothing,
        insertions.of_random_word(np.array(pool, dtype=object)),
        *map(insertions.of_word, words),
    ]
    for done, arm in enumerate(arms):
        report("Testing each word", done, len(arms))
        answers.append(unstored_log_odds(model, hosts, [arm], [row for row in chosen if hosts[row]]))
    if not all(np.isfinite(log_odds).all() for log_odds in answers):
        raise ExplainerError("The model's output is not a number for some texts. Save or train it again.")
    return answers


def _with_edit(
    model: LoadedModel, texts: Sequence[str], edit: Change, most: int | None, report: Report
) -> tuple[np.ndarray, np.ndarray]:
    """(texts, 1, classes) log-odds after the edit and before it, for the first texts that it alters.

    A text that is too long is shortened until the model reads all of it, edited. Where a function cuts its texts is
    not known, so one that an added piece leaves unmoved is asked again with its first words alone.
    """
    task, altered = model.source.task, [texts[row] for row in edit.changed(texts)][:most]
    hosts = [*filter(None, fitted(model, altered, edit.apply, cuts_start=task.cuts_start))]
    hosts = [host for host, edited in zip(hosts, edit.apply(hosts), strict=True) if edited != host]
    _check_read(hosts, f"the edit “{edit}”", model)
    after, before = (answers_to(model, side, report) for side in (edit.apply(hosts), hosts))
    if not task.capabilities.has_gradients and edit.kind in ("append", "prepend"):
        unmoved = (np.abs(after - before).max(axis=(1, 2)) < UNMOVED) | task.varies
        beginnings = _FIRST_WORDS.apply(hosts)
        if rows := [row for row in np.flatnonzero(unmoved) if beginnings[row] != hosts[row]]:
            short = [beginnings[row] for row in rows]
            after[rows], before[rows] = (answers_to(model, side, report) for side in (edit.apply(short), short))
    return after, before


def _check_read(hosts: Sequence[str], what: str, model: LoadedModel) -> None:
    if len(hosts) < 2:
        raise gate.Unclear(
            f"The check cannot tell: the model reads only {model.source.max_tokens:,} tokens, and would never reach "
            f"{what} in these texts. Give shorter texts, or a shorter edit."
        )


def _doubts(rule: Rule, effects: Sequence[Effect], texts: Sequence[str]) -> Iterator[Note]:
    """Why a rule may seem to hold though it does not."""
    if rule.word_set and not is_english(texts):
        yield Note("english_words", {"word_set": rule.word_set})
    sides = [side.reshape(-1, side.shape[2]) for effect in effects for side in (effect.edited, effect.control)]
    if np.ptp(np.concatenate(sides), axis=0).max() < UNMOVED:
        yield Note("one_answer")


def _worst(rule: Rule, table: pd.DataFrame, doubts: Sequence[Note]) -> Iterator[dict[str, Any]]:
    """For each limit, the word with the worst outcome, and among those the highest figure."""
    for measure, limit in rule.limits.items():
        low, high, texts = (table[column] for column in _BOUNDS[measure])
        decisions = [gate.against_limit(low[row], high[row], limit, int(texts[row]), doubts) for row in table.index]
        index = np.lexsort((table[measure], [gate.OUTCOMES.index(decision.outcome) for decision in decisions]))[-1]
        yield {
            "measure": measure,
            "limit": limit,
            "word": table["word"][index],
            "value": table[measure][index],
            "low": low[index],
            "high": high[index],
            "texts": texts[index],
            "outcome": decisions[index].outcome,
            "doubts": [{"kind": doubt.kind, **doubt.facts} for doubt in decisions[index].doubts],
            "warnings": table.dropna(subset="warning").set_index("word")["warning"].to_dict(),
            "edit": rule.edit is not None,
        }
