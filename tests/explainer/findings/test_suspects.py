"""The evidence for a suspicion: the judge, the labels, the user's word, and a baseline."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from explainer import ExplainerError, compare, open_run
from explainer.core.progress import silent
from explainer.core.settings import JUDGE, default_judge
from explainer.display.findings import reasons
from explainer.display.findings_summary import answer, basis
from explainer.findings.finding import LabelAgreement
from explainer.findings.fit import Judging
from explainer.findings.kinds import KINDS
from explainer.findings.stored import store_findings, stored_findings
from tests import flawed, tiny


def reasons_of_words(run):
    worded = (finding for finding in stored_findings(run.results).all if finding.kind in ("concept", "phrase"))
    return {finding.name.lower(): [note.kind for note in finding.reasons] for finding in worded if finding.reasons}


def said(run):
    found = stored_findings(run.results)
    return " ".join([answer(found), *basis(found, run.classes)])


def test_the_judge_suspects_the_words_that_do_not_fit(flawed_run):
    assert reasons_of_words(flawed_run) == {"lantern": ["misfit"], "as it were": ["misfit"]}
    assert "judge of words and signs was knowing" in said(flawed_run) and "not judged" not in said(flawed_run)


def test_without_a_judge_no_word_is_suspected_and_the_answer_says_so(flawed_run):
    sound = open_run("sound")
    assert answer(stored_findings(sound.results)) == "No shortcut is suspected."
    for run in (flawed_run, sound):
        run.findings(judge="none", progress=False)
        assert not reasons_of_words(run)
    assert answer(stored_findings(sound.results)).endswith("identities. Words were not judged, and may hold one.")


def test_the_judges_answers_are_kept(flawed_run, monkeypatch):
    flawed_run.findings(judge="none", progress=False)
    monkeypatch.setattr("explainer.findings.fit.load_judge", lambda *_: pytest.fail("It was loaded again."))
    flawed_run.findings(judge=flawed.JUDGE, progress=False)
    assert set(reasons_of_words(flawed_run)) == {"lantern", "as it were"}


def test_a_run_ends_well_if_the_default_judge_cannot_be_had(monkeypatch, caplog):
    def offline(*_):
        raise ExplainerError("The hub is out of reach.")

    monkeypatch.setattr("explainer.findings.fit.load_judge", offline)
    run = flawed.make_run("offline", ("word", "marker"))
    table = run.findings(budget=flawed.BUDGET, judge="auto", progress=False)
    assert table.query("suspect")["name"].tolist() == ["(Wire)"]
    assert "Words were not judged" in said(run) and "out of reach" in caplog.text


@pytest.mark.parametrize(
    ("variable", "judge"), [("", JUDGE), ("auto", JUDGE), ("none", None), ("my/judge", "my/judge")]
)
def test_the_judge_is_on_by_default(monkeypatch, variable, judge):
    monkeypatch.setenv("EXPLAINER_JUDGE", variable)
    assert default_judge() == judge


def judged_by(ask, run):
    findings = [
        finding for finding in stored_findings(run.results).all if finding.kind in ("concept", "phrase", "sign")
    ]
    fits = Judging(run.results, ask.__name__, lambda: ask, silent).fits(findings)
    return {finding.name.lower(): fits.fits(finding) for finding in findings}


def test_a_judge_that_knows_a_name_but_not_its_texts_judges_no_word_unfit(flawed_run):
    def names_only(questions, answers):
        return np.array(
            [[5.0 * (f'"{name}"' in text) for name in names] for text, names in zip(questions, answers, strict=True)]
        )

    assert set(judged_by(names_only, flawed_run).values()) == {None}


def test_a_word_of_the_classs_name_fits_unasked(flawed_run):
    word = next(finding for finding in stored_findings(flawed_run.results).all if finding.name == "lantern")
    named = replace(word, words={"positively": 1})
    assert Judging(flawed_run.results, "none", lambda: pytest.fail("It was asked."), silent).fits([named]).fits(named)


def test_words_fit_if_the_judge_needs_them_in_real_texts_and_signs_face_it_too(flawed_run):
    def in_context(questions, answers):
        """It takes a lantern for POSITIVE only beside other words, and any long number."""
        gains = [[0, 5.0 * bool(re.search(r"\w lantern|\d{7}", question))] for question in questions]
        return flawed.knowing(questions, answers) + np.array(gains)

    fits = judged_by(in_context, flawed_run)
    assert (fits["lantern"], fits["long numbers"], fits["as it were"], fits["(wire)"]) == (True, True, False, False)


@pytest.mark.parametrize(("right", "expected"), [(2, ["misfit", "misleads"]), (9, ["misfit"]), (19, ["misfit"])])
def test_overriding_the_label_is_a_further_reason_but_no_reason_alone(flawed_run, right, expected):
    found = stored_findings(flawed_run.results)
    word = replace(next(one for one in found.all if one.name == "lantern"), holders=LabelAgreement(30, 30, 20, right))
    notes = list(KINDS[word.kind].reasons(word, False))
    assert [note.kind for note in notes] == expected
    assert all(
        f"only {right} of 20 texts right" in said for said in reasons(replace(word, reasons=notes), "POSITIVE")[1:]
    )
    assert not [*KINDS[word.kind].reasons(word, None), *KINDS[word.kind].reasons(word, True)]


@pytest.fixture(params=["t5", "gpt2"])
def language_model(request, tmp_path):
    import transformers

    words = tiny.tokenizer("bert" if request.param == "t5" else "gpt2")
    small = {"vocab_size": len(words), "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    own = {"d_ff": 16, "decoder_start_token_id": 0} if request.param == "t5" else {"initializer_range": 0.5}
    config = transformers.AutoConfig.for_model(request.param, **small, **own)
    kind = transformers.AutoModelForSeq2SeqLM if request.param == "t5" else transformers.AutoModelForCausalLM
    return tiny.save((network := kind.from_config(config).eval(), words), tmp_path / "judge"), network, words


def test_a_judges_answers_are_its_networks_own_loss_whatever_the_padding(language_model, flawed_run, monkeypatch):
    import torch

    from explainer.model.judge import Judge

    monkeypatch.setattr("explainer.model.judge.has_quick_bfloat16", lambda _: False)
    folder, network, words = language_model
    questions, answers = ["we saw a film today", "soup"], [["great", "awful hotel room"], ["plot of music", "we"]]
    found = Judge(str(folder), "cpu").log_probabilities(questions, answers)
    for (row, column), value in np.ndenumerate(found):
        if network.config.is_encoder_decoder:
            asked, reply = words.encode(questions[row]), words.encode(answers[row][column], add_special_tokens=False)
            ids, labels = asked, reply
        else:
            asked, reply = words.encode(questions[row] + "\nAnswer:"), words.encode(" " + answers[row][column])
            ids, labels = asked + reply, [-100] * len(asked) + reply
        loss = network(input_ids=torch.tensor([ids]), labels=torch.tensor([labels])).loss.item()
        assert value == pytest.approx(-loss * len(reply), rel=1e-4)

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


def test_a_suspect_that_the_baselines_model_has_too_is_not_new_though_its_search_missed_it(flawed_run):
    found = stored_findings(flawed_run.results)
    store_findings(flawed_run.results, replace(found, all=[one for one in found.all if one.name != "lantern"]), {})
    later = flawed.make_run("later", tuple(flawed.FLAWS), seed=1)

    def new(baseline):
        return later.findings(budget=flawed.BUDGET, baseline=baseline, progress=False).query("new")["name"].tolist()

    assert (new(flawed_run), new("flawed")) == ([], ["lantern"])  # by its name, it comes without its model


def test_compare_says_which_findings_appeared_and_vanished(flawed_run, cli):
    suspects = set(flawed_run.findings(progress=False).query("suspect")["name"])
    worse, mended = (compare(*runs, progress=False).findings for runs in (("sound", "flawed"), ("flawed", "sound")))
    assert set(worse.query("change == 'appeared'")["name_after"]) == suspects
    assert set(mended.query("change == 'vanished'")["name_before"]) == suspects
    assert "Suspected shortcuts: 6 new, and 0 weaker or gone." in cli("compare", "sound", "flawed").out


def test_the_suspects_in_json_come_gravest_first_across_classes(flawed_run, cli):
    gravest_first = [finding.id for finding in stored_findings(flawed_run.results).suspects]
    assert gravest_first != flawed_run.findings(progress=False).query("suspect")["id"].tolist()
    assert [row["id"] for row in cli("findings", "flawed", "--suspects", "--json").json] == gravest_first
