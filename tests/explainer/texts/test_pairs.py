import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explainer.causal.hosts import Host
from explainer.causal.operations import Insert
from explainer.core.errors import ExplainerError
from explainer.texts.changes import Change
from explainer.texts.pairs import MARK, SIDES, halves, joined
from explainer.texts.reading import ReadOptions, read_table

TEXT = st.lists(st.sampled_from(["soup", "“we", "saw.", "‖", MARK, "酒店", "!"]), max_size=6).map(" ".join)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(TEXT, TEXT, st.integers(0, 4), st.sampled_from(["anywhere", "start", "end"]), st.sampled_from(SIDES))
def test_a_word_goes_into_its_side_and_the_pair_stays_one(first, second, words, place, side):
    text = joined(first, second)
    edited = Insert.of(["lantern"], place=place, side=side).edits(Host(text, 0, 0, words))[0].apply(text)
    assert edited.count(MARK) == 1
    assert ["lantern" in one for one in halves(edited)] == [side == one for one in SIDES]


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({"append": "!"}, ("We saw it.", "It was good. !")),
        ({"prepend": "So"}, ("So We saw it.", "It was good.")),
        ({"replace": r"\W$=?"}, ("We saw it?", "It was good?")),
        ({"first_words": 1}, ("We", "It")),
        (lambda text: text[::-1], (".ti was eW", ".doog saw tI")),
    ],
)
def test_an_edit_changes_each_side_by_itself(edit, expected):
    assert Change.of(edit).apply([joined("We saw it.", "It was good.")]) == [joined(*expected)]


def test_the_second_column_is_read_and_half_a_pair_is_skipped():
    data = pd.DataFrame({"a": ["We saw it.", "So it is.", "No more."], "b": ["It was.", "", "Yes."], "label": [*"xyx"]})
    table = read_table(data, ReadOptions(pair_column="b"))
    assert [*map(halves, table.texts)] == [("We saw it.", "It was."), ("No more.", "Yes.")]
    assert (table.text_column, table.skipped, table.warnings) == ("a", {"not both texts": 1}, [])
    with pytest.raises(ExplainerError, match="both texts of a pair"):
        read_table(data, ReadOptions("b", pair_column="b"))
