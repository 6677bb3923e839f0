import numpy as np
import pytest

from explainer import ExplainerError
from explainer.texts.edits import gaps
from explainer.texts.words import (
    STOP_WORDS,
    default_stop_words,
    find_phrases,
    find_words,
    read_stop_words,
    spans,
    spelling,
)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("good good, don't Café 😀", ["good", "good", "don't", "Café", "😀"]),
        ("one\u200btwo", ["one", "two"]),
        ("Cafe\u0301 isn’t 'quoted'", ["Cafe\u0301", "isn’t", "quoted"]),
        ("well-made... 3.5/10, 1,000.", ["well", "made", "3.5", "10", "1,000"]),
        ("fine<br /><BR>food &amp; wine&#33;", ["fine", "food", "wine"]),
        ("👍🏽👩\u200d👩\u200d👧🇫🇷❤\ufe0f", ["👍🏽", "👩\u200d👩\u200d👧", "🇫🇷", "❤\ufe0f"]),
        ("很好看ok", ["很", "好看", "ok"]),
        ("बहुत अच्छा جيد", ["बहुत", "अच्छा", "جيد"]),
        ("กล้องและเตียงที่ซื้อ ok๑๒", ["กล้อง", "และ", "เตียง", "ที่", "ซื้อ", "ok๑๒"]),
        ("東京のラーメンはとてもすごい。", ["東京", "の", "ラーメン", "は", "とても", "すごい"]),
        ("𠮷はとてもすごい", ["𠮷", "は", "とても", "すごい"]),
        ("ພາສາລາວ ជាភាសា စကားသည်", ["ພາສາ", "ລາວ", "ជា", "ភាសា", "စကား", "သည်"]),
        ("?! -- \u200b\n", []),
    ],
)
def test_which_slices_are_words(text, words):
    assert [text[start:end] for start, end in spans(text)] == words


@pytest.mark.parametrize(
    ("each_token", "expected"),
    [(False, [("unkind", [2, 3]), ("😀", [5, 6])]), (True, [("un", [2]), ("kind", [3]), ("😀", [5, 6])])],
)
def test_a_word_takes_its_tokens_despite_leading_spaces_and_shared_offsets(each_token, expected):
    text = "The unkind! 😀 unread"
    offsets = np.array([(0, 0), (0, 3), (3, 6), (6, 10), (10, 11), (11, 13), (12, 13), (0, 0)])
    found = find_words(text, offsets, STOP_WORDS, each_token)
    assert [(text[word.start : word.end], word.tokens) for word in found] == expected


def test_the_default_stop_list_keeps_what_models_lean_on_and_the_usual_one_does_not():
    leaned_on = {"not", "no", "never", "she", "what", "how", "two", "alone", "empty"}
    assert not leaned_on & set(default_stop_words([], usual=False))
    assert leaned_on <= set(default_stop_words([], usual=True))


def test_without_spaces_a_word_is_found_and_another_can_go_before_it():
    assert find_phrases("กล้องและเตียง", ["และ"]) == [(5, 8)]
    assert gaps("กล้องและเตียง") == [0, 5, 8, 13]


def test_spelling_ignores_case_and_the_kind_of_apostrophe():
    assert spelling("DON’T") == "don't"


def test_stop_words_come_from_a_file_a_list_or_nowhere(tmp_path):
    (tmp_path / "stops.txt").write_text("The\nfilm, plot\n", encoding="utf-8-sig")
    assert (
        read_stop_words(tmp_path / "stops.txt") == read_stop_words(["plot", "Film", "the"]) == ("film", "plot", "the")
    )
    assert read_stop_words("none") == ()
    with pytest.raises(ExplainerError, match="Cannot read the stop words"):
        read_stop_words(tmp_path / "missing.txt")
