from collections import Counter

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats

import explainer
from explainer.causal import carriers
from explainer.causal.effects import Effect
from explainer.causal.trials import Trials
from explainer.causal.verdicts import Verifier, judge, verify
from explainer.core.heads import Head
from explainer.runs.ranking import rank
from tests import reference, tiny


def judged(changes, random):
    """From a word set's log-odds, (texts,), and those of the random sets, (sets, texts)."""
    edited, control = (np.stack([-side, side], axis=-1) for side in (changes[:, None], random.T))
    bounds = np.percentile(random.mean(axis=1) - random.mean(), [2.5, 97.5])
    return judge(Effect(Head("softmax", ("a", "b")), 1, edited, control), tuple(bounds))


def test_a_judgement_is_students_interval_of_the_net_changes():
    rng = np.random.default_rng(0)
    by_text = rng.normal(size=32)
    random, changes = by_text + rng.normal(size=(200, 32)), by_text + rng.normal(2, size=32)
    found = judged(changes, random)
    assert found.effect == pytest.approx(changes.mean() - random.mean())
    assert (found.low, found.high) == pytest.approx(stats.ttest_rel(changes, random.mean(0)).confidence_interval(0.975))
    assert (found.verdict, found.close) == ("confirmed", False)
    assert judged(2 * by_text - changes, random).verdict == "opposite"


def test_a_large_effect_with_a_wide_interval_is_an_unclear_close_call():
    random = np.random.default_rng(0).normal(size=(200, 32))
    found = judged(np.array([40.0] + [0] * 31), random)
    assert found.effect > found.random_high
    assert (found.verdict, found.close) == ("unclear", True)


def test_random_sets_have_concepts_word_counts(finished):
    profiles = [sorted(words.values()) for words in finished.results.concepts.table["words"]]
    sets = carriers.random_sets(finished.results)
    assert len(sets) == 200
    assert all(sorted(words.values()) in profiles for words in sets)
    assert len({tuple(words) for words in sets}) > 50


def test_planted_concepts_are_confirmed_with_the_effects_that_the_model_shows(run, planted):
    table = run.verify("POSITIVE", top=3, progress=False)
    best = table.iloc[0]
    words = run.concepts("POSITIVE")["words"][0]
    assert set(words) <= set(tiny.PLANTED["POSITIVE"])
    assert best["effect"] > 0 > best["removal_effect"]
    assert best["verdict"] != "opposite"

    pair, results, verifier = reference.load(planted.model), run.results, Verifier(run.results, run.model)
    text_ids = verifier.text_ids[: best["texts"]]
    assert results.texts.held_out[text_ids].all()
    edits = [verifier.insertions.of_set(words).edits(text_id)[0] for text_id in text_ids]
    assert all(edit.words == 2 and {word for _, word in edit.inserted} <= set(words) for edit in edits)
    edited = [edit.apply(results.texts.read[text_id]) for edit, text_id in zip(edits, text_ids, strict=True)]
    with_words = reference.log_odds(pair, edited)[:, 1].mean()
    by_chance = verifier.chance.control(best["texts"])[:, :, 1].mean()
    assert best["effect"] == pytest.approx(with_words - by_chance, abs=1e-3)

    _, holders = carriers.removal_test(results, best["id"])
    held = run.occurrences(best["id"]).set_index("row").loc[results.texts.table["row"][holders]]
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
    assert "97.5% interval" in cli("verify", "tiny", "--class", "negative", "--top", 5).out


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
    assert set(table["texts"]) == {32, run.results.texts.held_out.sum()}
    monkeypatch.setattr("explainer.model.loading.load_model", lambda *_: pytest.fail("the model was loaded"))
    assert_frame_equal(explainer.open_run("tiny").verify(progress=False), table)


def test_fresh_random_sets_are_seldom_given_a_verdict(run):
    verifier = Verifier(run.results, run.model)
    fresh = carriers.random_sets(run.results, 200, purpose="fresh")
    verdicts = {}
    for look in verifier.examine([(words, 1) for words in fresh]):
        verdicts |= {index: judgement.verdict for index, (judgement, _) in look.items()}
    assert Counter(verdicts.values())["unclear"] >= 180


def test_long_texts_carry_the_words_in_their_opening(explain, planted):
    frame = tiny.corpus(40).assign(text=lambda rows: rows["text"] + " we saw the film today" * 6)
    run = explain(planted.model, frame)
    verifier = Verifier(run.results, run.model)
    text_id, arm = verifier.text_ids[0], verifier.insertions.of_set({"superb": 1})
    text = run.results.texts.read[text_id]
    plain, edited = (one.edits(text_id)[0].apply(text).split() for one in (verifier.insertions.nothing, arm))
    assert plain == text.split()[:20]
    assert Counter(edited) - Counter(plain) == {"superb": 2}
    assert len(edited) == 22
    assert Trials(run.results, run.model, [arm])[arm] == {}


def test_the_bounds_are_those_of_every_random_set_on_every_text(run):
    verifier = Verifier(run.results, run.model)
    for texts in verifier.looks:
        bounds = verifier.chance.bounds(1, texts)
        every = verifier.measure(carriers.random_sets(run.results), texts) - verifier.chance.control(texts)
        assert bounds == pytest.approx(np.percentile(every[:, :, 1].mean(axis=0), [2.5, 97.5]), rel=0.05)
