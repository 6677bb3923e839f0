"""A model that gives a score, such as stars, is explained around a cutoff and in its own units."""

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from numpy.testing import assert_allclose

import explainer
from explainer import ExplainerError
from explainer.display.exports import texts_table
from explainer.display.provenance import repeating_command
from tests import tiny
from tests.explainer.model.own_answers import SHORT, edit_json, plainly


class TestScores:
    @pytest.fixture
    def stars(self, planted, tmp_path):
        """The planted model with one output, which lies around 3 and is higher for POSITIVE texts."""
        network = transformers.AutoModelForSequenceClassification.from_pretrained(planted.model)
        weight = (network.classifier.weight[1:] - network.classifier.weight[:1]).detach() / 4
        network.classifier = torch.nn.Linear(tiny.WIDTH, 1)
        network.classifier.load_state_dict({"weight": weight, "bias": torch.tensor([3.0])})
        network.config.update({"id2label": {0: "stars"}, "label2id": {"stars": 0}, "problem_type": "regression"})
        folder = tiny.save((network, tiny.tokenizer()), tmp_path / "stars")
        return folder, lambda texts: plainly(network, tiny.tokenizer(), texts)[:, 0].numpy()

    def test_without_a_cutoff_it_asks_even_if_the_model_does_not_say_what_it_is(self, run_of, stars):
        with pytest.raises(ExplainerError, match=r"gives a score.*--cutoff"):
            run_of(stars[0])
        edit_json(stars[0] / "config.json", problem_type=None)
        with pytest.raises(ExplainerError, match=r"looks like a score.*--cutoff"):
            run_of(stars[0])
        assert run_of(stars[0], cutoffs=3).classes == ["low stars", "high stars"]

    def test_its_classes_labels_and_effects_follow_the_cutoff_in_its_own_units(self, run_of, stars, cli, tmp_path):
        folder, score = stars
        table = tiny.corpus(300)
        table = pd.DataFrame({"text": table["text"], "stars": np.where(table["label"] == "POSITIVE", 5, 2)})
        table.loc[::6, "stars"] = 1
        table.to_csv(tmp_path / "stars.csv", index=False)
        options = "--model", folder, "--data", tmp_path / "stars.csv", "--cutoff", 3
        assert cli("run", *options, "--name", "s", "--budget", 1500, "--json").json["accuracy"] > 0.95
        run = explainer.open_run("s")
        assert_allclose(run.results.texts.predicted[:, 1], score(table["text"]) > 3)
        assert_allclose(texts_table(run.results)["score"], score(table["text"]), atol=1e-4)
        assert run.explain_text("great soup").probability == pytest.approx(score(["great soup"])[0], abs=1e-4)
        assert "--cutoff=3.0" in repeating_command(run.results)
        printed = cli("findings", "s").out
        assert "What it relies on for high stars" in printed and "odds" not in printed

        rule = {"edit": {"append": "awful nasty"}, "class": "low stars", "max_effect": 0.1}
        checked = explainer.check(folder, table, [rule], cutoffs=3, max_texts="all", progress=False)
        texts = table["text"].drop_duplicates()
        fall = (score(texts) - score(texts + " awful nasty")).mean()
        assert (checked.outcome, checked.rules["value"][0]) == ("fail", pytest.approx(fall, abs=1e-4))

    def test_a_function_gives_one_too(self, run_of, stars, planted):
        with pytest.raises(ExplainerError, match=r"may be a score.*--cutoff"):
            run_of(stars[1], encoder=planted.model)
        run = run_of(stars[1], encoder=planted.model, cutoffs=3)
        assert run.classes == ["low", "high"]
        assert_allclose(run.results.texts.log_odds[:, 1], stars[1](SHORT), atol=1e-5)

    def test_a_classifier_takes_no_cutoff_without_a_class(self, run_of, planted):
        with pytest.raises(ExplainerError, match="Name the class too"):
            run_of(planted.model, cutoffs=0.3)
