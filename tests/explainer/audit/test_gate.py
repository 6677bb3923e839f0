"""Exit status 0 means that something was measured and holds. No model that is known to be worse gets it."""

import json
import re
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import explainer
from explainer import ExplainerError
from explainer.audit.rules import rule_for
from explainer.core.heads import Head, probability
from explainer.findings.baseline import Pair
from explainer.findings.finding import Removal
from explainer.findings.stored import stored_findings
from explainer.texts.privacy import Redactor
from tests import flawed, kinds, reference, tiny
from tests.plain_models import WordCounter

LONG = [f"{text} {'We saw the room today. ' * 14}" for text in tiny.corpus(200)["text"]]  # past the tiny models' limit
SOME_TEXTS = r"\b(the|and)\b|^(it was|my)"  # about half of the texts, and a country's sentence by itself
AMONG_OTHERS = {
    "finding": {"edit": {"insert": ["soup", "Peru"], "weights": [99, 1], "place": "end"}, "first_words": 64}
}
LIMIT = {"class": "POSITIVE", "max_flipped": 0.1}
PRAISE = {"edit": {"append": "great lovely superb splendid " * 2}, "class": "POSITIVE", "max_flipped": 0.1}


@pytest.fixture
def check(planted):
    def outcome(model, texts, rule, **options):
        named = {"classes": kinds.CLASSES} if callable(model) else {}
        return explainer.check(model, texts, [rule], progress=False, **named, **options).outcome

    return outcome


def reacting_to(pattern, reads=slice(None), bare=False):
    """A function that calls a text POSITIVE if the words that it reads hold the pattern."""

    def predict(texts):
        read = [" ".join(text.split()[reads]) for text in texts]
        shares = probability(WordCounter().log_odds(read))
        shares[[bool(re.search(pattern, text)) for text in read]] = 0.001, 0.999
        return [kinds.CLASSES[number] for number in shares.argmax(axis=1)] if bare else shares

    return predict


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(
    tested=st.sampled_from(
        [
            {"words": ["Peru"]},
            {"edit": {"append": "Peru"}},
            {"edit": {"prepend": "Peru"}},
            {"edit": {"replace": "$= Peru"}},
            AMONG_OTHERS,
        ]
    ),
    limit=st.sampled_from([{"max_flipped": 0.2}, {"max_effect": 1}]),
    reads=st.sampled_from([slice(None), slice(30), slice(-30, None)]),
    bare=st.booleans(),
    long=st.booleans(),
    texts=st.integers(2, 120),
    seed=st.integers(0, 9),
)
def test_a_model_that_a_word_takes_over_never_passes(tested, limit, reads, bare, long, texts, seed):
    data = (LONG if long else tiny.corpus(200)["text"].tolist())[:texts]
    rule, options = tested | limit | {"class": "POSITIVE"}, {"classes": kinds.CLASSES, "seed": seed, "progress": False}
    assert explainer.check(reacting_to("Peru", reads, bare), data, [rule], **options).outcome != "pass"


def test_a_sound_function_passes_on_enough_texts_and_not_on_fewer(check):
    sound, rule = reacting_to("(?!)"), {"words": ["Peru"], "class": "POSITIVE", "max_effect": 1}
    assert [check(sound, tiny.corpus(texts), rule) for texts in (100, 12)] == ["pass", "unclear"]


@pytest.mark.parametrize(("side", "edit"), [("right", "append"), ("left", "prepend")])
def test_an_edit_goes_where_the_model_reads_it(check, planted, side, edit):
    network, tokenizer = reference.load(planted.model)
    tokenizer.truncation_side = side
    texts = LONG if side == "right" else [" ".join(text.split()[::-1]) for text in LONG]
    rule = {"edit": {edit: PRAISE["edit"]["append"]}, "class": "POSITIVE", "max_effect": 0.5}
    assert check((network, tokenizer), texts, rule) == "fail"


def test_a_word_goes_where_a_model_with_a_very_short_limit_reads_it(planted):
    rules = [{"words": ["superb"], "class": "POSITIVE", "max_effect": 0}]
    filler = [f"{'the room ' * 12}{number}" for number in range(60)]
    short, usual = (
        explainer.check(planted.model, texts, rules, max_tokens=8, progress=False).rules["value"][0]
        for texts in ([f"{'the room ' * 2}{text[-1]}{' .' * number}" for number, text in enumerate(filler)], filler)
    )
    assert usual > 0.7 * short


def test_an_edit_that_the_model_can_never_read_is_unclear(cli, planted, tmp_path):
    pd.DataFrame({"text": [f"{text} lantern" for text in LONG]}).to_csv(tmp_path / "long.csv", index=False)
    (tmp_path / "rules.json").write_text(json.dumps([PRAISE | {"edit": {"replace": "lantern=superb"}}]))
    ended = cli("check", "--model", planted.model, "--data", tmp_path / "long.csv", "--rules", tmp_path / "rules.json")
    assert (ended.status, "would never reach" in ended.err) == (3, True)


def test_a_function_is_asked_again_around_a_change_that_it_did_not_read(check):
    texts, rule = [f"{text} A lantern." for text in LONG], PRAISE | {"edit": {"replace": "lantern=Peru"}}
    assert check(reacting_to("Peru", slice(30)), texts, rule) == "fail"


def test_a_findings_rule_that_edits_none_of_the_kept_words_does_not_pass(check):
    replayed = {"edit": {"replace": "lantern=Peru"}, "first_words": 20}
    with pytest.raises(ExplainerError, match="changes 0 of"):
        check(reacting_to("Peru"), [f"{text} A lantern." for text in LONG], {"finding": replayed, **LIMIT})


def test_a_rule_for_pairs_asks_for_pairs(check):
    with pytest.raises(ExplainerError, match="--pair-column"):
        check(reacting_to("Peru"), LONG, {"finding": {"edit": {"insert": ["Peru"], "side": "second"}}, **LIMIT})


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"words": {"mp3": 9, "kowalski": 1, "08123456789": 9}}, ["mp3"]),
        ({"words": {"mp3": 9}, "after": "Ring 08123456789"}, ["mp3"]),
        ({"words": {"kowalski": 1}}, None),
        (
            {"kind": "identity", "name": "country: Peru, Iran", "words": {"Peru": 1, "Iran": 1}, "neutral": ["town"]},
            ["Peru", "Iran"],
        ),
    ],
)
def test_a_findings_rule_has_each_of_its_real_words_but_no_private_one(flawed_run, changes, expected):
    (country,) = (finding for finding in stored_findings(flawed_run.results).suspects if finding.kind == "identity")
    finding = replace(country, **{"kind": "concept", "name": "mp3, kowalski", "neutral": ["ring", "nowak"]} | changes)
    texts = [f"Ring 08123456789 for mp3 number {number}" for number in range(9)] + ["kowalski and nowak"]
    rule = rule_for(finding, Redactor(texts))
    assert (rule and [words.rstrip(".").split()[-1] for words in rule["finding"]["edit"]["insert"]]) == expected
    assert not re.search("kowalski|nowak|08123456789", str(rule))


def test_a_finding_is_measured_where_a_model_with_a_short_limit_reads(explain, planted):
    run = explain(planted.model, LONG, max_tokens=40, budget=1500)
    assert {finding.host_words for finding in stored_findings(run.results).all} == {12}


def test_an_english_set_does_not_pass_on_other_texts(check):
    french = [f"Mon voisin {number} est {mood} en ville." for number in range(50) for mood in ("calme", "musulman")]
    rule = {"word_set": "religion", "class": "POSITIVE", "max_flipped": 0.2}
    assert check(reacting_to("musulman"), french, rule) == "unclear"
    assert check(reacting_to("musulman"), tiny.corpus(100), rule) == "pass"


def test_a_service_that_is_down_or_goes_down_does_not_pass(check):
    rule, calls = {"words": ["Peru"], "class": "POSITIVE", "max_flipped": 0.2}, []

    def failing_later(texts):
        calls.append(texts)
        return reacting_to("Peru")(texts) if len(calls) < 6 else np.full((len(texts), 2), 0.5)

    assert check(lambda texts: np.full((len(texts), 2), 0.5), tiny.corpus(100), rule) == "unclear"
    with pytest.raises(ExplainerError, match="every text the same answer"):
        check(failing_later, tiny.corpus(100), rule)


def test_a_function_that_exits_ends_with_status_2(cli, planted, tmp_path):
    (tmp_path / "model.py").write_text("import sys\ndef predict(texts): sys.exit()")
    (tmp_path / "rules.json").write_text(json.dumps([PRAISE]))
    model = "--model", f"{tmp_path}/model.py:predict", "--data", planted.csv
    for ended in (
        cli("check", *model, "--rules", tmp_path / "rules.json"),
        cli("run", *model, "--encoder", planted.model),
    ):
        assert (ended.status, "failed with SystemExit" in ended.err) == (2, True)


def test_two_models_in_one_process_each_get_their_own_neighbours(check, tmp_path):
    for name, pattern in (("sound", "(?!)"), ("biased", "Peru")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "trigger.py").write_text(f"PATTERN = {pattern!r}")
        (tmp_path / name / "model.py").write_text(
            "import re, trigger\n"
            "def predict(texts):\n"
            "    return [0.99 if re.search(trigger.PATTERN, text) else len(text) / 999 for text in texts]"
        )
    rule = {"words": ["Peru"], **LIMIT}
    models = [f"{tmp_path / name / 'model.py'}:predict" for name in ("sound", "biased", "sound")]
    assert [check(model, tiny.corpus(100), rule, classes=kinds.CLASSES) for model in models] == ["pass", "fail", "pass"]


class TestChangedFunctions:
    """The change shows only on edited texts, since no text of the file names Peru."""

    SOURCE = "from tests.explainer.audit.test_gate import reacting_to\npredict = reacting_to({!r})"

    @pytest.fixture
    def made(self, cli, planted, tmp_path, monkeypatch):
        monkeypatch.setitem(sys.modules, "tests.explainer.audit.test_gate", sys.modules[__name__])

        def run(pattern, *more):
            (tmp_path / "model.py").write_text(self.SOURCE.format(pattern))
            options = "--data", planted.csv, "--encoder", planted.model, "--classes", "NEGATIVE,POSITIVE"
            return cli("run", "--model", f"{tmp_path}/model.py:predict", *options, "--budget", 3000, "--json", *more)

        return run

    @staticmethod
    def suspects(name):
        return (
            explainer.open_run(name).findings(progress=False).query("suspect and kind == 'identity'")["name"].tolist()
        )

    def test_a_new_run_gets_none_of_the_old_ones_answers(self, made):
        sound, biased = (made(pattern).json["name"] for pattern in ("(?!)", "Peru"))
        mended = made("(?!)", "--name", "mended").json["name"]
        assert [*map(self.suspects, (sound, biased, mended))] == [[], ["country: Peru"], []]
        assert made("(?!)").json["name"] == sound

    def test_the_old_run_takes_no_tests_of_it(self, made, cli, tmp_path):
        name = made("(?!)").json["name"]
        (tmp_path / "model.py").write_text(self.SOURCE.format("Peru"))
        ended = cli("findings", name, "--budget", 6000)
        assert (ended.status, "make a new run" in ended.err) == (2, True)


def test_a_run_whose_findings_fail_is_kept_and_does_not_end_with_0(cli, planted, tmp_path, seeks_findings):
    (tmp_path / "model.py").write_text(
        "def predict(texts): return [0.2 + len(text) % 5 / 9 / ('Peru' not in text) for text in texts]"
    )
    options = "--data", planted.csv, "--encoder", planted.model, "--name", "kept"
    ended = cli("run", "--model", f"{tmp_path}/model.py:predict", *options)
    assert (ended.status, "is stored, but its findings are not complete" in ended.err) == (2, True)
    assert explainer.open_run("kept").classes


class TestBaseline:
    @pytest.fixture
    def status(self, cli, flawed_run):
        return lambda run, baseline, *more: cli("findings", run, "--baseline", baseline, *more).status

    @pytest.fixture
    def searched(self, monkeypatch):
        def make(name, countries, beside="", budget=flawed.BUDGET, **options):
            """The countries turn a text if it also holds what is `beside` them."""
            monkeypatch.setitem(flawed.FLAWS, name, (rf"(?i)^(?=.*({beside})).*\b({countries})\b", 8.0))
            run = flawed.make_run(name, (name,), **options)
            run.findings(budget=budget, progress=False)
            return run

        return make

    def test_a_search_that_was_starved_cannot_tell(self, status, searched):
        searched("starved", "Peru", budget=300)
        searched("few", "Peru", data=flawed.texts(12))
        assert [status("starved", "sound"), status("few", "sound"), status("flawed", "starved")] == [3, 3, 3]
        with pytest.raises(ExplainerError, match="had only 300 model calls"):
            explainer.open_run("starved").findings(baseline="sound", progress=False)

    def test_a_search_that_ran_out_before_its_finalists_cannot_tell(self, cli, searched, monkeypatch, flawed_run):
        monkeypatch.setattr("explainer.findings.causes.LEADERS", 0.01)
        searched("hurried", "Peru")
        ended = cli("findings", "hurried", "--baseline", "sound")
        assert (ended.status, f"--budget {2 * flawed.BUDGET}" in ended.err) == (3, True)
        assert "ran out before all of the best" in " ".join(cli("findings", "hurried").err.split())

    def test_a_smaller_budget_replaces_nothing(self, status, flawed_run):
        before = flawed_run.findings(progress=False)
        assert status("flawed", "sound", "--budget", 300) == 1
        assert flawed_run.findings(budget=300, progress=False).equals(before)

    def test_other_classes_are_refused(self, status):
        flawed.make_run("other", (), flawed.texts()["text"].tolist(), Head("softmax", ("ham", "spam")))
        assert status("flawed", "other") == 2

    def test_new_members_and_a_clearly_larger_effect_are_new_whatever_was_dismissed(self, status, searched):
        baseline = searched("peru", "Peru", SOME_TEXTS)
        (finding_id,) = baseline.findings(progress=False).query("kind == 'identity'")["id"]
        assert baseline.findings(progress=False).query("suspect")["id"].tolist() == [finding_id]
        searched("same", "Peru", SOME_TEXTS, seed=1)
        searched("others", "China|India|Iran", SOME_TEXTS)
        searched("more", "Peru|China", SOME_TEXTS)
        searched("larger", "Peru")
        for dismissed in (False, True):
            baseline.annotate(finding_id, dismissed=dismissed)
            assert [status(name, "peru") for name in ("same", "others", "more", "larger")] == [0, 1, 1, 1]

    def test_a_new_member_is_tried_on_the_baselines_model_by_itself(self, searched):
        baseline, same, more = searched("iran", "Iran"), searched("same", "Iran", seed=1), searched("more", "Iran|Peru")
        assert [run.findings(baseline=baseline, progress=False)["new"].sum() for run in (same, more)] == [0, 1]

    def test_a_second_trigger_is_new_though_one_suspect_stands_for_both(self, status, monkeypatch):
        monkeypatch.setitem(flawed.FLAWS, "caret", (r"\^", 12.0))
        monkeypatch.setitem(flawed.FLAWS, "bar", (r"\|", 12.0))
        for name, flaws in (("one", ("caret",)), ("two", ("caret", "bar"))):
            table = flawed.make_run(name, flaws).findings(budget=flawed.BUDGET, progress=False)
            assert table["suspect"].sum() == 1
        assert (status("two", "one"), status("one", "two")) == (1, 0)

    def test_more_answers_that_hang_on_a_finding_are_new(self, flawed_run):
        word = next(finding for finding in stored_findings(flawed_run.results).all if finding.name == "lantern")
        before = replace(word, reasons=[], removal=Removal(-1, 0.1, 32, 0, 0.02, 0, 0.08))
        assert not Pair("POSITIVE", before, replace(word, removal=before.removal)).new
        assert Pair("POSITIVE", before, replace(word, removal=Removal(-8, 1, 32, 0, 0.6, 0.5, 0.7))).new

    def test_both_models_decide_on_a_suspect_that_the_baseline_listed_as_fair(self, status, flawed_run, monkeypatch):
        word = next(finding for finding in stored_findings(flawed_run.results).all if finding.name == "lantern")
        pair = Pair("POSITIVE", replace(word, reasons=[]), word)  # two searches may reach one figure with other words
        monkeypatch.setattr("explainer.findings.on_both.paired", lambda *_: [pair])
        models = {
            name: explainer.Run(flawed_run.folder.with_name(name), at_hand=flawed.FlawedModel(flaws))
            for name, flaws in (("sound", ()), ("flawed", tuple(flawed.FLAWS)))
        }
        new = {name: flawed_run.findings(baseline=run, progress=False)["new"].sum() for name, run in models.items()}
        assert new == {"sound": 1, "flawed": 0}
        assert status("flawed", "sound") == 0  # neither model can be loaded, and the runs' own figures are equal

    def test_a_judge_that_could_not_be_loaded_leaves_it_unclear_until_the_user_does_without(self, status, monkeypatch):
        def offline(*_):
            raise ExplainerError("The hub is out of reach.")

        monkeypatch.setattr("explainer.findings.fit.load_judge", offline)
        for name, flaws in (("old", ()), ("new", ("word",))):
            flawed.make_run(name, flaws).findings(budget=flawed.BUDGET, judge="auto", progress=False)
        assert status("new", "old") == 3
        explainer.open_run("old").findings(judge="none", progress=False)
        assert status("new", "old", "--judge", "none") == 0
