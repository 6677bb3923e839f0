"""Texts as a model reads them: exactly as its tokenizer does by itself, with each token's place in the text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from explainer.core.errors import ExplainerError
from explainer.core.seeds import digest
from explainer.model.network.alignment import align
from explainer.texts.pairs import split

# Stored runs hold a digest of how this is read, so it stays as it is.
_PROBE = "The Film wasn't GREAT:  a naïve café, 1,234.50 $ (e-mail @me #tag)!\nÜber 酒店 кино 😀"


@dataclass(frozen=True)
class Ids:
    """The token ids of one input to a network."""

    ids: np.ndarray
    segments: np.ndarray | None = field(default=None, kw_only=True)  # for a pair, if the network takes them

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True)
class Tokens(Ids):
    """One text's token ids, with each token's place in the text."""

    offsets: np.ndarray  # (tokens, 2) character offsets; empty for the tokens that frame the text
    read_to: int  # the model reads text[:read_to], or, if it cuts the start, the end of that
    truncated: bool = False  # at either end, and of a pair on either side


Reader = Callable[[Sequence[str], int | None], list[Tokens]]  # texts, and the most tokens of each


def tokenizer_fingerprint(tokenizer: Any) -> str:
    """A digest of a tokenizer's behaviour. Its files would not do: they change whenever another version saves them."""
    vocabulary = sorted(tokenizer.get_vocab().items())
    sample = " ".join(re.sub("[^A-Za-z]", "", token) for token, _ in vocabulary[:: len(vocabulary) // 500 + 1])
    ids = tokenizer([_PROBE, sample], split_special_tokens=True, verbose=False)["input_ids"]
    return digest(vocabulary, ids, tokenizer.mask_token_id)


def reader(tokenizer: Any, pairs: bool = False) -> Reader:
    """The function that tokenizes texts or pairs for this tokenizer, cutting long ones on its `truncation_side`."""
    if pairs:
        need_offsets(tokenizer, "pairs of texts")
    if not tokenizer.is_fast:
        return partial(_read_in_python, tokenizer)
    # A network takes a single text as segment 0 unasked. A few tokenizers give its frame another one.
    segmented = "token_type_ids" in tokenizer.model_input_names and (pairs or any(tokenizer("a")["token_type_ids"]))
    return partial(_read_pairs if pairs else _read, tokenizer, segmented)


def need_offsets(tokenizer: Any, purpose: str) -> None:
    """Refuse a tokenizer that gives no character offsets. `purpose` names what needs them."""
    if not tokenizer.is_fast:
        raise ExplainerError(
            f"This model's {type(tokenizer).__name__} does not say where its tokens lie, which {purpose} need. Use a "
            "model whose tokenizer has a tokenizer.json."
        )


def _read(tokenizer: Any, segmented: bool, texts: Sequence[str], max_tokens: int | None) -> list[Tokens]:
    """Tokenize single texts with a fast tokenizer. `segmented` keeps their token type ids."""
    tokenized = []
    for text, encoding in zip(
        texts, tokenizer(list(texts), truncation=True, max_length=max_tokens).encodings, strict=True
    ):
        offsets = np.array(encoding.offsets, dtype=int).reshape(-1, 2)
        offsets[np.array(encoding.special_tokens_mask, dtype=bool)] = 0
        truncated = bool(encoding.overflowing)
        read_to = int(offsets.max()) if truncated and tokenizer.truncation_side == "right" else len(text)
        segments = np.array(encoding.type_ids) if segmented else None
        tokenized.append(Tokens(np.array(encoding.ids), offsets, read_to, truncated, segments=segments))
    return tokenized


def _read_pairs(tokenizer: Any, segmented: bool, texts: Sequence[str], max_tokens: int | None) -> list[Tokens]:
    """Tokenize pairs with a fast tokenizer, cutting the longer side first. `read_to` tells only of the second."""
    all_sides = [*map(split, texts)]
    firsts, seconds = ([sides[number][1] for sides in all_sides] for number in (0, 1))
    encodings = tokenizer(firsts, seconds, truncation=True, max_length=max_tokens).encodings
    tokenized = []
    for text, sides, encoding in zip(texts, all_sides, encodings, strict=True):
        offsets = np.zeros((len(encoding.ids), 2), dtype=int)
        for position, (side, span) in enumerate(zip(encoding.sequence_ids, encoding.offsets, strict=True)):
            if side is not None:
                offsets[position] = np.add(span, sides[side][0])
        end = max(int(offsets.max(initial=0)), sides[1][0])
        read_to = end if len(offsets) == max_tokens and text[end:].strip() else len(text)
        segments = np.array(encoding.type_ids) if segmented else None
        tokenized.append(
            Tokens(np.array(encoding.ids), offsets, read_to, bool(encoding.overflowing), segments=segments)
        )
    return tokenized


def _read_in_python(tokenizer: Any, texts: Sequence[str], max_tokens: int | None) -> list[Tokens]:
    """Tokenize with a slow tokenizer, which gives no offsets, so its tokens are aligned with the text here."""
    frame = tokenizer.build_inputs_with_special_tokens([-1])
    before, after = frame[: frame.index(-1)], frame[frame.index(-1) + 1 :]
    cuts_start, tokenized = tokenizer.truncation_side == "left", []
    for text in texts:
        pieces = tokenizer.tokenize(text)
        room = min(max_tokens - len(before) - len(after), len(pieces)) if max_tokens else len(pieces)
        kept = slice(len(pieces) - room, len(pieces)) if cuts_start else slice(0, room)
        offsets = align(pieces[: kept.stop], text, tokenizer.unk_token)[kept]
        offsets = np.pad(offsets, ((len(before), len(after)), (0, 0)))
        ids = np.array([*before, *tokenizer.convert_tokens_to_ids(pieces[kept]), *after])
        read_to = int(offsets.max()) if kept.stop < len(pieces) else len(text)
        tokenized.append(Tokens(ids, offsets, read_to, room < len(pieces)))
    return tokenized
