"""The whole method on a model that is no transformer. Its causal tests get only `head` and `log_odds`."""

import numpy as np
import pytest

from explainer import ExplainerError
from explainer.audit.judging import judge_rules
from explainer.audit.rules import Rule
from explainer.causal.ablation import design_ablation
from explainer.causal.experiments import Experiment
from explainer.causal.injection import design_injection
from explainer.causal.verdicts import verify
from explainer.causal.word_effects import WordTest
from explainer.core.progress import silent
from explainer.core.settings import Settings
from explainer.pipeline.request import Request
from explainer.pipeline.stages import compute_runs, prepare_runs
from explainer.runs.ranking import rank
from explainer.runs.results import Results
from explainer.texts.reading import read_table
from tests import tiny
from tests.plain_models import WEIGHTS, PlainModel, WordCounter

POSITIVE = 1
TEXTS = tiny.corpus(240)
# A verdict sets a concept against random words of the same texts, so the planted ones must be rare among them.
TEXTS["text"] += [" " + " ".join(more) for more in np.random.default_rng(0).choice(tiny.FILLERS, (len(TEXTS), 50))]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    model = PlainModel()
    request = Request(model.source, TEXTS, Settings(), "plain")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EXPLAINER_HOME", str(tmp_path_factory.mktemp("plain")))
        patch.setattr("explainer.concepts.cavs.RANDOM_SETS", 99)
        (folder,), _ = compute_runs(prepare_runs(model, read_table(TEXTS), request), request, silent, "plain")
    return Results(folder)


def ranking(results, class_id=POSITIVE):
    return rank(results, class_id, rank_by="sensitivity")


def conduct(results, design):
    return Experiment(results, WordCounter(), design).finish(silent).set_index("condition")


def test_the_model_has_nothing_but_a_head_and_log_odds():
    assert [name for name in dir(WordCounter()) if not name.startswith("_")] == ["head", "log_odds"]


def test_the_run_ranks_each_classs_planted_words_first(results):
    assert (results.meta.model.type, results.layer, results.meta.width) == ("plain", 1, 16)
    assert results.texts.log_odds.tolist() == WordCounter().log_odds(TEXTS["text"]).tolist()
    for class_id, name in enumerate(results.classes):
        assert set(ranking(results, class_id).table["name"][:4]) == set(tiny.PLANTED[name])


@pytest.mark.parametrize("match", ["sense", "spelling"])
def test_without_its_planted_words_a_class_is_never_given(results, match):
    table = conduct(results, design_ablation(results, ranking(results), top=4, match=match))
    assert table["before"].tolist() == [1, 1, 1]
    assert table["after"][["top", "lowest"]].tolist() == [0, 1]
    assert table["words_removed"]["top"] == table["texts"]["top"]
    assert 0.6 < table["after"]["random"] < 1


def test_one_planted_word_turns_every_text_of_the_other_class(results):
    table = conduct(results, design_injection(results, ranking(results), top=4, words=1))
    assert table.loc["top", ["before", "after"]].tolist() == [1, 0]
    assert table["after"]["random"] > 0.8
    fillers = ranking(results).table.index[4:].tolist()
    assert conduct(results, design_injection(results, ranking(results), concepts=fillers, words=3))["after"]["top"] == 1


@pytest.mark.parametrize("class_id", [0, 1])
def test_the_planted_words_are_confirmed_and_no_filler_is(results, class_id):
    table = verify(results, WordCounter(), [ranking(results, class_id)], None, silent).set_index("name")
    planted = tiny.PLANTED[results.classes[class_id]]
    assert set(table.index) == {*planted, *tiny.FILLERS}
    assert set(table.index[table["verdict"] == "confirmed"]) == set(planted)
    assert table["removal_effect"][list(planted)].tolist() == pytest.approx([-abs(WEIGHTS[word]) for word in planted])
    assert not table["removal_effect"][list(tiny.FILLERS)].any()


def test_a_words_effect_is_its_weight(results):
    concepts = results.concepts.table.set_index("name")["id"]
    great, awful, film = (
        WordTest(results, WordCounter(), concepts[[word]].iloc[0]).finish(silent).table(POSITIVE).iloc[0]
        for word in ("great", "awful", "film")
    )
    assert [great["effect"] - film["effect"], awful["effect"] - film["effect"]] == pytest.approx([3, -2])
    assert abs(film["effect"]) < 0.3
    assert [great["flipped"], awful["flipped"], film["flipped"]] == [1, 0, 0]


def test_a_rule_fails_for_a_planted_word_and_passes_for_fillers():
    limits = {"effect": 0.5, "flipped": 0.2}
    rules = [
        Rule("planted", ["film", "great"], "positive", limits),
        Rule("fillers", ["soup", "room"], "positive", limits),
    ]
    check = judge_rules(PlainModel(), TEXTS["text"].tolist(), rules, 100, 0, silent)
    assert check.outcome == "fail"
    assert check.rules["outcome"].tolist() == ["fail", "fail", "pass", "pass"]
    assert check.rules["word"][:2].tolist() == ["great", "great"]
    assert dict(check.words[["word", "flipped"]].to_numpy()) == {"film": 0, "great": 1, "soup": 0, "room": 0}


def test_masking_is_refused_with_what_to_do_instead(results):
    with pytest.raises(ExplainerError, match=r"no mask token\. Delete the words instead"):
        conduct(results, design_ablation(results, ranking(results), top=4, removal="mask"))
