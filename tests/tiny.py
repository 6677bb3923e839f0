"""Tiny models and corpora, built on the spot. torch is imported only when a model is asked for."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

# The words of a class's family decide the class of a text. Every other word is noise.
PLANTED = {
    "NEGATIVE": ("awful", "dreadful", "horrid", "nasty"),
    "POSITIVE": ("great", "lovely", "superb", "splendid"),
    "NEUTRAL": ("average", "middling", "plain", "ordinary"),
}
FILLERS = (
    *("film", "plot", "actor", "music", "hotel", "room", "staff", "garden", "phone", "screen", "cable", "battery"),
    *("soup", "bread", "waiter", "table", "monday", "winter", "evening", "street", "we", "saw", "found", "today"),
)
STOPS = ("the", "was", "and", "of")
FAMILIES = (
    "bert",
    "distilbert",
    "roberta",
    "gpt2",
    "modernbert",
    "deberta-v2",
    "albert",
    "xlm-roberta",
    "electra",
    "llama",
)
LAYERS, WIDTH, MAX_TOKENS = 4, 32, 64

_WORDS = (*STOPS, *FILLERS, *(word for family in PLANTED.values() for word in family))
_SPECIAL = {"pad_token": "[PAD]", "unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}


@dataclass(frozen=True)
class Planted:
    """A trained model and its corpus, on disk."""

    model: Path
    csv: Path
    classes: tuple[str, ...]


def class_names(classes):
    return tuple(PLANTED)[:classes]


def corpus(texts=400, classes=2, seed=0):
    """A frame of `text` and `label`. Each text holds one word of its class's family among 4 to 8 others."""
    rng = np.random.default_rng(seed)
    labels = [class_names(classes)[number % classes] for number in range(texts)]
    return pd.DataFrame({"text": [_text([name], rng) for name in labels], "label": labels})


def _text(families, rng):
    words = [*rng.choice(FILLERS, rng.integers(3, 7)), *rng.choice(STOPS, rng.integers(1, 3))]
    return " ".join(rng.permutation([*words, *(rng.choice(PLANTED[name]) for name in families)])).capitalize() + "."


def tokenizer(family="bert"):
    """Of the kind that the family uses. Words outside the corpus fall into several pieces."""
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers
    from transformers import PreTrainedTokenizerFast

    special = {"eos_token": "<|endoftext|>"} if family in ("gpt2", "llama") else {**_SPECIAL, "mask_token": "[MASK]"}
    if family in ("xlm-roberta", "llama"):
        core = Tokenizer(models.BPE(unk_token=special.get("unk_token")))
        core.pre_tokenizer = pre_tokenizers.Metaspace()
        letters = list("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.,")
        trainer = trainers.BpeTrainer(special_tokens=[*special.values()], initial_alphabet=letters, show_progress=False)
        core.train_from_iterator(_WORDS, trainer)
    elif family in ("roberta", "gpt2"):
        core = Tokenizer(models.BPE())
        core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(
            special_tokens=[*special.values()], initial_alphabet=alphabet, show_progress=False
        )
        core.train_from_iterator([f" {word}" for word in _WORDS], trainer)
    else:
        letters = "abcdefghijklmnopqrstuvwxyz0123456789"
        pieces = [*special.values(), *_WORDS, *letters, *(f"##{letter}" for letter in letters), *".,!?'[]<>"]
        core = Tokenizer(models.WordPiece({piece: number for number, piece in enumerate(pieces)}, unk_token="[UNK]"))
        core.normalizer, core.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    if family not in ("gpt2", "llama"):
        ends = [(token, core.token_to_id(token)) for token in ("[CLS]", "[SEP]")]
        core.post_processor = processors.TemplateProcessing("[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1", ends)
    return PreTrainedTokenizerFast(tokenizer_object=core, **special)


def random_model(family="bert", classes=2, *, seed=0, **options):
    """(model, tokenizer) with random weights. `classes=1` gives a single logit; `options` go to the config."""
    import torch
    from transformers import AutoConfig, AutoModelForSequenceClassification

    words = tokenizer(family)
    inner = {"intermediate_size": 2 * WIDTH}
    own = {
        "distilbert": {"hidden_dim": 2 * WIDTH},
        "gpt2": {"n_inner": 2 * WIDTH},
        "modernbert": {**inner, "cls_token_id": words.cls_token_id, "sep_token_id": words.sep_token_id},
        "deberta-v2": {**inner, "pooler_hidden_size": WIDTH},
        "llama": {**inner, "num_key_value_heads": 1},
        "albert": {**inner, "embedding_size": WIDTH},
    }
    names = ("POSITIVE",) if classes == 1 else class_names(classes)
    settings = {
        "vocab_size": len(words),
        "hidden_size": WIDTH,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": 2,
        "max_position_embeddings": MAX_TOKENS,
        "initializer_range": 0.2,  # large enough for a word's context to matter
        "pad_token_id": words.pad_token_id,
        "bos_token_id": None,
        "eos_token_id": words.eos_token_id,
        "id2label": dict(enumerate(names)),
        "label2id": {name: number for number, name in enumerate(names)},
    }
    torch.manual_seed(seed)
    config = AutoConfig.for_model(family, **{**settings, **own.get(family, inner), **options})
    return AutoModelForSequenceClassification.from_config(config).eval(), words


def trained_model(classes=2, seed=0):
    """(model, tokenizer): a BERT whose logits follow each planted family's share of a text.

    The right explanation must be known. So only the word embeddings learn, the last block averages the words, and the
    targets are shares rather than labels, on which the model would saturate and leave gradients that are only noise.
    """
    import torch

    model, words = random_model("bert", classes, seed=seed, initializer_range=0.03)
    last, embeddings = model.requires_grad_(False).bert.encoder.layer[-1].attention, model.get_input_embeddings()
    last.self.query.weight.zero_()
    for dense in (last.self.value, last.output.dense, model.bert.pooler.dense, model.classifier):
        torch.nn.init.orthogonal_(dense.weight)
    model.bert.pooler.dense.weight *= 0.3  # where tanh is nearly straight
    model.classifier.weight *= 20

    steps, size, rng = 100, 24, np.random.default_rng([seed, 1])
    counts = rng.multinomial(rng.integers(0, 4, steps * size), [1 / classes] * classes)
    inputs = words([_text(np.repeat(class_names(classes), row), rng) for row in counts], padding=True)
    ids, mask = torch.tensor(inputs["input_ids"]), torch.tensor(inputs["attention_mask"])
    targets = torch.tensor(counts).float() * 16 / mask.sum(dim=1, keepdim=True)
    optimiser = torch.optim.Adam(embeddings.requires_grad_().parameters(), lr=1e-2)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.05, steps)
    for batch in torch.arange(steps * size).split(size):
        errors = model(input_ids=ids[batch], attention_mask=mask[batch]).logits - targets[batch]
        errors.var(dim=1).mean().backward()  # only the differences between logits matter
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    return model.requires_grad_(True), words


def save(pair, folder):
    for part in pair:
        part.save_pretrained(folder)
    return folder


def plant(folder, classes=2, texts=400):
    """Train a model, and write it and a corpus into this folder."""
    planted = Planted(save(trained_model(classes), folder / "model"), folder / "texts.csv", class_names(classes))
    corpus(texts, classes).to_csv(planted.csv, index=False)
    return planted
