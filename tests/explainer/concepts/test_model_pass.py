import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from explainer.concepts.model_pass import PassOptions, run_shard
from explainer.model.loading import load_model
from explainer.model.source import ModelSource
from explainer.texts.words import STOP_WORDS
from tests import reference, tiny

TEXTS = ["The film was great.", "awful soup, nasty bread and cold tea", "We saw the hotel garden today"]
HEADS = {
    "two classes": {"classes": 2},
    "three classes": {"classes": 3},
    "one logit": {"classes": 1},
    "multi-label": {"classes": 3, "problem_type": "multi_label_classification"},
    "two labels": {"classes": 2, "problem_type": "multi_label_classification"},
}


def sweep(pair, texts, layers=(2,), scored=None, **options):
    classifier = load_model(ModelSource(pair))
    scored = np.ones((len(texts), len(classifier.head.classes)), dtype=bool) if scored is None else scored
    return run_shard(classifier, texts, scored, PassOptions(layers, STOP_WORDS, **options))


def assert_close(actual, expected, share=2e-3):
    """Equal but for a share of the largest value, which must not be 0."""
    assert np.abs(expected).max() > 0
    assert_allclose(actual, expected, rtol=0, atol=share * np.abs(expected).max())


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_every_family_gives_plain_autograds_activations_and_gradients_at_every_layer(family):
    pair = tiny.random_model(family)
    chunk = sweep(pair, TEXTS, layers=(1, 2, 3, 4))

    assert_close(chunk.log_odds, reference.log_odds(pair, TEXTS))
    for layer, part in chunk.layers.items():
        assert_close(part.gradients, [reference.gradient(pair, text, layer, k) for text in TEXTS for k in (0, 1)])
        expected = [reference.activation(pair, TEXTS[row], layer, start, end) for row, start, end in chunk.words]
        assert_close(part.activations[:], expected)


@pytest.mark.parametrize("of", ["log-odds", "probability"])
@pytest.mark.parametrize("head", HEADS)
def test_every_head_gives_autograds_gradient_for_each_class(head, of):
    pair = tiny.random_model(**HEADS[head])
    chunk = sweep(pair, TEXTS, probability=of == "probability")

    classes = range(max(HEADS[head]["classes"], 2))
    assert_close(chunk.log_odds, reference.log_odds(pair, TEXTS))
    assert_close(chunk.layers[2].gradients, [reference.gradient(pair, t, 2, k, of) for t in TEXTS for k in classes])


@pytest.mark.parametrize("head", HEADS)
def test_sensitivity_with_frozen_weights_is_a_finite_difference_along_the_cav(head):
    model, tokenizer = tiny.random_model(**HEADS[head])
    gradients = sweep((model.requires_grad_(False), tokenizer), TEXTS[:1]).layers[2].gradients
    cav = torch.nn.functional.normalize(torch.randn(tiny.WIDTH, dtype=torch.float64), dim=0)

    step, tokens = 1e-4, len(tokenizer(TEXTS[0])["input_ids"])
    up, down = (reference.forward((model.double(), tokenizer), TEXTS[0], 2, s * cav)[0] for s in (step, -step))
    assert_close(gradients @ cav.numpy(), ((up.logit() - down.logit()) / (2 * step * tokens)).numpy())


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_a_short_text_padded_beside_a_long_one_gives_what_it_gives_alone(family, monkeypatch):
    from explainer.model.network.classifier import Classifier

    batches = Classifier.batches

    def one_batch(classifier, ids, **_):
        (batch,) = batches(classifier, ids, alike=0)
        yield batch

    pair, texts = tiny.random_model(family), [" great", " awful soup" * 19]
    alone = [sweep(pair, [text]).layers[2] for text in texts]
    monkeypatch.setattr(Classifier, "batches", one_batch)
    together = sweep(pair, texts).layers[2]

    assert_close(together.gradients[:2], alone[0].gradients)
    assert_close(together.gradients[2:], alone[1].gradients)
    assert_close(together.activations[:], np.concatenate([one.activations[:] for one in alone]))


@pytest.mark.parametrize("classes", [2, 3])
def test_only_the_wanted_gradients_come_back_in_order_of_text_and_class(classes):
    pair = tiny.random_model(classes=classes)
    scored = np.array([[0, 1, 1], [0, 0, 0], [1, 0, 0]], dtype=bool)[:, :classes]
    chunk = sweep(pair, TEXTS, scored=scored)

    expected = [reference.gradient(pair, TEXTS[row], 2, class_id) for row, class_id in np.argwhere(scored)]
    assert_close(chunk.layers[2].gradients, expected)
    assert_close(chunk.log_odds, reference.log_odds(pair, TEXTS))


def test_the_gradient_of_a_probability_survives_a_confident_model():
    model, tokenizer = tiny.random_model()
    model.classifier.bias.data = torch.tensor([25.0, 0.0])
    gradients = sweep((model, tokenizer), TEXTS[:1], probability=True).layers[2].gradients
    assert_close(gradients[1], reference.gradient((model, tokenizer), TEXTS[0], 2, 1, "probability"))


@pytest.mark.parametrize("family", ["bert", "roberta", "gpt2"])
def test_each_word_is_an_exact_slice_with_a_vector_of_its_own(family):
    pair, text = tiny.random_model(family), "good good, don't Café 😀 soup\u200b bread"
    chunk = sweep(pair, [text])

    words = [text[start:end] for _, start, end in chunk.words]
    assert words == ["good", "good", "don't", "Café", "😀", "soup", "bread"]
    vectors = chunk.layers[2].activations[:]
    assert_close(vectors, [reference.activation(pair, text, 2, start, end) for _, start, end in chunk.words])
    assert len(np.unique(vectors, axis=0)) == len(words)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_a_zero_width_space_parts_two_words(family):
    chunk = sweep(tiny.random_model(family), ["soup\u200bbread"])
    assert chunk.words.tolist() == [[0, 0, 4], [0, 5, 10]]
    assert not np.allclose(*chunk.layers[2].activations[:])


def test_a_long_text_yields_only_the_words_that_the_model_read():
    text = "great soup " * 100
    chunk = sweep(tiny.random_model(), [text])
    assert len(chunk.words) == tiny.MAX_TOKENS - 2
    assert text[: chunk.read_to[0]].split() == ["great", "soup"] * (tiny.MAX_TOKENS // 2 - 1)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_gradients_do_not_depend_on_the_callers_grad_mode(mode):
    pair = tiny.random_model()
    with mode():
        gradients = sweep(pair, TEXTS[:1]).layers[2].gradients
    assert_close(gradients[1], reference.gradient(pair, TEXTS[0], 2, 1))


def test_a_model_in_training_runs_without_dropout_and_is_left_as_it_was():
    model, tokenizer = tiny.random_model("gpt2")
    expected = reference.log_odds((model, tokenizer), TEXTS)
    model.train().score.requires_grad_(False)
    learning, config = [weight.requires_grad for weight in model.parameters()], model.config.to_dict()

    assert_close(sweep((model, tokenizer), TEXTS).log_odds, expected)
    assert all(module.training and not module._forward_hooks for module in model.modules())
    assert [weight.requires_grad for weight in model.parameters()] == learning
    assert all(weight.grad is None for weight in model.parameters())
    assert model.config.to_dict() == config
