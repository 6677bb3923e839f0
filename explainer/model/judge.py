"""An outside language model that answers questions by choice. It has never seen the explained model or its data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub import try_to_load_from_cache

from explainer.core.errors import ExplainerError
from explainer.core.progress import log
from explainer.model.files.hub import fetch, locate_model, read_network
from explainer.model.network.checkpoints import read_tokenizer
from explainer.model.network.checks import writes_text
from explainer.model.network.devices import choose_device, move, needing_room
from explainer.model.network.products import has_quick_bfloat16

_IGNORED = -100  # a target that cross_entropy skips
_CUE = "\nAnswer:"


class Judge:
    """A language model from the hub or a folder, which scores given answers to questions."""

    def __init__(self, location: str, device: str, size: str | None = None) -> None:
        """`size`, such as "1 GB", is announced before a download."""
        if size and not isinstance(try_to_load_from_cache(location, "model.safetensors"), str):
            log.warning(f"The judge, {location}, is a download of {size}, once. The judge 'none' does without it.")
        network, self._tokenizer = fetch(locate_model(location), _read, trust_remote_code=False)
        self._network, self._start_token = move(network, choose_device(device)), self._tokenizer.bos_token_id

    @torch.inference_mode()
    def log_probabilities(self, questions: Sequence[str], answers: Sequence[Sequence[str]]) -> np.ndarray:
        """(questions, answers): each answer's log-probability. All questions must have equally many answers."""
        device = self._network.device
        with needing_room(device, "the judge"), torch.autocast(device.type, torch.bfloat16, has_quick_bfloat16(device)):
            ask = self._run_encoder_decoder if self._network.config.is_encoder_decoder else self._run_decoder
            logits, targets = ask(questions, answers)
            losses = torch.nn.functional.cross_entropy(logits.float().transpose(1, 2), targets, reduction="none")
        return -losses.sum(dim=1).reshape(len(questions), -1).cpu().numpy()

    def _run_encoder_decoder(self, questions: Sequence[str], answers: Sequence[Sequence[str]]) -> tuple[Any, Any]:
        """The logits and target tokens of every answer. The encoder reads a question once for all its answers."""
        question_ids = self._tokenizer(list(questions))["input_ids"]
        answer_count = len(answers[0])
        mask = self._padded([[1] * len(ids) for ids in question_ids], 0)
        hidden = self._network.get_encoder()(
            input_ids=self._padded(question_ids, 0), attention_mask=mask
        ).last_hidden_state
        # BART begins every reply with <s>, and T5 with nothing.
        prefix = [token for token in self._tokenizer(text_target="a")["input_ids"][:1] if token == self._start_token]
        replies = [prefix + self._ids(answer) for choices in answers for answer in choices]
        targets = self._padded(replies, _IGNORED)
        inputs = {
            "encoder_outputs": (hidden.repeat_interleave(answer_count, 0),),
            "attention_mask": mask.repeat_interleave(answer_count, 0),
        }
        return self._network(**inputs, labels=targets, use_cache=False).logits, targets

    def _run_decoder(self, questions: Sequence[str], answers: Sequence[Sequence[str]]) -> tuple[Any, Any]:
        """The logits and target tokens of every answer. Padding needs no mask, since no token sees a later one."""
        cue_tokens = len(self._ids(_CUE))  # an answer is tokenized after the cue, since alone it may get other tokens
        pairs = [
            (self._tokenizer(question + _CUE)["input_ids"], self._ids(f"{_CUE} {answer}")[cue_tokens:])
            for question, choices in zip(questions, answers, strict=True)
            for answer in choices
        ]
        logits = self._network(self._padded([prompt + answer for prompt, answer in pairs], 0), use_cache=False).logits
        targets = self._padded([[_IGNORED] * len(prompt) + answer for prompt, answer in pairs], _IGNORED)
        return logits[:, :-1], targets[:, 1:]

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer(text, add_special_tokens=False)["input_ids"]

    def _padded(self, rows: Sequence[Sequence[int]], padding: int) -> torch.Tensor:
        tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
        return torch.nn.utils.rnn.pad_sequence(tensors, True, padding).to(self._network.device)


def _read(source: str, **options: Any) -> tuple[Any, Any]:
    """Load a language model and its tokenizer, and refuse a model that writes no text."""
    config = transformers.AutoConfig.from_pretrained(source, **options)
    auto_class = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    if not any(map(writes_text, config.architectures or ())):
        raise ExplainerError(
            f"The model {source!r} writes no text, so it cannot be the judge. Give a language model that follows "
            "instructions, or 'auto'."
        )
    return read_network(auto_class, source, **options), read_tokenizer(source, **options)
