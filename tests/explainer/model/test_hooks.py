import numpy as np
import pytest
import torch

from explainer.model.loading import load_model
from explainer.model.source import ModelSource
from tests import tiny


@pytest.mark.parametrize(
    ("family", "options", "skipped"),
    [
        ("bert", {}, 4),  # the query, the attention's output, and both of the feed-forward's
        ("distilbert", {}, 4),
        ("deberta-v2", {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]}, 4),
        ("modernbert", {"classifier_pooling": "cls"}, 3),  # its query is fused with its keys
        ("modernbert", {"classifier_pooling": "mean"}, 0),
        ("albert", {}, 0),  # its last block is its first too
        ("llama", {}, 0),
    ],
)
def test_only_what_the_head_never_reads_is_skipped(family, options, skipped):
    model, tokenizer = tiny.random_model(family, **options)
    classifier, texts = load_model(ModelSource((model, tokenizer))), tiny.corpus(6)["text"].tolist()
    assert len(classifier.unread) == skipped
    with torch.no_grad():
        logits = torch.cat([model(torch.tensor([tokenizer(text)["input_ids"]])).logits for text in texts])
    np.testing.assert_allclose(classifier.log_odds(texts)[:, 1], logits[:, 1] - logits[:, 0], atol=1e-4)
