import json
import re

import pytest

import explainer
from explainer import ExplainerError
from explainer.reproduction import measures
from explainer.reproduction.claims import compare
from tests import tiny

HOSTILE = "<img src=x>|*a*"


@pytest.mark.parametrize(
    ("interval", "verdict"),
    [
        ((-0.05, -0.01), "agrees"),
        ((-0.05, 0.01), "too little data"),
        ((-0.02, 0.01), "differs"),
        ((-0.2, -0.1), "differs"),
    ],
)
def test_a_change_agrees_only_if_it_could_have_been_told_from_none(interval, verdict):
    assert compare(-0.029, *interval, rival=0) == verdict


@pytest.mark.slow
def test_the_study_resumes_and_reports_what_its_runs_say(base, tmp_path, cli, monkeypatch):
    texts = tiny.corpus(300).replace({"POSITIVE": HOSTILE})
    texts.to_csv(tmp_path / "posts.csv", index=False)
    out = tmp_path / "out"
    command = ["reproduce", "--data", tmp_path / "posts.csv", "--base", base, "--out", out, "--test-texts", 8]
    command += ["--max-tokens", 32, "--max-texts", 280]
    assert "Cannot load the model" in cli(*command, "--base", tmp_path / "typo").err

    def stop(*_):
        raise ExplainerError("stopped")

    with monkeypatch.context() as patch:
        patch.setattr(measures, "causal_test", stop)
        assert "stopped" in cli(*command).err
    assert "other data or settings" in cli(*command, "--seed", 1).err
    resumed = cli(*command, "--json")
    assert "is trained already" in resumed.err
    assert "Cannot use the device" in cli(*command, "--device", "nonsense").err  # and it loses nothing
    assert "'posts-paper' is finished already" in resumed.err

    found, claims = json.loads((out / "results.json").read_text()), {row["claim"]: row for row in resumed.json}
    assert (found["plan"]["positive"], found["model"]["max_tokens"]) == (HOSTILE, 32)
    assert found["costs"]["paper run"]["Running the model"][1] > 0
    for preset, column, threshold in (("paper", "preset", 1e-12), ("default", "default", None)):
        run = explainer.open_run(f"posts-{preset}")
        assert (run.layer, len(run.results.texts)) == (tiny.LAYERS if preset == "paper" else tiny.LAYERS // 2, 280)
        recall = run.ablate(HOSTILE, top=100, threshold=threshold, max_texts=8)["after"][0]
        specificity = run.inject(HOSTILE, words=15, threshold=0, max_texts=8)["after"][0]
        high = (run.concepts(HOSTILE, threshold=0)["tcav"] > 0.9).sum()
        assert claims["100 concepts: top, raised threshold"][column].startswith(f"{recall:.3f}:")
        assert claims["15 words: top, t = 0"][column].startswith(f"{specificity:.3f}:")
        assert claims["positive concepts above 0.9, t = 0"][column].startswith(f"{high} (")
    assert claims["20 words: top, raised threshold"]["paper"] == "0.822: -13.6"

    markdown, page = ((out / name).read_text(encoding="utf-8") for name in ("report.md", "report.html"))
    assert len(re.findall(r"^\|.*\|$", markdown, re.MULTILINE)) == len(resumed.json) + 2 * 6
    assert "<img src=x>" not in markdown + page
    assert "before, on 4 texts" in cli(*command, "--test-texts", 4).out
    assert not any(text in markdown + page + json.dumps(found) for text in texts["text"])


@pytest.mark.parametrize(("labels", "message"), [("abc", "needs two classes"), ("abb", "with --positive")])
def test_data_that_does_not_fit_the_study_is_refused_at_once(tmp_path, cli, labels, message):
    tiny.corpus(60).assign(label=list(labels) * 20).to_csv(tmp_path / "posts.csv", index=False)
    assert message in cli("reproduce", "--data", tmp_path / "posts.csv", "--out", tmp_path / "out").err
    assert not (tmp_path / "out").exists()
