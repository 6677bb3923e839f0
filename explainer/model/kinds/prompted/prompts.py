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
    """In the model's chat template, if it has one. A text alone asks for its next word, and gets none."""
    if not tokenizer.chat_template or prompt.strip() == TEXT:
        return prompt
    turn = [{"role": "user", "content": prompt}]
    try:
        whole = tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True, enable_thinking=False)
    except Exception as error:  # a template is a program of its own
        raise ExplainerError(
            f"This model's chat template cannot take the prompt as a user's turn: {first_line(error)[:200]}. Use "
            "another model."
        ) from error
    # Some templates always open a thought. It is closed as those close it that can turn thinking off.
    return f"{whole.rstrip()}\n\n</think>\n\n" if whole.rstrip().endswith("<think>") else whole


def filled_in(prompt: str, text: str) -> str:
    """The prompt with a text, or with both sides of a pair, in its slots."""
    values = dict(zip((TEXT, PAIR), halves(text) if PAIR in prompt else [text], strict=False))
    return _SLOT.sub(lambda slot: values[slot[0]], prompt)


class Prompt:
    """The whole is tokenized at once, as in real use. Only the text's own tokens have offsets."""

    def __init__(self, tokenizer: Any, template: str, chat: bool, pairs: bool) -> None:
        need_offsets(tokenizer, "prompts")
        self._tokenizer, self._parts, self._chat, self._pairs = tokenizer, _SLOT.split(template), chat, pairs
        self.ending: str = self._parts[-1]  # what follows the last slot, and so precedes the answer
        (bare,) = self._encodings([self._filled("")[0]])
        self.length = len(bare.ids)
        # The last token before the text may merge with it, as a space does with the next word.
        own = [
            at
            for at, (_, end) in enumerate(bare.offsets)
            if end >= len(self._parts[0]) and not bare.special_tokens_mask[at]
        ]
        self.start: list[int] = bare.ids[: max(own[0] - 1, 0)] if own and self._parts[0] else []

    def read(self, texts: Sequence[str], most: int, skipped: int) -> list[Tokens]:
        """Without the first `skipped` tokens. A long text loses its end, and the prompt stays whole."""
        filled = [*map(self._filled, texts)]
        found = []
        for text, (_, slots), encoding in zip(texts, filled, self._encodings([one for one, _ in filled]), strict=True):
            spans = np.array(encoding.offsets, dtype=int).reshape(-1, 2)
            offsets, own = np.zeros_like(spans), []
            for start, end, shift in slots:
                own.append(inside := np.flatnonzero((spans[:, 0] < end) & (spans[:, 1] > start) & (start < end)))
                offsets[inside] = spans[inside].clip(start, end) + shift
            kept = np.ones(len(spans), dtype=bool)
            # By how far into its side it lies, so that the longer of two is cut first.
            order = np.concatenate(own)[np.argsort(np.concatenate([np.arange(len(one)) for one in own]), kind="stable")]
            kept[order[::-1][: max(len(spans) - most, 0)]] = False
            last = max(own, key=lambda one: offsets[one].max(initial=0))
            read_to = len(text) if kept[last].all() else int(offsets[kept].max())
            kept[:skipped] = False
            found.append(Tokens(np.array(encoding.ids, dtype=int)[kept], offsets[kept], read_to, len(spans) > most))
        return found

    def _filled(self, text: str) -> tuple[str, list[tuple[int, int, int]]]:
        """With each slot's start and end, and what turns a place there into one in the text."""
        values = dict(zip((TEXT, PAIR), split(text) if self._pairs else [(0, text)], strict=False))
        whole, slots = "", []
        for number, part in enumerate(self._parts):
            if number % 2:
                start, part = values[part]
                slots.append((len(whole), len(whole) + len(part), start - len(whole)))
            whole += part
        return whole, slots

    def _encodings(self, wholes: list[str]) -> list[Any]:
        """A chat template brings its own first token."""
        return self._tokenizer(wholes, add_special_tokens=not self._chat, verbose=False).encodings
