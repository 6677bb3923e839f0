"""A transformers classifier and its tokenizer, as a Model and an Encoder."""

import copy
import inspect
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path
from typing import Any, Self, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np
import torch

from explainer.core.errors import ExplainerError
from explainer.core.heads import Head
from explainer.core.progress import log
from explainer.core.settings import FLOAT32
from explainer.core.workers import shards
from explainer.model.agreement import tolerance_of
from explainer.model.files.hub import quiet
from explainer.model.files.serving import read_serving, share_weights
from explainer.model.interface import Encoded, Spans
from explainer.model.network.batch import Batch, padded
from explainer.model.network.devices import is_out_of_memory, no_room, without_cudnn_attention
from explainer.model.network.gradients import Sweep, sweep
from explainer.model.network.hooks import (
    block_of,
    evaluating,
    first_token_only,
    float32_logits,
    is_encoder_decoder,
    unread_modules,
)
from explainer.model.network.lowercasing import lowercasing_tokenizer
from explainer.model.network.products import quick_products
from explainer.model.network.tokens import Ids, Reader, Tokens, reader
from explainer.model.network.vocabulary import Vocabulary, token_gradient
from explainer.model.network.weights import convert, input_device, packed_modules
from explainer.model.source import ModelSource
from explainer.texts.pairs import halves

TOKEN_BUDGET = 1024  # per batch on a CPU, where larger batches only add padding and miss the cache
GPU_TOKEN_BUDGET = 16384
GPU_SPARE_TOKENS = 1024  # of padding, which cost a GPU about as much as starting another batch

T = TypeVar("T")

# By network, since several runs may share one that was handed over in Python, and each hooks into it.
_LOCKS: "WeakKeyDictionary[Any, threading.RLock]" = WeakKeyDictionary()


def log_odds_of(head: Head, logits: torch.Tensor) -> torch.Tensor:
    """(texts, classes): z_k − logsumexp(the others) for softmax, ±z for one output, z_k for multi-label."""
    if head.kind == "multi-label":
        return logits
    if head.kind in ("single", "score"):
        return torch.cat([-logits, logits], dim=1)
    if logits.shape[1] == 2:
        return logits - logits.flip(1)
    # Taking a class's own term from the sum of all is exact, but for the likeliest class, whose rivals are summed anew.
    likeliest = torch.zeros_like(logits, dtype=torch.bool).scatter_(1, logits.argmax(dim=1, keepdim=True), True)
    rivals = logits.masked_fill(likeliest, -torch.inf)
    total = logits.logsumexp(dim=1, keepdim=True)
    others = total + torch.log1p(-(rivals - total).exp())
    return logits - torch.where(likeliest, rivals.logsumexp(dim=1, keepdim=True), others)


class Classifier:
    """A transformers network with its tokenizer. `LoadedModel` and `Tokenized` describe its public methods.

    Other kinds of model extend it with their own way to read a text and to get logits.
    """

    def __init__(self, network: Any, tokenizer: Any, source: ModelSource) -> None:
        """`source` must have its `head` and `max_tokens` set."""
        self.network, self.tokenizer, self._source = network, tokenizer, source
        self.family: str = network.config.model_type
        self.open_head: bool = type(self) is Classifier and network.config.problem_type is None
        self.layers: int = network.config.get_text_config().num_hidden_layers
        self.width: int = network.config.get_text_config().hidden_size
        self.device: torch.device = input_device(network)
        self.pad_id = self._pad_id()
        self._read = self._reader()
        self._budget = TOKEN_BUDGET if self.device.type == "cpu" else GPU_TOKEN_BUDGET
        self._spare = 0 if self.device.type == "cpu" else GPU_SPARE_TOKENS
        if packed_modules(network):  # they scale activations by the whole batch's, so one text would sway another
            self._budget = 1
        self._last_batch = (1, 0)  # its texts and tokens
        self._lock = _LOCKS.setdefault(network, threading.RLock())

    @property
    def source(self) -> ModelSource:
        return self._source

    @property
    def head(self) -> Head:
        return cast(Head, self._source.head)

    @property
    def own_code(self) -> bool:
        """Whether the network's class is neither transformers' nor ours."""
        return not type(self.network).__module__.startswith(("transformers.", "explainer."))

    def read_as(self, **changes: Any) -> Self:
        other = copy.copy(self)
        other._source = replace(self._source, **changes)
        return other

    @property
    def stated_settings(self) -> dict[str, Any]:
        """The configuration entries that a model derived from this one needs, to pad and answer as this one does."""
        problem = {"multi-label": "multi_label_classification", "score": "regression"}.get(self.head.kind)
        return {"pad_token_id": self.pad_id} | ({"problem_type": problem} if problem and self.open_head else {})

    def for_tuning(self) -> Self:
        """A copy with float32 weights of its own, which may learn."""
        with self._lock:
            network, tokenizer = copy.deepcopy((self.network, self.tokenizer))
        network.eval().config.update(self.stated_settings)
        tokenizer.pad_token = tokenizer.convert_ids_to_tokens(self.pad_id)
        return type(self)(convert(network, FLOAT32), tokenizer, replace(self.source, precision=FLOAT32))

    def lowercasing(self, texts: Sequence[str]) -> Self | None:
        """The same network, whose tokenizer lowercases words in capitals in texts like these. None if it cannot."""
        with self._lock:
            tokenizer = lowercasing_tokenizer(self.tokenizer, self.network.config, texts)
        return None if tokenizer is None else type(self)(self.network, tokenizer, self.source)

    def save(self, folder: str | Path) -> None:
        with quiet():
            self.tokenizer.save_pretrained(folder)
            self.network.save_pretrained(folder)
        share_weights(Path(folder))

    def copy_serving_files(self, folder: Path) -> None:
        """Give a model that is made from this one the files in which other libraries say how it is served."""
        with suppress(ExplainerError):  # a model that was handed over may have no files
            if (location := self.source.location) and (self.source.revision or Path(location).is_dir()):
                read_serving(location, self.source.revision).copy_files(folder)

    def _reader(self) -> Reader:
        return reader(self.tokenizer, self.source.task.pairs)

    def _counted(self, tokens: Tokens) -> np.ndarray:
        """Which tokens a text's gradient is averaged over."""
        return np.ones(len(tokens), dtype=bool)

    def _pad_id(self) -> int:
        """The token to pad with. It must not be one that ends texts: GPT-style heads read the last token before it."""
        if getattr(self.network.config, "pad_token_id", None) in range(len(self.tokenizer)):
            return int(self.network.config.pad_token_id)
        last = self.tokenizer("a")["input_ids"][-1:]
        spare = [self.tokenizer.pad_token_id, self.tokenizer.eos_token_id, self.tokenizer.unk_token_id, 0, 1]
        return next(token for token in spare if token is not None and token not in last)

    @cached_property
    def unread(self) -> list[torch.nn.Module]:
        """The last block's modules that need to compute only the first token."""
        if self.source.task.quantised:  # its scales may depend on every token
            return []
        block, _ = block_of(self.network, self.layers)
        with self.borrowed(whole=True), torch.no_grad():
            probe = next(self.batches(self.token_ids(["we saw a film", "we saw a film ."]), alike=0))
            return unread_modules(block, lambda: self.logits(probe), tolerance_of(self.source) / 20)

    @cached_property
    def _output_layer(self) -> torch.nn.Module | None:
        """The linear map that gives the logits. None if that is not sure, as in a class of the user's own."""
        linear = [module for module in self.network.modules() if isinstance(module, torch.nn.Linear)]
        is_head = linear and not self.own_code and linear[-1].out_features == self.network.config.num_labels
        return linear[-1] if is_head else None

    @contextmanager
    def borrowed(self, *, whole: bool = False) -> Iterator[None]:
        """Lock the model, freeze it and put it in evaluation mode. Afterwards it is as its owner left it.

        Unless `whole`, the last layer's output is right only for the tokens that the head reads.
        """
        with self._lock, evaluating(self.network):
            # By name, since an offloaded weight is a new object after each pass.
            required_grad = {
                name: weight.requires_grad for name, weight in self.network.named_parameters(remove_duplicate=False)
            }
            config = self.network.config
            overrides = {"pad_token_id": self.pad_id, "use_cache": False}
            saved = {key: getattr(config, key) for key in overrides if hasattr(config, key)}
            self.network.requires_grad_(False)
            config.update({key: overrides[key] for key in saved})
            try:
                with (
                    first_token_only([] if whole else self.unread),
                    float32_logits(self._output_layer),
                    without_cudnn_attention(),
                    nullcontext()
                    if self.source.task.quantised
                    else quick_products(self.device, self.source.precision, self.width),
                ):
                    yield
            finally:
                config.update(saved)
                for name, weight in self.network.named_parameters():
                    weight.requires_grad_(required_grad[name])

    def tokenize(self, texts: Sequence[str]) -> list[Tokens]:
        if not texts:
            return []
        with self._lock:
            tokenized = self._read(texts, self.source.max_tokens)
        # An empty text has no tokens, if the tokenizer adds none.
        blank = np.array([self.pad_id]), np.zeros((1, 2), dtype=int)
        return [tokens if len(tokens.ids) else Tokens(*blank, tokens.read_to) for tokens in tokenized]

    def token_ids(self, texts: Sequence[str]) -> list[Ids]:
        """Tokenize any number of texts, and keep only their ids, to save memory."""
        tokenized = (tokens for shard in shards(texts) for tokens in self.tokenize(texts[shard]))
        return [Ids(tokens.ids.astype(np.int32), segments=tokens.segments) for tokens in tokenized]

    def truncated(self, texts: Sequence[str]) -> np.ndarray:
        return np.array([tokens.truncated for shard in shards(texts) for tokens in self.tokenize(texts[shard])], bool)

    def batches(self, ids: Sequence[Ids], alike: float = 0.9) -> Iterator[Batch]:
        """Group texts into batches within the token budget, each text at least about `alike` times the longest."""
        # BART's and T5's heads refuse a batch whose texts hold different numbers of end tokens, as when one is typed.
        config = self.network.config
        end_token = config.eos_token_id if is_encoder_decoder(config) else None
        ends = [0 if end_token is None else np.count_nonzero(np.isin(text.ids, end_token)) for text in ids]
        order = sorted(range(len(ids)), key=lambda row: (ends[row], -len(ids[row])))
        while order:
            width, first_ends = len(ids[order[0]]), ends[order[0]]
            # A text much shorter than the first would be mostly padding, and waits for the next batch.
            fitting = order[: max(self._budget // width, 1)]
            paddings = accumulate(width - len(ids[row]) for row in fitting)
            rows = [
                row
                for row, padding in zip(fitting, paddings, strict=True)
                if (len(ids[row]) >= alike * width - 1 or padding <= self._spare) and ends[row] == first_ends
            ]
            order = order[len(rows) :]
            self._last_batch = len(rows), width
            yield Batch.of(ids, rows, self.pad_id, self.device)

    def within_memory(self, work: Callable[[], T]) -> T:
        """Do work that draws on `batches`. Whenever memory runs out, halve the batches for good, and begin it again."""
        with self._lock:
            while True:
                try:
                    return work()
                except RuntimeError as error:
                    if not is_out_of_memory(error):
                        raise
                    texts, tokens = self._last_batch
                    if texts == 1:
                        raise no_room(self.device, f"this model and a text of {tokens:,} tokens") from error
                    self._budget = texts * tokens // 2
                    log.warning(f"The device ran out of memory, so a batch now holds at most {self._budget:,} tokens.")

    def logits(self, batch: Batch) -> torch.Tensor:
        """(texts, outputs) logits in float32. Call it inside `borrowed`, unless the model is being trained."""
        return self.network(**batch.inputs, return_dict=True).logits.float()

    def plain_answers(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, outputs) probabilities or scores from transformers alone, without our batches and hooks."""
        with self._lock, evaluating(self.network), torch.no_grad():
            logits = torch.stack([self._plain_logits(text) for text in texts]).double().cpu()
        if self.head.kind == "score":
            return logits.numpy()
        return (logits.softmax(dim=1) if self.head.kind == "softmax" else logits.sigmoid()).numpy()

    def _plain_logits(self, text: str) -> torch.Tensor:
        """(outputs,) logits for one text, from transformers alone."""
        return self._plain_call(*(halves(text) if self.source.task.pairs else [text]))

    def _plain_call(self, *sides: str, truncation: str = "longest_first") -> torch.Tensor:
        """(outputs,) logits for a text or a pair."""
        options = {"truncation": truncation, "max_length": self.source.max_tokens, "return_tensors": "pt"}
        inputs = self.tokenizer(*([side] for side in sides), **options).to(self.device)
        if len(sides) == 1 and "token_type_ids" not in inspect.signature(self.network.forward).parameters:
            inputs.pop("token_type_ids", None)
        return self.network(**inputs, return_dict=True).logits[0]

    def forward(self, batch: Batch) -> torch.Tensor:
        """(texts, classes) log-odds. Call it inside `borrowed`."""
        return log_odds_of(self.head, self.logits(batch))

    def encode(
        self, texts: Sequence[str], layers: Sequence[int], classes: Sequence[Sequence[int]] | None = None
    ) -> Iterator[tuple[int, Encoded]]:
        tokens, wanted = self.tokenize(texts), classes or [()] * len(texts)

        def first_batch(waiting: list[int]) -> tuple[list[int], Sweep]:
            with self.borrowed(whole=self.layers in layers), torch.inference_mode(False):  # whatever the caller is in
                batch = next(self.batches([tokens[row] for row in waiting]))
                rows = [waiting[line] for line in batch.rows]
                turns = [list(turn) for turn in zip(*(wanted[row] for row in rows), strict=True)]
                counted = padded([self._counted(tokens[row]) for row in rows], 0, self.device).bool()
                return rows, sweep(self.network, partial(self.forward, batch), counted, layers, turns)

        # Each backward pass yields one gradient per text, so texts that need equally many go together.
        for passes in sorted(set(map(len, wanted))):
            waiting = {row: None for row, class_ids in enumerate(wanted) if len(class_ids) == passes}
            while waiting:
                rows, swept = self.within_memory(partial(first_batch, list(waiting)))
                for line, row in enumerate(rows):
                    del waiting[row]
                    length = len(tokens[row])
                    encoding = Encoded(
                        offsets=tokens[row].offsets,
                        read_to=tokens[row].read_to,
                        log_odds=swept.log_odds[line],
                        activations=[layer[line, :length] for layer in swept.activations],
                        gradients=swept.gradients[line],
                        reached=swept.reached[line, ..., :length],
                    )
                    yield row, encoding

    def unknown_words(self, words: Sequence[str]) -> list[str]:
        word_ids = (tokens.ids[tokens.offsets[:, 1] > 0].tolist() for tokens in self.tokenize(words))
        return [word for word, ids in zip(words, word_ids, strict=True) if self.tokenizer.unk_token_id in ids]

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        with self._lock:
            return Vocabulary(self.network, self.tokenizer)

    def vocabulary(self) -> list[str]:
        return list(self._vocabulary.tokens)

    def related_words(self, words: Sequence[str], limit: int) -> list[str]:
        with self._lock:
            return self._vocabulary.nearest(words, limit)

    def promising_words(self, contexts: Sequence[tuple[str, str]], class_id: int, limit: int) -> list[str]:
        if self.source.task.no_gradients or not (stand_ins := self._vocabulary.random_words(len(contexts))):
            return []
        ids = self.token_ids(
            [f"{before} {word}{after}" for (before, after), word in zip(contexts, stand_ins, strict=True)]
        )
        tokens = [self._vocabulary.tokens[word] for word in stand_ins]

        def summed_gradient() -> np.ndarray:
            with self.borrowed(), torch.inference_mode(False), torch.enable_grad():
                passes = (partial(self.forward, batch) for batch in self.batches(ids, alike=0))
                return np.sum([token_gradient(self.network, one_pass, class_id, tokens) for one_pass in passes], axis=0)

        return self._vocabulary.along(self.within_memory(summed_gradient), limit)

    def log_odds(self, texts: Sequence[str]) -> np.ndarray:
        ids = self.token_ids(texts)
        return self.within_memory(lambda: self._log_odds(ids))

    def masked_log_odds(self, texts: Sequence[str], masked: Sequence[Spans]) -> np.ndarray:
        ids = [self._mask(tokens, spans) for tokens, spans in zip(self.tokenize(texts), masked, strict=True)]
        return self.within_memory(lambda: self._log_odds(ids))

    def _log_odds(self, ids: Sequence[Ids]) -> np.ndarray:
        result = np.empty((len(ids), len(self.head.classes)), dtype=np.float32)
        with self.borrowed(), torch.no_grad():
            for batch in self.batches(ids):
                result[batch.rows] = self.forward(batch).cpu().numpy()
        return result

    def _mask(self, tokens: Tokens, spans: Spans) -> Ids:
        """Replace each token that overlaps a span by the mask token, or failing that the unknown or the pad token."""
        ids = tokens.ids.copy()
        blanks = (self.tokenizer.mask_token_id, self.tokenizer.unk_token_id, self.pad_id)
        for start, end in spans:
            inside = (tokens.offsets[:, 0] < end) & (tokens.offsets[:, 1] > start)
            ids[inside] = next(blank for blank in blanks if blank is not None)
        return Ids(ids, segments=tokens.segments)
