"""An effect's figures, against SciPy and plain arithmetic."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from explainer.causal.effects import Effect
from explainer.causal.word_effects import word_table
from explainer.core.heads import Head

HEAD = Head("softmax", ("a", "b"))

# The second class's log-odds: a row for each text, and a column for each draw.
BEFORE = [[-2], [-1], [-3], [4]]
CONTROL = [[-1, 1], [-1, -1], [-3, -2], [4, 4]]
EDITED = [[1], [2], [-1], [5]]


def effect(*sides, head=HEAD):
    return Effect(head, 1, *(np.stack([-np.array(side, dtype=float), side], axis=-1) for side in sides))


def wilson(turned, texts):
    return pytest.approx(tuple(stats.binomtest(turned, texts).proportion_ci(method="wilson")))


@pytest.mark.parametrize("class_id", range(3))
def test_the_mean_and_its_interval_are_those_of_a_paired_t_test(class_id):
    rng = np.random.default_rng(0)
    edited, control = rng.normal(1, size=(20, 2, 3)), rng.normal(size=(20, 5, 3))
    found = Effect(Head("softmax", ("a", "b", "c")), class_id, edited, control)
    after, by_chance = edited[..., class_id].mean(axis=1), control[..., class_id].mean(axis=1)

    assert_allclose(found.changes, after - by_chance)
    assert found.mean == pytest.approx(after.mean() - by_chance.mean())
    paired = stats.ttest_rel(after, by_chance)
    assert found.interval() == pytest.approx(tuple(paired.confidence_interval(0.95)))
    assert found.interval(0.8) == pytest.approx(tuple(paired.confidence_interval(0.8)))


def test_flips_start_from_the_texts_as_they_were_before():
    found = effect(EDITED, CONTROL, BEFORE)
    assert (found.outside, found.flipped, found.control_flipped) == (3, 2 / 3, 1 / 6)
    assert found.flipped_interval == wilson(2, 3)
    assert found.changes.tolist() == effect(EDITED, CONTROL).changes.tolist()


def test_without_a_before_flips_start_from_each_draw_of_the_control():
    found = effect(EDITED, CONTROL)
    assert (found.outside, found.flipped) == (3, 3 / 5)  # five draws lie outside, and three belong to texts that turn

    deletion = effect(EDITED, BEFORE)
    assert (deletion.outside, deletion.flipped) == (3, 2 / 3)
    assert np.isnan(deletion.control_flipped)
    assert deletion.flipped_interval == wilson(2, 3)


def test_a_cutoff_decides_what_flips():
    found = effect(EDITED, CONTROL, BEFORE, head=Head("softmax", ("a", "b"), {"b": 0.8}))  # log-odds of 1.39
    assert (found.outside, found.flipped, found.control_flipped) == (3, 1 / 3, 0)


def test_where_no_text_can_flip_the_share_is_unknown():
    found = effect([[3], [4]], [[1], [2]])
    assert (found.mean, found.outside, found.flipped_interval) == (2, 0, (0, 1))
    assert np.isnan([found.flipped, found.control_flipped]).all()


@pytest.mark.filterwarnings("error")
def test_without_texts_there_are_no_figures():
    found = effect(np.empty((0, 1)), np.empty((0, 5)))
    assert (len(found.changes), found.outside, found.flipped_interval) == (0, 0, (0, 1))
    assert np.isnan([found.mean, found.flipped, found.control_flipped]).all()


def test_a_words_figures_are_net_of_random_words_and_count_only_texts_that_can_flip():
    (row,) = word_table({"w": effect(EDITED, CONTROL, BEFORE)}, {}).to_dict("records")
    net = [1, 3, 1.5, 1]
    assert [row["effect"], row["low"], row["high"]] == pytest.approx(
        [np.mean(net), *stats.ttest_1samp(net, 0).confidence_interval()]
    )
    assert (row["outside"], row["flipped"], row["random_flipped"]) == (3, 2 / 3, 1 / 6)
    assert (row["flipped_low"], row["flipped_high"]) == wilson(2, 3)


def test_lost_is_the_share_of_the_texts_in_the_class_that_leave_it():
    assert effect([[-1], [1], [-1], [-1]], [[2], [2], [2], [-2]]).losing.flipped == pytest.approx(2 / 3)
    assert np.isnan(effect([[1]], [[-1]]).losing.flipped)
