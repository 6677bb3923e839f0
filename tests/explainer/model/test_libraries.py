"""Models as people have them give the probabilities that their own libraries give."""

import sys

import joblib
import numpy as np
import pytest
import torch
import transformers
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from explainer.core.errors import ExplainerError
from explainer.core.heads import probability
from explainer.model.blueprint import read_blueprint
from explainer.model.interface import examined
from explainer.model.loading import load_model
from explainer.model.source import ModelSource
from explainer.model.task import Task
from explainer.texts.pairs import joined
from explainer.texts.reading import read_table
from tests import kinds, tiny

TEXTS = ["The film was great.", " awful soup, nasty bread and cold tea", "We saw the hotel garden today", "room " * 40]
TABLE = read_table(tiny.corpus(30, classes=3))


def load(given, **options):
    return examined(load_model(ModelSource(given, **options), TABLE), TEXTS)[0]


def assert_answers(model, expected, texts=TEXTS):
    assert_allclose(probability(model.log_odds(texts)), expected, atol=1e-4)


def test_a_pipeline(planted):
    pipeline = transformers.pipeline("text-classification", planted.model.as_posix(), top_k=None)
    scores = [{one["label"]: one["score"] for one in row} for row in pipeline(TEXTS)]
    assert_answers(load(pipeline), [[row[name] for name in kinds.CLASSES] for row in scores])


@pytest.mark.parametrize("family", ["bert", "bart"])
def test_pairs_with_their_segments_and_the_longer_side_cut(family):
    network, tokenizer = pair = kinds.pair_model(family)
    firsts, seconds = [one.strip() for one in TEXTS], ["soup", "the plot", "street " * 90, "winter " * 40]
    inputs = tokenizer(firsts, seconds, padding=True, truncation=True, max_length=tiny.MAX_TOKENS, return_tensors="pt")
    assert ("token_type_ids" in inputs) == (family == "bert")
    model, texts = load(pair, task=Task(pairs=True)), [*map(joined, firsts, seconds)]
    assert_answers(model, network(**inputs).logits.softmax(1).detach(), texts)
    assert model.truncated(texts).tolist() == [False, False, True, True]


@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize("family", ["bert", "bart"])
def test_zero_shot(family, several):
    network, tokenizer = pair = kinds.pair_model(family, kinds.NLI.values())
    classes, texts, tokenizer.model_max_length = ("film", "soup and bread", "hotel"), TEXTS[:3], tiny.MAX_TOKENS
    pipeline = transformers.pipeline("zero-shot-classification", network, tokenizer=tokenizer)
    scores = [
        dict(zip(row["labels"], row["scores"], strict=True)) for row in pipeline(texts, classes, multi_label=several)
    ]
    model = load(pair, task=Task(zero_shot=classes))
    model = model.read_as(head=model.head.as_multi_label()) if several else model
    assert_answers(model, [[row[name] for name in classes] for row in scores], texts)
    assert model.truncated(["room " * 90, "room"]).tolist() == [True, False]
    assert np.isfinite(model.log_odds(["room " * 90])).all()


def test_zero_shot_needs_an_entailment_class(planted):
    with pytest.raises(ExplainerError, match="needs an NLI model"):
        load(planted.model, task=Task(zero_shot=("a", "b")))


def test_a_lora_folder_with_a_head_of_its_own(base, tmp_path):
    (adapted := kinds.lora_model(base, classes=3)).save_pretrained(tmp_path)
    tokenizer = tiny.tokenizer()
    expected = adapted(**tokenizer(TEXTS, padding=True, return_tensors="pt")).logits.softmax(1).detach()
    assert_answers(load(tmp_path), expected)
    assert_answers(load((adapted, tokenizer)), expected)
    assert len(read_blueprint(str(tmp_path)).head.classes) == 3


def test_a_lora_folder_of_a_language_model_takes_a_prompt_and_is_no_classifier(tmp_path):
    pair, task = kinds.language_model("llama"), Task.of(kinds.PROMPT, kinds.ANSWERS)
    adapted = kinds.lora_model(tiny.save(pair, tmp_path / "base"), task="CAUSAL_LM")
    adapted.save_pretrained(tmp_path / "adapter")
    ours, plain, merged = (
        load(one, task=task).log_odds(TEXTS)
        for one in (tmp_path / "adapter", pair, (adapted.merge_and_unload(), pair[1]))
    )
    assert_allclose(ours, merged, atol=1e-4)
    assert np.abs(ours - plain).max() > 0.01
    with pytest.raises(ExplainerError, match="no trained head"):
        load(tmp_path / "adapter")


def test_setfit_as_an_object_and_as_a_folder_whose_pickle_needs_trust(planted, tmp_path):
    (setfit := kinds.setfit_model(planted)).save_pretrained(tmp_path)
    for model in (load(setfit), load(tmp_path, trust_remote_code=True)):
        assert (model.head.classes, model.source.task.capabilities.has_gradients) == (kinds.CLASSES, True)
        assert_answers(model, setfit.predict_proba(TEXTS))
    (tmp_path / "model_head.pkl").write_bytes(b"never read")
    for untrusting in (load, lambda folder: read_blueprint(str(folder))):
        with pytest.raises(ExplainerError, match=r"is a pickle.*--trust-remote-code"):
            untrusting(tmp_path)


def test_setfit_with_its_torch_head(planted):
    from setfit import SetFitHead, SetFitModel

    torch.manual_seed(0)
    setfit = SetFitModel(kinds.embedding_model(planted), SetFitHead(tiny.WIDTH, 3, temperature=0.5, device="cpu"))
    model = load(setfit)
    assert model.source.task.capabilities.has_gradients
    assert_answers(model, setfit.predict_proba(TEXTS))


@pytest.mark.parametrize(
    ("head", "linear"),
    [
        (make_pipeline(StandardScaler(), LogisticRegression()), True),
        (OneVsRestClassifier(LogisticRegression()), False),  # it normalises its sigmoids
        (KNeighborsClassifier(), False),
    ],
)
def test_an_embedding_with_a_head_has_gradients_if_that_is_linear(planted, tmp_path, head, linear):
    body = kinds.embedding_model(planted)
    kinds.fitted(head, body, tiny.corpus(90, classes=3))
    body.save(str(tmp_path), create_model_card=False)
    joblib.dump(head, tmp_path / "head.joblib")
    for model in (load((body, head)), load(tmp_path, trust_remote_code=True)):
        assert (model.head.classes, model.source.task.capabilities.has_gradients) == (tuple(head.classes_), linear)
        assert (model.layers, model.width) == (tiny.LAYERS, tiny.WIDTH)
        assert_answers(model, head.predict_proba(body.encode(TEXTS)))
    assert_answers(load_model(model.source), head.predict_proba(body.encode(TEXTS)))


@pytest.mark.parametrize(
    ("files", "module", "extra"),
    [
        (["adapter_config.json"], "peft.utils", "lora"),
        (["modules.json", "model_head.pkl"], "sentence_transformers", "setfit"),
    ],
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, files, module, extra):
    for name in files:
        (tmp_path / name).touch()
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ExplainerError, match=rf"pip install '\.\[{extra}\]'"):
        load(tmp_path, trust_remote_code=True)
