from dataclasses import astuple
from itertools import combinations, product

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scipy.stats import spearmanr
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import davies_bouldin_score, silhouette_score
from sklearn.preprocessing import normalize

import explainer
from explainer.evaluation.coherence import look_up, measure_set
from explainer.evaluation.faithfulness import faithfulness
from explainer.evaluation.separation import cuts_for
from explainer.evaluation.wordnet import find_wordnet
from tests import tiny


@pytest.fixture(scope="session")
def wordnet():
    return find_wordnet() or pytest.skip("WordNet is not installed")


@pytest.fixture
def without_wordnet(monkeypatch, tmp_path):
    monkeypatch.setenv("WNSEARCHDIR", str(tmp_path))


def test_separation_is_scikit_learns(explain, planted, cli, without_wordnet):
    run = explain(planted.model, tiny.corpus(120), name="plain", preset="paper", layer=2)
    outcome = cli("quality", "plain", "--json")
    found = outcome.json["classes"][1]
    assert found["wordnet"] is None
    assert "nltk.downloader" in outcome.err

    vectors = normalize(run.results.words.activations(run.results.tree(1).word_ids)[:].astype(float))
    compared = [row for row in found["clustering"]["cuts"] if row["concepts"] > 1]
    assert len(compared) >= 3
    for row in compared:
        labels = AgglomerativeClustering(row["clusters"], metric="cosine", linkage="average").fit_predict(vectors)
        kept = np.bincount(labels)[labels] >= 10
        assert (row["coverage"], row["outlier_words"]) == (kept.mean(), (~kept).sum())
        assert row["silhouette"] == pytest.approx(
            silhouette_score(vectors[kept], labels[kept], metric="cosine"), abs=1e-4
        )
        assert row["davies_bouldin"] == pytest.approx(davies_bouldin_score(vectors[kept], labels[kept]), abs=1e-3)
    assert found["clustering"]["concepts"] == len(run.concepts("POSITIVE"))


def test_the_cuts_are_the_papers_where_the_data_allows():
    assert cuts_for(10_000) == list(range(100, 1001, 100))
    assert cuts_for(2000) == [100, 200, 300, 400, 500]
    assert cuts_for(400) == list(range(10, 101, 10))
    assert cuts_for(5) == []


def test_wordnet_figures_are_nltks(wordnet):
    counts = {"dog": 3, "cats": 2, "good": 2, "great": 1, "quickly": 1, "running": 1, "paris": 1, "xqz": 4}

    def path(one, other):
        return max(a.path_similarity(b) or 0 for a, b in product(wordnet.synsets(one), wordnet.synsets(other)))

    def common(*pair):
        one, other = ({n for s in wordnet.synsets(word) for n in [s, *s.hyponyms(), *s.hypernyms()]} for word in pair)
        return bool(one & other)

    found = measure_set(counts, {word: look_up(wordnet, word) for word in counts})
    known = [word for word in counts if word != "xqz"]
    occurrences = [word for word in known for _ in range(counts[word])]
    assert found["known"] == 11 / 15
    for name, measure in (("path_similarity", path), ("common_synsets", common)):
        value = {pair: measure(*pair) for pair in product(known, known)}
        assert found[name] == pytest.approx(np.mean([value[pair] for pair in combinations(known, 2)]))
        assert found[f"{name}_all_pairs"] == pytest.approx(np.mean([value[p] for p in product(occurrences, repeat=2)]))
    alone = measure_set({"dog": 12}, {"dog": look_up(wordnet, "dog")})
    assert (alone["path_similarity"], alone["path_similarity_all_pairs"]) == (None, 1)


def test_faithfulness_is_the_top_tens_share_and_spearmans_rho():
    effects = np.random.default_rng(0).normal(np.linspace(2, 0, 40)).round(1)
    found = faithfulness(effects)
    assert found.top_ten_share == pytest.approx(effects[:10].sum() / sum(sorted(effects)[-10:]))
    assert found.rho == pytest.approx(spearmanr(-np.arange(40), effects).statistic)


def test_equal_scores_share_their_rank_and_all_equal_ones_foretell_nothing():
    effects = np.linspace(2, 0, 40)  # in perfect order, as a tie-break may leave them
    scores = np.repeat([0.5, 0], [3, 37])
    assert faithfulness(effects, scores).rho == pytest.approx(spearmanr(scores, effects).statistic)
    assert np.isnan(astuple(faithfulness(effects, np.zeros(40)))).all()


@pytest.mark.slow
def test_the_command_reports_all_three_parts(run, cli, wordnet):
    assert "Run `explainer verify`" in cli("quality", "tiny").out
    run.verify("NEGATIVE", progress=False)
    found = cli("quality", "tiny", "--json").json["classes"][0]
    ids = run.concepts("NEGATIVE")["id"]
    assert sorted(row["id"] for row in found["wordnet"]["concepts"]) == sorted(ids)
    assert found["faithfulness"]["tested"] == len(ids)
    assert found["faithfulness"]["thresholds"]
    for row in found["faithfulness"]["thresholds"][::7]:
        table = run.concepts("NEGATIVE", method=row["method"], threshold=row["threshold"])
        effects = table["effect"]
        assert row["rho"] == pytest.approx(spearmanr(table["tcav"], effects).statistic)
        assert row["top_ten_share"] == pytest.approx(effects[:10].mean() / effects.nlargest(10).mean())
    assert all(heading in cli("quality", "tiny").out for heading in ("Davies-Bouldin", "Path similarity", "(best)"))


def test_a_recut_equals_a_new_run_and_needs_no_model(explain, planted, cli, monkeypatch):
    frame = tiny.corpus(120)
    explain(planted.model, frame, name="first", clusters=20)
    fresh = explain(planted.model, frame, name="fresh", clusters={"NEGATIVE": 20, "POSITIVE": 5})
    monkeypatch.setattr("explainer.model.loading.load_model", None)
    assert cli("recut", "first", "--clusters", "positive=5", "--name", "again", "--json").json["name"] == "again"
    again = explainer.open_run("again")
    for name, method in product(fresh.classes, ("pattern", "paper")):
        assert_frame_equal(again.concepts(name, method=method), fresh.concepts(name, method=method))
    assert cli("recut", "first", "--clusters", 7, "--name", "again").status == 2
