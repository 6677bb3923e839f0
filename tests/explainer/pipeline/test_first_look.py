import pytest

import explainer
from explainer.core.progress import silent
from explainer.core.settings import Settings
from explainer.pipeline.first_look import first_suspects
from explainer.pipeline.request import Request
from explainer.pipeline.stages import compute_runs, prepare_runs
from explainer.texts.reading import read_table
from tests import flawed


def make(name, report=silent, tell=None):
    model = flawed.FlawedModel(tuple(flawed.FLAWS))
    request = Request(model.source, flawed.texts(1200), Settings(), name)
    (folder,), model = compute_runs(prepare_runs(model, read_table(request.data), request), request, report, name, tell)
    return explainer.Run(folder, at_hand=model)


def test_the_first_suspects_come_before_the_model_pass_and_change_no_finding(home, few_random_sets, monkeypatch):
    def stop(stage, done, total):
        if stage == "Running the model":
            raise KeyboardInterrupt

    told = []
    with pytest.raises(KeyboardInterrupt):
        make("early", stop, told.append)
    first = {one.name: one for _, one in first_suspects(home / "runs" / "early")}
    assert set(first) == {"long numbers", "(Wire)", "all capitals", "country: Peru"}
    assert not any(one.texts for one in first.values())  # nobody has counted them yet
    assert [one for _, one in told[0].facts["suspects"]] == list(first.values())

    early = make("early", tell=told.append)
    monkeypatch.setenv("EXPLAINER_HOME", str(home / "other"))
    plain = make("plain")
    tables = [run.findings(budget=flawed.BUDGET, progress=False) for run in (early, plain)]
    assert tables[0][["id", "flipped", "suspect"]].equals(tables[1][["id", "flipped", "suspect"]])
    assert {one.id for one in first.values()} < set(tables[0]["id"][tables[0]["suspect"]])
    assert len(early.model.loaded.asked) < len(plain.model.loaded.asked) - 500  # its answers served again
