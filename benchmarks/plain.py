"""The paper's pipeline as one would plainly write it: a pass for activations, one for gradients, and scikit-learn."""

from collections.abc import Iterator, Sequence
from time import perf_counter
from typing import Any

import numpy as np
import torch
from captum.attr import LayerGradientXActivation
from sklearn.cluster import AgglomerativeClustering
from sklearn.svm import LinearSVC
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)

from explainer.concepts.discovery import MIN_SIZE
from explainer.model.network.hooks import block_of

BATCH = 32


def load(name: str) -> tuple[Any, Any]:
    return AutoModelForSequenceClassification.from_pretrained(name).eval(), AutoTokenizer.from_pretrained(name)


def _batches(tokenizer: Any, texts: Sequence[str], sort: bool) -> Iterator[tuple[np.ndarray, Any]]:
    lengths = [len(ids) for ids in tokenizer(list(texts), truncation=True)["input_ids"]]
    order = np.argsort(lengths, kind="stable") if sort else np.arange(len(texts))
    for rows in np.split(order, range(BATCH, len(order), BATCH)):
        yield rows, tokenizer([texts[row] for row in rows], padding=True, truncation=True, return_tensors="pt")


def activations(pair: tuple[Any, Any], texts: Sequence[str], words: np.ndarray, layer: int, sort: bool) -> np.ndarray:
    """(words, width), for `words` given as (text, start, end), in order of text."""
    model, tokenizer = pair
    found = np.empty((len(words), model.config.hidden_size), dtype=np.float32)
    for rows, batch in _batches(tokenizer, texts, sort):
        with torch.inference_mode():
            hidden = model(batch["input_ids"], batch["attention_mask"], output_hidden_states=True).hidden_states[layer]
        for line, row in enumerate(rows):
            starts, ends = np.array(batch.encodings[line].offsets).T
            for word in range(*np.searchsorted(words[:, 0], [row, row + 1])):
                found[word] = hidden[line].numpy()[(starts < words[word, 2]) & (ends > words[word, 1])].mean(axis=0)
    return found


def gradients(pair: tuple[Any, Any], texts: Sequence[str], layer: int, sort: bool) -> np.ndarray:
    """(texts, width): of the first of two classes' log-odds, averaged over the tokens."""
    model, tokenizer = pair

    def log_odds(ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        logits = model(ids, mask).logits
        return logits[:, 0] - logits[:, 1]

    captum = LayerGradientXActivation(log_odds, block_of(model, layer)[0], multiply_by_inputs=False)
    found = np.empty((len(texts), model.config.hidden_size), dtype=np.float32)
    for rows, batch in _batches(tokenizer, texts, sort):
        mask = batch["attention_mask"]
        per_token = captum.attribute(batch["input_ids"], additional_forward_args=(mask,)).detach()
        found[rows] = ((per_token * mask[:, :, None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)).numpy()
    return found


def discover(vectors: np.ndarray, clusters: int) -> np.ndarray:
    return AgglomerativeClustering(clusters, metric="cosine", linkage="average").fit_predict(vectors - vectors.mean(0))


def scores(vectors: np.ndarray, own: np.ndarray, labels: np.ndarray, slopes: np.ndarray) -> list[float]:
    """The TCAV score of each cluster of the words `own`."""
    rng, found = np.random.default_rng(0), []
    for label in np.flatnonzero(np.bincount(labels) >= MIN_SIZE):
        inside = own[labels == label]
        neutral = rng.choice(np.setdiff1d(np.arange(len(vectors)), inside), len(inside), replace=False)
        svm = LinearSVC().fit(vectors[np.concatenate([inside, neutral])], np.arange(2 * len(inside)) < len(inside))
        found.append(float((slopes @ svm.coef_[0] > 0).mean()))
    return found


@torch.no_grad()
def prompting_seconds(model: str, prompts: list[str]) -> float:
    """One forward pass over the prompts, as far as the first token of the answer."""
    seq2seq = AutoConfig.from_pretrained(model).is_encoder_decoder
    kind = AutoModelForSeq2SeqLM if seq2seq else AutoModelForCausalLM
    network, tokenizer = kind.from_pretrained(model, dtype=torch.float32), AutoTokenizer.from_pretrained(model)
    if tokenizer.chat_template:
        turns = [[{"role": "user", "content": prompt}] for prompt in prompts]
        prompts = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    start = perf_counter()
    for first in range(0, len(prompts), BATCH):
        inputs = tokenizer(prompts[first : first + BATCH], padding=True, return_tensors="pt")
        network(**inputs, **{"decoder_input_ids": inputs["input_ids"][:, :1] * 0} if seq2seq else {})
    return perf_counter() - start
