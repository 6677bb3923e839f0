import re

import pytest

from explainer import ExplainerError
from explainer.texts.changes import Change
from explainer.texts.patterns import checked_patterns, looks_like_a_pattern, matched_words


def test_a_patterns_words_are_its_matches_the_commonest_first():
    assert matched_words(r"\d{3}", ["call 123 or 456", "456!", "12"]) == ["456", "123"]


@pytest.mark.parametrize(
    ("pattern", "message"), [("zq", "matches nothing"), ("q*", "matches nothing"), ("(a", "Cannot read"), ("", "1 to")]
)
def test_a_pattern_that_tests_nothing_is_refused(pattern, message):
    with pytest.raises(ExplainerError, match=message):
        matched_words(pattern, ["a text"])


@pytest.mark.parametrize(
    "pattern", ["a{100000000}", "((a{999}){999}){999}", "(?x)a{ 100 000 000 }", "(" * 30 + "a" + ")+" * 30]
)
def test_a_pattern_that_would_fill_the_memory_is_refused(pattern):
    with pytest.raises(ExplainerError, match="repetitions"):
        checked_patterns([pattern])


def test_ordinary_counts_are_taken():
    patterns = [r"\d{100}-\d{100}-\d{100}", r"(\d{1,3}\.){3}\d+", "a{1,100000000}"]
    assert checked_patterns(patterns) == patterns


@pytest.mark.parametrize("flags", ["", "(?r)"])
def test_a_replacement_gives_what_re_gives(flags):
    text = "good food, so good " * 2000
    assert Change.of({"replace": flags + r"(g)ood=\1[\0]"}).apply([text]) == [re.sub("(g)ood", r"\1[\g<0>]", text)]


def test_one_string_is_no_list_of_patterns():
    with pytest.raises(ExplainerError, match="must be a list"):
        checked_patterns(r"\d+")


def test_endless_backtracking_is_stopped(monkeypatch):
    monkeypatch.setattr("explainer.texts.patterns.SECONDS", 0.05)
    with pytest.raises(ExplainerError, match="Simplify it"):
        matched_words("(a|aa)+$", ["a" * 80 + "b"])


def test_only_what_looks_like_a_pattern_is_taken_for_one():
    patterns = [r"\d{11}", "[0-9]+", "[a-z]", "colou.*", "(cat|dog)", "^call", "a{3}"]
    words = ["c++", ":)", "(Reuters)", "[SEP]", "a.b", "$5", "^_^", "what?", "e-mail", "...", "*", "|"]
    assert list(filter(looks_like_a_pattern, patterns + words)) == patterns
