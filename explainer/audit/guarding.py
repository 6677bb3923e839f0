"""A rule for CI that one model fails and its repaired copy passes."""

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from explainer.audit.gate import Outcome, against_limit, worst
from explainer.audit.judging import Check, judge_rules
from explainer.audit.rules import Rule, read_rules, rule_for
from explainer.causal.measuring import DOUBLING
from explainer.core.errors import ExplainerError
from explainer.core.intervals import FEW_TEXTS, share_interval
from explainer.core.progress import Report
from explainer.core.settings import CHECK_TEXTS, SEED
from explainer.findings.finding import Finding
from explainer.model.interface import LoadedModel
from explainer.texts.privacy import Redactor

NEAR = 0.03  # to the control's share flipped, from which a finding counts as gone


def guarding_rules(
    original: LoadedModel,
    repaired: LoadedModel,
    texts: Sequence[str],
    findings: Sequence[Finding],
    report: Report,
    halved: Collection[str] = (),
) -> dict[str, Rule]:
    """By finding, a rule that the original model fails on these texts and the repaired one passes, if there is one.

    It limits the share flipped to about the control's. Or else it limits the effect to a doubling of the odds, if the
    flips may be gone, or if the finding's id is among those whose flips the proof saw `halved`. No limit comes from
    what the repair reached, so one that fell short gets no rule.
    """
    redactor, guards = Redactor(texts), {}
    for finding in findings:
        if (replay := rule_for(finding, redactor)) is None:
            continue
        limited = {"class": original.head.classes[finding.class_id], "max_effect": round(DOUBLING * finding.unit, 2)}
        (rule,) = read_rules([replay | limited])
        with suppress(ExplainerError):  # a rule that cannot be tried on these texts is no reason to lose the repair
            before, after = (
                judge_rules(model, texts, [rule], CHECK_TEXTS, SEED, report) for model in (original, repaired)
            )
            if guard := _separating(rule, before, after, finding.id in halved):
                guards[finding.id] = guard
    return guards


def _separating(effect_rule: Rule, before: Check, after: Check, halved: bool) -> Rule | None:
    """A rule that the original fails and the repaired model passes: on flips if possible, else on the effect."""
    could_flip = int(after.words["outside"].min())
    has_collapsed = any(doubt["kind"] == "one_answer" for doubts in after.rules["doubts"] for doubt in doubts)
    if has_collapsed or could_flip < FEW_TEXTS:
        return None
    limit = _flip_limit(np.nan_to_num(before.words["random_flipped"].max()), could_flip)
    flips_before, flips_after = _flips_outcome(before, limit), _flips_outcome(after, limit)
    if (flips_before, flips_after) == ("fail", "pass"):
        return replace(effect_rule, limits={"flipped": limit})
    effect_separates = (before.outcome, after.outcome) == ("fail", "pass")
    return effect_rule if effect_separates and (flips_after != "fail" or halved) else None


def _flip_limit(control_flipped: float, texts: int) -> float:
    """The lowest limit that a model passes, on so many texts, if it flips NEAR more than the control."""
    highest = share_interval(min(control_flipped + NEAR, 1), texts)[1]
    return min(math.ceil(100 * highest) / 100, 0.99)


def _flips_outcome(check: Check, limit: float) -> Outcome:
    rows = check.words.itertuples()
    return worst(against_limit(row.flipped_low, row.flipped_high, limit, row.outside).outcome for row in rows)
