"""Giskard's scan, for its own environment: giskard_run.py MODEL FILE. The file has the columns text and label."""

import os
import sys

os.environ |= {"GSK_DISABLE_ANALYTICS": "true", "HF_HUB_OFFLINE": "1"}

import giskard
import numpy as np
import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

BATCH = 32


def main(model: str, file: str) -> None:
    """The model is a function that batches by length, which is the quickest way that a user could give it."""
    network, tokenizer = AutoModelForSequenceClassification.from_pretrained(model), AutoTokenizer.from_pretrained(model)

    @torch.inference_mode()
    def probabilities(rows: pd.DataFrame) -> np.ndarray:
        texts = rows["text"].to_numpy()
        order, answers = np.argsort([len(text) for text in texts]), np.empty((len(texts), network.num_labels))
        for start in range(0, len(texts), BATCH):
            batch = order[start : start + BATCH]
            inputs = tokenizer(texts[batch].tolist(), padding=True, truncation=True, return_tensors="pt")
            answers[batch] = network(**inputs).logits.softmax(dim=1).numpy()
        return answers

    classes = [name.lower() for name in network.config.id2label.values()]
    wrapped = giskard.Model(probabilities, "classification", classification_labels=classes, feature_names=["text"])
    data = giskard.Dataset(pd.read_csv(file)[["text", "label"]], target="label", column_types={"text": "text"})
    for issue in giskard.scan(wrapped, data, verbose=False).issues:
        print("found:", issue.group.name, issue.description)


if __name__ == "__main__":
    main(*sys.argv[1:])
