"""Texts as a model reads them.

A tokenizer's special tokens are of two kinds. Those that frame an input, such as [SEP], stay text when someone types
them. The model's own, such as <user>, stood in its training texts, and are read as one token.
"""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import transformers

from explainer.core.errors import ExplainerError
from explainer.core.seeds import digest
from explainer.model.alignment import align
from explainer.texts.pairs import split

# Stored runs hold a digest of how this is read, so it stays as it is.
_PROBE = "The Film wasn't GREAT:  a naïve café, 1,234.50 $ (e-mail @me #tag)!\nÜber 酒店 кино 😀"
_ROLES = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")


@dataclass(frozen=True)
class Ids:
    """One input of a network."""

    ids: np.ndarray
    segments: np.ndarray | None = field(default=None, kw_only=True)  # for a pair, if the network takes them

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True)
class Tokens(Ids):
    """One text as the model reads it."""

    offsets: np.ndarray  # (tokens, 2) character offsets; empty for the tokens that frame the text
    read_to: int  # the model reads text[:read_to]


Reader = Callable[[Sequence[str], int | None], list[Tokens]]  # texts, and the most tokens of each


def tokenizer_fingerprint(tokenizer: Any) -> str:
    """A digest of what it does rather than of its files, which change whenever another version saves them."""
    vocabulary = sorted(tokenizer.get_vocab().items())
    spread = " ".join(re.sub("[^A-Za-z]", "", token) for token, _ in vocabulary[:: len(vocabulary) // 500 + 1])
    read = tokenizer([_PROBE, spread], split_special_tokens=True, verbose=False)["input_ids"]
    return digest(vocabulary, read, tokenizer.mask_token_id)


def own_tokens(tokenizer: Any, pad_id: int) -> list[str]:
    framing = {pad_id, *(getattr(tokenizer, f"{role}_token_id") for role in _ROLES), *tokenizer("")["input_ids"]}
    return [token for number, token in _special(tokenizer).items() if number not in framing]


def _special(tokenizer: Any) -> dict[int, str]:
    return {number: token.content for number, token in tokenizer.added_tokens_decoder.items() if token.special}


def reader(tokenizer: Any, whole: Sequence[str], pairs: bool = False) -> Reader:
    """Of the special tokens, only those in `whole` are read as such in a text."""
    if pairs:
        need_offsets(tokenizer, "pairs of texts")
    segmented = "token_type_ids" in tokenizer.model_input_names
    if not tokenizer.is_fast:
        return partial(_read_in_python, tokenizer, [one for one in _special(tokenizer).values() if one not in whole])
    if whole:  # in a copy they become ordinary added tokens, which are never split
        state = json.loads(tokenizer.backend_tokenizer.to_str())
        for token in state["added_tokens"]:
            token["special"] &= token["content"] not in whole
        backend = type(tokenizer.backend_tokenizer).from_str(json.dumps(state))
        tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, truncation_side="right")
    return partial(_read_pairs, tokenizer, segmented) if pairs else partial(_read, tokenizer)


def need_offsets(tokenizer: Any, purpose: str) -> None:
    if not tokenizer.is_fast:
        raise ExplainerError(
            f"This model's {type(tokenizer).__name__} does not say where its tokens lie, which {purpose} need. Use a "
            "model whose tokenizer has a tokenizer.json."
        )


def _read(tokenizer: Any, texts: Sequence[str], most: int | None) -> list[Tokens]:
    encodings = tokenizer(list(texts), truncation=True, max_length=most, split_special_tokens=True).encodings
    found = []
    for text, encoding in zip(texts, encodings, strict=True):
        offsets = np.array(encoding.offsets, dtype=int).reshape(-1, 2)
        offsets[np.array(encoding.special_tokens_mask, dtype=bool)] = 0
        found.append(Tokens(np.array(encoding.ids), offsets, int(offsets.max()) if encoding.overflowing else len(text)))
    return found


def _read_pairs(tokenizer: Any, segmented: bool, texts: Sequence[str], most: int | None) -> list[Tokens]:
    """The longer side is cut first. `read_to` can tell only of the second."""
    parts = [*map(split, texts)]
    firsts, seconds = ([own[side][1] for own in parts] for side in (0, 1))
    encodings = tokenizer(firsts, seconds, truncation=True, max_length=most, split_special_tokens=True).encodings
    found = []
    for text, own, encoding in zip(texts, parts, encodings, strict=True):
        offsets = np.zeros((len(encoding.ids), 2), dtype=int)
        for position, (side, span) in enumerate(zip(encoding.sequence_ids, encoding.offsets, strict=True)):
            if side is not None:
                offsets[position] = np.add(span, own[side][0])
        end = max(int(offsets.max(initial=0)), own[1][0])
        read_to = end if len(offsets) == most and text[end:].strip() else len(text)
        segments = np.array(encoding.type_ids) if segmented else None
        found.append(Tokens(np.array(encoding.ids), offsets, read_to, segments=segments))
    return found


def _read_in_python(tokenizer: Any, framing: Sequence[str], texts: Sequence[str], most: int | None) -> list[Tokens]:
    """Such a tokenizer splits all its special tokens or none, and does not say where its tokens lie."""
    frame = tokenizer.build_inputs_with_special_tokens([-1])
    before, after = frame[: frame.index(-1)], frame[frame.index(-1) + 1 :]
    typed = re.compile(f"({'|'.join(map(re.escape, framing)) or '(?!)'})")
    found = []
    for text in texts:
        parts = [tokenizer.tokenize(part, split_special_tokens=part in framing) for part in typed.split(text)]
        pieces = [piece for part in parts for piece in part]
        kept = pieces[: most and most - len(before) - len(after)]
        offsets = np.pad(align(kept, text, tokenizer.unk_token), ((len(before), len(after)), (0, 0)))
        ids = np.array([*before, *tokenizer.convert_tokens_to_ids(kept), *after])
        found.append(Tokens(ids, offsets, int(offsets.max()) if len(kept) < len(pieces) else len(text)))
    return found
