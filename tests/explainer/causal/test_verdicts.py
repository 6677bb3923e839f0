from collections import Counter

import pytest
from pandas.testing import assert_frame_equal

import explainer
from explainer.causal.controls import control_words
from explainer.causal.hosts import Host, host_texts
from explainer.causal.interventions import inserting_concept
from explainer.causal.verdicts import concept_question, verify
from explainer.runs.ranking import rank
from tests import reference, tiny


def test_planted_concepts_are_confirmed_with_the_effects_that_the_model_shows(run, planted):
    best, results = run.verify("POSITIVE", top=3, progress=False).iloc[0], run.results
    words = run.concepts("POSITIVE")["words"][0]
    assert set(words) <= set(tiny.PLANTED["POSITIVE"])
    assert best["effect"] > 0 > best["removal_effect"]
    assert best["verdict"] == "confirmed"

    pair, text_ids = reference.load(planted.model), host_texts(results, "This test")[: best["texts"]]
    assert results.texts.held_out[text_ids].all()
    question = concept_question(results, best["id"], 1, text_ids, control_words(results))
    hosts = [Host(results.texts.read[text_id], text_id, results.settings.seed, 20) for text_id in text_ids]

    def mean_log_odds(operation, allowed):
        edits = [(host.text, edit) for host in hosts for edit in operation.edits(host)]
        assert all(len(edit.inserted) == 2 and {word for _, word in edit.inserted} <= set(allowed) for _, edit in edits)
        return reference.log_odds(pair, [edit.apply(text) for text, edit in edits])[:, 1].mean()

    with_neutral = mean_log_odds(question.intervention.control, control_words(results))
    assert best["effect"] == pytest.approx(mean_log_odds(question.intervention.edit, words) - with_neutral, abs=1e-3)

    held = run.occurrences(best["id"]).set_index("row").loc[results.texts.table["row"][question.removal.hosts]]
    cut = [row.text[: row.start] + row.text[row.end :] for row in held.itertuples()]
    removal = (reference.log_odds(pair, cut) - reference.log_odds(pair, held["text"]))[:, 1].mean()
    assert best["removal_effect"] == pytest.approx(removal, abs=1e-3)


def test_verdicts_are_stored_per_class_and_rank_the_concepts(run, cli):
    assert {row["verdict"] for row in cli("concepts", "tiny", "--class", "negative", "--json").json} == {None}
    tested = cli("verify", "tiny", "--class", "negative", "--top", 5, "--json").json
    assert [row["id"] for row in tested] == run.concepts("NEGATIVE")["id"][:5].tolist()

    ranked = cli("concepts", "tiny", "--class", "negative", "--rank-by", "effect", "--json").json
    assert [row["effect"] for row in ranked[:5]] == sorted((row["effect"] for row in tested), reverse=True)
    assert {(row["effect"], row["removal_effect"], row["verdict"]) for row in ranked[5:]} == {(None, None, None)}
    assert run.concepts("POSITIVE", found_in="all")["effect"].isna().all()
    assert tested[0]["verdict"] in cli("concepts", "tiny", "--class", "negative").out
    assert "95% interval" in cli("verify", "tiny", "--class", "negative", "--top", 5).out


def test_impact_is_mean_sensitivity_times_the_texts_that_hold_the_concept(finished):
    table = finished.concepts("POSITIVE", rank_by="impact")
    holders = [finished.occurrences(key)["row"].nunique() for key in table["id"]]
    assert table["texts"].tolist() == holders
    assert table["impact"].tolist() == sorted(table["sensitivity"] * holders, reverse=True)


def test_verifying_resumes_and_then_needs_no_model(run, monkeypatch):
    def interrupt(stage, done, total):
        if stage == "Verifying concepts" and done:
            raise KeyboardInterrupt

    rankings = [rank(run.results, class_id) for class_id in (0, 1)]
    with pytest.raises(KeyboardInterrupt):
        verify(run.results, run.model, rankings, None, interrupt)
    for name in run.classes:
        assert run.concepts(name)["verdict"].notna().tolist()[:11] == [True] * 10 + [False]

    table = run.verify(progress=False)
    assert len(table) == len(run.results.concepts)
    assert table["verdict"].notna().all()
    assert set(table["texts"]) <= {64, run.results.texts.held_out.sum()}
    monkeypatch.setattr("explainer.model.loading.load_model", lambda *_: pytest.fail("the model was loaded"))
    assert_frame_equal(explainer.open_run("tiny").verify(progress=False), table)


def test_long_texts_carry_the_words_in_their_opening():
    text, intervention = "we saw the film today " * 6, inserting_concept({"superb": 1}, ["soup"])
    plain, edited = (intervention.applied(step, text, 0, 0).split() for step in (intervention.start, intervention.edit))
    assert plain == text.split()[:20]
    assert Counter(edited) - Counter(plain) == {"superb": 2}
    assert len(edited) == 22
