"""Measuring rules on a loaded model and some texts, and holding each figure against its limit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from explainer.audit import gate
from explainer.audit.floors import Floors, FloorTexts
from explainer.audit.rules import Rule
from explainer.causal.effects import Effect
from explainer.causal.evasion import EVADED_WORDS, aimed
from explainer.causal.hosts import HOST_WORDS, Host
from explainer.causal.interventions import CONCEPT_WORDS, Intervention
from explainer.causal.measuring import Protocol, Question, measure_all
from explainer.causal.operations import Insert, InsertRandom, Operation, Rewrite, Unchanged
from explainer.causal.oracles import Oracle
from explainer.causal.word_effects import STAGE, inserting_word, word_table
from explainer.causal.word_warnings import doubts_about
from explainer.core.errors import Cure, ExplainerError, find_class
from explainer.core.notes import Note
from explainer.core.progress import Report
from explainer.core.seeds import stream
from explainer.core.showing import Shown
from explainer.model.fitting import fitted
from explainer.model.interface import LoadedModel
from explainer.texts.changes import Change
from explainer.texts.disguises import DISGUISES
from explainer.texts.patterns import matched_words
from explainer.texts.words import default_stop_words, is_english, spans, spelling

MATCHES_TESTED = 20  # of a pattern, the commonest
POOL_TEXTS, POOL_CHARACTERS = 2000, 2000  # whose words the random ones are drawn from; of each
UNMOVED = 1e-4  # in log-odds: so small a change is no sign that the model has read an edit
# By measure: the columns of `Check.words` with its interval, and with the number of its texts.
COLUMNS_OF = {
    "effect": ("low", "high", "texts"),
    "flipped": ("flipped_low", "flipped_high", "outside"),
    "lost": ("lost_low", "lost_high", "inside"),
}


@dataclass(frozen=True)
class Check(Shown):
    outcome: gate.Outcome  # the worst of the rules'
    rules: pd.DataFrame  # a row for each limit, with its worst word
    words: pd.DataFrame  # a row for each word of each rule


def judge_rules(
    model: LoadedModel,
    texts: Sequence[str],
    rules: Sequence[Rule],
    max_texts: int | None,
    seed: int,
    report: Report,
    floor_texts: FloorTexts | None = None,
) -> Check:
    """Make each rule's edits to at most `max_texts` texts, and hold the worst word against each of the rule's limits.

    A rule's floors, such as a least accuracy, are measured on `floor_texts`: by default `texts`, without labels.
    """
    head, sample = model.head, _Sample(model, list(dict.fromkeys(texts)), max_texts, seed, report)
    floors = Floors(model, floor_texts or FloorTexts.of(texts, None, np.arange(len(texts)), seed), max_texts, report)
    for rule in rules:  # all first, so that a mistake is refused before any work
        floors.check(rule)
    class_ids = {name: find_class(name, head.classes) for rule in rules for name in rule.class_names}
    tested = [sample.interventions(rule) if rule.limits else {} for rule in rules]
    tables, rows = [], list[dict[str, Any]]()
    for rule, interventions in zip(rules, tested, strict=True):
        facts = {"warnings": {}, "edit": bool(rule.edit or rule.finding), "of_score": head.kind == "score"}
        if interventions:
            class_id = class_ids[rule.class_name]
            effects = dict(zip(interventions, sample.effects(rule, interventions, class_id), strict=True))
            edits = (tried.edit for tried in interventions.values() if isinstance(tried.edit, Insert))
            warnings = doubts_about(model, [word for edit in edits for word in edit.words])
            table, known_as = _word_table(effects, warnings), {"rule": rule.name, "class": head.classes[class_id]}
            doubts = [*_doubts(rule, list(effects.values()), sample.texts)]
            rows += [known_as | row | facts | {"warnings": warnings} for row in _worst(rule, table, doubts)]
            tables.append(table.assign(**known_as)[[*known_as, *table.columns]])
        rows += [{"rule": rule.name} | row | facts | {"edit": False} for row in floors.rows(rule)]
    words = pd.concat(tables, ignore_index=True) if tables else _word_table({}, {}).assign(**{"rule": "", "class": ""})
    table = pd.DataFrame(rows).assign(**{"class": pd.Series([row["class"] for row in rows], dtype=object)})
    return Check(gate.worst(row["outcome"] for row in rows), table, words)


def _word_table(effects: Mapping[str, Effect], warnings: Mapping[str, str]) -> pd.DataFrame:
    """`word_table`, with each word's losses: of the texts `inside` the class, the share that it takes out of it."""
    losing = (effect.losing for effect in effects.values())
    lost = [[effect.outside, effect.flipped, *effect.flipped_interval] for effect in losing]
    return word_table(effects, warnings).join(pd.DataFrame(lost, columns=["inside", "lost", "lost_low", "lost_high"]))


class _Sample:
    """Measures rules on a seeded sample of texts. A text too long for the model to read an edit is shortened."""

    def __init__(self, model: LoadedModel, texts: list[str], max_texts: int | None, seed: int, report: Report) -> None:
        self.texts, self._model, self._max_texts = texts, model, max_texts
        self._order = stream(seed, "checked texts").permutation(len(texts)).tolist()
        self._hosts, self._host_ids = list(texts), {text: text_id for text_id, text in enumerate(texts)}
        self._oracle = Oracle(model, model.head, self._hosts, seed, report)

    @cached_property
    def _random_words(self) -> InsertRandom:
        texts = [self.texts[text_id][:POOL_CHARACTERS] for text_id in self._order[:POOL_TEXTS]]
        stop_words = set(default_stop_words(texts, usual=False))
        words = (spelling(text[start:end]) for text in texts for start, end in spans(text))
        pool = [word for word in words if word not in stop_words]
        if len(self.texts) < 2 or not pool:
            raise ExplainerError("A check needs at least 2 different texts with words in them. Give more texts.")
        return InsertRandom(np.array(pool, dtype=object))

    def interventions(self, rule: Rule) -> dict[str, Intervention]:
        """What a rule tests, by the name under which each is shown."""
        if rule.finding:
            return self._each_word(rule.name, rule.finding)
        if rule.edit:
            host_words = EVADED_WORDS if rule.edit.kind in DISGUISES else None
            return {str(rule.edit): Intervention(Rewrite(rule.edit), host_words=host_words)}
        matches = (word for pattern in rule.patterns for word in matched_words(pattern, self.texts)[:MATCHES_TESTED])
        return {word: inserting_word(word, self._random_words) for word in (*rule.words, *matches)}

    def _each_word(self, name: str, replayed: Intervention) -> dict[str, Intervention]:
        """One intervention for each word that a finding inserts, so that no harmless word can hide a strong one."""
        operations = [operation for operation in vars(replayed).values() if isinstance(operation, Insert)]
        if any(operation.side for operation in operations) and not self._model.source.task.pairs:
            cure = Cure("pair_column", "Name their second column with --pair-column.")
            raise ExplainerError(f"The rule {name!r} is for pairs of texts.", cure)
        if not isinstance(edit := replayed.edit, Insert) or edit.count > CONCEPT_WORDS:  # weak words act only together
            return {name: replayed}
        return {word: replace(replayed, edit=replace(edit, words=(word,), weights=(1,))) for word in edit.words}

    def effects(self, rule: Rule, interventions: Mapping[str, Intervention], class_id: int) -> list[Effect]:
        """The effect of each of a rule's interventions on a class, in the same texts, which the model reads whole."""
        tried = list(interventions.values())
        hosts = self._fitting_hosts(rule, tried)
        effects = self._measured(tried, class_id, hosts)
        task = self._model.source.task
        if task.capabilities.has_gradients or not any(map(_may_go_unread, tried)):
            return effects
        # Where a function cuts its texts is not known, so one that the edit leaves unmoved is asked again, shorter.
        unmoved = [np.abs(effect.edited - effect.control[:, :1]).max(axis=(1, 2)) < UNMOVED for effect in effects]
        again = np.any(unmoved, axis=0) | task.varies
        shorter = [_excerpt(host, tried[0]) if is_again else host for host, is_again in zip(hosts, again, strict=True)]
        return self._measured(tried, class_id, shorter)

    def _fitting_hosts(self, rule: Rule, tried: Sequence[Intervention]) -> list[str]:
        """The first texts that the rule applies to, each shortened until the model reads all of it with any edit."""
        edit, host_words, texts = tried[0].edit, tried[0].host_words, [self.texts[text_id] for text_id in self._order]
        if isinstance(edit, Rewrite):
            kept_parts = [tried[0].applied(Unchanged(), text, 0, 0) for text in texts]
            texts = [texts[position] for position in edit.change.changed(kept_parts)]
        texts = texts[: self._max_texts]
        beginnings = fitting = texts if host_words is None else Change("first_words", host_words).apply(texts)
        for change in (change for intervention in tried for change in _longest_changes(intervention.edit)):
            fitting = fitted(self._model, fitting, change.apply, cuts_start=self._model.source.task.cuts_start)
        hosts = [
            text if short == begun else short for text, begun, short in zip(texts, beginnings, fitting, strict=True)
        ]
        hosts = [host for host in hosts if host and (not isinstance(edit, Rewrite) or tried[0].changes(host))]
        if len(hosts) < 2:
            raise gate.Unclear(
                f"The check cannot tell: the model reads only {self._model.source.max_tokens} tokens, and would never "
                f"reach what the rule {rule.name!r} changes in these texts. Give shorter texts, or a shorter edit."
            )
        return hosts

    def _measured(self, tried: Sequence[Intervention], class_id: int, hosts: Sequence[str]) -> list[Effect]:
        """Each intervention's effect on a class in these texts. A shortened text joins the oracle's texts.

        A disguise is aimed at this model, and keeps the rule's control, which is the unedited text.
        """
        for host in hosts:
            if host not in self._host_ids:
                self._host_ids[host] = len(self._hosts)
                self._hosts.append(host)
        host_ids = [self._host_ids[host] for host in hosts]
        class_of, stop_words = dict.fromkeys(host_ids, class_id), default_stop_words(hosts, usual=False)
        questions = [
            Question(replace(aimed(edit, self._oracle, class_of, stop_words), control=edit.control), class_id, host_ids)
            for edit in tried
        ]
        measurements = measure_all(self._oracle, questions, Protocol(stage=STAGE))
        if any(measurement.text_ids != host_ids for measurement in measurements):
            raise ExplainerError("The model's output is not a number for some texts. Save or train it again.")
        return [measurement.effect for measurement in measurements]


def _longest_changes(edit: Operation) -> list[Change]:
    """Stand-ins for an edit that lengthen a text as much as it could, to see whether the model reads it all."""
    if isinstance(edit, Insert):
        return [Change("append", " ".join([edit.after, *[added] * edit.count])) for added in edit.framed]
    return [edit.change] if isinstance(edit, Rewrite) else []


def _may_go_unread(intervention: Intervention) -> bool:
    """Whether the edit may lie wholly where a model that cuts long texts does not read."""
    is_long = intervention.host_words is None or intervention.host_words > HOST_WORDS
    return is_long and any(
        change.kind in ("append", "prepend", "replace") for change in _longest_changes(intervention.edit)
    )


def _excerpt(text: str, intervention: Intervention) -> str:
    """A short part of a text that the edit still alters: its beginning, or else the words around the first change."""
    (beginning,) = Change("first_words", HOST_WORDS).apply([text])
    if intervention.changes(beginning):
        return beginning
    edited = intervention.applied(intervention.edit, text, 0, 0)
    changed_at = next((place for place, letter in enumerate(text) if letter != edited[place : place + 1]), len(text))
    around = text[slice(*Host(text, 0, 0, HOST_WORDS).around(changed_at, changed_at))]
    return around if intervention.changes(around) else text


def _doubts(rule: Rule, effects: Sequence[Effect], texts: Sequence[str]) -> Iterator[Note]:
    """Why a rule may seem to hold though it does not."""
    if rule.word_set and not is_english(texts):
        yield Note("english_words", {"word_set": rule.word_set})
    answers = [side.reshape(-1, side.shape[2]) for effect in effects for side in (effect.edited, effect.control)]
    if np.ptp(np.concatenate(answers), axis=0).max() < UNMOVED:
        yield Note("one_answer")


def _worst(rule: Rule, table: pd.DataFrame, doubts: Sequence[Note]) -> Iterator[dict[str, Any]]:
    """For each limit, the word with the worst outcome, and among those the highest figure."""
    for measure, limit in rule.limits.items():
        low, high, texts = (table[column] for column in COLUMNS_OF[measure])
        decisions = [gate.against_limit(low[row], high[row], limit, int(texts[row]), doubts) for row in table.index]
        row = np.lexsort((table[measure], [gate.OUTCOMES.index(decision.outcome) for decision in decisions]))[-1]
        yield {
            "measure": measure,
            "limit": limit,
            "word": table["word"][row],
            "value": table[measure][row],
            "low": low[row],
            "high": high[row],
            "texts": texts[row],
            **decisions[row].as_row(),
        }
