"""Tiny models of every kind, each made by the library that users make theirs with."""

import copy
from functools import cache

import numpy as np
import pandas as pd

from tests import tiny

CLASSES = tiny.class_names(2)
PROMPT = "we found {text} and the film was"
ANSWERS = dict(zip(CLASSES, ("awful", "great soup"), strict=True))
CHAT = "{% for turn in messages %}<|endoftext|>we saw {{ turn.content }}<|endoftext|>{% endfor %} today"
LANGUAGE_MODELS = ("gpt2", "llama", "mistral", "t5")  # Llama has a chat template, and Mistral a sliding window
NLI = dict(enumerate(("contradiction", "neutral", "entailment")))


def language_model(family):
    """(model, tokenizer) that has learnt a little to reply to PROMPT with one of the ANSWERS."""
    return copy.deepcopy(_answering_model(family))


@cache
def _answering_model(family):
    network, tokenizer = pair = random_language_model(family)
    texts = tiny.corpus(16)
    prompts = [PROMPT.format(text=text) for text in texts["text"]]
    if tokenizer.chat_template:
        prompts = [in_chat(tokenizer, prompt) for prompt in prompts]
    replies = [tokenizer(f" {ANSWERS[label]}", add_special_tokens=False)["input_ids"] for label in texts["label"]]
    teach(network, tokenizer(prompts)["input_ids"], replies, steps=12)
    return pair


def in_chat(tokenizer, prompt):
    turn = [{"role": "user", "content": prompt}]
    return tokenizer.apply_chat_template(turn, add_generation_prompt=True, tokenize=False)


def teach(network, prompts, replies, steps, rate=3e-3):
    """Train a language model, in place, to go on from each prompt's token ids with those of its reply."""
    import torch

    def padded(rows, padding):
        return torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], True, padding)

    if not network.config.is_encoder_decoder:
        labels = [[-100] * len(prompt) + reply for prompt, reply in zip(prompts, replies, strict=True)]
        prompts, replies = [prompt + reply for prompt, reply in zip(prompts, replies, strict=True)], labels
    mask = padded([[1] * len(prompt) for prompt in prompts], 0)
    optimiser = torch.optim.Adam(network.parameters(), rate)
    with torch.inference_mode(False), torch.enable_grad():
        for _ in range(steps):
            network(input_ids=padded(prompts, 0), attention_mask=mask, labels=padded(replies, -100)).loss.backward()
            optimiser.step()
            optimiser.zero_grad()


def random_language_model(family):
    import torch
    from tokenizers import decoders
    from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

    torch.manual_seed(0)
    if family == "t5":
        tokenizer = tiny.tokenizer("bert")
        sizes = {"d_model": tiny.WIDTH, "num_layers": tiny.LAYERS, "d_ff": 32, "d_kv": 8, "num_heads": 2}
        config = AutoConfig.for_model(
            "t5", vocab_size=len(tokenizer), decoder_start_token_id=0, pad_token_id=0, **sizes
        )
        tokenizer.model_max_length = tiny.MAX_TOKENS
        return AutoModelForSeq2SeqLM.from_config(config).eval(), tokenizer
    classifier, tokenizer = tiny.random_model("llama" if family == "mistral" else family)
    config = classifier.config
    if family == "mistral":
        kept = {key: value for key, value in config.to_dict().items() if key != "model_type"}
        config = AutoConfig.for_model("mistral", **kept, sliding_window=6)
    tokenizer.backend_tokenizer.decoder = decoders.ByteLevel() if family == "gpt2" else decoders.Metaspace()
    tokenizer.chat_template = CHAT if family == "llama" else None
    return AutoModelForCausalLM.from_config(config).eval(), tokenizer


def pair_model(family="bert", names=CLASSES):
    labels = {"id2label": dict(enumerate(names)), "label2id": {name: number for number, name in enumerate(names)}}
    if family == "bart":
        sizes = {"encoder_ffn_dim": 32, "decoder_ffn_dim": 32, "decoder_layers": 1, "decoder_attention_heads": 2}
        ends = {"eos_token_id": 3, "decoder_start_token_id": 3, "forced_eos_token_id": None, "init_std": 0.2}
        return tiny.random_model("bart", **labels, **sizes, **ends)
    model, tokenizer = tiny.random_model(family, **labels)
    tokenizer.model_input_names = ["input_ids", "token_type_ids", "attention_mask"]
    tokenizer.init_kwargs["model_input_names"] = tokenizer.model_input_names
    return model, tokenizer


def pairs(count=400):
    """The label is that of the second text."""
    first, second = tiny.corpus(count, seed=1).sample(frac=1, random_state=0), tiny.corpus(count)
    return pd.DataFrame({"premise": first["text"].to_numpy(), "claim": second["text"], "label": second["label"]})


def embedding_model(planted):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(str(planted.model), device="cpu")


def fitted(head, encoder, texts=None):
    texts = tiny.corpus(100) if texts is None else texts
    return head.fit(encoder.encode(texts["text"].tolist()), texts["label"].to_numpy(dtype=str))


def setfit_model(planted):
    from setfit import SetFitModel
    from sklearn.linear_model import LogisticRegression

    model, texts = (
        SetFitModel(embedding_model(planted), LogisticRegression(C=100), None, True, list(CLASSES)),
        tiny.corpus(100),
    )
    model.fit(texts["text"].tolist(), texts["label"].map(CLASSES.index).tolist(), num_epochs=1)
    return model


def lora_model(base, classes=2, task="SEQ_CLS"):
    import torch
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification

    torch.manual_seed(0)
    kind = AutoModelForSequenceClassification if task == "SEQ_CLS" else AutoModelForCausalLM
    network = kind.from_pretrained(base, num_labels=classes)
    return get_peft_model(network, LoraConfig(task_type=task, r=2, init_lora_weights=False)).eval()


def word_counts(texts):
    """A scikit-learn pipeline."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    return make_pipeline(TfidfVectorizer(), LogisticRegression(C=30)).fit(
        texts["text"], texts["label"].to_numpy(dtype=str)
    )


def softmax(scores):
    return np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))
