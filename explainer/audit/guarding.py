"""A rule for CI that one model fails and its repaired copy passes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from explainer.audit.checking import judge_rules
from explainer.audit.rules import Rule, read_rules, rule_for
from explainer.core.progress import Report
from explainer.core.settings import CHECK_TEXTS, SEED
from explainer.findings.stored import Finding
from explainer.model.interface import Model

WORDS = 3  # of a finding, the commonest
CLEAR_GAP = 0.1  # between the two models' shares flipped, from which the rule limits those; else it limits the effect
_BOUNDS = {"flipped": ["flipped_low", "flipped_high"], "effect": ["low", "high"]}


def guarding_rules(
    original: Model, repaired: Model, texts: Sequence[str], findings: Sequence[Finding], report: Report
) -> dict[str, Rule]:
    """By id, for each finding on which a check of these texts tells the two models apart.

    The limit lies a third of the way up the gap between their intervals, so that other texts give the same outcomes.
    """
    entries = [
        rule_for(replace(one, words=dict(islice(one.words.items(), WORDS))))
        | {"name": one.id, "class": original.head.classes[one.class_id], "max_effect": 0}
        for one in findings
    ]
    rules, found = read_rules(entries), {}
    old, new = (judge_rules(model, texts, rules, CHECK_TEXTS, SEED, report).words for model in (original, repaired))
    for rule, finding in zip(rules, findings, strict=True):
        for measure, (low, high) in _BOUNDS.items():
            fails, passes = old[low][old["rule"] == rule.name].max(), new[high][new["rule"] == rule.name].max()
            limit = math.ceil(100 * (passes + (fails - passes) / 3)) / 100
            if passes < limit < fails and (measure == "effect" or fails - passes > CLEAR_GAP):
                found[finding.id] = replace(rule, name=finding.given_name or finding.name, limits={measure: limit})
                break
    return found
