"""A rule for CI that one model fails and its repaired copy passes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from explainer.audit.checking import Check, judge_rules
from explainer.audit.gate import Outcome, against_limit, worst
from explainer.audit.rules import Rule, read_rules, rule_for
from explainer.core.intervals import FEW_TEXTS, share_interval
from explainer.core.progress import Report
from explainer.core.settings import CHECK_TEXTS, SEED
from explainer.findings.stored import DOUBLING, Finding
from explainer.model.interface import LoadedModel
from explainer.texts.privacy import Redactor

WORDS = 3  # of a finding, the commonest
NEAR = 0.03  # to the control's share flipped, from which a finding counts as gone


def guarding_rules(
    original: LoadedModel, repaired: LoadedModel, texts: Sequence[str], findings: Sequence[Finding], report: Report
) -> dict[str, Rule]:
    """By finding, a rule that the original model fails on these texts and the repaired one passes, if there is one.

    It limits the share flipped to about the control's, or else the effect to a doubling of the odds. No limit comes
    from what the repair reached, so one that fell short gets no rule.

    The rules go into the user's repository, so they hold nothing that only a few of the texts do.
    """
    redactor, guards = Redactor(texts), {}
    for finding in findings:
        public = finding.redacted(redactor)
        if not public.words and finding.kind != "form":
            continue
        tested = rule_for(replace(public, words=dict(islice(public.words.items(), WORDS))))
        named = {"name": public.given_name or public.name, "class": original.head.classes[finding.class_id]}
        (rule,) = read_rules([tested | named | {"max_effect": round(DOUBLING * (finding.score_unit or 1), 2)}])
        before, after = (judge_rules(model, texts, [rule], CHECK_TEXTS, SEED, report) for model in (original, repaired))
        # An edit is checked against the texts as they were, so then only the finding has a control that flips any.
        control_flipped = np.nanmax([finding.random_flipped, *before.words["random_flipped"]])
        could_flip = int(after.words["outside"].min())
        limit = _flip_limit(control_flipped, could_flip)
        flips = _flips_outcome(before, limit), _flips_outcome(after, limit)
        halved = after.words["flipped"].max() < before.words["flipped"].max() / 2
        if flips == ("fail", "pass"):
            guards[finding.id] = replace(rule, limits={"flipped": limit})
        elif (
            (before.outcome, after.outcome) == ("fail", "pass")
            and could_flip >= FEW_TEXTS
            and (flips[1] != "fail" or halved)
        ):
            guards[finding.id] = rule
    return guards


def _flip_limit(control_flipped: float, texts: int) -> float:
    """The lowest limit that a model passes, on so many texts, if it flips NEAR more than the control."""
    highest = share_interval(min(control_flipped + NEAR, 1), max(texts, 1))[1]
    return min(math.ceil(100 * highest) / 100, 0.99)


def _flips_outcome(check: Check, limit: float) -> Outcome:
    rows = check.words.itertuples()
    return worst(against_limit(row.flipped_low, row.flipped_high, limit, row.outside).outcome for row in rows)
