"""A text inside its prompt, as a language model reads it."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from explainer.core.errors import ExplainerError, first_line
from explainer.model.network.tokens import Tokens, need_offsets
from explainer.model.task import PAIR, TEXT
from explainer.texts.pairs import halves, split

_SLOT = re.compile(f"({re.escape(TEXT)}|{re.escape(PAIR)})")


def framed(tokenizer: Any, prompt: str) -> str:
    """The prompt inside the model's chat template, if it has one. A bare {text} stays bare, to get its next word."""
    if not tokenizer.chat_template or prompt.strip() == TEXT:
        return prompt
    turn = [{"role": "user", "content": prompt}]
    try:
        chat = tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True, enable_thinking=False)
    except Exception as error:  # a template is a program of its own
        raise ExplainerError(
            f"This model's chat template cannot take the prompt as a user's turn: {first_line(error)[:200]}. Use "
            "another model."
        ) from error
    # Some templates always open a <think> block. Close it empty, as templates do that can turn thinking off.
    return f"{chat.rstrip()}\n\n</think>\n\n" if chat.rstrip().endswith("<think>") else chat


def filled_in(prompt: str, text: str) -> str:
    """The prompt with a text, or with both sides of a pair, in its slots."""
    values = dict(zip((TEXT, PAIR), halves(text) if PAIR in prompt else [text], strict=False))
    return _SLOT.sub(lambda slot: values[slot[0]], prompt)


class Prompt:
    """A prompt's template, which tokenizes texts inside it.

    Prompt and text are tokenized together, as in real use. Only the text's tokens have offsets. `start` holds the
    tokens that precede every text, and `length` counts the template's tokens.
    """

    def __init__(self, tokenizer: Any, template: str, chat: bool, pairs: bool) -> None:
        need_offsets(tokenizer, "prompts")
        self._tokenizer, self._chat, self._pairs = tokenizer, chat, pairs
        self._parts = _SLOT.split(template)  # literal text and slots, in turn
        self.ending: str = self._parts[-1]  # what follows the last slot, and so precedes the answer
        (bare,) = self._encodings([self._fill("")[0]])
        self.length = len(bare.ids)
        # The last token before the text may merge with it, as a space does with the next word.
        from_slot_on = [
            position
            for position, (_, end) in enumerate(bare.offsets)
            if end >= len(self._parts[0]) and not bare.special_tokens_mask[position]
        ]
        self.start: list[int] = bare.ids[: max(from_slot_on[0] - 1, 0)] if from_slot_on and self._parts[0] else []

    def read(self, texts: Sequence[str], max_tokens: int, skipped: int) -> list[Tokens]:
        """Tokenize each text in the prompt, less the first `skipped` tokens. Only the text is cut, at its end."""
        filled = [*map(self._fill, texts)]
        tokenized = []
        encodings = self._encodings([prompt for prompt, _ in filled])
        for text, (_, slots), encoding in zip(texts, filled, encodings, strict=True):
            spans = np.array(encoding.offsets, dtype=int).reshape(-1, 2)
            offsets, slot_tokens = np.zeros_like(spans), []
            for start, end, shift in slots:
                inside = np.flatnonzero((spans[:, 0] < end) & (spans[:, 1] > start) & (start < end))
                slot_tokens.append(inside)
                offsets[inside] = spans[inside].clip(start, end) + shift
            kept = np.ones(len(spans), dtype=bool)
            # Tokens are dropped by their depth in their slot, so that the longer side of a pair is cut first.
            depths = np.concatenate([np.arange(len(positions)) for positions in slot_tokens])
            order = np.concatenate(slot_tokens)[np.argsort(depths, kind="stable")]
            kept[order[::-1][: max(len(spans) - max_tokens, 0)]] = False
            last_slot = max(slot_tokens, key=lambda positions: offsets[positions].max(initial=0))
            read_to = len(text) if kept[last_slot].all() else int(offsets[kept].max())
            kept[:skipped] = False
            ids = np.array(encoding.ids, dtype=int)
            tokenized.append(Tokens(ids[kept], offsets[kept], read_to, len(spans) > max_tokens))
        return tokenized

    def _fill(self, text: str) -> tuple[str, list[tuple[int, int, int]]]:
        """The prompt with a text in it, and each slot's (start, end, shift from prompt offsets to text offsets)."""
        values = dict(zip((TEXT, PAIR), split(text) if self._pairs else [(0, text)], strict=False))
        prompt, slots = "", []
        for number, part in enumerate(self._parts):
            if number % 2:
                start, part = values[part]
                slots.append((len(prompt), len(prompt) + len(part), start - len(prompt)))
            prompt += part
        return prompt, slots

    def _encodings(self, prompts: list[str]) -> list[Any]:
        """Tokenize filled prompts. A chat template already holds its special tokens, so then none are added."""
        return self._tokenizer(prompts, add_special_tokens=not self._chat, verbose=False).encodings
