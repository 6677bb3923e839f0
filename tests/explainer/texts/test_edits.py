import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explainer.texts.edits import Edit, gaps, insertion, removal, rewriting


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("a [very] good film", "a good film"),
        ("[Very] [very] good", "good"),
        ("a good [film]", "a good"),
        ("a good [film], really", "a good, really"),
        ("not [very] [good].", "not."),
        ("[all] [gone]", ""),
        ("un[kind] words", "un words"),
        ("很[好]看", "很看"),
        (" left  alone ", " left  alone "),
    ],
)
def test_a_deleted_word_leaves_no_stray_space(marked, expected):
    found = enumerate(re.finditer(r"\[.*?\]", marked))
    places = [(match.start() - 2 * number, match.end() - 2 * number - 2) for number, match in found]
    assert removal(places[::-1], "delete").apply(re.sub(r"[\[\]]", "", marked)) == expected


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.sampled_from(["a", "don't", "Café", "😀", "3.5"]), st.booleans()), max_size=8))
def test_deleting_words_leaves_exactly_the_others(words):
    text = " ".join(word for word, _ in words)
    places = [match.span() for match, (_, gone) in zip(re.finditer(r"\S+", text), words, strict=True) if gone]
    assert removal(places, "delete").apply(text) == " ".join(word for word, gone in words if not gone)


def test_masking_leaves_the_text_and_marks_the_word():
    edit = removal([(2, 6)], "mask")
    assert edit.apply("a good film") == "a good film"
    assert list(edit.pieces("a good film")) == [("a ", "kept"), ("good", "removed"), (" film", "kept")]


def test_inserted_words_stand_apart_at_either_end_and_within():
    edit = insertion([9, 0, 5, 5], ["last", "first", "x", "y"])
    assert edit.apply("good film") == "first good x y film last"
    assert edit.words == 4


@pytest.mark.parametrize(
    ("text", "expected"), [("well-made, isn't it", [0, 11, 17, 19]), ("很好", [0, 1, 2]), ("", [0])]
)
def test_gaps_never_break_a_word(text, expected):
    assert gaps(text) == expected


@pytest.mark.parametrize(
    "edit",
    [
        Edit(),
        removal([(0, 2)], "delete"),
        removal([(0, 2)], "mask"),
        insertion([1], ['"😀']),
        Edit(replaced=((0, 2, '"😀'), (3, 3, " "))),
    ],
)
def test_an_edit_survives_json(edit):
    assert Edit.from_json(edit.to_json()) == edit


def test_deleting_half_of_a_hyphenated_word_glues_nothing_together():
    assert Edit(deleted=((5, 9),)).apply("very well-made") == "very -made"


def test_a_replacement_goes_in_to_the_letter_and_is_marked():
    edit = Edit(replaced=((2, 6, "BAD"), (11, 11, "s")))
    assert edit.apply("a good film") == "a BAD films"
    assert [piece for piece in edit.pieces("a good film") if piece[0]] == [
        ("a ", "kept"),
        ("good", "replaced"),
        ("BAD", "inserted"),
        (" film", "kept"),
        ("s", "inserted"),
    ]
    assert edit.words == 2


def test_a_replacement_goes_together_with_a_deletion_and_an_insertion():
    edit = Edit(deleted=((2, 6),), inserted=((16, "today"),), replaced=((7, 11, "poor"),))
    assert edit.apply("a very good film") == "a poor film today"


def test_rewriting_keeps_the_common_ends():
    assert rewriting("a good film", "a GOOD film") == Edit(replaced=((2, 6, "GOOD"),))
    assert rewriting("a good film", "a good film") == Edit()


SHORT_TEXTS = st.text("ab .,é😀", max_size=5)


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(SHORT_TEXTS, SHORT_TEXTS, SHORT_TEXTS, SHORT_TEXTS)
def test_rewriting_gives_exactly_the_new_text_and_survives_json(start, old, new, end):
    edit = rewriting(start + old + end, start + new + end)
    assert edit.apply(start + old + end) == start + new + end
    assert Edit.from_json(edit.to_json()) == edit
