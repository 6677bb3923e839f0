"""A finished run, checked through its public methods against the model and plain arithmetic."""

import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import explainer
from explainer import ExplainerError
from tests import reference, tiny

both_classes = pytest.mark.parametrize("name", ["NEGATIVE", "POSITIVE"])
both_methods = pytest.mark.parametrize("method", ["pattern", "paper"])


@both_classes
@both_methods
def test_the_planted_family_comes_first_for_its_class_and_scores_nothing_for_the_other(finished, name, method):
    best = finished.concepts(name, method=method, rank_by="sensitivity").iloc[0]
    assert set(best["words"]) <= set(tiny.PLANTED[name])
    assert best["sensitivity"] > 0
    assert best["tcav"] > 0.5

    (other,) = set(finished.classes) - {name}
    against = finished.concepts(other, method=method, found_in=name).set_index("id").loc[best["id"]]
    assert against["sensitivity"] < 0
    assert against["tcav"] == 0


@both_classes
@both_methods
@pytest.mark.parametrize("threshold", [None, 0, 0.1, -0.05])
def test_scores_follow_from_gradients_and_cavs(finished, name, method, threshold):
    table = finished.concepts(name, method=method, threshold=threshold, found_in="all")
    cavs = np.array([finished.cav(concept_id, method=method) for concept_id in table["id"]])
    sensitivity = finished.gradients(name, method=method).astype(float) @ cavs.T
    if threshold is None:
        threshold = np.percentile(np.abs(sensitivity), 90) if method == "pattern" else 0

    assert_allclose(np.linalg.norm(cavs, axis=1), 1, rtol=1e-5)
    assert_allclose(table["threshold"], threshold, rtol=1e-5)
    assert_allclose(table["sensitivity"], sensitivity.mean(axis=0), atol=1e-6)
    assert (table["tcav"] >= (sensitivity > threshold + 1e-6).mean(axis=0)).all()
    assert (table["tcav"] <= (sensitivity > threshold - 1e-6).mean(axis=0)).all()
    order = list(zip(table["tcav"], table["sensitivity"], strict=True))
    assert order == sorted(order, reverse=True)


@both_methods
def test_p_values_compare_with_999_random_sets(finished, method):
    table = finished.concepts("POSITIVE", method=method, threshold=0.1)
    random_cavs = finished.results.cavs.random(method)
    chance = (finished.gradients("POSITIVE", method=method) @ random_cavs.T > 0.1).mean(axis=0)
    assert len(chance) == 999
    assert_allclose(table["p_value"], [(1 + (chance >= score).sum()) / 1000 for score in table["tcav"]])


def test_the_stored_gradients_are_autograds_on_the_texts_that_each_method_scores(finished, planted):
    pair, frame = reference.load(planted.model), pd.read_csv(planted.csv)
    class_texts = frame["text"][(frame["label"] == "POSITIVE") & ~finished.results.texts.held_out]
    paper, pattern = (finished.gradients("positive", method=method) for method in ("paper", "pattern"))

    assert len(paper) == len(class_texts)
    assert_allclose(paper[::10], [reference.gradient(pair, text, 2, 1) for text in class_texts[::10]], atol=1e-4)
    assert len(pattern) == min(2 * len(class_texts), (~finished.results.texts.held_out).sum())


def test_occurrences_are_slices_of_their_source_rows_with_the_models_activations(finished, planted):
    concept = finished.concepts("NEGATIVE").iloc[0]
    occurrences, lines = finished.occurrences(concept["id"]), planted.csv.read_text().splitlines()

    assert list(occurrences.columns) == ["word", "row", "text", "start", "end"]
    assert occurrences["word"].str.lower().value_counts().to_dict() == concept["words"]
    assert len(occurrences) == concept["size"]
    for word, row, text, start, end in occurrences.itertuples(index=False):
        assert lines[row - 1] == f"{text},NEGATIVE"
        assert text[start:end] == word
    pair = reference.load(planted.model)
    expected = [
        reference.activation(pair, occurrence.text, 2, occurrence.start, occurrence.end)
        for occurrence in occurrences[::5].itertuples()
    ]
    assert_allclose(finished.activations(concept["id"])[::5], expected, atol=5e-3)


def test_a_pattern_cav_points_from_the_discovery_words_to_the_concept(finished):
    concept_id, results = finished.concepts("POSITIVE")["id"][0], finished.results
    everything = results.words.activations(np.flatnonzero(~results.texts.held_out[results.words.text_of]))[:]
    direction = finished.activations(concept_id).mean(axis=0) - everything.mean(axis=0)
    assert_allclose(finished.cav(concept_id), direction / np.linalg.norm(direction), atol=1e-5)


def test_concepts_share_no_word_and_hold_none_that_is_held_out_or_a_stop_word(finished):
    results = finished.results
    members = np.concatenate([results.concepts.members(concept_id) for concept_id in results.concepts.table.index])
    assert len(set(members)) == len(members)
    assert not results.texts.held_out[results.words.text_of[members]].any()
    assert not set(results.words.spellings) & set(tiny.STOPS)


def test_found_in_chooses_whose_concepts_are_ranked(finished):
    same_class, other_class, every = (
        finished.concepts("POSITIVE", found_in=where) for where in (None, "negative", "all")
    )
    assert (set(same_class["found_in"]), set(other_class["found_in"])) == ({"POSITIVE"}, {"NEGATIVE"})
    assert sorted(every["id"]) == sorted([*same_class["id"], *other_class["id"]])


def test_changing_a_result_does_not_change_the_run(run, finished):
    table = run.concepts("POSITIVE")
    table["words"][0].clear()
    run.cav(table["id"][0])[:] = 0
    run.gradients("POSITIVE")[:] = 0
    assert_frame_equal(run.concepts("POSITIVE"), finished.concepts("POSITIVE"))
    assert run.cav(table["id"][0]).any()


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda run: run.concepts("GOOD"), "no class 'GOOD'.*'NEGATIVE', 'POSITIVE'"),
        (lambda run: run.concepts("POSITIVE", found_in="GOOD"), "no class 'GOOD'"),
        (lambda run: run.concepts("POSITIVE", method="svm"), "'pattern', 'paper'"),
        (lambda run: run.concepts("POSITIVE", rank_by="size"), "'tcav', 'sensitivity'"),
        (lambda run: run.concepts("POSITIVE", threshold=float("nan")), "must be a number"),
        (lambda run: run.concepts("POSITIVE", threshold="0.1"), "must be a number"),
        (lambda run: run.occurrences("nothing"), "no concept 'nothing'"),
        (lambda run: run.ablate("POSITIVE", concepts=[]), "list of concepts is empty"),
        (lambda run: run.ablate("POSITIVE", top=[1.5]), "whole number"),
        (lambda run: run.inject("POSITIVE", words=[]), "at least one"),
    ],
)
def test_a_wrong_argument_is_named(finished, ask, message):
    with pytest.raises(ExplainerError, match=message):
        ask(finished)


def test_a_copied_run_is_browsed_without_its_model_and_tested_with_the_moved_one(explain, planted, home, tmp_path):
    model = shutil.copytree(planted.model, tmp_path / "model")
    original = explain(model, tiny.corpus(120), name="original")
    concepts, ablated = original.concepts("POSITIVE"), original.ablate("POSITIVE", top=2, progress=False)
    folder = shutil.copytree(original.folder, tmp_path / "a colleague's café" / "copy")
    shutil.rmtree(home)
    moved = model.rename(tmp_path / "moved")

    copy = explainer.open_run(folder)
    assert_frame_equal(copy.concepts("POSITIVE"), concepts)
    assert_frame_equal(copy.ablate("POSITIVE", top=2, progress=False), ablated)
    with pytest.raises(ExplainerError, match="not those that made this run"):
        explainer.open_run(folder, model=tiny.random_model()).inject("POSITIVE", progress=False)
    injected = explainer.open_run(str(folder), model=moved).inject("POSITIVE", top=1, words=5, progress=False)
    assert injected["after"][0] < 0.2


def test_a_test_without_the_model_says_how_to_point_to_it(explain):
    unsaved = explain(tiny.random_model(), tiny.corpus(80))
    with pytest.raises(ExplainerError, match="model="):
        explainer.open_run(unsaved.name).inject("POSITIVE", progress=False)
