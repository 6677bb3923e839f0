"""Can the model be evaded? A suite of edits that keep a text's meaning, aimed as an evader would aim them."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from explainer.causal.controls import control_words
from explainer.causal.effects import LEVEL
from explainer.causal.hosts import Host, readable_words
from explainer.causal.interventions import Intervention
from explainer.causal.measuring import Protocol, Question, measure_all
from explainer.causal.operations import Disguise, Rewrite, Unchanged, Without
from explainer.causal.oracles import Oracle, Request, RunOracle
from explainer.causal.what_if import Outcome, WhatIf, outcomes_of, store_if_possible, what_if
from explainer.core.errors import ExplainerError, whole_number
from explainer.core.intervals import share_interval
from explainer.core.progress import Report
from explainer.core.seeds import stream
from explainer.model.interface import Model, announce_calls
from explainer.runs.results import Results
from explainer.texts.changes import Change
from explainer.texts.disguises import DISGUISES, disguised
from explainer.texts.words import is_english, spans, spelling
from store.measures import Measure, reader

EVADED_WORDS = 40  # of each text that are kept, since aiming takes a call for each
AIMED_SHARE = 1 / 3  # of a text's words, that are disguised
USUAL_TEXTS = 128  # of all classes together
PAID_CALLS = 1000  # for a function whose run has not tried the suite
FEWEST_TEXTS = 5  # on which a weakness may rest
WEAK = 0.05  # the share lost, which a weakness must clearly exceed
STAGE = "Trying to evade the model"
PADDING = "By the way, I wrote this on a Tuesday afternoon at the bus stop, and sent it from my phone."
SUITE_EDITS = (*DISGUISES, "capitals", "no-punctuation", "no-accents", "padding")
_EDITS = len(SUITE_EDITS) + len(DISGUISES) + 1  # calls for a text, beside those that aim: each edit, its control, none

SUITE = Measure("evasion", reader(list[WhatIf]))


@dataclass(frozen=True)
class Weakness:
    """An edit of the suite that clearly takes a class away from texts that had it."""

    tried: WhatIf
    class_id: int | None  # None stands for all classes together, where each has too few texts
    texts: int
    lost: float
    low: float
    high: float
    random_lost: float | None  # if the edit is aimed: by the same edit of as many random words


def suite_changes(results: Results) -> dict[str, Change]:
    """The suite's edits by name. In a language other than English, the padding is of the run's common neutral words."""
    padding = (
        PADDING
        if is_english(results.texts.read)
        else " ".join(filter(results.texts.redactor.is_common, control_words(results)))
    )
    others = Change("case", "upper"), Change("drop", "punctuation"), Change("drop", "accents")
    changes = [*(Change(kind, True) for kind in DISGUISES), *others, Change("append", padding or PADDING)]
    return dict(zip(SUITE_EDITS, changes, strict=True))


def disguise_of(intervention: Intervention) -> str | None:
    """The kind of disguise that an intervention puts on words, if it does."""
    edit = intervention.edit
    return edit.change.kind if isinstance(edit, Rewrite) and edit.change.kind in DISGUISES else None


def aimed(
    intervention: Intervention, oracle: Oracle, class_of: Mapping[int, int], stop_words: Collection[str] = ()
) -> Intervention:
    """A disguise of only the words that the oracle's model relies on, with as many random words as its control.

    `class_of` has, by the id of each host, the class whose answer is to change. Any other edit comes back as it is.
    """
    if (kind := disguise_of(intervention)) is None:
        return intervention
    relied_on, at_random = {}, {}
    for text_id, words in by_reliance(oracle, intervention.host_words, class_of, stop_words).items():
        count, changeable = (
            math.ceil(AIMED_SHARE * len(words)),
            [word for word in words if DISGUISES[kind](word) != word],
        )
        relied_on[text_id] = changeable[:count]
        at_random[text_id] = stream(oracle.seed, "evasion", text_id).permutation(sorted(changeable))[:count].tolist()
    return replace(intervention, edit=Disguise(kind, relied_on), control=Disguise(kind, at_random), start=Unchanged())


def _words(text: str, host_words: int | None, stop_words: Collection[str]) -> list[str]:
    """The different words of a host, the longest first. Stop words count only if it has no others."""
    kept = Host(text, 0, 0, host_words).cut.apply(text)
    words = sorted(dict.fromkeys(spelling(kept[start:end]) for start, end in spans(kept)), key=len, reverse=True)
    return [word for word in words if word not in stop_words] or words


def by_reliance(
    oracle: Oracle, host_words: int | None, class_of: Mapping[int, int], stop_words: Collection[str]
) -> dict[int, list[str]]:
    """By host, its words: first those whose deletion takes its answer furthest towards changing."""
    words_of = {text_id: _words(oracle.texts[text_id], host_words, stop_words) for text_id in class_of}
    groups = [
        [
            Request(Unchanged(), host_words, [text_id]),
            *(Request(Without(word), host_words, [text_id]) for word in words),
        ]
        for text_id, words in words_of.items()
    ]
    for (text_id, words), (whole, *without) in zip(words_of.items(), oracle.ask(STAGE, groups), strict=True):
        class_id = class_of[text_id]
        sign = 1 if oracle.head.decide(whole[0])[0, class_id] else -1
        order = np.argsort([sign * answer[0, 0, class_id] for answer in without], kind="stable")
        words_of[text_id] = [words[position] for position in order]
    return words_of


def tried_edits(
    results: Results, model: Model, change: Change | None, max_texts: int | None, report: Report
) -> list[WhatIf]:
    """The whole suite if `change` is None; otherwise one of its disguises, or the user's own edit."""
    max_texts = None if max_texts is None else whole_number("The number of texts", max_texts, least=2)
    if change and change.kind not in DISGUISES:
        return [what_if(results, model, change, max_texts, report)]
    suite = stored_suite(results) if max_texts is None else None
    if not suite:
        calls = PAID_CALLS if results.task.capabilities.costs_money and max_texts is None else math.inf
        most_texts = min(max_texts or USUAL_TEXTS, len(results.texts))
        announce_calls(results.task, int(min(calls, most_texts * (_EDITS + EVADED_WORDS))), "for the evasion suite")
        suite = try_suite(
            results, RunOracle(results, model, report, announced=True, must_store=False), most_texts, calls
        )
    if not (chosen := [tried for tried in suite if change is None or tried.name == change.kind]):
        raise ExplainerError("Fewer than 2 of this run's texts can be edited in that way. Try another edit.")
    return chosen


def try_suite(results: Results, oracle: Oracle, most_texts: int, calls: float = math.inf) -> list[WhatIf]:
    """Try the suite on as many texts as those `calls` surely pay for. It is stored, unless a larger trial is."""
    host_words, stop_words = readable_words(results, EVADED_WORDS), set(results.settings.stop_words or ())
    class_of = {}
    for text_id, class_id in _classes_in_turns(results)[:most_texts]:
        if (calls := calls - _EDITS - len(_words(results.texts.read[text_id], host_words, stop_words))) >= 0:
            class_of[text_id] = class_id
    tried = []
    for name, change in suite_changes(results).items():
        intervention = aimed(Intervention(Rewrite(change), host_words=host_words), oracle, class_of, stop_words)
        hosts = [text_id for text_id in class_of if intervention.changes(oracle.texts[text_id], text_id)]
        (measurement,) = measure_all(oracle, [Question(intervention, 0, hosts)], Protocol(stage=STAGE))
        if len(measurement.text_ids) > 1:
            tried.append(
                WhatIf(
                    name,
                    {change.kind: change.value},
                    outcomes_of(results, measurement, class_of if name in DISGUISES else None),
                )
            )
    if _size(tried) > _size(stored_suite(results) or []):
        store_if_possible(results, SUITE.holding(tried))
    return tried


def _size(suite: Sequence[WhatIf]) -> int:
    return max((tried.texts for tried in suite), default=0)


def _classes_in_turns(results: Results) -> list[tuple[int, int]]:
    """(text, its class) for each text that the model gives one. A rare class comes up as often as a common one."""
    texts = results.texts
    order = stream(results.settings.seed, "evaded texts").permutation(len(texts))
    order = order[np.argsort(~texts.held_out[order], kind="stable")]  # a model may know the others by heart
    by_class = [
        [(text_id, class_id) for text_id in order[(given & texts.answered)[order]].tolist()]
        for class_id, given in enumerate(texts.predicted.T)
    ]
    class_of: dict[int, int] = {}
    for text_id, class_id in filter(None, (pair for turn in zip_longest(*by_class) for pair in turn)):
        class_of.setdefault(text_id, class_id)
    return list(class_of.items())


def stored_suite(results: Results) -> list[WhatIf] | None:
    return results.extras.read(SUITE)


def weaknesses(suite: Sequence[WhatIf]) -> list[Weakness]:
    """For each edit that clearly loses texts, the class that it surely loses most of. The worst edit comes first."""

    def pooled(tried: WhatIf, class_id: int | None, outcomes: Sequence[Outcome]) -> Weakness:
        texts = sum(outcome.inside for outcome in outcomes)
        lost = sum(outcome.inside * (outcome.lost or 0) for outcome in outcomes) / texts
        by_chance = sum(outcome.inside * (outcome.random_lost or 0) for outcome in outcomes) / texts
        random_lost = by_chance if tried.name in DISGUISES else None
        return Weakness(tried, class_id, texts, lost, *share_interval(lost, texts), random_lost)

    def worst(tried: WhatIf) -> Weakness | None:
        outcomes = [outcome for outcome in tried.outcomes if outcome.inside]
        by_class = (pooled(tried, outcome.class_id, [outcome]) for outcome in outcomes)
        clear = [weakness for weakness in by_class if _is_clear(weakness, len(outcomes))]
        if not clear and 0 < sum(outcome.inside for outcome in outcomes) <= tried.texts:  # no text counts twice
            clear = [weakness for weakness in [pooled(tried, None, outcomes)] if _is_clear(weakness, 1)]
        return max(clear, key=lambda weakness: weakness.low, default=None)

    return sorted(filter(None, map(worst, suite)), key=lambda weakness: -weakness.low)


def _is_clear(weakness: Weakness, among: int) -> bool:
    """Whether more than WEAK is lost, by a binomial test that allows for being the worst of so many classes."""
    from scipy.special import bdtrc

    p_value = bdtrc(round(weakness.lost * weakness.texts) - 1, weakness.texts, WEAK)
    return weakness.texts >= FEWEST_TEXTS and p_value * among < (1 - LEVEL) / 2


def randomly_applied(intervention: Intervention, text: str, draw: int, seed: int) -> str:
    """A text after an intervention's edit. A disguise goes on a random part of its words, since any may be aimed at."""
    if kind := disguise_of(intervention):
        rng = stream(seed, "disguised words", draw)
        share = rng.uniform(AIMED_SHARE, 1)
        return disguised(text, kind, {spelling(text[start:end]) for start, end in spans(text) if rng.random() < share})
    return intervention.applied(intervention.edit, text, draw, seed)
