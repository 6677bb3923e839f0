"""What a tiny model computes, found the plain way: one text at a time, and with none of the project's code."""

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

_BLOCKS = {
    "bert": "bert.encoder.layer",
    "distilbert": "distilbert.transformer.layer",
    "roberta": "roberta.encoder.layer",
    "xlm-roberta": "roberta.encoder.layer",
    "electra": "electra.encoder.layer",
    "llama": "model.layers",
    "gpt2": "transformer.h",
    "modernbert": "model.layers",
    "deberta-v2": "deberta.encoder.layer",
}


def load(folder):
    return AutoModelForSequenceClassification.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)


def block(model, layer):
    """The module that gives a layer's output, and at which of its calls."""
    if model.config.model_type == "albert":
        return model.albert.encoder.albert_layer_groups[0], layer - 1
    return model.get_submodule(_BLOCKS[model.config.model_type])[layer - 1], 0


def probabilities(model, logits):
    if len(logits) == 1:
        return torch.cat([1 - logits.sigmoid(), logits.sigmoid()])
    return logits.sigmoid() if model.config.problem_type == "multi_label_classification" else logits.softmax(dim=0)


def forward(pair, text, layer, shift=0.0):
    """The classes' probabilities and the layer's (tokens, width) output, after adding `shift` to each token there."""
    model, tokenizer = pair
    module, call = block(model, layer)
    outputs = []

    def intercept(_module, _inputs, output):
        plain = isinstance(output, torch.Tensor)
        outputs.append((output if plain else output[0]) + (shift if len(outputs) == call else 0.0))
        return outputs[-1] if plain else (outputs[-1], *output[1:])

    with module.register_forward_hook(intercept):
        logits = model(input_ids=tokenizer(text, return_tensors="pt")["input_ids"]).logits[0]
    return probabilities(model, logits.double()), outputs[call]


def gradient(pair, text, layer, class_id, of="log-odds"):
    chances, hidden = forward(pair, text, layer)
    target = chances[class_id].logit() if of == "log-odds" else chances[class_id]
    return torch.autograd.grad(target, hidden)[0][0].mean(dim=0).numpy()


def activation(pair, text, layer, start, end):
    """The mean output of the tokens that hold any character of `text[start:end]`."""
    offsets = pair[1](text, return_offsets_mapping=True)["offset_mapping"]
    tokens = [token for token, span in enumerate(offsets) if set(range(*span)) & set(range(start, end))]
    return forward(pair, text, layer)[1][0, tokens].mean(dim=0).detach().numpy()


def log_odds(pair, texts):
    return np.array([forward(pair, text, 1)[0].logit().detach().numpy() for text in texts])


def predictions(pair, texts):
    model, tokenizer = pair
    with torch.no_grad():
        return model(**tokenizer(list(texts), padding=True, return_tensors="pt")).logits.argmax(dim=1).numpy()
