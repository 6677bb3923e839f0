import duckdb
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import explainer
from explainer import ExplainerError
from explainer.concepts import observations
from explainer.display import overview
from explainer.display.notes import warnings_of
from explainer.evaluation.accuracy import accuracy
from explainer.pipeline import demo
from explainer.runs import maps, workspace
from tests import reference, tiny


def tables(run):
    """Every stored table but `meta`, which holds the time."""
    with duckdb.connect(run.folder / "results.duckdb", read_only=True) as connection:
        names = [name for (name,) in connection.sql("SHOW TABLES").fetchall() if name != "meta"]
        return {name: connection.sql(f"FROM {name}").fetchall() for name in names}


def best_words(run, name):
    return set(run.concepts(name, rank_by="sensitivity")["words"][0])


def test_the_same_seed_gives_identical_tables_and_another_seed_does_not(explain, planted):
    first, again = (explain(planted.model, tiny.corpus(120), name=name) for name in ("first", "again"))
    other = explain(planted.model, tiny.corpus(120), seed=1)

    assert tables(first) == tables(again) != tables(other)
    assert_frame_equal(first.ablate("POSITIVE", top=2), again.ablate("POSITIVE", top=2), check_exact=True)
    assert_frame_equal(first.inject("POSITIVE", words=2), again.inject("POSITIVE", words=2), check_exact=True)


def test_an_interrupted_run_resumes_with_the_shards_it_lacks_and_ends_the_same(explain, planted, monkeypatch):
    monkeypatch.setattr("explainer.core.workers.SHARD_TEXTS", 30)
    frame, run_shard, shards = tiny.corpus(120), observations.run_shard, []
    whole = explain(planted.model, frame, name="whole")

    def stop_at_the_fourth(encoder, texts, *rest):
        shards.append(frame["text"].tolist().index(texts[0]))
        if len(shards) == 4:
            raise KeyboardInterrupt
        return run_shard(encoder, texts, *rest)

    monkeypatch.setattr(observations, "run_shard", stop_at_the_fourth)
    with pytest.raises(KeyboardInterrupt):
        explain(planted.model, frame, name="resumed")
    with pytest.raises(ExplainerError, match="not finished"):
        explainer.open_run("resumed")
    sorted(workspace.run_folder("resumed").glob("*/*.npz"))[1].write_bytes(b"damaged")
    resumed = explain(planted.model, frame, name="resumed")

    assert shards == [0, 30, 60, 90, 30, 90]
    assert tables(resumed) == tables(whole)
    assert [path.name for path in resumed.folder.iterdir()] == ["results.duckdb"]
    last = resumed.occurrences(resumed.concepts("POSITIVE")["id"][0]).iloc[-1]
    assert last["row"] >= 90
    assert last["word"].lower() in tiny.PLANTED["POSITIVE"]


def test_a_finished_run_is_opened_by_the_same_call_and_never_overwritten_by_another(explain, run, planted):
    stored = (run.folder / "results.duckdb").stat().st_mtime_ns
    assert explain(planted.model, planted.csv, name="tiny").folder == run.folder
    with pytest.raises(ExplainerError, match="is taken"):
        explain(planted.model, planted.csv, name="tiny", layer=1)
    assert (run.folder / "results.duckdb").stat().st_mtime_ns == stored


def test_runs_are_named_after_their_file(explain, planted):
    assert [explain(planted.model, planted.csv, max_texts=n).name for n in (10, 12, 10)] == [
        "texts",
        "texts-2",
        "texts",
    ]


@pytest.mark.parametrize("layer", [99, 0, -1])
def test_a_layer_that_the_model_lacks_is_refused_with_the_range(explain, planted, layer):
    with pytest.raises(ExplainerError, match="from 1 to 4"):
        explain(planted.model, planted.csv, layer=layer)
    assert workspace.folders() == []


def test_three_classes_each_find_their_own_family_and_depend_on_it(explain, planted_three):
    frame = pd.read_csv(planted_three.csv)
    run = explain(planted_three.model, frame.assign(label=frame["label"].map(planted_three.classes.index)))

    assert run.classes == ["NEGATIVE", "POSITIVE", "NEUTRAL"]
    assert accuracy(run.results) > 0.95
    for name in run.classes:
        assert best_words(run, name) <= set(tiny.PLANTED[name])
        injected = run.inject(name, top=1, words=3, rank_by="sensitivity").iloc[0]
        assert injected["texts"] == ((frame["label"] != name) & run.results.texts.held_out).sum()
        assert injected["net_high"] < -0.3


def test_a_class_without_texts_says_so(explain, planted_three):
    run = explain(planted_three.model, tiny.corpus(120, classes=2))
    assert "The class 'NEUTRAL' has no texts in this run." in overview.notes(run.results)
    with pytest.raises(ExplainerError, match="'NEUTRAL' has no texts"):
        run.concepts("neutral")


@pytest.mark.parametrize("classes", [2, 3])
def test_without_labels_the_predictions_are_the_classes(explain, planted, planted_three, classes):
    model, frame = {2: planted, 3: planted_three}[classes].model, tiny.corpus(150, classes)[["text"]]
    unlabelled = explain(model, frame)
    labelled = explain(model, frame.assign(label=reference.predictions(reference.load(model), frame["text"])))

    assert accuracy(unlabelled.results) is None
    for name in unlabelled.classes:
        assert_allclose(unlabelled.gradients(name), labelled.gradients(name), atol=1e-4)
    assert unlabelled.results.texts.labels.tolist() == labelled.results.texts.labels.tolist()
    assert unlabelled.ablate("POSITIVE", top=1)["before"].tolist() == [1, 1, 1]


def test_a_single_logit_explains_like_the_softmax_that_it_equals(explain, planted):
    two = reference.load(planted.model)
    weights = two[0].state_dict()
    for key in ("classifier.weight", "classifier.bias"):
        weights[key] = weights[key].diff(dim=0)
    one_logit = tiny.random_model(classes=1)
    one_logit[0].load_state_dict(weights)
    frame = tiny.corpus(120)
    single, softmax = explain(one_logit, frame, label_map={"NEGATIVE": "not POSITIVE"}), explain(two, frame)

    assert single.classes == ["not POSITIVE", "POSITIVE"]
    for ours, theirs in zip(single.classes, softmax.classes, strict=True):
        assert_allclose(single.concepts(ours)["sensitivity"], softmax.concepts(theirs)["sensitivity"], atol=1e-4)


def test_a_multi_label_model_may_give_a_text_several_classes_or_none(explain):
    pair, frame = tiny.random_model(classes=3, problem_type="multi_label_classification"), tiny.corpus(120)[["text"]]
    logits = reference.log_odds(pair, frame["text"])
    middle = logits.mean(axis=0)
    pair[0].classifier.bias.data -= torch.tensor(middle).float()
    run = explain(pair, frame)

    assert run.results.texts.labels.tolist() == (logits > middle).tolist()
    assert set(run.results.texts.labels.sum(axis=1)) == {0, 1, 2, 3}
    class_texts = frame["text"][(logits > middle)[:, 2] & ~run.results.texts.held_out]
    expected = [reference.gradient(pair, text, 2, 2) for text in class_texts]
    assert_allclose(run.gradients("NEUTRAL", method="paper"), expected, atol=1e-4)


def test_the_paper_preset_is_the_paper_as_written(explain, planted):
    pair, frame = reference.load(planted.model), tiny.corpus(120)
    frame["text"] += " Tea."
    run = explain(pair, frame, preset="paper")
    class_texts = frame["text"][(frame["label"] == "POSITIVE") & ~run.results.texts.held_out]
    gradients = np.array([reference.gradient(pair, text, 4, 1, of="probability") for text in class_texts])
    table = run.concepts("POSITIVE")
    sensitivity = gradients @ np.array([run.cav(concept_id, method="paper") for concept_id in table["id"]]).T

    assert run.layer == 4
    assert_allclose(run.gradients("POSITIVE"), gradients, rtol=1e-3, atol=1e-7)
    assert_allclose(table["tcav"], (sensitivity > 0).mean(axis=0))
    assert set(table["threshold"]) == {0}
    assert not run.results.concepts.membership.class_means.any()
    assert {"t", "e"} <= set(run.results.words.spellings), "each token stands on its own"
    assert not {"tea", "we", "found"} & set(run.results.words.spellings), "the usual stop list holds the last two"
    assert "last layer" in warnings_of(run.results)[0]
    assert_frame_equal(run.ablate("POSITIVE", top=2), run.ablate("POSITIVE", top=2, match="spelling"))


def test_accuracy_of_a_sample_is_weighted_back_to_the_files_class_shares(explain, planted):
    positive = tiny.corpus(400).query("label == 'POSITIVE'")
    run = explain(planted.model, positive.assign(label=["POSITIVE"] * 180 + ["NEGATIVE"] * 20), max_texts=40)
    assert run.results.texts.labels.sum(axis=0).tolist() == [20, 20]
    assert accuracy(run.results) == pytest.approx(0.9)
    assert any("Sampled 40 of 200" in note for note in overview.notes(run.results))


def test_zero_and_nan_activations_are_dropped_and_counted(explain):
    (model, tokenizer), frame, batch = tiny.random_model(), tiny.corpus(120), {}

    def spoil(_module, _inputs, hidden):
        for word, value in {"soup": 0, "bread": torch.nan}.items():
            hidden = hidden.masked_fill((batch["ids"] == tokenizer.convert_tokens_to_ids(word))[:, :, None], value)
        return hidden

    model.get_input_embeddings().register_forward_pre_hook(lambda _, inputs: batch.update(ids=inputs[0]))
    model.bert.encoder.layer[3].register_forward_hook(spoil)
    run = explain((model, tokenizer), frame, layer=4)

    spoilt = frame["text"].str.lower().str.count("soup|bread").sum()
    assert any(f"Dropped {spoilt} of the words" in note for note in overview.notes(run.results))
    assert not {"soup", "bread"} & set(run.results.words.spellings)
    assert np.isfinite(run.concepts("POSITIVE")["sensitivity"]).all()


def test_a_word_that_turns_its_whole_text_to_nan_spoils_no_score(explain, planted):
    model, tokenizer = reference.load(planted.model)
    model.get_input_embeddings().weight.data[tokenizer.convert_tokens_to_ids("soup")] = torch.nan
    run = explain((model, tokenizer), tiny.corpus(160))
    assert np.isfinite(run.concepts("POSITIVE")[["tcav", "threshold", "sensitivity"]]).all(axis=None)
    assert best_words(run, "POSITIVE") <= set(tiny.PLANTED["POSITIVE"])


def test_identical_texts_are_kept_and_form_a_concept_of_each_word(explain, planted):
    frame = pd.DataFrame({"text": ["great soup", "awful bread"] * 600, "label": ["POSITIVE", "NEGATIVE"] * 600})
    run = explain(planted.model, frame)
    assert run.concepts("POSITIVE")["words"].tolist() == [{"great": 600}, {"soup": 600}]


def test_texts_of_stop_words_give_a_run_that_says_why_it_has_no_concepts(explain, planted):
    frame = pd.DataFrame({"text": ["the of and" + "!" * n for n in range(40)], "label": ["0", "1"] * 20})
    run = explain(planted.model, frame)

    assert run.concepts("POSITIVE").empty
    assert run.concepts("POSITIVE", method="paper", found_in="all").empty
    assert "hold 0 words" in overview.why_no_concepts(run.results, 1)
    assert maps.concept_map(run.results).points.empty
    for test in (run.ablate, run.inject):
        with pytest.raises(ExplainerError, match="No concepts were found"):
            test("POSITIVE")


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_run_of_very_few_concepts_is_scored_and_mapped(explain, planted, count):
    words = " ".join(tiny.FILLERS[:count])
    frame = pd.DataFrame({"text": [words + "!" * n for n in range(20)], "label": "POSITIVE"})
    run = explain(planted.model, frame, clusters=count)

    for method in ("pattern", "paper"):
        table = run.concepts("POSITIVE", method=method)
        assert sorted(table["name"]) == sorted(words.split())
        assert np.isfinite(table[["tcav", "sensitivity", "p_value"]]).all(axis=None)
    assert np.isfinite(maps.concept_map(run.results).points).sum().tolist() == [count, count]
    with pytest.raises(ExplainerError, match="holds out no texts outside"):
        run.inject("POSITIVE")


def test_a_single_text_gives_a_run_without_concepts(explain, planted):
    run = explain(planted.model, tiny.corpus(1))
    assert overview.summary(run.folder)["concepts"] == 0
    assert any("No concepts were found" in note for note in overview.notes(run.results))


def test_texts_that_look_like_markup_come_back_as_typed(explain, planted):
    tails = ["![x](http://127.0.0.1:9/x)", "<s>", "$a$b$", ":smile:", "[SEP]", "=1+1", "'); --", "\x00\x1b[2J\r\n😀"]
    texts = [f"{tail} great {'!' * n}" for tail in tails for n in range(12)]
    run = explain(planted.model, pd.DataFrame({"text": texts, "label": "POSITIVE"}), clusters=1)

    occurrences = pd.concat(run.occurrences(concept_id) for concept_id in run.concepts("POSITIVE")["id"])
    assert run.results.texts.table["text"].tolist() == texts
    assert occurrences["text"].tolist() == [texts[row] for row in occurrences["row"]]
    assert {"great", "SEP", "smile"} <= set(occurrences["word"])


@pytest.mark.real_model
@pytest.mark.slow
def test_the_demos_model_relies_on_sentiment_words(explain):
    run = explain(demo.MODEL, demo.CORPUS, max_texts=300)
    expected = {
        "NEGATIVE": {"not", "no", "bad", "worst", "terrible", "awful"},
        "POSITIVE": {"great", "good", "best", "excellent", "perfect", "wonderful"},
    }

    assert (run.layer, run.classes) == (3, ["NEGATIVE", "POSITIVE"])
    assert accuracy(run.results) > 0.75
    for name, words in expected.items():
        assert words & {word for top in run.concepts(name)["words"][:3] for word in top}
        assert run.inject(name, top=2, words=3, max_texts=16)["net"][0] < -0.1
