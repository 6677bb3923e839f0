import numpy as np
import pytest
import torch

from explainer.core.heads import Head
from explainer.model.loading import load_model
from explainer.model.network.classifier import log_odds_of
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


@pytest.mark.parametrize("classes", [2, 3, 500])
def test_log_odds_and_their_gradients_are_exact_however_sure_the_model_is(classes):
    logits = torch.randn(6, classes, generator=torch.Generator().manual_seed(0)) * torch.logspace(-1, 2.5, 6)[:, None]
    logits[0] = 0
    exact = logits.double().requires_grad_()
    plain = exact - exact[:, None].masked_fill(torch.eye(classes, dtype=bool), -torch.inf).logsumexp(dim=2)
    ours = log_odds_of(Head("softmax", tuple(map(str, range(classes)))), logits.requires_grad_())
    assert torch.allclose(ours.double(), plain, rtol=1e-5, atol=1e-5)
    (plain[:, 1].sum() + ours[:, 1].sum()).backward()
    assert torch.allclose(logits.grad.double(), exact.grad, atol=1e-4)
