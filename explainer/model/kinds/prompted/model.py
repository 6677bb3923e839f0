"""A language model and a prompt as a classifier: a class's logit is its answer's log-probability."""

import copy
import inspect
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from transformers.cache_utils import DynamicCache, DynamicLayer

from explainer.core.errors import Cure, ExplainerError, listed
from explainer.core.heads import Head, no_score
from explainer.core.notes import Note
from explainer.model.agreement import FLOAT32_TOLERANCE, probe_texts
from explainer.model.fitting import fitted
from explainer.model.kinds.prompted.answers import Spelling, Spellings, unusual_spellings
from explainer.model.kinds.prompted.generation import NEW_TOKENS, Written, decoder_start, generate
from explainer.model.kinds.prompted.prompts import Prompt, filled_in
from explainer.model.network.batch import Batch, padded
from explainer.model.network.checks import answers_otherwise, refusing_failures
from explainer.model.network.classifier import Classifier
from explainer.model.network.hooks import is_encoder_decoder
from explainer.model.network.tokens import Ids, Reader, Tokens
from explainer.model.source import ModelSource
from explainer.model.task import TEXT
from explainer.texts.sampling import spread_over

AUTO_TEXTS, AUTO_ANSWERS, AUTO_SHARE = 200, 6, 0.03  # that are asked; at most; of the texts, that each must lead
OUTSIDE_TEXTS, OUTSIDE_WORDS = 48, 3
MOST_OUTSIDE = 0.98  # of the probability; with more outside the answers, the model is not answering the question
GENERATED_TEXTS = 6  # on which our answers are compared with those of `generate`
_CANDIDATES = 50  # of a text's likeliest tokens


class Prompted(Classifier):
    def __init__(self, network: Any, tokenizer: Any, source: ModelSource) -> None:
        super().__init__(network, tokenizer, source)
        task = source.task
        self._prompt = Prompt(tokenizer, task.framed or "", task.framed != task.prompt, task.pairs)
        if task.score:
            raise no_score(max(len(task.answers), 2))
        ending = "" if is_encoder_decoder(network.config) else self._prompt.ending
        self._spellings = Spellings.of(tokenizer, task.answers, ending, task.written)
        self._after = max(map(len, self._spellings.stems), default=0)
        if self._prompt.length + self._after + 8 > (source.max_tokens or 0):
            raise ExplainerError(
                f"The prompt takes {self._prompt.length:,} of the {source.max_tokens:,} tokens that this model reads, "
                "which leaves no room for a text. Shorten it."
            )
        taken = inspect.signature(network.forward).parameters
        self._cache_argument = next((name for name in ("cache", "past_key_values") if name in taken), "")  # by version
        self._start = None if task.uncached or is_encoder_decoder(network.config) else self._read_start()
        self.unread = []

    def _reader(self) -> Reader:
        def read(texts: Sequence[str], most: int | None) -> list[Tokens]:
            skipped = 0 if self._start is None else len(self._prompt.start)
            return self._prompt.read(texts, (most or 0) - self._after, skipped)

        return read

    def _counted(self, tokens: Tokens) -> np.ndarray:
        return tokens.offsets[:, 1] > 0

    def read_as(self, **changes: Any) -> "Prompted":
        if changes.get("head", self.head).kind == "multi-label":
            cure = Cure("multi_label", "Leave out --multi-label, and make a run for each label, with yes and no.")
            raise ExplainerError("A prompt's answers exclude each other, so a text cannot have several.", cure)
        return super().read_as(**changes)

    def for_tuning(self) -> "Prompted":
        other = super().for_tuning()
        other._start = None  # its keys and values would change with the weights
        return other

    def _read_start(self) -> DynamicCache | None:
        """The keys and values of what precedes every text. None if the model's memory is of another kind.

        A sliding window or a recurrent state would count the padding between a text and its answer.
        """
        cache, empty = DynamicCache(config=self.network.config), DynamicCache(config=self.network.config)
        slides = "local" in getattr(self.network.config, "attention_layers", ())  # GPT-Neo's cache does not say so
        if not self._cache_argument or slides or any(type(layer) is not DynamicLayer for layer in cache.layers):
            return None
        with self.borrowed(whole=True), torch.inference_mode(False), torch.no_grad():
            ids = padded([self._prompt.start or [self.pad_id]], 0, self.device)
            self._ask(ids.new_zeros(1, 1), cache, input_ids=ids, attention_mask=torch.ones_like(ids))
        return None if cache.get_seq_length() != ids.shape[1] else cache if self._prompt.start else empty

    def logits(self, batch: Batch) -> torch.Tensor:
        spellings, (first, later) = self._spellings, self._log_probabilities(batch, self._spellings.stems)
        each = []
        for spelling in spellings.all:
            each.append(first[:, spelling[0]])
            for step, token in enumerate(spelling[1:]):
                each[-1] = each[-1] + later[spellings.stem_of(spelling)][:, step, token]
        scores, weights = torch.stack(each, dim=1), torch.as_tensor(spellings.weights, device=self.device)
        # Each class is summed on its own scale, since it may be far less likely than another.
        terms = scores[:, :, None].masked_fill(weights == 0, -torch.inf)
        scale = terms.detach().amax(dim=1, keepdim=True)
        return ((terms - scale).exp() * weights).sum(dim=1).clamp(min=1e-12).log() + scale[:, 0]

    def _log_probabilities(self, batch: Batch, stems: Sequence[Spelling]) -> tuple[torch.Tensor, list[torch.Tensor]]:
        """(texts, vocabulary) for the first token; for each stem, (texts, tokens, vocabulary) after its tokens."""
        if self._start is not None:
            first, *later = self._from_memory(batch, stems)
            return first[:, 0], later
        endings = stems or [()]
        if is_encoder_decoder(self.network.config):
            read = self.network.get_encoder()(**batch.inputs).last_hidden_state.repeat_interleave(len(endings), dim=0)
            start = decoder_start(self.network)
            begun = padded([(*start, *ending) for ending in endings], 0, self.device)
            found = self._ask(
                None,
                encoder_outputs=(read,),
                attention_mask=batch.mask.repeat_interleave(len(endings), dim=0),
                decoder_input_ids=begun.repeat(len(batch.ids), 1),
            )[:, len(start) - 1 :]
        else:
            copies = batch.followed_by([Ids(np.array(one, dtype=int)) for one in endings], self.pad_id)
            steps = torch.arange(max(map(len, endings)) + 1, device=self.device)
            at = batch.lengths.repeat_interleave(len(endings))[:, None] - 1 + steps
            found = self._ask(at.clamp(max=copies.ids.shape[1] - 1), **copies.inputs)
        found = found.unflatten(0, (len(batch.ids), -1))
        return found[:, 0, 0], list(found[:, :, 1:].unbind(dim=1))

    def _from_memory(self, batch: Batch, stems: Sequence[Spelling]) -> Iterator[torch.Tensor]:
        """The prompt's start is never read again, nor is a text for each stem."""
        count, before = len(batch.ids), len(self._prompt.start)
        memory = _fork(self._start)
        memory.batch_repeat_interleave(count)
        mask = torch.cat([batch.mask.new_ones(count, before), batch.mask], dim=1)
        yield self._ask(batch.lengths[:, None] - 1, memory, input_ids=batch.ids, attention_mask=mask)
        for stem in stems:
            yield self._ask(
                None,
                _fork(memory),
                input_ids=batch.ids.new_tensor(stem).expand(count, -1),
                attention_mask=torch.cat([mask, mask.new_ones(count, len(stem))], dim=1),
                position_ids=before + batch.lengths[:, None] + torch.arange(len(stem), device=self.device),
            )

    def _ask(self, positions: torch.Tensor | None, memory: Any = None, **inputs: Any) -> torch.Tensor:
        """(texts, positions, vocabulary) log-probabilities. Logits are computed at those positions alone."""

        def narrow(_module: Any, given: tuple[torch.Tensor, ...]) -> torch.Tensor:
            return given[0] if positions is None else given[0].take_along_dim(positions[:, :, None], dim=1)

        inputs |= {} if memory is None else {self._cache_argument: memory}
        with self.network.get_output_embeddings().register_forward_pre_hook(narrow):
            logits = self.network(**inputs, use_cache=memory is not None, return_dict=True).logits
        return logits.float().log_softmax(dim=2)

    def examined(self, texts: Sequence[str]) -> tuple["Prompted", list[Note]]:
        """Compare with `generate` on some of the texts, and learn from its replies how the answers are written."""
        task, room = self.source.task, (self.source.max_tokens or 0) - NEW_TOKENS
        probes = [text for text in fitted(self.read_as(max_tokens=room), probe_texts(texts)[:GENERATED_TEXTS]) if text]
        with refusing_failures(self.family):
            replies = [self._generate(text) for text in probes]
            model = self._agreeing_with(probes, replies)
        if not task.answers:
            answers = {word: word for word in model._commonest_words(spread_over(texts, AUTO_TEXTS))}
            model = model._asked_otherwise(Head("softmax", tuple(answers)), answers=answers)
        replied = [reply.ids for reply in replies]
        is_next_word = (task.prompt or "").strip() == TEXT  # then the position is right whatever the model writes there
        unusual = unusual_spellings(self.tokenizer, model.source.task.answers, model._spellings.all, replied)
        if unusual and not is_next_word:
            model = model._asked_otherwise(model.head, written=unusual)
        outside = model._outside(spread_over(texts, OUTSIDE_TEXTS))
        if outside.facts["share"] > MOST_OUTSIDE and not is_next_word:
            beginnings = dict.fromkeys(self.tokenizer.decode(ids) for ids in replied)
            raise ExplainerError(
                f"The model does not reply with these answers: {outside.facts['share']:.1%} of its probability falls "
                f"outside them. Its replies begin with {listed(beginnings, 3)}.",
                Cure("prompt", "Give --answers what it does write, or end the prompt so that the answer comes next."),
            )
        return model, [outside]

    def _asked_otherwise(self, head: Head, **changes: Any) -> "Prompted":
        """The same network, with these changes to its task."""
        task = replace(self.source.task, **changes)
        return Prompted(self.network, self.tokenizer, replace(self.source, task=task, head=head))

    def _generate(self, text: str) -> Written:
        prompt, in_chat = self.source.task.prompt or "", self.source.task.framed != self.source.task.prompt
        with self._lock:
            return generate(self.network, self.tokenizer, filled_in(prompt, text), in_chat, self.pad_id)

    def _agreeing_with(self, texts: Sequence[str], replies: Sequence[Written]) -> "Prompted":
        """This model, or else one without its cache, if it gives the probabilities that `generate` gave."""
        ids, differing = self.token_ids(texts), []
        with self.borrowed(), torch.no_grad():
            for row, (text, reply) in enumerate(zip(texts, replies, strict=True)):
                batch = Batch.of(ids, [row, 0], self.pad_id, self.device)  # padded, since the first is the longest
                first, (later,) = self._log_probabilities(batch, [reply.ids])
                ours = torch.cat([first[:1], later[0, :-1]])
                if not torch.allclose(ours, reply.log_probabilities, FLOAT32_TOLERANCE / 10, FLOAT32_TOLERANCE):
                    differing.append(text)
        if differing and self._start is None:
            raise answers_otherwise(self.family, differing, len(texts))
        return self._asked_otherwise(self.head, uncached=True)._agreeing_with(texts, replies) if differing else self

    def _likeliest(self, texts: Sequence[str]) -> list[dict[str, float]]:
        """For each text, its likeliest first tokens as they are written, with their probabilities."""
        found: list[dict[str, float]] = []
        for first in self._by_batch(texts, lambda batch: self._log_probabilities(batch, [])[0]):
            shares, tokens = first[: len(self.tokenizer)].exp().topk(min(_CANDIDATES, len(self.tokenizer)))
            found.append(own := defaultdict[str, float](float))
            for word, share in zip(self.tokenizer.batch_decode(tokens[:, None]), shares.tolist(), strict=True):
                own[word.strip().lower()] += share
        return found

    def _by_batch(self, texts: Sequence[str], ask: Callable[[Batch], torch.Tensor]) -> torch.Tensor:
        """The rows come in any order."""
        with self.borrowed(), torch.no_grad():
            return self.within_memory(lambda: torch.cat([*map(ask, self.batches(self.token_ids(texts)))]))

    def _commonest_words(self, texts: Sequence[str]) -> list[str]:
        """Those that lead after the most texts."""
        words = [{word: share for word, share in own.items() if word.isalpha()} for own in self._likeliest(texts)]
        leads = Counter(max(own, key=own.__getitem__) for own in words if own)
        ranked = sorted(mass := _summed(words), key=lambda word: (-leads[word], -mass[word]))
        if len(ranked) < 2:
            cure = Cure("prompt", "Name them with --answers, or change the prompt.")
            raise ExplainerError("The model writes no two words after this prompt that could be its answers.", cure)
        return ranked[:2] + [word for word in ranked[2:AUTO_ANSWERS] if leads[word] >= AUTO_SHARE * len(texts)]

    def _outside(self, texts: Sequence[str]) -> Note:
        answers = [answer.lower() for answer in self.source.task.answers.values()]
        others = [word for word, _ in _summed(self._likeliest(texts[:8])).most_common() if word]
        others = [word for word in others if not any(answer.startswith(word) for answer in answers)]
        share = max(1 - self._by_batch(texts, self.logits).exp().sum().item() / len(texts), 0)
        return Note("outside_answers", {"share": share, "words": others[:OUTSIDE_WORDS]})


def _summed(shares: Sequence[dict[str, float]]) -> Counter[str]:
    return sum(map(Counter, shares), Counter())


def _fork(cache: Any) -> Any:
    """A layer replaces its tensors and never writes into them, so they can be shared."""
    fork = copy.copy(cache)
    fork.layers = [copy.copy(layer) for layer in cache.layers]
    return fork
