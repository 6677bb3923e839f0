import pytest

from explainer.core.notes import Note
from explainer.display.notes import worded
from pages.widgets.cures import worded_note

NOTES = {
    "one_answer": {"answer": "a", "share": 0.99, "cutoffs": {"a b": 0.25}, "accuracy": 0.8},
    "swapped_labels": {"now": 0.1, "best": 0.9, "class_of": {"x": 1}},
    "unused_text": {"used": ["a"], "unused": ["b"], "joined": ["a", "b"]},
    "encoding_guessed": {"encoding": "cp1252", "letters": "é"},
    "splits_joined": {"splits": ["a", "b"]},
    "stop_words": {"class_name": "a", "lost": 3, "texts": 4},
    "tested_on_seen": {"seed": 3},
    "maybe_multi_label": {},
}


@pytest.mark.parametrize("kind", NOTES)
def test_a_warning_names_a_flag_on_the_command_line_and_none_on_a_page(kind):
    note = Note(kind, NOTES[kind])
    assert " --" in worded(note) and " --" not in worded_note(note)
    assert worded_note(note).startswith(worded(note).cause)


def test_a_users_text_that_looks_like_a_flag_stays():
    assert "'the --seed class'" in worded_note(
        Note("stop_words", NOTES["stop_words"] | {"class_name": "the --seed class"})
    )
