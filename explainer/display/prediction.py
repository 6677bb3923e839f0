"""One prediction, for people."""

from explainer.audit.prediction import OTHERS, Prediction
from explainer.display.figures import percent

MEANING = (
    "Removal is the measured change in the class's log-odds, or in a model's score, when a concept's words are "
    "deleted from this text: below 0, the concept speaks for the class. Where it flips, the model then predicts "
    "something else."
)
NO_WORDS = "This text has no words but stop words, so there is nothing to remove."


def pieces(found: Prediction) -> list[tuple[str, int | None]]:
    """The text that the model read, in order, each piece with its row in `concepts`."""
    marks = sorted((start, end, row) for row, at in enumerate(found.concepts["places"]) for start, end in at)
    parts: list[tuple[str, int | None]] = []
    done = 0
    for start, end, row in marks:
        parts += [(found.text[done:start], None), (found.text[start:end], row)]
        done = end
    return [*parts, (found.text[done : found.read_to], None)]


def output(found: Prediction, value: float) -> str:
    """One of a prediction's probabilities, or scores."""
    return f"{value:.2f}" if found.of_score else percent(value)


def headline(found: Prediction) -> str:
    called = " and ".join(found.predicted) or "by none of its labels"
    what = "it the score" if found.of_score else found.class_name
    sentence = f"The model calls this text {called}; it gives {what} {output(found, found.probability)}."
    effects = found.concepts["removal_effect"][
        found.concepts["id"].notna() | (found.concepts["name"] != OTHERS)
    ].dropna()
    if effects.empty:
        return sentence
    # What speaks for the decision that was made, which for a class that was not given is against it.
    given = found.class_name in found.predicted
    pulls = effects if given else -effects
    best = found.concepts.loc[pulls.idxmin()]
    without = output(found, best["probability"])
    if pulls.min() >= 0 or (without == output(found, found.probability) and not best["flips"]):
        return f"{sentence} No single concept's removal weakens that{' visibly' * bool(pulls.min() < 0)}."
    words = ", ".join(f"“{word}”" for word in list(dict.fromkeys(best["words"]))[:4])
    changes = ", and the prediction flips" if best["flips"] else ""
    lead = "It leans most on" if given else f"What speaks most against {found.class_name} is"
    return f"{sentence} {lead} {words}: without that, it gives {without}{changes}."
