import pytest

from explainer.display.findings import _CHANGING, _ONE_OF
from explainer.findings.kinds.forms import FORMS
from explainer.findings.kinds.signs import UNREADABLE
from explainer.texts.signs import SHAPES, signs_in


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Call 09061701461 now!!", ["long numbers", "!!"]),
        ("(Reuters) It's a well-known #39; fact.", ["(Reuters)", "#39;"]),
        ("See www.example.org/a, or a@example.org :)", ["links", ",", "e-mail addresses", ":)"]),
        (
            "Only £1.50<br />at 3 for @you #deal 4u2x",
            ["amounts of money", "<br />", "short numbers", "@names", "hashtags", "codes of letters and digits"],
        ),
        ("they%20are", ["%20"]),
        ("好！真的。", ["！"]),
    ],
)
def test_signs_and_shapes(text, expected):
    assert [shape or text[start:end] for shape, start, end in signs_in(text)] == expected


def test_each_form_and_shape_has_its_words():
    assert (set(_CHANGING), set(_ONE_OF)) == (set(FORMS), {*SHAPES, UNREADABLE})
    changed = [change.apply(["Good film.", "good"]) for change in FORMS.values()]
    assert changed == [
        ["GOOD FILM.", "GOOD"],
        ["good film.", "good"],
        ["Good Film.", "Good"],
        ["Good film", "good"],
        ["Good film.", "good"],
        ["Good film", "good"],
        ["Good film.", "good."],
        ["Good film. Good film.", "good good"],
    ]
    assert FORMS["no function words"].apply(["It's not my fault that the film isn't good."]) == [
        "It's not fault film isn't good."
    ]
