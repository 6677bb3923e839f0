import pytest

import explainer
from explainer.audit.concept_changes import CHANGES
from explainer.model.loading import load_model
from explainer.model.source import ModelSource
from tests import tiny


@pytest.fixture
def retrained(explain, planted):
    """In this model "soup" means what "superb" did, and the other way round; in its texts, "cable" became "zq"."""
    import torch

    classifier = load_model(ModelSource(planted.model))
    ids = classifier.tokenizer.convert_tokens_to_ids(["soup", "superb"])
    with torch.no_grad():
        weights = classifier.network.get_input_embeddings().weight
        weights[ids] = weights[ids[::-1]]
    data = tiny.corpus().replace({"text": {"[Cc]able": "zq"}}, regex=True)
    return explain((classifier.network, classifier.tokenizer), data, name="retrained")


def names(found, change, side):
    rows = found.concepts[(found.concepts["class"] == "POSITIVE") & (found.concepts["change"] == change)]
    return rows[f"name_{side}"].tolist()


def test_it_finds_what_rose_fell_appeared_and_vanished(run, retrained, caplog):
    found = explainer.compare(run, "retrained", progress=False)
    assert "soup" in names(found, "rose", "after")[0]
    assert "superb" in names(found, "fell", "before")[0]
    assert any("zq" in name for name in names(found, "appeared", "after"))
    assert any("cable" in name for name in names(found, "vanished", "before"))
    assert "different texts" in caplog.text


def test_a_run_beside_itself_has_no_change(run):
    found = explainer.compare("tiny", run.folder, progress=False)
    assert set(found.concepts["change"]) == {"unchanged"}
    assert found.classes[[*CHANGES]].to_numpy().sum() == 0
    assert found.classes["unchanged"].tolist() == [len(run.concepts(name)) for name in run.classes]


def test_a_baseline_is_what_the_changes_are_set_beside(run, retrained, explain, planted):
    reseeded = explain(planted.model, planted.csv, name="reseeded", seed=1)
    found = explainer.compare(run, reseeded, baseline=retrained, progress=False).classes
    direct = explainer.compare(run, retrained, baseline=reseeded, progress=False).classes
    assert direct["appeared"].sum() > 0
    for change in ("appeared", "vanished"):
        assert found[f"seed_{change}"].tolist() == direct[change].tolist()


def test_neither_of_the_two_runs_is_accepted_as_the_baseline(run, retrained):
    for baseline, message in ((retrained, "a run of the later model"), (run, "the earlier run itself")):
        with pytest.raises(explainer.ExplainerError, match=message):
            explainer.compare(run, retrained, baseline=baseline)


def test_an_erased_concept_is_followed_into_a_run_that_lacks_it(cli, run, explain, planted, tmp_path, caplog):
    own = run.add_concept("good", words=["great", "lovely"], progress=False)
    explain(run.erase([own], out=tmp_path / "erased", progress=False).folder, planted.csv, name="erased")
    blind = explainer.compare(explainer.open_run("tiny", model="./moved"), "erased", progress=False)
    assert not blind.concepts["followed"].any()
    assert "'good' is not measured on both models" in caplog.text

    found = explainer.compare(run, "erased", progress=False).concepts.query("followed & `class` == 'POSITIVE'")
    (row,) = found.itertuples()
    assert (row.change, row.name_after, row.id_before, row.id_after) == ("fell", "good", own, None)
    assert abs(row.effect_after) < row.effect_before / 3
    assert "The measured effect of “good” fell" in cli("compare", "tiny", "erased").out


def test_where_both_are_verified_the_effect_decides(run, retrained, monkeypatch):
    monkeypatch.setattr("explainer.causal.verdicts.LOOKS", (16, 32))
    for one in (run, retrained):
        one.verify("POSITIVE", concepts=[one.add_concept("mine", words=["superb"], progress=False)], progress=False)
    fell = explainer.compare(run, retrained, progress=False).concepts.query("change == 'fell' & `class` == 'POSITIVE'")
    assert fell.iloc[0][["name_before", "name_after", "verdict_before"]].tolist() == ["mine", "mine", "confirmed"]
    assert fell.iloc[0]["effect_after"] < 1 < fell.iloc[0]["effect_before"]


def test_the_command_prints_the_same(cli, run, retrained):
    found = explainer.compare(run, retrained, progress=False)
    printed = cli("compare", "tiny", "retrained", "--json").json
    assert printed["classes"] == found.classes.to_dict("records")
    assert len(printed["concepts"]) == len(found.concepts)
    assert "With only another seed" in cli("compare", "tiny", "retrained").out


def test_runs_of_other_tasks_are_refused(run, explain):
    pair = tiny.random_model(id2label={0: "ham", 1: "spam"}, label2id=None)
    other = explain(pair, tiny.corpus(80).assign(label=["ham", "spam"] * 40), name="other")
    with pytest.raises(explainer.ExplainerError, match="share no class"):
        explainer.compare(run, other)
