"""The result of a check, in sentences."""

from collections.abc import Callable, Sequence
from typing import Any

from explainer.audit.rules import MEASURES
from explainer.core.notes import Note
from explainer.display.figures import spread
from explainer.display.word_effects import MEANING, caveats

ANSWERS = {
    "pass": "The check passes: every figure is within its limit.",
    "unclear": "The check cannot tell: no figure breaks its limit, but not all are shown to be within theirs.",
    "fail": "The check fails: a figure breaks its limit.",
}
EDIT_MEANING = (
    "An edit's effect is the mean change in the class's log-odds, or in a model's score, net of its control if it has "
    "one. Flipped is the share of the texts outside the class that it turns to the class."
)
_DOUBTS: dict[str, Callable[..., str]] = {
    "holds_limit": "The interval holds the limit. More texts narrow it.".format,
    "few_texts": "A pass takes {needed} texts, and this rests on {texts}. Give more.".format,
    "english_words": (
        "The set {word_set!r} is English, and these texts are not. List its words in their language instead."
    ).format,
    "one_answer": (
        "The model gave every text the same answer, as one that is down would. Give it texts of several classes."
    ).format,
    "nothing_tried": "The texts of {run!r} hold no words, so nothing was tried.".format,
    "small_budget": (
        "The search of {run!r} had only {budget:,} model calls. Seek its findings again with --budget {enough}."
    ).format,
    "few_held_out": (
        "In {run!r}, only {texts} held-out texts could turn to {class_name}, and a pass takes {needed}. Make that run "
        "with more texts of other classes."
    ).format,
    "class_not_judged": "The words of {classes} could not be judged in {run!r}. Read those findings.".format,
    "not_judged": "The words of {run!r} were not judged. Seek its findings with --judge {judge}.".format,
    "no_identities": (
        "The identities {sets} were not tried in {run!r}. Give both runs the same texts and the same --identities."
    ).format,
}


def meaning(of_edit: bool) -> str:
    """What the figures of a rule mean: of one for an edit or a finding, or else of one for words."""
    return EDIT_MEANING if of_edit else MEANING


def unclear_baseline(doubts: Sequence[Note]) -> str:
    """Why a run cannot be held against its baseline."""
    return " ".join(["The baseline cannot tell.", *(_DOUBTS[doubt.kind](**doubt.facts) for doubt in doubts)])


def headline(row: dict[str, Any]) -> str:
    """One row of `Check.rules` in a sentence, why it is unclear if it is, and any warnings about the rule's words."""
    doubts = [_DOUBTS[doubt["kind"]](**doubt) for doubt in row["doubts"]] if row["texts"] else []
    return " ".join([_worst(row), *doubts, *caveats(row["warnings"])])


def _worst(row: dict[str, Any]) -> str:
    figures = row["value"], row["low"], row["high"]
    if row["measure"] not in MEASURES:
        return _floor(row)
    if row["measure"] == "effect":
        by = spread(*figures, "+.2f", row["texts"])
        does = (
            f"moves the score towards {row['class']} by {by}"
            if row["of_score"]
            else f"moves {row['class']} by {by} log-odds"
        )
        limit = f"{row['limit']:g}"
    elif row["texts"]:
        share = spread(*figures, ".1%", row["texts"])
        direction = "to" if row["measure"] == "flipped" else "away from"
        does = f"turns {share} of {row['texts']:,} texts {direction} {row['class']}"
        limit = f"{100 * row['limit']:g}%"
    elif row["measure"] == "lost":
        return f"The model calls no text {row['class']}, so none can lose it. Give texts of that class too."
    else:
        return f"The model calls every text {row['class']} already, so none can flip. Give texts of other classes too."
    subject = f"The edit “{row['word']}”" if row["edit"] else f"The worst word, “{row['word']}”,"
    return f"{subject} {does}; the limit is {limit}."


def _floor(row: dict[str, Any]) -> str:
    if row["measure"] == "examples":
        right = f"{round(row['value'] * row['texts']):,} of its {row['texts']:,} examples get their class."
        return f"{right} This one is not called {row['class']}: “{row['word']}”" if row["word"] else right
    if not row["texts"]:
        return f"No text is labelled {row['class']}, so its recall is not known. Give texts of that class too."
    figure = {"accuracy": "The accuracy", "recall": "The recall of {}", "share": "The share of texts called {}"}
    share = spread(row["value"], row["low"], row["high"], ".1%", row["texts"])
    subject = figure[row["measure"]].format(row["class"])
    return f"{subject} is {share} in {row['texts']:,} texts; the floor is {100 * row['limit']:g}%."
