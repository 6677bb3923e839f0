"""The result of an erasure, as sentences and table cells."""

from collections.abc import Mapping
from typing import Any

from explainer.display.figures import spread
from explainer.display.overview import unit
from explainer.display.repair import flipping
from explainer.repair.erasure import Erasure
from explainer.runs.results import Results

MEANING = (
    "An effect is the mean change in log-odds, or in a model's score, when 2 of the concept's words are inserted "
    "into held-out texts, net of neutral words, and a removal effect that when it is deleted from texts that hold it. "
    "Clean texts hold none of the concepts' words. The last row is the class that loses most clearly. The random "
    "column erases as many random directions of equal variance instead, and the interval (95%) bounds the change."
)
HEADERS = ("Measure", "Texts", "Before", "Erased", "Change", "Random directions")
_WAYS = {"effect": "inserting", "removal_effect": "deleting"}


def _measure_name(results: Results, row: Mapping[str, Any]) -> str:
    labelled = results.meta.labelled
    if row["measure"] in _WAYS:
        return f"{row['measure'].replace('_', ' ')} of “{row['name']}” on {row['class']}"
    if row["measure"] == "recall":
        return f"recall of {row['class']}" if labelled else f"share of {row['class']} predictions kept"
    name = "accuracy" if labelled else "share of predictions kept"
    return f"{name} on clean texts" if row["measure"] == "clean_accuracy" else name


def extent(results: Results, erasure: Erasure) -> str:
    removed = f" In {unit(results)}: {share_removed(erasure)}" if len(erasure.flips) else ""
    return (
        f"The erased directions are {erasure.directions} of the {results.meta.width} at layer {results.layer}, with "
        f"{erasure.variance:.1%} of its variance.{removed}"
    )


def cells(results: Results, erasure: Erasure) -> list[list[str]]:
    """Return the table's formatted rows, in the order of HEADERS."""
    rows = []
    for row in erasure.figures.to_dict("records"):
        what = _measure_name(results, row)
        form, scale, digits = ("+.2f", 1, 2) if row["measure"] in _WAYS else (".1%", 100, 1)
        moved, low, high = (scale * x for x in (row["after"] - row["before"], row["low"], row["high"]))
        change = spread(moved, low, high, f"+.{digits}f", row["texts"])
        shown = [format(row[key], form) for key in ("before", "after")]
        rows.append([what, f"{row['texts']:,}", *shown, change, format(row["random_after"], form)])
    return rows


def headline(results: Results, erasure: Erasure) -> str:
    def moved(row: Mapping[str, Any]) -> str:
        return f"{_measure_name(results, row)} goes from {row['before']:.1%} to {row['after']:.1%}"

    last = {row["measure"]: row for row in erasure.figures.to_dict("records")}
    change, recall = moved(last.get("clean_accuracy", last["accuracy"])), last.get("recall")
    loss = f" On all texts, the {moved(recall)}." if recall and recall["high"] < 0 else ""
    if flips := [*map(flipping, erasure.turned.to_dict("records"))]:
        return f"After erasing, {'; '.join(flips)}, and the {change}.{loss}"
    return f"{share_removed(erasure)} The {change}.{loss}"


def share_removed(erasure: Erasure) -> str:
    shares: list[str] = []
    for measure, rows in erasure.figures.dropna(subset="share_removed").groupby("measure"):
        gone = 1 - rows["after"].abs().sum() / rows["before"].abs().sum()
        share, way = f"{gone:.0%}" if gone > 0 else "none", _WAYS[str(measure)]
        shares.append(f"{share} of that of {way} them" if shares else f"{share} of the effect of {way} the words")
    return f"Erasing removes {', and '.join(shares)}." if shares else "There was no clear effect to remove."
