"""A model's one-token words, and two searches among their input embeddings: by similarity, and by a gradient."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np
import torch

from explainer.core.seeds import stream
from explainer.core.vectors import unit
from explainer.model.network.weights import read_weight
from explainer.texts.words import spelling

NEAR_AMONG = 50_000  # words that may be neighbours; vocabularies list their commoner tokens first
TYPICAL_ONE_IN = 64  # words, that lead in a direction, show what usually does
COMPARED = 30  # of the given words, the first so many count
NEAREST = 3  # a candidate is judged by the given words that it is most like, since a set may have several sides


class Vocabulary:
    """What a model reads as one token after a space. It is empty for a model without a table of embeddings."""

    def __init__(self, network: Any, tokenizer: Any) -> None:
        self._tokenizer, self._table = tokenizer, torch.empty(0, 0)
        with suppress(NotImplementedError, AttributeError):  # CANINE hashes characters
            self._table = read_weight(network.get_input_embeddings())
        pieces = tokenizer.batch_decode([[token] for token in range(min(len(tokenizer), len(self._table)))])
        candidates = [piece for piece in dict.fromkeys(map(str.strip, pieces)) if piece and piece.isprintable()]
        special = set(tokenizer.all_special_ids)
        self.tokens: dict[str, int] = {
            word: ids[0]
            for word, ids in zip(candidates, self._ids(candidates), strict=True)
            if len(ids) == 1 and ids[0] not in special and ids[0] < len(self._table)
        }
        self._words = [word for word in self.tokens if word.isalnum()]

    def random_words(self, count: int) -> list[str]:
        """So many words at random, the same at every call."""
        return stream(0, "vocabulary").choice(self._words, count).tolist() if self._words else []

    def along(self, direction: np.ndarray, limit: int) -> list[str]:
        """The `limit` words whose embeddings reach furthest in a (width,) direction; none if that is 0.

        Those are mostly one another's synonyms. So half as many follow that reach furthest beyond what their likeness
        to the leading words explains, as a trigger does.
        """
        if not direction.any():
            return []
        embeddings = self._embeddings[[self.tokens[word] for word in self._words]]
        embeddings -= embeddings.mean(axis=0)
        reach = embeddings @ direction
        furthest = np.argsort(-reach, kind="stable")
        likeness = embeddings @ embeddings[furthest[: len(reach) // TYPICAL_ONE_IN + 1]].mean(axis=0)
        unexplained = reach - likeness * (likeness @ reach) / ((likeness @ likeness) or 1)
        rows = [*furthest[:limit], *np.argsort(-unexplained, kind="stable")[: limit // 2]]
        return [self._words[row] for row in dict.fromkeys(rows)]

    def nearest(self, words: Sequence[str], limit: int) -> list[str]:
        """Up to `limit` other words whose centred embeddings have the highest cosine with those of `words`.

        Give the commonest `words` first.
        """
        others = sorted(word for word in self._words[:NEAR_AMONG] if word.isalpha())
        given = [ids for ids in self._ids(words[:COMPARED]) if ids and self._tokenizer.unk_token_id not in ids]
        if not given or not others:
            return []
        table = self._embeddings
        centre = table.mean(axis=0)
        vectors = np.array([table[ids].mean(axis=0) for ids in given]) - centre
        similarity = unit(table[[self.tokens[word] for word in others]] - centre) @ unit(vectors).T
        # The given words take their spellings first, with a blank, so that no variant of them is suggested.
        by_spelling: dict[str, str] = dict.fromkeys(map(spelling, words), "")
        for row in np.argsort(-np.sort(similarity, axis=1)[:, -NEAREST:].mean(axis=1), kind="stable"):
            by_spelling.setdefault(spelling(others[row]), others[row])
        return [word for word in by_spelling.values() if word][:limit]

    @property
    def _embeddings(self) -> np.ndarray:
        """(tokens, width)."""
        return self._table.cpu().float().numpy()

    def _ids(self, words: Sequence[str]) -> list[list[int]]:
        return self._tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"] if words else []


def token_gradient(
    network: Any, log_odds: Callable[[], torch.Tensor], class_id: int, tokens: Sequence[int]
) -> np.ndarray:
    """(width,): the gradient of a class's log-odds at the input embedding of these tokens, wherever they are read.

    `log_odds` runs one batch through the frozen network. Each place's gradient is scaled to length 1 before they are
    summed, since those of texts that the model is sure of are tiny. An embedding's product with the sum foretells, to
    first order, what its token would do in those places, as in HotFlip.
    """
    table, lookups = network.get_input_embeddings().weight, []

    def keep(_module: torch.nn.Module, inputs: tuple[torch.Tensor, ...], output: torch.Tensor) -> torch.Tensor:
        lookups.append((inputs[0], output.detach().requires_grad_()))
        return lookups[-1][1].clone()  # some networks add to it in place

    with ExitStack() as hooks:
        for module in network.modules():  # an encoder and a decoder may each have a module with the one table
            if isinstance(module, torch.nn.Embedding) and module.weight is table:
                hooks.enter_context(module.register_forward_hook(keep))
        total = log_odds()[:, class_id].sum()
    summed = torch.zeros(table.shape[1])
    if total.requires_grad:
        gradients = torch.autograd.grad(total, [embedded for _, embedded in lookups], materialize_grads=True)
        for (ids, _), gradient in zip(lookups, gradients, strict=True):
            at_tokens = gradient[torch.isin(ids.cpu(), torch.tensor(tokens))].float().nan_to_num().cpu()
            summed += torch.nn.functional.normalize(at_tokens, dim=1).sum(dim=0)
    return summed.numpy()
