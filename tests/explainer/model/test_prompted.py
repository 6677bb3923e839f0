"""Prompted language models, against transformers used plainly."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from explainer.core.errors import ExplainerError
from explainer.core.heads import Head, probability
from explainer.model.interface import encoded, examined
from explainer.model.loading import load_model
from explainer.model.source import ModelSource
from explainer.model.task import Task
from explainer.texts.pairs import joined
from tests import kinds, tiny

TEXTS = ["The film was great.", "awful soup, nasty bread and cold tea", "We saw the hotel garden today", "soup"]


def prompted(pair, prompt=kinds.PROMPT, answers=kinds.ANSWERS, pairs=False):
    return load_model(ModelSource(pair, task=Task.of(prompt, answers, pairs=pairs)))


@torch.no_grad()
def plainly(pair, prompt, answer):
    """The probability that the model goes on with this answer, in any usual spelling."""
    network, tokenizer = pair
    asked = tokenizer(prompt)["input_ids"]
    if tokenizer.chat_template:
        asked = tokenizer.apply_chat_template([{"role": "user", "content": prompt}], add_generation_prompt=True)[
            "input_ids"
        ]
    forms = [space + form for space in ("", " ") for form in (answer, answer.capitalize())]
    total = 0
    for ids in {tuple(tokenizer(form, add_special_tokens=False)["input_ids"]) for form in forms}:
        if network.config.is_encoder_decoder:
            logits = network(torch.tensor([asked]), labels=torch.tensor([ids])).logits[0]
        else:
            logits = network(torch.tensor([[*asked, *ids[:-1]]])).logits[0, len(asked) - 1 :]
        total += logits.double().log_softmax(1)[range(len(ids)), ids].sum().exp().item()
    return total


@pytest.mark.parametrize("family", kinds.LANGUAGE_MODELS)
def test_a_class_scores_its_answers_probability_and_the_rest_is_told(family):
    pair = kinds.language_model(family)
    shares = np.array([[plainly(pair, kinds.PROMPT.format(text=t), a) for a in kinds.ANSWERS.values()] for t in TEXTS])
    model, (note,) = examined(prompted(pair), TEXTS)
    assert_allclose(model.log_odds(TEXTS)[:, 1], np.log(shares[:, 1] / shares[:, 0]), atol=1e-3)
    assert 1 - note.facts["share"] == pytest.approx(shares.sum(axis=1).mean(), rel=1e-3)


def test_an_answer_that_begins_another_does_not_take_its_probability():
    pair, prompt = kinds.language_model("gpt2"), kinds.PROMPT.format(text="soup")
    short, long = (plainly(pair, prompt, answer) for answer in ("great", "great soup"))
    found = prompted(pair, answers=["great", "great soup"]).log_odds(["soup"])
    assert found[0, 1] == pytest.approx(np.log(long / (short - long)), abs=1e-4)


@pytest.mark.parametrize("family", kinds.LANGUAGE_MODELS)
def test_only_the_text_has_words_and_only_it_is_cut(family):
    pair, text = kinds.language_model(family), "lovely garden" + " room" * 200
    model = prompted(pair)
    (found,) = encoded(model, [text], 2)
    assert {text[start:end].strip() for start, end in found.offsets} <= {"", "lovely", "garden", "room"}
    assert 100 < found.read_to < len(text)
    shares = [plainly(pair, kinds.PROMPT.format(text=text[: found.read_to]), one) for one in kinds.ANSWERS.values()]
    assert found.log_odds[1] == pytest.approx(np.log(shares[1] / shares[0]), abs=1e-3)


def test_the_start_of_a_prompt_is_read_once_and_logits_are_made_for_the_last_token_alone():
    pair = kinds.language_model("gpt2")
    model, read, scored = prompted(pair, "we saw " * 10 + "{text}", ["awful", "great"]), [], []
    pair[0].get_input_embeddings().register_forward_hook(lambda _, given, __: read.append(given[0].shape[1]))
    pair[0].lm_head.register_forward_hook(lambda _, __, logits: scored.append(logits.shape[1]))
    model.log_odds(["hotel garden room"] * 5)
    assert (read[0] <= 5, scored[0]) == (True, 1)


def test_a_typed_special_token_is_read_as_the_tokenizer_reads_it():
    pair, text = kinds.language_model("llama"), "soup <|endoftext|> bread"
    shares = [plainly(pair, kinds.PROMPT.format(text=text), answer) for answer in kinds.ANSWERS.values()]
    assert prompted(pair).log_odds([text])[0, 1] == pytest.approx(np.log(shares[1] / shares[0]), abs=1e-3)


def test_a_pair_goes_into_both_slots():
    pair, prompt = kinds.language_model("gpt2"), "we saw {pair} and {text} today"
    model, text = prompted(pair, prompt, pairs=True), joined("hotel garden", "soup")
    (found,) = encoded(model, [text], 2)
    assert [text[start:end].strip() for start, end in found.offsets if end] == ["soup", "hotel", "garden"]
    shares = [plainly(pair, "we saw soup and hotel garden today", one) for one in kinds.ANSWERS.values()]
    assert found.log_odds[1] == pytest.approx(np.log(shares[1] / shares[0]), abs=1e-3)


def test_auto_takes_the_commonest_next_words():
    network, tokenizer = pair = kinds.language_model("gpt2")
    network.lm_head.bias = torch.nn.Parameter(torch.zeros(len(tokenizer)))
    with torch.no_grad():
        network.lm_head.bias[[tokenizer(word)["input_ids"][0] for word in (".", " soup", " bread")]] = torch.tensor(
            [40.0, 30, 29]
        )
    model, _ = examined(prompted(pair, "{text}", "auto"), tiny.corpus(50)["text"].tolist())
    assert set(model.head.classes) == {"soup", "bread"}
    assert_allclose(load_model(ModelSource(pair, task=model.source.task)).log_odds(TEXTS), model.log_odds(TEXTS))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prompt": "no place", "answers": ["a", "b"]}, "exactly once"),
        ({"prompt": "{text} {pair}", "answers": ["a", "b"]}, "no pairs"),
        ({"prompt": "{text}"}, "needs its answers"),
        ({"prompt": "{text}", "answers": "he,she"}, "must be a list"),
        ({"prompt": "{text}", "answers": {"a": "yes", "b": "yes"}}, "different answers"),
        ({"prompt": "{text}", "answers": ["soup", "酒"]}, "cannot write the answer '酒'"),
        ({"prompt": "{text}" + " soup" * 70, "answers": ["soup", "bread"]}, "no room for a text"),
        ({"prompt": "{text}", "answers": ["soup", "bread"], "multi_label": True}, "exclude each other"),
        ({"prompt": "{text}", "answers": ["a", "b"], "zero_shot": ["a", "b"]}, "not both"),
        ({}, "no trained head.*--prompt"),
    ],
)
def test_mistakes_are_named(explain, options, message):
    with pytest.raises(ExplainerError, match=message):
        explain(kinds.language_model("t5"), TEXTS, **options)


def test_a_classifier_takes_no_prompt(explain, planted):
    with pytest.raises(ExplainerError, match="writes no text"):
        explain(planted.model, TEXTS, prompt="{text}", answers=["a", "b"])


def test_among_three_classes_each_probability_is_divided_by_its_cutoff():
    shares = np.array([[0.9, 0.08, 0.02], [0.9, 0.05, 0.05], [0.98, 0.01, 0.01]])
    head = Head("softmax", ("a", "b", "c"), {"a": 0.9, "b": 0.06, "c": 0.04})
    log_odds = np.log(shares / (1 - shares))
    assert head.decide(log_odds).argmax(axis=1).tolist() == [1, 2, 0]
    assert_allclose(probability(head.margins(log_odds)).sum(axis=1), 1)
