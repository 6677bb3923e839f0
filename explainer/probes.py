"""Two small measurements that a run takes while it has the model, for its warnings."""

from collections.abc import Collection

import numpy as np

from explainer.classifier import Classifier
from explainer.corpus import Corpus
from explainer.edits import removal
from explainer.model_pass import token_gradients
from explainer.observations import Observations
from explainer.seeds import stream
from explainer.words import spans, spelling

GRADIENT_TEXTS = 8
STOP_WORD_TEXTS = (8, 32)  # per class, at least and at most; between those, a tenth of its texts


def share_with_gradient(classifier: Classifier, corpus: Corpus, seen: Observations) -> float | None:
    """Among a few texts' words, the share whose own gradient at the layer is not exactly 0."""
    reached = []
    for text_id in np.unique(seen.words[:, 0])[:GRADIENT_TEXTS]:
        offsets, gradients = token_gradients(classifier, corpus.texts[text_id], seen.layer)
        for _, start, end in seen.words[seen.words[:, 0] == text_id]:
            reached.append(gradients[(offsets[:, 0] < end) & (offsets[:, 1] > start)].any())
    return float(np.mean(reached)) if reached else None


def stop_word_losses(
    classifier: Classifier, corpus: Corpus, seen: Observations, stop_words: Collection[str], seed: int
) -> list[dict[str, int]]:
    """For each class: of some texts that the model gets right, how many it loses when the stop words are deleted."""
    right, stops, found = classifier.head.decide(seen.log_odds) & seen.labels, set(stop_words), []
    for class_id in range(right.shape[1]):
        candidates = stream(seed, "stop words", class_id).permutation(np.flatnonzero(right[:, class_id]))
        text_ids = candidates[: np.clip(len(candidates) // 10, *STOP_WORD_TEXTS) if stops else 0]
        texts = [corpus.texts[text_id][: seen.read_to[text_id]] for text_id in text_ids]
        edits = [
            removal([span for span in spans(text) if spelling(text[slice(*span)]) in stops], "delete") for text in texts
        ]
        after = classifier.log_odds([edit.apply(text) for edit, text in zip(edits, texts, strict=True)])
        found.append({"texts": len(texts), "lost": int((~classifier.head.decide(after)[:, class_id]).sum())})
    return found
