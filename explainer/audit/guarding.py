"""Rules for CI that one model fails and its repaired copy passes, with floors that a useless model fails."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from explainer.audit.floors import Floors, FloorTexts
from explainer.audit.gate import Outcome, against_limit, worst
from explainer.audit.judging import COLUMNS_OF, Check, judge_rules
from explainer.audit.rules import Floor, Rule, read_rules, rule_for
from explainer.causal.measuring import DOUBLING, NEAR
from explainer.core.errors import ExplainerError
from explainer.core.intervals import FEW_TEXTS, share_interval
from explainer.core.progress import Report
from explainer.core.settings import CHECK_TEXTS, SEED
from explainer.findings.finding import Finding
from explainer.findings.kinds import KINDS
from explainer.model.interface import LoadedModel, Model
from explainer.runs.results import Results

FLOORS = "it still does its job"  # the name of the rule that holds them
MOST_CLASSES = 10  # the largest, which get a floor each
SPARE = 0.01  # that a floor lies lower than the noise of two samples calls for


def guarding_rules(
    results: Results, original: LoadedModel, repaired: LoadedModel, findings: Sequence[Finding], report: Report
) -> dict[str, Rule]:
    """By finding, a rule that the original fails on the run's texts and the repaired model passes, if there is one.

    It limits the share flipped to about the control's. Where the flips cannot tell the two apart, it limits the effect
    to a doubling of the control's odds. No limit comes from what the repair reached.
    """
    texts, guards = results.texts.table["text"].tolist(), {}
    for finding in findings:
        if (replay := rule_for(finding, results.texts.redactor)) is None:
            continue
        limited = {"class": original.head.classes[finding.class_id], "max_effect": round(DOUBLING * finding.unit, 2)}
        (rule,) = read_rules([replay | limited])
        with suppress(ExplainerError):  # a rule that cannot be tried on these texts is no reason to lose the repair
            before, after = (
                judge_rules(model, texts, [rule], CHECK_TEXTS, SEED, report) for model in (original, repaired)
            )
            if guard := _separating(rule, "lost" if KINDS[finding.kind].turns_away else "flipped", before, after):
                guards[finding.id] = guard
    return guards


def _separating(effect_rule: Rule, measure: str, before: Check, after: Check) -> Rule | None:
    """A rule that the original fails and the repaired model passes: on the share `measure` if possible."""
    could_flip = int(after.words[COLUMNS_OF[measure][2]].min())
    has_collapsed = any(doubt["kind"] == "one_answer" for doubts in after.rules["doubts"] for doubt in doubts)
    if has_collapsed or could_flip < FEW_TEXTS:
        return None
    limit = _share_limit(np.nan_to_num(before.words["random_flipped"].max()) if measure == "flipped" else 0, could_flip)
    shares_before, shares_after = (_share_outcome(check, measure, limit) for check in (before, after))
    if (shares_before, shares_after) == ("fail", "pass"):
        return replace(effect_rule, limits={measure: limit})
    effect_separates = measure == "flipped" and (before.outcome, after.outcome) == ("fail", "pass")
    return effect_rule if effect_separates and shares_after != "fail" else None


def _share_limit(control_flipped: float, texts: int) -> float:
    """The lowest limit that a model passes, on so many texts, if it flips NEAR more than the control."""
    highest = share_interval(min(control_flipped + NEAR, 1), texts)[1]
    return min(math.ceil(100 * highest) / 100, 0.99)


def _share_outcome(check: Check, measure: str, limit: float) -> Outcome:
    rows = check.words[list(COLUMNS_OF[measure])].itertuples(index=False)
    return worst(against_limit(low, high, limit, texts).outcome for low, high, texts in rows)


def floor_texts(results: Results) -> FloorTexts:
    """The run's texts as `check` would take them for its floors."""
    labels, counted = results.texts.labels if results.meta.labelled else None, results.counts_for_accuracy
    return FloorTexts.of(results.texts.table["text"].tolist(), labels, np.flatnonzero(counted), SEED)


def floor_rule(results: Results, repaired: Model, class_ids: Sequence[int], report: Report) -> Rule | None:
    """Floors under the repaired model's own figures, for these classes and the largest others.

    Each gets one on its recall or, without enough labelled texts, on its share of the answers. There is no rule unless
    that fails every model that always gives one answer. A run may be a sample in which the classes were made equally
    large. Then its accuracy says nothing of the file's, and a share is weighted back.
    """
    floors, texts = Floors(repaired, floor_texts(results), CHECK_TEXTS, report), results.texts
    sizes, kept = texts.labels.sum(axis=0), list[Floor]()
    in_source = np.average(texts.labels, axis=0, weights=texts.table["weight"]) / np.maximum(sizes / len(texts), 1e-9)

    def under(floor: Floor) -> Floor | None:
        share, count = floors.measured(floor)
        low = share_interval(share, count)[0] if count >= FEW_TEXTS else 0
        least = 2 * low - share - SPARE
        if floor.measure == "share":
            least = low / 2 * min(in_source[results.class_id(str(floor.class_name))], 1)
        least = math.floor(1000 * least) / 1000 if floor.measure == "share" else math.floor(100 * least) / 100
        return replace(floor, least=least) if least > 0 else None

    for class_id in sorted({*class_ids, *np.argsort(-sizes, kind="stable")[:MOST_CLASSES].tolist()}):
        name = results.classes[class_id]
        recall = under(Floor("recall", name, 0)) if results.meta.labelled else None
        kept += filter(None, [recall or under(Floor("share", name, 0))])
    if len(kept) < (1 if results.head.kind == "multi-label" else 2):
        return None
    is_whole = results.meta.labelled and len(texts) == results.meta.data.rows
    accuracy = under(Floor("accuracy", None, 0)) if is_whole else None
    return Rule(FLOORS, [], "", {}, floors=[*filter(None, [accuracy]), *kept])
