import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import explainer
from explainer import ExplainerError
from explainer.concepts import observations
from explainer.pipeline import stages
from explainer.runs import drafts, workspace
from explainer.runs.siblings import Match, formed_at, match, siblings
from tests import tiny


@pytest.fixture
def passes(monkeypatch):
    """The layers of each shard that goes through the model."""
    seen, run_shard = [], observations.run_shard
    monkeypatch.setattr(observations, "run_shard", lambda *given: (seen.append(given[3].layers), run_shard(*given))[1])
    return seen


pytestmark = pytest.mark.usefixtures("few_random_sets")


def test_one_pass_gives_each_layer_the_run_that_it_would_have_alone(planted_three, explain, passes):
    runs = explainer.explain_layers(planted_three.model, planted_three.csv, name="all", max_texts=150, progress=False)
    assert [(run.name, run.layer) for run in runs] == [(f"all-layer{n}", n) for n in range(1, tiny.LAYERS + 1)]
    assert passes == [(1, 2, 3, 4)]
    for run in (runs[0], runs[2], runs[3]):
        alone = explain(planted_three.model, planted_three.csv, name=f"{run.layer}", layer=run.layer, max_texts=150)
        for name in run.classes:
            np.testing.assert_allclose(run.gradients(name), alone.gradients(name), atol=1e-5)
            assert_frame_equal(run.concepts(name), alone.concepts(name), atol=1e-3)
        assert siblings(alone.results) == {
            sibling.layer: (alone if sibling is run else sibling).folder for sibling in runs
        }


def test_a_stop_between_layers_loses_no_pass_and_one_command_resumes_all(planted, cli, passes, monkeypatch):
    command, publish = ["run", "--model", planted.model, "--data", planted.csv, "--layer", "3,1,2"], stages.publish

    def only_the_first(folder, *rest):
        if not folder.name.endswith("1"):
            raise ExplainerError("stopped")
        publish(folder, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(stages, "publish", only_the_first)
        assert cli(*command).status == 2
    assert [path.name for path in workspace.run_folder("texts-layer1").iterdir()] == ["results.duckdb"]
    resumed = cli(*drafts.resuming_arguments(workspace.run_folder("texts-layer3")), "--json").json
    assert [facts["name"] for facts in resumed] == [f"texts-layer{n}" for n in (1, 2, 3)]
    assert passes == [(1, 2, 3)]


def test_one_taken_name_leaves_the_others_free(planted, explain):
    explain(planted.model, planted.csv, name="x-layer2", max_texts=50)
    with pytest.raises(ExplainerError, match="'x-layer2' is taken"):
        explainer.explain_layers(planted.model, planted.csv, name="x", progress=False)
    assert [folder.name for folder in workspace.folders()] == ["x-layer2"]


@pytest.mark.parametrize(
    ("layers", "message"), [([2, 99], "no layer 99.*1 to 4"), ([], "'all', or a list"), ("2", "'all'")]
)
def test_wrong_layers_are_named(planted, layers, message):
    with pytest.raises(ExplainerError, match=message):
        explainer.explain_layers(planted.model, planted.csv, layers=layers, progress=False)


def test_a_concept_is_followed_by_its_occurrences(planted, explain):
    low, high = explainer.explain_layers(planted.model, planted.csv, layers=[1, 4], progress=False)
    explain(planted.model, planted.csv, layer=2, seed=1)
    assert list(siblings(low.results)) == [1, 4]

    def places(run, concept_id):
        return set(run.occurrences(concept_id)[["row", "start"]].itertuples(index=False))

    for concept_id in low.concepts("POSITIVE")["id"][:5]:
        low_places, others = (
            places(low, concept_id),
            (places(high, high_id) for high_id in high.concepts("POSITIVE")["id"]),
        )
        counterpart = match(low.results, low.results.concepts.find(concept_id), high.results)
        assert counterpart.overlap == pytest.approx(
            max(len(low_places & other) / len(low_places | other) for other in others)
        )


def test_a_concept_forms_where_its_unbroken_line_begins():
    overlaps = {1: 0.9, 2: 0.2, 4: 0.6, 6: 1.0, 8: 0.1}
    assert formed_at({layer: Match(0, overlap) for layer, overlap in overlaps.items()}, 6) == 4


def test_the_last_layer_is_found_less_faithful_than_one_whose_words_are_read(planted, cli):
    cli("run", "--model", planted.model, "--data", planted.csv, "--layer", "3")
    assert "--layer all" in cli("layers", "texts").err
    cli("run", "--model", planted.model, "--data", planted.csv, "--layer", "4", "--preset", "default", "--name", "last")
    read, last = cli("layers", "last", "--class", "positive", "--json").json
    assert (read["run"], read["best"], last["best"]) == ("texts", True, False)
    assert read["low"] > 0
    assert read["rho"] > last["rho"]
    assert "most faithful" in cli("layers", "texts", "--class", "positive", "--model", "nowhere").out  # it is stored
    by_paper = cli("layers", "last", "--class", "positive", "--method", "paper", "--json").json[0]
    assert by_paper["rho"] != read["rho"]
    assert "There is no method 'best'" in cli("layers", "last", "--method", "best").err
