"""An NLI model as a classifier, as transformers' zero-shot pipeline uses it: each class is a hypothesis."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from explainer.core.errors import Cure, ExplainerError, listed
from explainer.model.batch import Batch
from explainer.model.classifier import Classifier
from explainer.model.source import ModelSource
from explainer.model.tokens import Ids, Reader, Tokens, reader
from explainer.texts.pairs import joined

HYPOTHESIS = "This example is {}."


def entailment_of(config: Any) -> int:
    for number, name in config.id2label.items():
        if name.lower().startswith("entail"):
            return int(number)
    classes = listed(config.id2label.values())
    raise ExplainerError(
        f"Zero-shot needs an NLI model, with a class called entailment. This one has {classes}.",
        Cure("zero_shot", "Use one such as facebook/bart-large-mnli, or leave out --zero-shot."),
    )


class ZeroShot(Classifier):
    """A text's tokens end where its hypothesis would begin."""

    def __init__(self, network: Any, tokenizer: Any, source: ModelSource) -> None:
        super().__init__(network, tokenizer, source)
        self._entailment = entailment_of(network.config)
        pairs = [joined("a", HYPOTHESIS.format(name)) for name in source.task.zero_shot]
        read = reader(tokenizer, (), pairs=True)(pairs, None)
        self._hypotheses = [_part(one, slice(_second_side(one, 1), None)) for one in read]
        self._budget = max(self._budget // len(pairs) // 2, 1)  # a short text is hardly longer than its hypothesis

    def _reader(self, whole: Sequence[str]) -> Reader:
        return partial(self._read_premises, reader(self.tokenizer, whole, pairs=True))

    def _read_premises(self, read_pairs: Reader, texts: Sequence[str], most: int | None) -> list[Tokens]:
        room = most and most - max(map(len, self._hypotheses))
        found = []
        for text, one in zip(texts, read_pairs([joined(text, "a") for text in texts], None), strict=True):
            kept = np.arange(_second_side(one, len(text.strip())))
            own = kept[one.offsets[kept, 1] > 0]
            cut = own[len(own) - max(len(kept) - (room or len(kept)), 0) :]
            kept = np.setdiff1d(kept, cut)
            offsets = one.offsets[kept] + (one.offsets[kept, 1:] > 0) * (len(text) - len(text.lstrip()))
            part = _part(one, kept)
            found.append(
                Tokens(part.ids, offsets, int(offsets.max()) if len(cut) else len(text), segments=part.segments)
            )
        return found

    def logits(self, batch: Batch) -> torch.Tensor:
        logits = super().logits(batch.followed_by(self._hypotheses, self.pad_id)).unflatten(0, (len(batch.ids), -1))
        if self.head.kind == "multi-label":
            return logits[:, :, self._entailment] - logits[:, :, -1 if self._entailment == 0 else 0]
        return logits[:, :, self._entailment]


def _second_side(tokens: Tokens, first_characters: int) -> int:
    return int(np.argmax(tokens.offsets[:, 1] > first_characters))


def _part(tokens: Tokens, positions: Any) -> Ids:
    return Ids(tokens.ids[positions], segments=None if tokens.segments is None else tokens.segments[positions])
