import numpy as np
import pytest
from numpy.testing import assert_allclose

from explainer.concepts import cavs, tcav
from explainer.runs.ranking import moves, rank, search


def test_sensitivity_is_a_dot_product_and_tcav_the_share_strictly_above_the_threshold():
    sensitivity = tcav.sensitivities(np.array([[1, 2], [-1, 0], [0, 3], [2, -2]]), np.array([[1, 0], [0.6, 0.8]]))
    assert_allclose(sensitivity, [[1, 2.2], [-1, -0.6], [0, 2.4], [2, -0.4]])
    assert tcav.tcav(sensitivity, 0).tolist() == [0.5, 0.5]
    assert tcav.tcav(sensitivity, 2).tolist() == [0, 0.5]
    assert tcav.tcav(sensitivity, -0.5).tolist() == [0.75, 0.75]


def test_the_papers_tiny_threshold_differs_from_zero():
    sensitivity = np.array([[1e-13], [1e-11]], dtype=np.float32)
    assert [tcav.tcav(sensitivity, threshold)[0] for threshold in (0, 1e-12)] == [1, 0.5]


def test_a_p_value_counts_ties_against_the_concept_and_is_never_zero():
    assert tcav.p_values(np.array([0.9, 0.5, 0.0]), np.array([0.5, 0.1, 0.7])).tolist() == [0.25, 0.75, 1]


def test_default_thresholds():
    sensitivity = -np.arange(101.0)[:, None]
    assert [tcav.default_threshold(sensitivity, method) for method in ("pattern", "paper")] == [90, 0]


def test_slider_stops_run_from_zero_to_the_largest_sensitivity():
    stops = tcav.Scores(np.geomspace(1e-14, 5, 200)[:, None], np.empty((200, 0)), 0).stops
    assert (stops[0], stops[-1]) == (0, 5)
    assert stops[1] < 1e-12
    assert tcav.Scores(-np.ones((3, 2)), np.empty((3, 0)), 0).stops == [0]


@pytest.mark.parametrize("class_id", [0, 1])
def test_about_one_random_word_set_in_twenty_passes_for_a_concept(finished, class_id):
    results, rng = finished.results, np.random.default_rng(1)
    activations = results.words.activations(np.arange(len(results.words)))
    posing = [
        rng.choice(results.words.discovery, n, replace=False) for n in rng.choice(results.concepts.table["size"], 2000)
    ]
    ranking = rank(results, class_id)

    sensitivity = (
        results.gradients(class_id, "pattern") @ cavs.pattern_cavs(activations, posing, results.words.discovery).T
    )
    p_values = tcav.p_values((sensitivity > ranking.threshold).mean(axis=0), ranking.random_scores)
    assert 0.02 < (p_values < 0.05).mean() < 0.08


def test_moves_count_the_places_that_each_concept_rose(finished):
    before, after = rank(finished.results, 0), rank(finished.results, 0, threshold=0, method="paper")
    earlier = before.table["id"].tolist()
    expected = [earlier.index(concept_id) - place for place, concept_id in enumerate(after.table["id"])]
    assert moves(before, after).tolist() == expected
    assert any(expected)


def test_search_finds_concepts_by_the_start_of_a_word_or_by_id(finished):
    table = finished.concepts("NEGATIVE")
    holding = [row.id for row in table.itertuples() if "dreadful" in row.words]
    assert search(table, " DREAD")["id"].tolist() == holding != []
    assert search(table, table["id"][5])["id"].tolist() == [table["id"][5]]
    assert search(table, ".*").empty
    assert len(search(table, "")) == len(table)
