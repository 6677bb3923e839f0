"""An NLI model as a classifier, as transformers' zero-shot pipeline uses it: each class is a hypothesis."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from explainer.core.errors import Cure, ExplainerError, listed
from explainer.model.network.batch import Batch
from explainer.model.network.classifier import Classifier
from explainer.model.network.tokens import Ids, Reader, Tokens, reader
from explainer.model.source import ModelSource
from explainer.texts.pairs import joined

HYPOTHESIS = "This example is {}."
_NO_LIMIT = 10**9


def entailment_of(config: Any) -> int:
    """The index of an NLI model's entailment class."""
    for number, name in config.id2label.items():
        if name.lower().startswith("entail"):
            return int(number)
    classes = listed(config.id2label.values())
    raise ExplainerError(
        f"Zero-shot needs an NLI model, with a class called entailment. This one has {classes}.",
        Cure("zero_shot", "Use one such as facebook/bart-large-mnli, or leave out --zero-shot."),
    )


class ZeroShot(Classifier):
    """A classifier whose logit for a class is the NLI model's logit that the text entails the class's hypothesis.

    A text is tokenized once, up to where a hypothesis would begin. `logits` appends each hypothesis to a copy.
    """

    def __init__(self, network: Any, tokenizer: Any, source: ModelSource) -> None:
        super().__init__(network, tokenizer, source)
        self._entailment = entailment_of(network.config)
        self._sentences = [(source.task.hypothesis or HYPOTHESIS).format(name) for name in source.task.zero_shot]
        pairs = [joined("a", sentence) for sentence in self._sentences]
        pair_tokens = reader(tokenizer, pairs=True)(pairs, None)
        self._hypotheses = [
            _select_tokens(tokens, slice(_second_side_start(tokens, 1), None)) for tokens in pair_tokens
        ]
        self._budget = max(self._budget // len(pairs) // 2, 1)  # a short text is hardly longer than its hypothesis

    def _reader(self) -> Reader:
        return partial(self._read_premises, reader(self.tokenizer, pairs=True))

    def _read_premises(self, read_pairs: Reader, texts: Sequence[str], max_tokens: int | None) -> list[Tokens]:
        """Tokenize each text as the first side of a pair, cut to leave room for the longest hypothesis."""
        room = max_tokens and max_tokens - max(map(len, self._hypotheses))
        cuts_start, premises = self.source.task.cuts_start, []
        # With no limit of the tokenizer's own, which would cut the hypothesis too.
        for text, pair in zip(texts, read_pairs([joined(text, "a") for text in texts], _NO_LIMIT), strict=True):
            kept = np.arange(_second_side_start(pair, len(text.strip())))
            text_positions = kept[pair.offsets[kept, 1] > 0]
            surplus = max(len(kept) - (room or len(kept)), 0)
            kept = np.setdiff1d(
                kept, text_positions[:surplus] if cuts_start else text_positions[len(text_positions) - surplus :]
            )
            leading_spaces = len(text) - len(text.lstrip())
            offsets = pair.offsets[kept] + np.where(pair.offsets[kept, 1:] > 0, leading_spaces, 0)
            premise = _select_tokens(pair, kept)
            read_to = int(offsets.max()) if surplus and not cuts_start else len(text)
            premises.append(Tokens(premise.ids, offsets, read_to, surplus > 0, segments=premise.segments))
        return premises

    def logits(self, batch: Batch) -> torch.Tensor:
        logits = super().logits(batch.followed_by(self._hypotheses, self.pad_id))
        return self._class_logits(logits.unflatten(0, (len(batch.ids), -1)))

    def _plain_logits(self, text: str) -> torch.Tensor:
        (tokens,) = self.tokenize([text])
        places = tokens.offsets[tokens.offsets[:, 1] > 0]
        # We cut a premise once, for the longest hypothesis, so that its words are the same for every class.
        premise = text[places.min() : places.max()] if tokens.truncated else text.strip()
        logits = [self._plain_call(premise, sentence, truncation="only_first") for sentence in self._sentences]
        return self._class_logits(torch.stack(logits))

    def _class_logits(self, logits: torch.Tensor) -> torch.Tensor:
        """Reduce NLI logits (..., classes, NLI labels) to one logit a class, (..., classes)."""
        if self.head.kind == "multi-label":
            return logits[..., self._entailment] - logits[..., -1 if self._entailment == 0 else 0]
        return logits[..., self._entailment]


def _second_side_start(tokens: Tokens, first_characters: int) -> int:
    """The position of the first token of a pair's second side, given the first side's length in characters."""
    return int(np.argmax(tokens.offsets[:, 1] > first_characters))


def _select_tokens(tokens: Tokens, positions: Any) -> Ids:
    return Ids(tokens.ids[positions], segments=None if tokens.segments is None else tokens.segments[positions])
