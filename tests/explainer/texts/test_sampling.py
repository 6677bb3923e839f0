import numpy as np
import pytest
from numpy.testing import assert_allclose

from explainer.texts.label_sets import LabelSets
from explainer.texts.sampling import is_held_out, sample, scored_texts


def rarest(labels):
    return LabelSets(labels, np.arange(len(labels))).rarest


def one_hot(sizes):
    return np.repeat(np.eye(len(sizes), dtype=bool), sizes, axis=0)


@pytest.mark.parametrize(
    ("sizes", "most", "taken"),
    [
        ([900, 100], 100, [50, 50]),
        ([900, 10, 500], 100, [45, 10, 45]),
        ([900, 10, 40], 100, [50, 10, 40]),
        ([30, 0, 20], 100, [30, 0, 20]),
        ([30, 20], None, [30, 20]),
    ],
)
def test_classes_share_the_sample_equally_and_weights_restore_their_sizes(sizes, most, taken):
    labels = one_hot(sizes)
    chosen, weights = sample(rarest(labels), most, seed=0)
    assert labels[chosen].sum(axis=0).tolist() == taken
    assert_allclose(weights @ labels[chosen], sizes)
    assert (np.diff(chosen) > 0).all()


def test_the_seed_decides_the_sample():
    first, again, other = (sample(rarest(one_hot([500, 500])), 50, seed)[0].tolist() for seed in (0, 0, 1))
    assert first == again != other


def test_a_text_with_several_labels_counts_for_its_rarest_and_unlabelled_texts_take_part():
    labels = np.repeat([[True, False], [True, True], [False, False]], [500, 5, 500], axis=0)
    chosen, _ = sample(rarest(labels), 45, seed=0)
    assert np.histogram(chosen, [0, 500, 505, 1005])[0].tolist() == [20, 5, 20]


def test_a_fifth_is_held_out_and_another_seed_holds_out_others():
    sides = np.array([[is_held_out(f"text {number}", seed) for number in range(5000)] for seed in (0, 1)])
    assert_allclose(sides.mean(axis=1), 0.2, atol=0.02)
    assert sides.all(axis=0).mean() == pytest.approx(0.04, abs=0.01)


def test_copies_in_another_case_spacing_or_unicode_form_fall_on_one_side():
    for number in range(100):
        copies = [f"Café no {number}", f"  CAFE\u0301\tno\n{number} ", f"café\u00a0ｎｏ {number}"]
        assert len({is_held_out(text, 0) for text in copies}) == 1


def test_a_class_scores_its_discovery_texts_and_as_many_others_as_exist():
    labels = one_hot([100, 20, 10, 0])
    held_out = np.arange(130) % 5 == 0
    scored = scored_texts(labels, held_out, seed=0)

    assert not scored[held_out].any()
    assert (scored & labels).sum(axis=0).tolist() == [80, 16, 8, 0]
    assert (scored & ~labels).sum(axis=0).tolist() == [24, 16, 8, 0]


def test_many_classes_need_about_two_gradients_a_text():
    scored = scored_texts(one_hot([10] * 50), np.zeros(500, dtype=bool), seed=0)
    assert scored.sum() == 1000
    assert scored.sum(axis=1).max() <= 3
