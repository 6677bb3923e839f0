"""The wording of an error analysis: its headline, and its table's cells."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from explainer.audit.error_analysis import FALSE_DISCOVERIES, Errors
from explainer.audit.wrong_labels import SURE_PERCENTILE
from explainer.display.figures import points
from explainer.display.finding_cards import share_bars
from explainer.display.markup import Html, table, tag

MEANING = (
    "The shares are of the errors, and of the texts with that label that the model gets right. A concept is one use of "
    "its words, so a text can hold the word without the concept. Many concepts are compared, so q is the share of "
    "those at least as striking that chance alone would give. Repaired counts the errors that come right when the "
    "concept's words are deleted, beside deleting as many random words."
)
HEADERS = ("Concept", "In errors", "In right answers", "Difference (95% interval)", "q", "Repaired")
WRONG_LABELS_MEANING = (
    f"In these, the model is surer than in {SURE_PERCENTILE}% of its right answers, and a plain count of words sides "
    "with it. That says little by itself: in a file with one label in twenty wrong, most such labels were wrong, and "
    "in a clean file none was, since negation and sarcasm mislead both. Read them before you change a label."
)


SLICES_MEANING = (
    "Slices come from concepts, identities, length and your own columns. Each has more errors than chance explains, "
    "allowing for how many were compared. That shows where the model fails, and not why."
)
NO_SLICE = "No slice of the texts has clearly more errors than the rest."


def slice_texts(row: Mapping[str, Any], texts: str) -> str:
    """A slice as a noun, such as "the hostile texts that hold “x”". `texts` is such as "hostile texts"."""
    if row["kind"] == "column":
        value = row["name"] if row["name"].startswith(("at most", "at least", "empty")) else f"“{row['name']}”"
        return f"the {texts} whose {row['column']} is {value}"
    if row["kind"] == "length":
        return f"the {texts} of {row['name']}"
    if row["kind"] == "identity":
        return f"the {texts} that name {row['name'] if len(row['words']) > 1 else '“' + row['name'] + '”'}"
    named = ", ".join(f"“{word}”" for word in row["name"].split(", "))
    return f"the {texts} that hold {'a word like ' if len(row['words']) > 1 else ''}{named}"


def slice_sentence(row: Mapping[str, Any]) -> str:
    """One row of `Errors.slices`, in the form that people quote."""
    rate = f"{row['error_rate']:.0%}"
    if row["label"] is None:
        claim = f"It is wrong for {rate} of {slice_texts(row, 'texts')}"
    elif row["missed"]:
        claim = f"It misses {rate} of {slice_texts(row, row['label'] + ' texts')}"
    else:
        claim = f"It wrongly gives {row['label']} to {rate} of {slice_texts(row, 'non-' + row['label'] + ' texts')}"
    return f"{claim} (of {row['texts']:,}), against {row['overall']:.0%} overall."


def slice_sentences(errors: Errors, limit: int) -> list[str]:
    return [*map(slice_sentence, errors.slices[:limit].to_dict("records"))] or [NO_SLICE]


def slices_html(errors: Errors, limit: int) -> Html:
    """The weakest slices, each in a sentence beside its bars."""
    rows = (
        [
            slice_sentence(row),
            share_bars([("this slice", row["error_rate"], "edit"), ("overall", row["overall"], "control")]),
        ]
        for row in errors.slices[:limit].to_dict("records")
    )
    return tag("div.slices", table([], rows), tag("p.hint", SLICES_MEANING)) if len(errors.slices) else Html()


def concepts_of(errors: Errors, label: str, predicted: str) -> list[dict[str, Any]]:
    """The rows of `errors.concepts` for one confusion."""
    in_confusion = (errors.concepts["label"] == label) & (errors.concepts["predicted"] == predicted)
    return errors.concepts[in_confusion].to_dict("records")


def headline(errors: Errors) -> str:
    """The commonest error, and the concept that best explains any kind of error."""
    if errors.confusions.empty:
        return "The model makes no errors here."
    first, total = errors.confusions.iloc[0], errors.confusions["errors"].sum()
    kind = f"calls {first['label']} texts {first['predicted']}"
    sentence = f"The model's commonest error ({first['errors']:,} of {total:,}) is that it {kind}."
    clear = errors.concepts[errors.concepts["q_value"] < FALSE_DISCOVERIES]
    if clear.empty:
        return f"{sentence} No concept is commoner in any kind of error than chance explains."
    causes = clear[clear["repaired"] > clear["random_repaired"]]
    best = clear.loc[(causes if len(causes) else clear)["q_value"].idxmin()]
    same = (best["label"], best["predicted"]) == (first["label"], first["predicted"])
    lead = "The concept" if same else "In another kind of error, the concept"
    repaired = (
        "" if pd.isna(best["repaired"]) else f" Deleting it repairs {best['repaired']:.0f} of those {best['texts']}."
    )
    return (
        f"{sentence} {lead} “{best['name']}” ({best['id']}) is in {best['in_errors']:.0%} of the {best['label']} texts "
        f"that are called {best['predicted']}, and in {best['in_right']:.0%} of those that the model gets right."
        f"{repaired}"
    )


def cells(row: dict[str, Any]) -> list[str]:
    """One row of `Errors.concepts` as cells, under `HEADERS`."""
    repaired = f"{row['repaired']:.0f} of {row['texts']} (random: {row['random_repaired']:.1f})"
    difference = points(
        row["in_errors"] - row["in_right"], row["low"], row["high"], round(row["texts"] / row["in_errors"])
    )
    q_value = f"{row['q_value']:.2f}" if row["q_value"] >= 0.01 else "< 0.01"
    if row["q_value"] >= FALSE_DISCOVERIES:
        q_value += ", may be chance"
    shares = [f"{row[key]:.1%}" for key in ("in_errors", "in_right")]
    return [row["name"], *shares, difference, q_value, "not tried" if pd.isna(row["repaired"]) else repaired]
