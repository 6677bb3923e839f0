import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from explainer import ExplainerError
from explainer.core.heads import Head
from explainer.model.loading import load_model
from explainer.model.network.classifier import TOKEN_BUDGET, log_odds_of
from explainer.model.network.tokens import Ids
from explainer.model.source import ModelSource
from tests import reference, tiny


def test_a_model_without_a_trained_head_is_refused(tmp_path):
    model, tokenizer = tiny.random_model()
    with pytest.raises(ExplainerError, match="no trained head"):
        load_model(ModelSource(tiny.save((model.bert, tokenizer), tmp_path)))


def test_a_base_model_handed_over_in_memory_is_refused():
    model, tokenizer = tiny.random_model()
    with pytest.raises(ExplainerError, match="BertModel has no trained head"):
        load_model(ModelSource((model.bert, tokenizer)))


def test_a_folder_without_a_tokenizer_is_refused(tmp_path):
    tiny.random_model()[0].save_pretrained(tmp_path)
    with pytest.raises(ExplainerError, match="no tokenizer files"):
        load_model(ModelSource(tmp_path))


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(ExplainerError, match="Cannot load the model"):
        load_model(ModelSource(tmp_path))


def test_a_model_without_its_tokenizer_is_told_the_accepted_forms():
    with pytest.raises(ExplainerError, match=r"\(model, tokenizer\) pair"):
        load_model(ModelSource(tiny.random_model()[0]))


def test_the_fingerprint_survives_saving_and_tells_other_weights(tmp_path):
    def fingerprint(model):
        return model.source.fingerprint

    pair = tiny.random_model()
    assert fingerprint(load_model(ModelSource(tiny.save(pair, tmp_path)))) == fingerprint(load_model(ModelSource(pair)))
    assert fingerprint(load_model(ModelSource(tiny.random_model(seed=1)))) != fingerprint(load_model(ModelSource(pair)))


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_empty_and_overlong_texts_get_a_prediction(family):
    assert np.isfinite(load_model(ModelSource(tiny.random_model(family))).log_odds(["", "great soup " * 200])).all()


def test_masking_replaces_each_token_of_a_span():
    pair = tiny.random_model()
    masked = load_model(ModelSource(pair)).masked_log_odds(["great tea today"], [[(6, 9)]])
    assert_allclose(masked, reference.log_odds(pair, ["great [MASK] [MASK] [MASK] today"]), atol=1e-4)


def test_batches_hold_every_text_once_within_the_token_budget():
    ids = [Ids(np.full(length, 7)) for length in np.random.default_rng(0).integers(1, 64, 300)]
    batches = list(load_model(ModelSource(tiny.random_model(), device="cpu")).batches(ids))

    assert sorted(row for batch in batches for row in batch.rows) == list(range(300))
    for batch in batches:
        assert batch.ids.numel() <= TOKEN_BUDGET
        assert batch.mask.sum(dim=1).tolist() == [len(ids[row]) for row in batch.rows]


@pytest.mark.parametrize(
    ("kind", "logits", "log_odds", "decided"),
    [
        ("softmax", [1.0, 3.0], [-2, 2], [False, True]),
        ("softmax", np.log([1, 2, 5]).tolist(), np.log([1 / 7, 2 / 6, 5 / 3]), [False, False, True]),
        ("softmax", np.log([3, 4, 3]).tolist(), np.log([3 / 7, 4 / 6, 3 / 7]), [False, True, False]),
        ("softmax", [500.0, -500.0], [1000, -1000], [True, False]),
        ("single", [-1.5], [1.5, -1.5], [True, False]),
        ("multi-label", [1.0, -2.0, 3.0], [1, -2, 3], [True, False, True]),
        ("multi-label", [-1.0, -2.0], [-1, -2], [False, False]),
    ],
)
def test_log_odds_and_decisions_of_each_kind_of_head(kind, logits, log_odds, decided):
    head = Head(kind, tiny.class_names(len(decided)))
    actual = log_odds_of(head, torch.tensor([logits])).numpy()
    assert_allclose(actual, [log_odds], rtol=1e-5)
    assert head.decide(actual).tolist() == [decided]


def test_a_gpu_takes_some_padding_to_save_batches():
    ids = [Ids(np.full(length, 7)) for length in range(4, 24)]
    model = load_model(ModelSource(tiny.random_model(), device="cpu"))
    assert len(list(model.batches(ids))) > 4
    model._spare = 45  # what the ten longest need

    assert [sorted(batch.rows) for batch in model.batches(ids)] == [[*range(10, 20)], [*range(10)]]
