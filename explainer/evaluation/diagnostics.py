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


def share_with_gradient(encoder: Encoder, corpus: Corpus, seen: Observations) -> float | None:
    """Among a few texts' words, the share whose own gradient at the layer is not exactly 0."""
    reached = []
    for text_id in np.unique(seen.words[:, 0])[:GRADIENT_TEXTS]:
        (text,) = encoded(encoder, [corpus.texts[text_id]], seen.layer, 0)
        for _, start, end in seen.words[seen.words[:, 0] == text_id]:
            reached.append(text.reached[0, 0, (text.offsets[:, 0] < end) & (text.offsets[:, 1] > start)].any())
    return float(np.mean(reached)) if reached else None


def stop_word_losses(
    model: Model, corpus: Corpus, seen: Observations, stop_words: Collection[str], seed: int
) -> list[StopWordLoss]:
    """For each class: of some texts that the model gets right, how many it loses when the stop words are deleted."""
    right, stops, found = model.head.decide(seen.log_odds) & seen.labels, set(stop_words), []
    for class_id in range(right.shape[1]):
        candidates = stream(seed, "stop words", class_id).permutation(np.flatnonzero(right[:, class_id]))
        text_ids = candidates[: np.clip(len(candidates) // 10, *STOP_WORD_TEXTS) if stops else 0]
        texts = [corpus.texts[text_id][: seen.read_to[text_id]] for text_id in text_ids]
        edits = [
            removal([span for span in spans(text) if spelling(text[slice(*span)]) in stops], "delete") for text in texts
        ]
        after = edited_log_odds(model, list(zip(texts, edits, strict=True)))
        effect = Effect(model.head, class_id, after[:, None], seen.log_odds[text_ids, None])
        found.append(StopWordLoss(len(texts), round(effect.lost * len(texts)) if texts else 0))
    return found
