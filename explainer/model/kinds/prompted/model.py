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
from explainer.model.agreement import probe_texts, tolerance_of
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

AUTO_TEXTS = 200  # asked to find the answers, where the user gives none
AUTO_ANSWERS = 6  # found at most
AUTO_SHARE = 0.03  # of the texts, after which a third or later answer must be the likeliest word
OUTSIDE_TEXTS, OUTSIDE_WORDS = 48, 3  # asked for the probability outside the answers; words that are named
MOST_OUTSIDE = 0.98  # of the probability; with more outside the answers, the model is not answering the question
GENERATED_TEXTS = 6  # on which our answers are compared with those of `generate`
_CANDIDATES = 50  # of a text's likeliest tokens


class Prompted(Classifier):
    """A classifier whose logit for a class is the log of the summed probabilities of its answer's spellings."""

    def __init__(self, network: Any, tokenizer: Any, source: ModelSource) -> None:
        super().__init__(network, tokenizer, source)
        task = source.task
        self._prompt = Prompt(tokenizer, task.framed or "", task.framed != task.prompt, task.pairs)
        if task.score:
            raise no_score(max(len(task.answers), 2))
        ending = "" if is_encoder_decoder(network.config) else self._prompt.ending
        self._spellings = Spellings.of(tokenizer, task.answers, ending, task.written)
        self._longest_stem = max(map(len, self._spellings.stems), default=0)
        if self._prompt.length + self._longest_stem + 8 > (source.max_tokens or 0):
            raise ExplainerError(
                f"The prompt takes {self._prompt.length:,} of the {source.max_tokens:,} tokens that this model reads, "
                "which leaves no room for a text. Shorten it."
            )
        parameters = inspect.signature(network.forward).parameters
        # The cache's parameter has another name in some versions of transformers.
        self._cache_argument = next((name for name in ("cache", "past_key_values") if name in parameters), "")
        self._prefix_cache = None if task.uncached or is_encoder_decoder(network.config) else self._cache_prefix()
        self.unread = []

    def _reader(self) -> Reader:
        def read(texts: Sequence[str], max_tokens: int | None) -> list[Tokens]:
            skipped = 0 if self._prefix_cache is None else len(self._prompt.start)
            return self._prompt.read(texts, (max_tokens or 0) - self._longest_stem, skipped)

        return read

    @property
    def _output_layer(self) -> torch.nn.Module | None:
        return self.network.get_output_embeddings()

    def _counted(self, tokens: Tokens) -> np.ndarray:
        return tokens.offsets[:, 1] > 0

    def read_as(self, **changes: Any) -> "Prompted":
        if changes.get("head", self.head).kind == "multi-label":
            cure = Cure("multi_label", "Leave out --multi-label, and make a run for each label, with yes and no.")
            raise ExplainerError("A prompt's answers exclude each other, so a text cannot have several.", cure)
        return super().read_as(**changes)

    def for_tuning(self) -> "Prompted":
        other = super().for_tuning()
        other._prefix_cache = None  # its keys and values would change with the weights
        return other

    def lowercasing(self, texts: Sequence[str]) -> None:
        """Its tokenizer also reads the prompt and spells the answers, which must keep their case."""

    def _cache_prefix(self) -> DynamicCache | None:
        """The key-value cache of the tokens that precede every text. None if the model's cache is of another kind.

        A sliding window or a recurrent state would count the padding between a text and its answer.
        """
        cache, empty = DynamicCache(config=self.network.config), DynamicCache(config=self.network.config)
        slides = "local" in getattr(self.network.config, "attention_layers", ())  # GPT-Neo's cache does not say so
        if not self._cache_argument or slides or any(type(layer) is not DynamicLayer for layer in cache.layers):
            return None
        with self.borrowed(whole=True), torch.inference_mode(False), torch.no_grad():
            ids = padded([self._prompt.start or [self.pad_id]], 0, self.device)
            self._forward(ids.new_zeros(1, 1), cache, input_ids=ids, attention_mask=torch.ones_like(ids))
        if cache.get_seq_length() != ids.shape[1]:
            return None
        return cache if self._prompt.start else empty

    def logits(self, batch: Batch) -> torch.Tensor:
        spellings = self._spellings
        first, later = self._log_probabilities(batch, spellings.stems)
        by_spelling = []
        for spelling in spellings.all:
            by_spelling.append(first[:, spelling[0]])
            for step, token in enumerate(spelling[1:]):
                by_spelling[-1] = by_spelling[-1] + later[spellings.stem_of(spelling)][:, step, token]
        scores = torch.stack(by_spelling, dim=1)
        weights = torch.as_tensor(spellings.weights, device=self.device)
        # Each class is summed on its own scale, since it may be far less likely than another.
        terms = scores[:, :, None].masked_fill(weights == 0, -torch.inf)
        scale = terms.detach().amax(dim=1, keepdim=True)
        return ((terms - scale).exp() * weights).sum(dim=1).clamp(min=1e-12).log() + scale[:, 0]

    def _log_probabilities(self, batch: Batch, stems: Sequence[Spelling]) -> tuple[torch.Tensor, list[torch.Tensor]]:
        """Next-token log-probabilities after the prompt, and after each token of each stem that follows the prompt.

        The first is (texts, vocabulary). The second has (texts, tokens, vocabulary) for each stem.
        """
        if self._prefix_cache is not None:
            first, *later = self._log_probabilities_from_cache(batch, stems)
            return first[:, 0], later
        endings = stems or [()]
        if is_encoder_decoder(self.network.config):
            hidden = self.network.get_encoder()(**batch.inputs).last_hidden_state.repeat_interleave(len(endings), dim=0)
            start = decoder_start(self.network)
            decoder_ids = padded([(*start, *ending) for ending in endings], 0, self.device)
            outputs = self._forward(
                None,
                encoder_outputs=(hidden,),
                attention_mask=batch.mask.repeat_interleave(len(endings), dim=0),
                decoder_input_ids=decoder_ids.repeat(len(batch.ids), 1),
            )[:, len(start) - 1 :]
        else:
            copies = batch.followed_by([Ids(np.array(ending, dtype=int)) for ending in endings], self.pad_id)
            steps = torch.arange(max(map(len, endings)) + 1, device=self.device)
            positions = batch.lengths.repeat_interleave(len(endings))[:, None] - 1 + steps
            outputs = self._forward(positions.clamp(max=copies.ids.shape[1] - 1), **copies.inputs)
        outputs = outputs.unflatten(0, (len(batch.ids), -1))
        return outputs[:, 0, 0], list(outputs[:, :, 1:].unbind(dim=1))

    def _log_probabilities_from_cache(self, batch: Batch, stems: Sequence[Spelling]) -> Iterator[torch.Tensor]:
        """Yield the log-probabilities after the prompt, then after each stem, reading prefix and text only once."""
        count, prefix_length = len(batch.ids), len(self._prompt.start)
        cache = _fork_cache(self._prefix_cache)
        cache.batch_repeat_interleave(count)
        mask = torch.cat([batch.mask.new_ones(count, prefix_length), batch.mask], dim=1)
        yield self._forward(batch.lengths[:, None] - 1, cache, input_ids=batch.ids, attention_mask=mask)
        for stem in stems:
            yield self._forward(
                None,
                _fork_cache(cache),
                input_ids=batch.ids.new_tensor(stem).expand(count, -1),
                attention_mask=torch.cat([mask, mask.new_ones(count, len(stem))], dim=1),
                position_ids=prefix_length + batch.lengths[:, None] + torch.arange(len(stem), device=self.device),
            )

    def _forward(self, positions: torch.Tensor | None, cache: Any = None, **inputs: Any) -> torch.Tensor:
        """(texts, positions, vocabulary) log-probabilities. Logits are computed at those positions alone."""

        def narrow(_module: Any, hidden: tuple[torch.Tensor, ...]) -> torch.Tensor:
            return (
                hidden[0]
                if positions is None
                else hidden[0].take_along_dim(positions[:, :, None].to(hidden[0].device), dim=1)
            )

        inputs |= {} if cache is None else {self._cache_argument: cache}
        with self.network.get_output_embeddings().register_forward_pre_hook(narrow):
            logits = self.network(**inputs, use_cache=cache is not None, return_dict=True).logits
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
            model = model._with_task(Head("softmax", tuple(answers)), answers=answers)
        replied = [reply.ids for reply in replies]
        is_next_word = (task.prompt or "").strip() == TEXT  # then the position is right whatever the model writes there
        unusual = unusual_spellings(self.tokenizer, model.source.task.answers, model._spellings.all, replied)
        if unusual and not is_next_word:
            model = model._with_task(model.head, written=unusual)
        outside = model._outside_answers_note(spread_over(texts, OUTSIDE_TEXTS))
        if outside.facts["share"] > MOST_OUTSIDE and not is_next_word:
            beginnings = dict.fromkeys(self.tokenizer.decode(ids) for ids in replied)
            raise ExplainerError(
                f"The model does not reply with these answers: {outside.facts['share']:.1%} of its probability falls "
                f"outside them. Its replies begin with {listed(beginnings, 3)}.",
                Cure("prompt", "Give --answers what it does write, or end the prompt so that the answer comes next."),
            )
        return model, [outside]

    def _with_task(self, head: Head, **changes: Any) -> "Prompted":
        """The same network, with these changes to its task."""
        task = replace(self.source.task, **changes)
        return Prompted(self.network, self.tokenizer, replace(self.source, task=task, head=head))

    def _generate(self, text: str) -> Written:
        prompt, in_chat = self.source.task.prompt or "", self.source.task.framed != self.source.task.prompt
        with self._lock:
            return generate(self.network, self.tokenizer, filled_in(prompt, text), in_chat, self.pad_id)

    def _agreeing_with(self, texts: Sequence[str], replies: Sequence[Written]) -> "Prompted":
        """This model, or else a copy without the cache, if it gives the probabilities of `generate`'s `replies`."""
        ids, differing, tolerance = self.token_ids(texts), [], tolerance_of(self.source)
        with self.borrowed(), torch.no_grad():
            for row, (text, reply) in enumerate(zip(texts, replies, strict=True)):
                batch = Batch.of(ids, [row, 0], self.pad_id, self.device)  # padded, since the first is the longest
                first, (later,) = self._log_probabilities(batch, [reply.ids])
                ours = torch.cat([first[:1], later[0, :-1]])
                if not torch.allclose(ours, reply.log_probabilities, tolerance / 10, tolerance):
                    differing.append(text)
        if differing and self._prefix_cache is None:
            raise answers_otherwise(self.family, differing, len(texts))
        return self._with_task(self.head, uncached=True)._agreeing_with(texts, replies) if differing else self

    def _likeliest_words(self, texts: Sequence[str]) -> list[dict[str, float]]:
        """For each text, its likeliest first tokens as they are written, with their probabilities."""
        by_text: list[dict[str, float]] = []
        for first in self._by_batch(texts, lambda batch: self._log_probabilities(batch, [])[0]):
            shares, tokens = first[: len(self.tokenizer)].exp().topk(min(_CANDIDATES, len(self.tokenizer)))
            by_word = defaultdict[str, float](float)
            for word, share in zip(self.tokenizer.batch_decode(tokens[:, None]), shares.tolist(), strict=True):
                by_word[word.strip().lower()] += share
            by_text.append(by_word)
        return by_text

    def _by_batch(self, texts: Sequence[str], ask: Callable[[Batch], torch.Tensor]) -> torch.Tensor:
        """Apply `ask` to the texts batch by batch, and concatenate the results. The rows come in any order."""
        with self.borrowed(), torch.no_grad():
            return self.within_memory(lambda: torch.cat([*map(ask, self.batches(self.token_ids(texts)))]))

    def _commonest_words(self, texts: Sequence[str]) -> list[str]:
        """The answers to use where the user gives none: the words that are most often the likeliest first token."""
        likeliest = self._likeliest_words(texts)
        words = [{word: share for word, share in shares.items() if word.isalpha()} for shares in likeliest]
        leads = Counter(max(shares, key=shares.__getitem__) for shares in words if shares)
        mass = _total_shares(words)
        ranked = sorted(mass, key=lambda word: (-leads[word], -mass[word]))
        if len(ranked) < 2:
            cure = Cure("prompt", "Name them with --answers, or change the prompt.")
            raise ExplainerError("The model writes no two words after this prompt that could be its answers.", cure)
        return ranked[:2] + [word for word in ranked[2:AUTO_ANSWERS] if leads[word] >= AUTO_SHARE * len(texts)]

    def _outside_answers_note(self, texts: Sequence[str]) -> Note:
        """A note of the mean probability that falls outside the answers, and of the words that take most of it."""
        answers = [answer.lower() for answer in self.source.task.answers.values()]
        others = [word for word, _ in _total_shares(self._likeliest_words(texts[:8])).most_common() if word]
        others = [word for word in others if not any(answer.startswith(word) for answer in answers)]
        share = max(1 - self._by_batch(texts, self.logits).exp().sum().item() / len(texts), 0)
        return Note("outside_answers", {"share": share, "words": others[:OUTSIDE_WORDS]})


def _total_shares(shares: Sequence[dict[str, float]]) -> Counter[str]:
    return sum(map(Counter, shares), Counter())


def _fork_cache(cache: Any) -> Any:
    """A copy of a cache that can grow by itself. Layers replace their tensors, so the tensors can be shared."""
    fork = copy.copy(cache)
    fork.layers = [copy.copy(layer) for layer in cache.layers]
    return fork
