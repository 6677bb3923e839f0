import pytest

from pages.widgets.cures import without_flags


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("It says a--b. Nothing to do.", "It says a--b. Nothing to do."),
        (
            "It answers 'a'. Make the run again with --cutoff 'a b=0.25,c=0.5': then it is right. Mind that.",
            "It answers 'a'. Make the run again on the Runs page, with these cutoffs: a b=0.25,c=0.5. Mind that.",
        ),
        (
            "Sampled 5 of 9 texts. With --max-texts all, a run takes every one.",
            "Sampled 5 of 9 texts. A new run takes more if you raise “Texts at most”.",
        ),
    ],
)
def test_a_sentence_about_a_flag_becomes_one_about_a_control(message, expected):
    assert without_flags(message) == expected
