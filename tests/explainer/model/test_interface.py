"""What every Model and every Encoder promises, and what a source does."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from explainer.core.errors import ExplainerError
from explainer.core.heads import Head
from explainer.model.interface import encoded, examined
from explainer.model.loading import load_model
from explainer.model.network.erased import Erased, Eraser
from explainer.model.network.hooks import tapped
from explainer.model.source import ModelSource, OtherModel
from explainer.model.task import Task
from tests import kinds, tiny
from tests.plain_models import BIAS, SIGNS, WordCounter, WordVectors

TEXTS = [
    "The film was great.",
    "awful soup, nasty bread and cold tea",
    "",
    "We saw the hotel garden today",
    "lovely " * 3 + "room " * 200,
    "The film was great.",
    "horrid Café 😀",
]
CLASSES = [[1], [0, 1], [], [1, 0], [0], [], [1]]  # for each text


@pytest.fixture(scope="module")
def classifier(planted):
    return load_model(ModelSource(planted.model, device="cpu"))


@pytest.fixture(scope="module")
def run_model(finished):
    return finished.model


@pytest.fixture(scope="module")
def erased(classifier):
    directions = np.eye(tiny.WIDTH, dtype=np.float32)[:1] * 0.3
    return Erased(classifier, Eraser.of(2, np.zeros(tiny.WIDTH, dtype=np.float32), directions.T, directions))


@pytest.fixture(scope="module")
def word_counter():
    return WordCounter()


@pytest.fixture(scope="module")
def word_vectors():
    return WordVectors()


KINDS = [*kinds.LANGUAGE_MODELS, "pairs", "zero_shot", "embedded"]


@pytest.fixture(scope="module")
def of_kind(planted):
    from sklearn.linear_model import LogisticRegression

    @cache
    def load(kind):
        if kind in kinds.LANGUAGE_MODELS:
            source = ModelSource(kinds.language_model(kind), task=Task.of(kinds.PROMPT, kinds.ANSWERS))
        elif kind == "pairs":
            source = ModelSource(kinds.pair_model(), task=Task(pairs=True))
        elif kind == "zero_shot":
            source = ModelSource(kinds.pair_model("bart", kinds.NLI.values()), task=Task(zero_shot=kinds.CLASSES))
        elif kind == "embedded":
            body = kinds.embedding_model(planted)
            source = ModelSource((body, kinds.fitted(LogisticRegression(C=100), body)))
        else:
            source = ModelSource(kinds.word_counts(tiny.corpus()), task=Task(encoder=str(planted.model)))
        return examined(load_model(source), TEXTS)[0]

    return load


@pytest.fixture(params=["classifier", "run_model", "erased", "word_counter", *KINDS, "function"])
def model(request, of_kind):
    return of_kind(request.param) if request.param in (*KINDS, "function") else request.getfixturevalue(request.param)


@pytest.fixture(params=["classifier", "run_model", "word_vectors", *KINDS])
def encoder(request, of_kind):
    return of_kind(request.param) if request.param in KINDS else request.getfixturevalue(request.param)


def assert_close(actual, expected):
    assert_allclose(actual, expected, atol=1e-4, equal_nan=False)


class TestModel:
    def test_each_text_gets_the_log_odds_of_each_class(self, model):
        log_odds = model.log_odds(TEXTS)
        assert model.head.classes == ("NEGATIVE", "POSITIVE")
        assert log_odds.shape == (len(TEXTS), 2)
        assert_close(log_odds[:, 0], -log_odds[:, 1])

    @pytest.mark.parametrize("model", ["classifier", "run_model", "erased", "embedded", "function"], indirect=True)
    def test_to_one_that_was_trained_praise_is_more_positive_than_blame(self, model):
        assert np.diff(model.log_odds(TEXTS[:2])[:, 1]) < 0

    def test_no_texts_get_no_rows(self, model):
        assert model.log_odds([]).shape == (0, 2)

    def test_the_order_of_the_texts_changes_no_answer(self, model):
        assert_close(model.log_odds(TEXTS[::-1])[::-1], model.log_odds(TEXTS))

    def test_a_text_gets_among_others_what_it_gets_alone(self, model):
        assert_close(model.log_odds(TEXTS), [model.log_odds([text])[0] for text in TEXTS])


class TestEncoder:
    def test_each_text_comes_once_with_what_was_asked_for(self, encoder):
        layers = range(1, encoder.layers + 1)
        found = list(encoder.encode(TEXTS, layers, CLASSES))
        assert sorted(row for row, _ in found) == list(range(len(TEXTS)))
        for row, text in found:
            tokens, classes = len(text.offsets), len(CLASSES[row])
            assert text.offsets.shape == (tokens, 2)
            assert text.log_odds.shape == (len(encoder.head.classes),)
            assert [layer.shape for layer in text.activations] == [(tokens, encoder.width)] * len(layers)
            assert text.gradients.shape == (classes, len(layers), encoder.width)
            assert (text.reached.shape, text.reached.dtype) == ((classes, len(layers), tokens), bool)

    def test_no_texts_give_nothing(self, encoder):
        assert list(encoder.encode([], [1])) == list(encoder.encode([], [1], [])) == []

    def test_without_classes_there_are_no_gradients(self, encoder):
        assert [len(text.gradients) for text in encoded(encoder, TEXTS, 1)] == [0] * len(TEXTS)

    def test_offsets_point_into_what_was_read(self, encoder):
        found = encoded(encoder, TEXTS, 1)
        assert {"film", "was", "great"} <= {TEXTS[0][start:end].strip() for start, end in found[0].offsets}
        assert found[0].read_to == len(TEXTS[0])
        for text, one in zip(TEXTS, found, strict=True):
            assert all(0 <= start <= end <= one.read_to <= len(text) for start, end in one.offsets)

    def test_a_text_gets_among_others_in_any_order_what_it_gets_alone(self, encoder):
        for step in (1, -1):
            texts, classes = TEXTS[::step], CLASSES[::step]
            for row, together in encoder.encode(texts, [1], classes):
                ((_, alone),) = encoder.encode([texts[row]], [1], [classes[row]])
                for name, expected in vars(alone).items():
                    assert_close(np.array(getattr(together, name), dtype=float), np.array(expected, dtype=float))

    def test_layers_and_classes_come_in_the_order_asked_for(self, encoder):
        layers, classes = list(range(encoder.layers, 0, -1)), [1, 0]
        ((_, found),) = encoder.encode(TEXTS[:1], layers, [classes])
        for turn, index in np.ndindex(len(classes), len(layers)):
            (single,) = encoded(encoder, TEXTS[:1], layers[index], classes[turn])
            assert_close(found.activations[index], single.activations[0])
            assert_close(found.gradients[turn, index], single.gradients[0, 0])

    def test_of_two_classes_one_gradient_is_minus_the_other(self, encoder):
        ((_, found),) = encoder.encode(TEXTS[:1], [1], [[0, 1]])
        assert np.abs(found.gradients).max() > 1e-3
        assert found.reached.any()
        assert_close(found.gradients[0], -found.gradients[1])

    def test_its_log_odds_are_those_of_its_model(self, encoder):
        model = WordCounter() if isinstance(encoder, WordVectors) else encoder
        assert_close([text.log_odds for text in encoded(encoder, TEXTS, 1)], model.log_odds(TEXTS))


def test_a_function_has_its_stand_ins_activations_its_own_answers_and_no_gradients(of_kind, classifier):
    function = of_kind("function")
    for text, ours, theirs in zip(TEXTS, *(encoded(one, TEXTS, 2) for one in (function, classifier)), strict=True):
        assert_close(ours.activations[0], theirs.activations[0])
        assert_close(ours.log_odds, function.log_odds([text])[0])
        assert (ours.read_to, len(ours.gradients)) == (len(text), 0)
    with pytest.raises(ExplainerError, match="no gradients"):
        encoded(function, TEXTS, 2, 0)


@pytest.mark.parametrize("kind", KINDS)
def test_a_gradient_is_the_slope_of_the_log_odds_when_the_texts_tokens_are_pushed(of_kind, kind):
    model, text, step = of_kind(kind), TEXTS[0], 0.01
    (found,) = encoded(model, [text], 2, 1)
    counted = np.flatnonzero(model._counted(model.tokenize([text])[0]))
    direction = torch.tensor(found.gradients[0, 0] / np.linalg.norm(found.gradients[0, 0]))

    def pushed(size):
        def push(_module, _inputs, hidden):
            return hidden.index_add(1, torch.tensor(counted), size * direction.expand(len(hidden), len(counted), -1))

        with tapped(model.network, 2) as tap, tap.register_forward_hook(push):
            return model.log_odds([text])[0, 1]

    slope = (pushed(step) - pushed(-step)) / (2 * step * len(counted))
    assert slope == pytest.approx(np.linalg.norm(found.gradients[0, 0]), rel=0.05)


def test_the_plain_encoders_gradient_is_the_slope_of_its_log_odds(word_vectors):
    for text in encoded(word_vectors, TEXTS, 1, 1):
        assert_close((BIAS + text.activations[0].sum(axis=0) @ text.gradients[0, 0]) * SIGNS, text.log_odds)


def test_an_erasure_changes_the_answers_only_while_it_gives_them(classifier, erased):
    before = classifier.log_odds(TEXTS)
    assert np.abs(erased.log_odds(TEXTS) - before).max() > 1e-2
    assert_array_equal(classifier.log_odds(TEXTS), before)


CHANGES = {"head": Head("multi-label", ("a", "b")), "max_tokens": 5}


class TestSource:
    @pytest.mark.parametrize("changes", [{}, CHANGES], ids=["as loaded", "read otherwise"])
    def test_a_models_source_loads_the_same_model_again(self, classifier, changes):
        model = classifier.read_as(**changes)
        again = load_model(model.source)
        assert again.source == model.source
        assert None not in (again.source.head, again.source.max_tokens, again.source.fingerprint)
        assert_array_equal(again.log_odds(TEXTS), model.log_odds(TEXTS))

    def test_a_model_with_another_fingerprint_is_refused(self, classifier):
        with pytest.raises(OtherModel, match="not those that made this run"):
            load_model(replace(classifier.source, fingerprint="0" * 32))
        with pytest.raises(OtherModel):
            load_model(replace(classifier.source, location=tiny.random_model()))

    @pytest.mark.parametrize("name", CHANGES)
    def test_reading_a_model_otherwise_leaves_the_original_alone(self, classifier, name):
        source, before = classifier.source, classifier.log_odds(TEXTS)
        other = classifier.read_as(**{name: CHANGES[name]})
        assert other.source == replace(source, **{name: CHANGES[name]})
        assert not np.array_equal(other.log_odds(TEXTS), before)
        assert (classifier.source, classifier.head) == (source, source.head)
        assert_array_equal(classifier.log_odds(TEXTS), before)
