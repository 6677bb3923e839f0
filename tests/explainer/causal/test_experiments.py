"""Ablation and injection, against the same edits made by hand and put to the model directly."""

import re
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.spatial.distance import cdist

import explainer
from explainer.causal.ablation import design_ablation
from explainer.causal.experiments import FIRST_TEXTS, Experiment
from explainer.causal.injection import design_injection
from explainer.core.intervals import paired_interval
from explainer.core.progress import silent
from explainer.model.network.classifier import Classifier
from explainer.runs.ranking import rank
from tests import reference, tiny

NEGATIVE, POSITIVE = 0, 1


@pytest.fixture(scope="module")
def pair(planted):
    return reference.load(planted.model)


@pytest.fixture
def asked(monkeypatch):
    """Every text that is put to the model."""
    texts = []

    def noting(method):
        return lambda self, new, *rest: texts.extend(new) or method(self, new, *rest)

    for name in ("log_odds", "masked_log_odds"):
        monkeypatch.setattr(Classifier, name, noting(getattr(Classifier, name)))
    return texts


def held_out(run, planted, name):
    frame = pd.read_csv(planted.csv)
    return frame["text"][(frame["label"] == name) & run.results.texts.held_out]


def words_of(text):
    return re.findall(r"\w+", text.lower())


def experiment(run, design, **options):
    return Experiment(run.results, run.model, design(run.results, rank(run.results, POSITIVE), **options))


def edits_of(done, name):
    """{text: its edits, one per draw} under a condition."""
    (condition,) = (one for one in done.design.conditions if one.name == name)
    texts = done.results.texts.table["text"]
    return {texts[text_id]: [one.edit for one in trials] for text_id, trials in done.trials[condition.arm].items()}


def share_predicted(pair, edits, class_id):
    """For each text, the share of its edits that the model gives this class."""
    edited = [edit.apply(text) for text, draws in edits.items() for edit in draws]
    return (reference.predictions(pair, edited) == class_id).reshape(len(edits), -1).mean(axis=1)


@pytest.mark.parametrize(("removal", "blank"), [("delete", ""), ("mask", "[MASK]")])
def test_ablation_by_spelling_is_the_recall_without_those_words(run, planted, pair, removal, blank):
    texts, ranked = held_out(run, planted, "POSITIVE"), run.concepts("POSITIVE")["words"].tolist()
    table = run.ablate("POSITIVE", top=[1, 3], match="spelling", removal=removal).set_index(["top", "condition"])
    before = reference.predictions(pair, texts) == POSITIVE

    for top in (1, 3):
        for condition, concepts in {"top": ranked[:top], "lowest": ranked[-top:]}.items():
            pattern = re.compile(rf"\b({'|'.join(word for words in concepts for word in words)})\b", re.IGNORECASE)
            after = reference.predictions(pair, [pattern.sub(blank, text) for text in texts]) == POSITIVE
            row = table.loc[top, condition]
            assert (row["texts"], row["words_removed"]) == (len(texts), len(pattern.findall(" ".join(texts))))
            assert (row["before"], row["after"]) == pytest.approx((before.mean(), after.mean()))
            assert (row["low"], row["high"]) == pytest.approx(paired_interval(after.astype(float) - before))


def test_ablation_by_sense_removes_the_words_that_lie_within_a_top_concept(run, planted, pair):
    done, results = experiment(run, design_ablation, top=3), run.results
    done.finish(silent)
    own = results.concepts.table.query("class_id == @POSITIVE")
    centroids = results.concepts.membership.centroids[np.isin(results.concepts.membership.ids, own.index)]
    top = own["id"].isin(run.concepts("POSITIVE")["id"][:3]).to_numpy()

    removed = 0
    for text, (edit,) in list(edits_of(done, "top").items())[:12]:
        places = [match.span() for match in re.finditer(r"\w+", text) if match[0].lower() not in tiny.STOPS]
        vectors = [
            reference.activation(pair, text, 2, *place) - results.concepts.membership.class_means[POSITIVE]
            for place in places
        ]
        distances = cdist(vectors, centroids, "cosine")
        nearest = distances.argmin(axis=1)
        inside = top[nearest] & (distances.min(axis=1) <= own["radius"].to_numpy()[nearest])
        assert list(edit.deleted) == [place for place, within in zip(places, inside, strict=True) if within]
        removed += edit.words
    assert removed > 5


def test_the_ablation_control_removes_as_many_of_the_same_texts_words(run, pair):
    done = experiment(run, design_ablation, top=3)
    table = done.finish(silent).set_index("condition")
    top, control = edits_of(done, "top"), edits_of(done, "random")

    for text, draws in control.items():
        assert [edit.words for edit in draws] == [top[text][0].words] * 5
        assert {text[a:b].lower() for edit in draws for a, b in edit.deleted} <= set(words_of(text)) - set(tiny.STOPS)
    assert sum(len(set(draws)) > 1 for draws in control.values()) > 10
    after, by_chance = share_predicted(pair, top, POSITIVE), share_predicted(pair, control, POSITIVE)
    assert_allclose(table.loc[["top", "random"], "after"], [after.mean(), by_chance.mean()])
    net = after - by_chance
    assert_allclose(table.loc["top", ["net", "net_low", "net_high"]], [net.mean(), *paired_interval(net)])
    assert table.loc["top", "net_high"] < 0


def test_injection_is_the_specificity_with_the_concepts_words_and_its_control_uses_the_same_places(run, planted, pair):
    done = experiment(run, design_injection, top=2, words=3)
    table = done.finish(silent).set_index("condition")
    top, control = edits_of(done, "top"), edits_of(done, "random")
    pool = {word for words in run.concepts("POSITIVE")["words"][:2] for word in words}

    assert set(top) == set(held_out(run, planted, "NEGATIVE"))
    for text, (edit,) in top.items():
        places, words = zip(*edit.inserted, strict=True)
        assert len(words) == 3
        assert set(words) <= pool
        assert sorted(words_of(edit.apply(text))) == sorted([*words_of(text), *words])
        assert [tuple(place for place, _ in draw.inserted) for draw in control[text]] == [places] * 5
    assert {word for draws in control.values() for edit in draws for _, word in edit.inserted} > set(tiny.FILLERS)
    assert table.loc["top", "before"] == (reference.predictions(pair, top) == NEGATIVE).mean()
    assert_allclose(table["after"], [share_predicted(pair, edits, NEGATIVE).mean() for edits in (top, control)])


@pytest.mark.parametrize("name", ["NEGATIVE", "POSITIVE"])
def test_injecting_the_planted_concept_moves_texts_into_its_class_and_noise_does_not(run, name):
    concepts = run.concepts(name)
    noise = concepts.iloc[concepts["sensitivity"].abs().argmin()]["id"]
    assert run.inject(name, concepts=[concepts["id"][0]], words=3)["net"][0] < -0.6
    assert run.inject(name, concepts=[noise], words=3)["net"][0] > -0.1


def test_removing_or_inserting_nothing_changes_nothing(run, asked):
    for table in (run.ablate("POSITIVE", top=0), run.inject("POSITIVE", words=0)):
        assert table["after"].tolist() == table["before"].tolist()
    assert asked == []


def test_named_concepts_give_what_the_same_top_concepts_give(run):
    ids = run.concepts("POSITIVE")["id"][:2].tolist()
    assert_frame_equal(run.ablate("POSITIVE", concepts=ids[::-1]), run.ablate("POSITIVE", top=2))
    assert_frame_equal(run.inject("POSITIVE", concepts=ids[::-1], words=1), run.inject("POSITIVE", top=2, words=1))


def test_a_finished_experiment_is_stored_and_needs_no_model(run, asked):
    first = [run.ablate("POSITIVE", top=2), run.inject("POSITIVE", words=2)]
    asked.clear()
    again = explainer.open_run("tiny")
    assert_frame_equal(again.ablate("POSITIVE", top=2), first[0], check_exact=True)
    assert_frame_equal(again.inject("POSITIVE", words=2), first[1], check_exact=True)
    assert asked == []


def test_a_cancelled_experiment_goes_on_where_it_stopped(run, asked):
    started = experiment(run, design_injection, words=2)
    with closing(started.steps()) as steps:
        next(steps)
        next(steps)
    assert started.table()["texts"].tolist() == [FIRST_TEXTS, FIRST_TEXTS]
    early = set(asked)
    reopened = explainer.open_run("tiny")
    assert reopened.model.loaded  # which asks it a few of the run's texts
    asked.clear()

    resumed = experiment(reopened, design_injection, words=2)
    assert resumed.progress == started.progress
    table = resumed.finish(silent)
    assert asked
    assert early.isdisjoint(asked)
    (run.folder / "extras.duckdb").unlink()
    assert_frame_equal(table, run.inject("POSITIVE", words=2))


def test_flips_are_the_texts_that_the_edit_turned_wrong_largest_change_first(run, pair):
    done = experiment(run, design_ablation, top=3)
    row = done.finish(silent).iloc[0]
    texts = [run.results.texts.table["text"][text_id] for text_id, _ in done.flips(3)]
    edited = [trial.edit.apply(text) for text, (_, trial) in zip(texts, done.flips(3), strict=True)]
    before, after = (reference.log_odds(pair, version)[:, POSITIVE] for version in (texts, edited))

    assert len(texts) == round((row["before"] - row["after"]) * row["texts"]) > 0
    assert (before > 0).all()
    assert (after < 0).all()
    assert (np.diff(before - after) < 1e-4).all()


def test_long_texts_are_truncated_before_they_are_edited(explain, pair, asked):
    frame = tiny.corpus(60)
    frame["text"] += " the" * tiny.MAX_TOKENS + " unread"
    run = explain(pair, frame)
    asked.clear()  # loading compares whole texts with the library
    run.ablate("POSITIVE", top=100, match="spelling")
    assert asked
    assert not any("unread" in text for text in asked)


def test_trials_whose_saving_failed_are_saved_at_the_next_try(run, monkeypatch):
    def full(*_):
        raise explainer.ExplainerError("no room")

    design = design_ablation(run.results, rank(run.results, 1), top=1)
    experiment = Experiment(run.results, run.model, design)
    with monkeypatch.context() as patch, pytest.raises(explainer.ExplainerError, match="no room"):
        patch.setattr(run.results.extras, "add_trials", full)
        list(experiment.steps())
    list(experiment.steps())
    done, total = Experiment(run.results, run.model, design).progress
    assert done == total > 0
