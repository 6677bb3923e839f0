"""Texts and helpers for comparing a run's stored answers with those of the model's own library."""

import json
from itertools import pairwise

import torch

from explainer.core.heads import probability
from tests import tiny

SHORT = tiny.corpus(40)["text"].tolist()
# Over every limit used here, with another class at each end.
LONG = [f"{first} {'we saw the room today ' * 14}{last}" for first, last in pairwise(SHORT[:21])]


def stored(run):
    return probability(run.results.texts.log_odds)


@torch.no_grad()
def plainly(network, tokenizer, texts, limit=tiny.MAX_TOKENS):
    inputs = (tokenizer(text, truncation=True, max_length=limit, return_tensors="pt") for text in texts)
    return torch.cat([network(**one).logits for one in inputs])


def by_label(replies, classes):
    return [[{entry["label"]: entry["score"] for entry in reply}[name] for name in classes] for reply in replies]


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
