"""Two small measurements that a run takes while it has the model, for its warnings."""

from collections.abc import Collection

import numpy as np

from explainer.causal.effects import Effect
from explainer.concepts.observations import Observations
from explainer.core.seeds import stream
from explainer.model.interface import Encoder, Model, edited_log_odds, encoded
from explainer.runs.metadata import StopWordLoss
from explainer.texts.edits import removal
from explainer.texts.sampling import Corpus
from explainer.texts.words import spans, spelling

GRADIENT_TEXTS = 8
STOP_WORD_TEXTS = (8, 32)  # per class, at least and at most; between those, a tenth of its texts


def share_with_gradient(encoder: Encoder, corpus: Corpus, observations: Observations) -> float | None:
    """Among the words of a few texts, the share whose gradient at the layer is not exactly 0."""
    reached = []
    for text_id in np.unique(observations.words[:, 0])[:GRADIENT_TEXTS]:
        (text,) = encoded(encoder, [corpus.texts[text_id]], observations.layer, 0)
        for _, start, end in observations.words[observations.words[:, 0] == text_id]:
            reached.append(text.reached[0, 0, (text.offsets[:, 0] < end) & (text.offsets[:, 1] > start)].any())
    return float(np.mean(reached)) if reached else None


def stop_word_losses(
    model: Model, corpus: Corpus, observations: Observations, stop_words: Collection[str], seed: int
) -> list[StopWordLoss]:
    """For each class, count how many of a sample of correctly classified texts are lost when stop words are deleted."""
    is_right, stop_set, losses = model.head.decide(observations.log_odds) & observations.labels, set(stop_words), []
    for class_id in range(is_right.shape[1]):
        candidates = stream(seed, "stop words", class_id).permutation(np.flatnonzero(is_right[:, class_id]))
        text_ids = candidates[: np.clip(len(candidates) // 10, *STOP_WORD_TEXTS) if stop_set else 0]
        texts = [corpus.texts[text_id][: observations.read_to[text_id]] for text_id in text_ids]
        edits = [
            removal([span for span in spans(text) if spelling(text[slice(*span)]) in stop_set], "delete")
            for text in texts
        ]
        after = edited_log_odds(model, list(zip(texts, edits, strict=True)))
        effect = Effect(model.head, class_id, after[:, None], observations.log_odds[text_ids, None])
        losses.append(StopWordLoss(len(texts), round(effect.losing.flipped * len(texts)) if texts else 0))
    return losses
