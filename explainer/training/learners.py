"""The two ways to train: which weights learn, how fast, and from which loss."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from explainer.core.progress import Report
from explainer.model.network.classifier import Classifier
from explainer.model.network.hooks import first_token_only
from explainer.model.network.products import quick_products
from explainer.training.bases import head_modules
from explainer.training.examples import Examples
from explainer.training.frozen import FrozenStates
from explainer.training.recipe import PAPER_RATES, WARM_UP, Recipe

POOL = 32  # batches whose texts are sorted by length together


class Learner(Protocol):
    """One way to train, as the training loop needs it."""

    optimiser: torch.optim.Optimizer
    cache_bytes: int  # what `prepare` has yet to write

    def prepare(self, report: Report) -> None:
        """Do the work that all epochs share."""

    def batches(self, rng: np.random.Generator) -> list[np.ndarray]:
        """One epoch's batches, each an array of text positions."""

    def step(self, rows: np.ndarray, progress: float) -> float:
        """Learn from these texts, at this share of the way through, and give their mean loss."""


def _chunks(order: np.ndarray, size: int) -> list[np.ndarray]:
    return np.split(order, range(size, len(order), size))


class FineTune:
    """AdamW on all but the word embeddings, with a rate that warms up and then falls to 0."""

    cache_bytes = 0

    def __init__(self, classifier: Classifier, batch_size: int, rates: Sequence[float]) -> None:
        """`rates` are the peak learning rates of the body and of the head. It needs `teach` before its first step."""
        self.classifier, self.batch_size, self.rates = classifier, batch_size, rates
        self.unread = classifier.unread
        model = classifier.network
        # The embeddings are much of a small model's weights, and a few thousand texts touch few of them.
        model.requires_grad_(True).get_input_embeddings().requires_grad_(False)
        head = [weight for module in head_modules(model) for weight in module.parameters()]
        body = [weight for weight in model.base_model.parameters() if weight.requires_grad]
        head = [weight for weight in head if weight.requires_grad and model.base_model is not model]  # T5 is all body
        self.weights = body + head
        self.optimiser: torch.optim.Optimizer = torch.optim.AdamW([{"params": body}, {"params": head}], fused=True)

    def teach(self, texts: Sequence[str], targets: np.ndarray) -> Self:
        """Learn from these texts from now on. `targets` is (texts, classes)."""
        self.ids = self.classifier.token_ids(texts)
        self.targets = torch.as_tensor(targets, dtype=torch.float32, device=self.classifier.device)
        return self

    def prepare(self, report: Report) -> None:
        """Nothing is frozen, so the epochs share no work."""

    def batches(self, rng: np.random.Generator) -> list[np.ndarray]:
        """Shuffled batches of texts of similar length, which saves most of the padding."""
        lengths = np.array([len(ids) for ids in self.ids])
        pools = _chunks(rng.permutation(len(lengths)), POOL * self.batch_size)
        order = np.concatenate([pool[np.argsort(lengths[pool], kind="stable")] for pool in pools])
        batches = _chunks(order, self.batch_size)
        return [batches[index] for index in rng.permutation(len(batches))]

    def step(self, rows: np.ndarray, progress: float) -> float:
        for group, rate in zip(self.optimiser.param_groups, self.rates, strict=True):
            group["lr"] = rate * min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))
        with quick_products(self.classifier.device, self.classifier.source.precision, self.classifier.width):
            total = self.classifier.within_memory(lambda: self._learn(rows))
        torch.nn.utils.clip_grad_norm_(self.weights, 1.0, foreach=self.classifier.device.type != "mps")
        self.optimiser.step()
        return total

    def loss(self, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """The cross-entropy, summed over the texts."""
        is_multi_label = self.classifier.head.kind == "multi-label"
        loss = functional.binary_cross_entropy_with_logits if is_multi_label else functional.cross_entropy
        return loss(logits, targets, reduction="sum")

    def _learn(self, rows: np.ndarray) -> float:
        """Accumulate a batch's gradients in parts that fit the token budget, and return its mean loss."""
        self.optimiser.zero_grad()
        total = 0.0
        for part in self.classifier.batches([self.ids[row] for row in rows], alike=0):
            with first_token_only(self.unread):
                logits = self.classifier.logits(part)
            share = self.loss(logits, self.targets[rows[part.rows]]) / len(rows)
            share.backward()
            total += share.item()
        return total


class PaperTraining:
    """The paper's section 4.3: plain SGD on the last block and the dense layers, with one-hot binary cross-entropy."""

    def __init__(self, classifier: Classifier, examples: Examples, recipe: Recipe, folder: Path) -> None:
        self.model, self.batch_size = classifier.network, recipe.batch_size
        self.frozen = FrozenStates(classifier, classifier.token_ids(examples.texts), folder / "frozen.f16")
        self.cache_bytes = self.frozen.missing_bytes
        self.labels = torch.as_tensor(examples.labels, dtype=torch.float32, device=classifier.device)
        self.model.requires_grad_(False)
        learning = {"block": self.model.bert.encoder.layer[-1], **self.model.head}
        groups = [
            {"params": part.requires_grad_().parameters(), "lr": PAPER_RATES[name]} for name, part in learning.items()
        ]
        self.optimiser: torch.optim.Optimizer = torch.optim.SGD(groups)

    def prepare(self, report: Report) -> None:
        self.frozen.fill(report)

    def batches(self, rng: np.random.Generator) -> list[np.ndarray]:
        return _chunks(rng.permutation(len(self.labels)), self.batch_size)

    def logits(self, rows: Sequence[int]) -> torch.Tensor:
        lengths = [len(self.frozen.ids[row]) for row in rows]
        return self.model.classify(_first_tokens(self.model.bert.encoder.layer[-1], self.frozen.read(rows), lengths))

    def step(self, rows: np.ndarray, progress: float) -> float:
        loss = functional.binary_cross_entropy_with_logits(self.logits(rows.tolist()), self.labels[rows])
        loss.backward()
        self.optimiser.step()
        self.optimiser.zero_grad()
        return loss.item()


def _first_tokens(block: Any, tokens: torch.Tensor, lengths: list[int]) -> torch.Tensor:
    """(texts, width): a BERT block's output for each text's first token, from its (tokens, width) input.

    With one query a text, the key and value maps can be applied to the query and to the attention's result instead
    of to every token. The keys' bias shifts all of a query's scores alike, and so drops out.
    """
    attention = block.attention.self
    heads, size = attention.num_attention_heads, attention.attention_head_size
    hidden = pad_sequence(list(tokens.split(lengths)), batch_first=True)
    padding = torch.arange(hidden.shape[1]) >= torch.tensor(lengths)[:, None]
    queries = attention.query(hidden[:, 0]).view(-1, heads, size)
    probes = torch.einsum("bhs,hsw->bhw", queries, attention.key.weight.view(heads, size, -1))
    scores = (probes @ hidden.mT / size**0.5).masked_fill(padding[:, None].to(hidden.device), -torch.inf)
    attention_weights = attention.dropout(scores.softmax(dim=2))
    values = torch.einsum("bhw,hsw->bhs", attention_weights @ hidden, attention.value.weight.view(heads, size, -1))
    values = values + attention_weights.sum(dim=2, keepdim=True) * attention.value.bias.view(heads, size)
    attended = block.attention.output(values.flatten(1), hidden[:, 0])
    return block.output(block.intermediate(attended), attended)
