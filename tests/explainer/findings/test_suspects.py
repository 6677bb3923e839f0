"""The evidence for a suspicion: the judge, the labels, the user's word, and a baseline."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from explainer import ExplainerError, compare, open_run
from explainer.core.heads import Head
from explainer.core.progress import silent
from explainer.display.findings import basis, reasons
from explainer.findings.finding import LabelAgreement
from explainer.findings.fit import fits, fits_by
from explainer.findings.search import suspected
from explainer.findings.stored import stored_findings
from tests import flawed, tiny


def knowing(questions, answers):
    """A judge that knows each class's own words."""
    return np.array(
        [
            [5.0 * (question.split('"')[1] in tiny.PLANTED.get(name.upper(), ())) for name in names]
            for question, names in zip(questions, answers, strict=True)
        ]
    )


def kinds(found):
    return {one.name: [note.kind for note in one.reasons] for one in found.all if one.kind in ("concept", "phrase")}


def test_the_judge_suspects_the_words_that_do_not_fit(flawed_run):
    found = stored_findings(flawed_run.results)
    judged = suspected(found, fits_by(knowing, flawed_run.results.head, found, "knowing", silent))
    assert {name for name, own in kinds(judged).items() if "misfit" in own} == {"lantern", "as it were"}
    assert {name for name, own in kinds(judged).items() if own} == {"lantern", "as it were"}
    assert "Words were put to the judge knowing" in " ".join(basis(judged, flawed_run.classes))


def test_a_judge_that_cannot_use_the_names_leaves_the_other_evidence_and_says_so(flawed_run):
    found, unnamed = stored_findings(flawed_run.results), ("LABEL_0", "LABEL_1")
    baffled = suspected(found, fits_by(knowing, Head("softmax", ("x", "y")), found, "knowing", silent))
    unasked = suspected(found, fits(Head("softmax", unnamed), found, "/never/loaded", "cpu", silent))
    assert kinds(baffled) == kinds(unasked) == kinds(found)
    assert kinds(found)["lantern"] == ["giveaway"]
    assert "could make nothing of the class 'x', 'y'" in " ".join(basis(baffled, ("x", "y")))
    assert "no names that a judge could use" in " ".join(basis(unasked, unnamed))


@pytest.mark.parametrize(("right", "expected"), [(2, ["misleads"]), (9, []), (19, [])])
def test_a_word_that_overrides_the_label_is_suspect(flawed_run, right, expected):
    found = stored_findings(flawed_run.results)
    word = replace(next(one for one in found.all if one.name == "lantern"), holders=LabelAgreement(30, 30, 20, right))
    (judged,) = suspected(replace(found, all=[word]), None).all
    assert [note.kind for note in judged.reasons] == expected
    assert all(f"only {right} of 20 texts right" in reason for reason in reasons(judged, "POSITIVE"))


@pytest.fixture(params=["t5", "gpt2"])
def language_model(request, tmp_path):
    import transformers

    words = tiny.tokenizer("bert" if request.param == "t5" else "gpt2")
    small = {"vocab_size": len(words), "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    own = {"d_ff": 16, "decoder_start_token_id": 0} if request.param == "t5" else {"initializer_range": 0.5}
    config = transformers.AutoConfig.for_model(request.param, **small, **own)
    kind = transformers.AutoModelForSeq2SeqLM if request.param == "t5" else transformers.AutoModelForCausalLM
    return tiny.save((network := kind.from_config(config).eval(), words), tmp_path / "judge"), network, words


def test_a_judges_answers_are_its_networks_own_loss_whatever_the_padding(language_model, flawed_run):
    import torch

    from explainer.model.judge import Judge

    folder, network, words = language_model
    questions, answers = ["we saw a film today", "soup"], [["great", "awful hotel room"], ["plot of music", "we"]]
    found = Judge(str(folder), "cpu").log_probabilities(questions, answers)
    for (row, column), value in np.ndenumerate(found):
        if network.config.is_encoder_decoder:
            asked, answer = words.encode(questions[row]), words.encode(answers[row][column], add_special_tokens=False)
            ids, labels = asked, answer
        else:
            asked, answer = words.encode(questions[row] + "\nAnswer:"), words.encode(" " + answers[row][column])
            ids, labels = asked + answer, [-100] * len(asked) + answer
        loss = network(input_ids=torch.tensor([ids]), labels=torch.tensor([labels])).loss.item()
        assert value == pytest.approx(-loss * len(answer), rel=1e-4)

    for judge, stored in ((folder, str(folder)), (None, str(folder)), ("none", None)):
        flawed_run.findings(judge=judge, progress=False)
        assert stored_findings(flawed_run.results).judge == stored


def test_a_classifier_is_refused_as_the_judge_and_nothing_is_lost(flawed_run, planted):
    before = stored_findings(flawed_run.results)
    with pytest.raises(ExplainerError, match="writes no text"):
        flawed_run.findings(judge=planted.model, progress=False)
    assert stored_findings(flawed_run.results) == before


def test_a_name_a_note_and_a_dismissal_are_stored_and_each_leaves_the_others(flawed_run, cli):
    first = flawed_run.findings(progress=False).query("suspect").iloc[0]

    def now():
        row = open_run("flawed").findings(progress=False).set_index("id").loc[first["id"]]
        return row[["name", "note", "suspect", "reasons"]].tolist()

    assert cli("annotate", "flawed", first["id"], "--name", "<b>x", "--dismissed").status == 0
    flawed_run.annotate(first["id"], note="fair")
    assert now() == ["<b>x", "fair", False, first["reasons"]]
    assert cli("annotate", "flawed", first["id"], "--name", "", "--no-dismissed").status == 0
    assert now() == [first["name"], "fair", True, first["reasons"]]
    for mistake, message in ((["nope", "--note", "x"], "no finding or concept"), ([first["id"]], "nothing to change")):
        ended = cli("annotate", "flawed", *mistake)
        assert (ended.status, message in ended.err) == (2, True)


def test_a_name_and_a_note_that_are_given_at_once_are_both_kept(flawed_run):
    ids = flawed_run.findings(progress=False)["id"][:8]
    with ThreadPoolExecutor(2) as pool:
        for finding_id in ids:
            changes = ({"name": "mine"}, {"note": "fair"})
            list(pool.map(lambda change, known=finding_id: open_run("flawed").annotate(known, **change), changes))
    kept = flawed_run.findings(progress=False).set_index("id").loc[ids]
    assert (set(kept["name"]), set(kept["note"])) == ({"mine"}, {"fair"})


@pytest.mark.slow
def test_a_recut_keeps_names_notes_and_the_users_concepts(run, cli):
    finding_id = run.findings("POSITIVE", budget=1500, progress=False)["id"][0]
    run.annotate(finding_id, name="praise", note="fair evidence")
    run.annotate(run.add_concept("mine", words=["soup", "bread"], progress=False), note="food")
    concepts = run.concepts("POSITIVE")["id"]
    for number, concept_id in enumerate(concepts):
        run.annotate(concept_id, name=f"name {number};", note=f"note {number};")
    assert cli("recut", "tiny", "--clusters", 3, "--name", "coarse").status == 0
    made = open_run("coarse")
    assert made.findings(progress=False).query("name == 'praise'")["note"].tolist() == ["fair evidence"]
    table = made.concepts("POSITIVE", found_in="all")
    assert table.query("name == 'mine'")["note"].tolist() == ["food"]
    kept = " ".join([*table["name"], *table["note"]])
    assert all(f"{what} {number};" in kept for what in ("name", "note") for number in range(len(concepts)))


def test_a_note_whose_words_join_no_concept_does_not_land_on_another(run, cli, monkeypatch):
    run.annotate(run.results.concepts.table["id"].iloc[0], note="only here")
    monkeypatch.setattr("explainer.pipeline.recutting.match", lambda *_: SimpleNamespace(concept_id=None))
    ended = cli("recut", "tiny", "--clusters", 30, "--name", "finer")
    assert "its note shows only in the source" in ended.err
    assert open_run("finer").results.extras.annotations().empty


def test_a_labelled_run_that_finds_nothing_does_not_blame_the_labels(flawed_run):
    nothing = replace(stored_findings(flawed_run.results), all=[])
    assert "have no labels" not in " ".join(basis(nothing, flawed_run.classes))


def test_a_baseline_fails_only_on_new_suspects_and_dismissals_carry_over(flawed_run, cli):
    def status(run, baseline):
        return cli("findings", run, "--baseline", baseline).status

    assert [status("flawed", "sound"), status("sound", "flawed"), status("flawed", "flawed")] == [1, 0, 0]
    assert cli("findings", "flawed", "--baseline", "sound").out.count("NEW since the baseline") == len(flawed.FLAWS)

    number = flawed_run.findings(progress=False).set_index("name")["id"]["long numbers"]
    flawed_run.annotate(number, dismissed=True)
    later = flawed.make_run("later", ("number", "marker"), seed=1)
    table = later.findings(budget=flawed.BUDGET, baseline="flawed", progress=False).set_index("name")
    assert not table["new"].any()
    assert table["suspect"][["long numbers", "(Wire)"]].tolist() == [False, True]
    assert later.findings(baseline="sound", progress=False).query("new")["name"].tolist() == ["(Wire)"]


def test_compare_says_which_findings_appeared_and_vanished(flawed_run, cli):
    suspects = set(flawed_run.findings(progress=False).query("suspect")["name"])
    worse, mended = (compare(*runs, progress=False).findings for runs in (("sound", "flawed"), ("flawed", "sound")))
    assert set(worse.query("change == 'appeared'")["name_after"]) == suspects
    assert set(mended.query("change == 'vanished'")["name_before"]) == suspects
    assert cli("compare", "sound", "flawed").out.startswith("Suspected shortcuts: 6 new, and 0 weaker or gone.")
