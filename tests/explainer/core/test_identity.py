import pytest

from explainer.core.identity import Identity
from explainer.core.seeds import digest

FIRST = Identity(("layer", "seed"))
LATER = Identity(("layer", "seed"), unless={"draws": 5, "pooling": None}, never=("device",))
VALUES = {"layer": None, "seed": 0}


def test_the_first_fields_always_count():
    assert FIRST.of(VALUES) == LATER.of(VALUES) == VALUES


def test_a_field_that_is_not_given_is_left_out():
    assert LATER.of({"seed": 1}) == {"seed": 1}


def test_added_fields_at_their_earlier_values_keep_the_digest():
    assert digest(LATER.of(VALUES | {"draws": 5, "pooling": None})) == digest(FIRST.of(VALUES))


@pytest.mark.parametrize("added", [{"draws": 6}, {"draws": None}, {"pooling": 0}])
def test_an_added_field_counts_at_any_other_value(added):
    assert LATER.of(VALUES | added) == VALUES | added
    assert digest(LATER.of(VALUES | added)) != digest(FIRST.of(VALUES))


def test_a_field_that_changes_no_result_never_counts():
    assert LATER.of(VALUES | {"device": "cuda"}) == VALUES


def test_fields_that_are_not_stated_are_refused_by_name():
    with pytest.raises(TypeError, match=r"\['device', 'draws'\]"):
        FIRST.of(VALUES | {"draws": 5, "device": "cpu"})
