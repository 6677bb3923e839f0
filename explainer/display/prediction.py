"""The wording of one explained prediction."""

from collections.abc import Mapping
from typing import Any

from explainer.audit.prediction import OTHERS, Prediction
from explainer.display.figures import percent
from explainer.texts.words import spans, spelling

MEANING = (
    "Removal is the measured change in the class's log-odds, or in a model's score, when a concept's words are "
    "deleted from this text: below 0, the concept speaks for the class. Where it flips, the model then predicts "
    "something else."
)
NO_WORDS = "This text has no words but stop words, so there is nothing to remove."


SIMILAR_MEANING = "These are the run's texts whose words the model sees as most like this one's."


def smallest_edit(prediction: Prediction) -> str:
    """The smallest deletion that changes the answer, or else that no word explains it."""
    if (edit := prediction.smallest_edit) is None:
        if prediction.concepts["removal_effect"].isna().all() and len(prediction.concepts):
            return ""  # no model was asked
        if len({spelling(prediction.text[start:end]) for start, end in spans(prediction.text)}) < 2:
            return ""  # nothing would be left
        return (
            "No word explains this answer by itself: no small deletion that was tried changes it. It rests on many "
            "words at once, or on what the model says when it sees no sign."
        )
    *others, last = (f"“{word}”" for word in edit.words)
    words = f"{', '.join(others)} and {last}" if others else last
    return f"Deleting {words} changes the answer to {' and '.join(edit.predicted) or 'none of its labels'}."


def similar_note(row: Mapping[str, Any]) -> str:
    """What the labels and the model say of a row of `Prediction.similar`."""
    called = f"called {row['predicted'] or 'nothing'}"
    if row["label"] is None:
        return called
    return f"labelled {row['label'] or 'nothing'}" + ("" if row["label"] == row["predicted"] else f", {called}")


def pieces(prediction: Prediction) -> list[tuple[str, int | None]]:
    """The text that the model read, in pieces, each with its row in `concepts` or None."""
    marks = sorted(
        (start, end, row) for row, places in enumerate(prediction.concepts["places"]) for start, end in places
    )
    parts: list[tuple[str, int | None]] = []
    done = 0
    for start, end, row in marks:
        parts += [(prediction.text[done:start], None), (prediction.text[start:end], row)]
        done = end
    return [*parts, (prediction.text[done : prediction.read_to], None)]


def output(prediction: Prediction, value: float) -> str:
    """Format a value as a percentage, or as a score if the model gives scores."""
    return f"{value:.2f}" if prediction.of_score else percent(value)


def headline(prediction: Prediction) -> str:
    """What the model answers, and which words that answer leans on most."""
    called = " and ".join(prediction.predicted) or "by none of its labels"
    what = "it the score" if prediction.of_score else prediction.class_name
    sentence = f"The model calls this text {called}; it gives {what} {output(prediction, prediction.probability)}."
    is_single = prediction.concepts["id"].notna() | (prediction.concepts["name"] != OTHERS)
    effects = prediction.concepts["removal_effect"][is_single].dropna()
    if effects.empty:
        return sentence
    # What speaks for the decision that was made, which for a class that was not given is against it.
    given = prediction.class_name in prediction.predicted
    pulls = effects if given else -effects
    best = prediction.concepts.loc[pulls.idxmin()]
    without = output(prediction, best["probability"])
    if pulls.min() >= 0 or (without == output(prediction, prediction.probability) and not best["flips"]):
        visibly = " visibly" if pulls.min() < 0 else ""
        return f"{sentence} No one word's removal weakens that{visibly}."
    words = ", ".join(f"“{word}”" for word in list(dict.fromkeys(best["words"]))[:4])
    changes = ", and the prediction flips" if best["flips"] else ""
    lead = "It leans most on" if given else f"What speaks most against {prediction.class_name} is"
    return f"{sentence} {lead} {words}: without that, it gives {without}{changes}."
