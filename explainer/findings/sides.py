"""For a model that reads pairs: how often one side alone gets the pair's answer."""

import numpy as np

from explainer.causal.operations import KeepSide
from explainer.causal.oracles import Request
from explainer.core.seeds import stream
from explainer.findings.budget import Budget
from explainer.runs.results import Results
from explainer.texts.pairs import SIDES

MOST_PAIRS = 200
BUDGET_SHARE = 0.04


def sides_alone(results: Results, budget: Budget) -> dict[str, list[float]]:
    """By side: the share of held-out pairs whose answer it gets alone, and the share that another pair's would get."""
    held_out = np.flatnonzero(results.texts.held_out & results.texts.answered)
    text_ids = stream(results.settings.seed, "sides").permutation(held_out)[:MOST_PAIRS].tolist()
    requests = [[Request(KeepSide(side), None, [text_id]) for side in SIDES] for text_id in text_ids]
    with budget.until(budget.share_spent + BUDGET_SHARE):
        answers = budget.ask("Trying each side alone", requests)
    if not answers:
        return {}
    of_whole_pairs, shares = results.texts.predicted[text_ids[: len(answers)]], dict[str, list[float]]()
    for side, log_odds in zip(SIDES, np.array(answers)[:, :, 0, 0].swapaxes(0, 1), strict=True):
        same = (results.head.decide(log_odds)[:, None] == of_whole_pairs).all(axis=2)  # (sides, whole pairs)
        shares[side] = [float(same.diagonal().mean()), float(same.mean())]
    return shares
