"""Labels as people give them: several annotators a text, shares of raters, and rows that nobody scored."""

import json

import pandas as pd
import pytest

from explainer import ExplainerError
from explainer.core.notes import Note

TEXTS = [f"The parcel number {number} came on time" for number in range(8)]
ANSWERS = [("late", "fine"), *[("late", "late"), ("fine", "fine")] * 3, ("late", "late")]  # by two annotators
ANNOTATIONS = [
    (task, text, annotator, answer)
    for task, (text, answers) in enumerate(zip(TEXTS, ANSWERS, strict=True))
    for annotator, answer in enumerate(answers)
]


def json_lines(records):
    return "\n".join(map(json.dumps, records))


def prodigy(fields):
    return json_lines(
        {"text": text, "_input_hash": task, "_annotator_id": f"a{annotator}", "answer": "accept", **fields(answer)}
        for task, text, annotator, answer in ANNOTATIONS
    )


def by_task(make):
    return json.dumps([make(text, answers) for text, answers in zip(TEXTS, ANSWERS, strict=True)])


STUDIO = pd.DataFrame(ANNOTATIONS, columns=["id", "text", "annotator", "mood"]).assign(annotation_id=range(16))
EXPORTS = {
    "studio.csv": STUDIO.to_csv(index=False),
    "studio.json": by_task(
        lambda text, answers: {
            "data": {"text": text},
            "annotations": [{"result": [{"from_name": "mood", "value": {"choices": [answer]}}]} for answer in answers],
        }
    ),
    "prodigy_options.jsonl": prodigy(lambda answer: {"accept": [answer]}),
    "prodigy_labels.jsonl": prodigy(lambda answer: {"label": answer}),
    "argilla.json": by_task(
        lambda text, answers: {
            "status": "completed",
            "fields": {"text": text},
            "suggestions": {"label": {"value": "fine", "score": 0.9, "agent": "a model"}},
            "responses": {"label": [{"value": answer, "user_id": user} for user, answer in enumerate(answers)]},
        }
    ),
    "argilla_flat.json": by_task(
        lambda text, answers: {
            "status": "completed",
            "text": text,
            "label.suggestion": "fine",
            "label.responses": [*answers, "other"],
            "label.responses.status": ["submitted", "submitted", "discarded"],
        }
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_in_every_tool_a_text_counts_once_and_only_if_its_annotators_agree(read, name):
    table = read(EXPORTS[name], name)
    assert (table.texts, table.labels) == (TEXTS[1:], [answers[:1] for answers in ANSWERS[1:]])
    assert table.skipped["annotators disagree"] == 1
    assert "no label" not in table.skipped
    assert read(EXPORTS[name], name, label_column="none").texts == TEXTS


def test_the_ground_truth_settles_a_dispute(read):
    table = read(STUDIO.assign(ground_truth=[row == 1 for row in range(16)]).to_csv(index=False))
    assert (table.texts, table.labels[0]) == (TEXTS, ("fine",))


def test_in_prodigy_a_rejection_disputes_an_acceptance_and_one_annotator_may_accept_two_labels(read):
    binary = read(prodigy(lambda answer: {"label": "LATE", "answer": "accept" if answer == "late" else "reject"}))
    assert (binary.texts, binary.labels[:2]) == (TEXTS[1:], [("accept",), ("reject",)])
    more = [
        {"text": TEXTS[1], "_input_hash": 1, "_annotator_id": "a2", "label": "late", "answer": "reject"},
        *({"text": "Late and torn", "_annotator_id": "a0", "label": label, "answer": "accept"} for label in "ab"),
    ]
    table = read(EXPORTS["prodigy_labels.jsonl"] + "\n" + json_lines(more))
    assert (table.texts, table.labels[-1]) == ([*TEXTS[2:], "Late and torn"], ("a", "b"))


def test_argillas_suggestions_alone_are_no_labels(read):
    records = json.loads(EXPORTS["argilla.json"])
    assert read(json.dumps([record | {"responses": {}} for record in records])).labels is None


def test_a_row_of_minus_one_throughout_is_unlabelled(read):
    frame = pd.DataFrame({"text": TEXTS, "toxic": [1, -1, 0, -1] * 2, "threat": [0, -1, 0, -1] * 2})
    table = read(frame.to_csv(index=False))
    assert (table.labels, table.skipped) == ([("toxic",), ()] * 2, {"no label": 4})
    with pytest.raises(ExplainerError, match="'toxic' holds '-1' in row 3"):
        read(frame.assign(threat=0).to_csv(index=False))


@pytest.mark.parametrize("saving", [{}, {"sep": ";", "decimal": ","}])
def test_a_share_of_raters_is_a_label_from_a_half_on(read, saving):
    frame = pd.DataFrame({"text": TEXTS, "toxic": [0, 0.2, 0.5, 1] * 2, "insult": [0, 0, 0.49, 0.7] * 2})
    table = read(frame.to_csv(index=False, **saving))
    assert table.labels == [(), (), ("toxic",), ("toxic", "insult")] * 2
    assert table.warnings == [Note("shares_as_labels", {"columns": ["toxic", "insult"]})]
    alone = read(frame.to_csv(index=False, **saving), label_column="toxic")
    assert (alone.labels, len(alone.warnings)) == ([("0",), ("0",), ("1",), ("1",)] * 2, 1)


def test_three_levels_stay_classes_and_a_models_probabilities_are_no_labels(read):
    frame = pd.DataFrame({"text": TEXTS, "label": [0, 0.5, 1, 1] * 2})
    assert read(frame.to_csv(index=False)).label_counts == {"1": 4, "0": 2, "0.5": 2}
    scores = frame[["text"]].assign(prob_a=[n / 9 for n in range(8)], prob_b=[1 - n / 9 for n in range(8)])
    assert read(scores.to_csv(index=False)).labels is None
    weighted = frame[["text"]].assign(spam=[0, 1] * 4, weight=[n / 9 for n in range(1, 9)])
    assert read(weighted.to_csv(index=False)).label_columns == ["spam"]


@pytest.mark.parametrize("users", [30, 3000])
def test_a_target_of_user_names_is_not_taken_for_the_labels(read, users):
    rows = [
        (f"some words about thing {n}", f"user{n % users}", f"http://a.example/{n}", n // 7 % 2) for n in range(3000)
    ]
    content = pd.DataFrame(rows, columns=["text", "target", "link", "hostile"]).to_csv(index=False)
    with pytest.raises(ExplainerError, match=r"'target', 'hostile'.*--label-column"):
        read(content)


def test_short_second_texts_that_recur_are_named(read):
    frame = pd.DataFrame({"premise": TEXTS, "hypothesis": ["A man is outside", "A man is asleep"] * 4})
    frame["label"] = ["yes", "yes", "no", "no"] * 2
    with pytest.raises(ExplainerError, match=r"'premise', 'hypothesis'.*--pair-column"):
        read(frame.to_csv(index=False))
    (warning,) = read(frame.set_axis(["text", "reply", "label"], axis=1).to_csv(index=False)).warnings
    assert warning.facts["unused"] == ["reply"]
