"""What a language model writes after a prompt, by transformers' own `generate`: the reference for a prompted model."""

from dataclasses import dataclass
from typing import Any

import torch

from explainer.model.files.hub import quiet
from explainer.model.kinds.prompted.prompts import framed
from explainer.model.network.hooks import evaluating, is_encoder_decoder
from explainer.model.network.weights import input_device

NEW_TOKENS = 6  # enough for a few blank ones, and an answer


@dataclass(frozen=True)
class Written:
    """The start of a model's reply, with the likeliest token taken at each step."""

    ids: tuple[int, ...]
    log_probabilities: torch.Tensor  # (steps, vocabulary), before any penalty or forcing


def decoder_start(network: Any) -> tuple[int, ...]:
    """The tokens with which an encoder-decoder model's reply is made to begin, such as BART's </s><s>."""
    forced = network.generation_config.forced_bos_token_id
    start = network.generation_config.decoder_start_token_id
    return network.config.decoder_start_token_id if start is None else start, *([] if forced is None else [forced])


def generate(network: Any, tokenizer: Any, filled_prompt: str, in_chat: bool, pad_id: int) -> Written:
    """Decode `NEW_TOKENS` greedily after a prompt that has its text filled in.

    With `in_chat`, the prompt is the user's turn in the model's chat template.
    """
    prompt = framed(tokenizer, filled_prompt) if in_chat else filled_prompt
    ids = torch.tensor([tokenizer(prompt, add_special_tokens=not in_chat)["input_ids"]], device=input_device(network))
    inputs = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
    if is_encoder_decoder(network.config):
        inputs["decoder_input_ids"] = ids.new_tensor([decoder_start(network)])
    greedy = {"do_sample": False, "num_beams": 1, "num_return_sequences": 1, "forced_eos_token_id": None}
    with evaluating(network), quiet(), torch.no_grad():
        output = network.generate(
            **inputs,
            **greedy,
            max_new_tokens=NEW_TOKENS,
            min_length=0,
            pad_token_id=pad_id,
            output_logits=True,
            return_dict_in_generate=True,
        )
    steps = torch.cat(output.logits).float().log_softmax(dim=1)
    return Written(tuple(output.sequences[0, -len(steps) :].tolist()), steps)
