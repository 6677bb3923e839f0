"""The wording of a comparison of two runs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from explainer.audit.comparison import Comparison
from explainer.audit.concept_changes import CHANGES
from explainer.display.error_analysis import slice_texts
from explainer.display.figures import points

MEANING = (
    "Concepts of the same class are matched by their words. One rose or fell if its score moved further than 99% do "
    "when only the seed changes. Where both are verified, the measured effect decides instead: it must change the "
    "verdict or halve or double, and its intervals must not overlap. Your own concepts, and those that you "
    "erased, are measured on both models."
)
HEADERS = ("Change", "Concept before", "Concept after", "Score", "Measured effect")
ACCURACY_HEADERS = ("Measure", "Texts", "Before", "After", "Change in points (95% interval)")
FINDING_HEADERS = ("Finding", "Class", "Change", "", "Turned before", "Turns now", "Texts")
MOST_RECALLS = 6


def shown(concepts: pd.DataFrame) -> pd.Series:
    """Which rows of `Comparison.concepts` to show: those that changed, and those that the user follows."""
    return (concepts["change"] != "unchanged") | concepts["followed"]


def changes_table(comparison: Comparison) -> pd.DataFrame:
    """The findings' rows and then the concepts', told apart by the column `kind`."""
    parts = {"finding": comparison.findings, "concept": comparison.concepts}
    table = pd.concat([rows.assign(kind=kind) for kind, rows in parts.items()], ignore_index=True)
    return table[["kind", *table.columns.drop("kind")]]


def headline(comparison: Comparison, class_name: str) -> str:
    """One class's changes in numbers, led by the concept whose measured effect moved most, if any was measured."""
    (row,) = comparison.classes[comparison.classes["class"] == class_name].to_dict("records")
    changes, by_seed = (", ".join(f"{row[prefix + change]} {change}" for change in CHANGES) for prefix in ("", "seed_"))
    sentence = f"For {class_name}: {changes}, and {row['unchanged']} stayed. With only another seed: {by_seed}."
    changed = comparison.concepts[(comparison.concepts["class"] == class_name) & shown(comparison.concepts)]
    moves = (changed["effect_after"] - changed["effect_before"]).dropna()
    if moves.empty:
        return sentence
    followed = moves[changed["followed"]]  # what the user cares about leads
    best = changed.loc[(followed if len(followed) else moves).abs().idxmax()]
    effects = f"from {best['effect_before']:+.1f} to {best['effect_after']:+.1f}"
    change = "did not clearly change:" if best["change"] == "unchanged" else best["change"]
    return f"The measured effect of “{best['name_before']}” {change} {effects}. {sentence}"


def cells(row: Mapping[str, Any]) -> list[str]:
    """One row of `Comparison.concepts` as cells, under `HEADERS`."""

    def both(key: str, form: str) -> str:
        values = [row[f"{key}_{side}"] for side in ("before", "after")]
        present = [value for value, side in zip(values, ("before", "after"), strict=True) if row[f"name_{side}"]]
        shown = ("untested" if pd.isna(value) else format(value, form) for value in present)
        return "" if pd.isna(values).all() else " → ".join(shown)

    names = [row[f"name_{side}"] or "" for side in ("before", "after")]
    return [row["change"], *names, both("tcav", ".2f"), both("effect", "+.2f")]


def answers_headline(comparison: Comparison) -> str:
    """How the accuracy changed, and for how many texts the answer did."""
    if not comparison.shared_texts:
        return "The runs have no text in common, so their answers cannot be compared."
    changed = f"answer changed for {len(comparison.changed):,} of {comparison.shared_texts:,} texts."
    for row in comparison.accuracy[:1].to_dict("records"):
        change = points(row["after"] - row["before"], row["low"], row["high"], row["texts"])
        return f"Accuracy goes from {row['before']:.1%} to {row['after']:.1%}, by {change} points. The {changed}"
    return f"The {changed}"


def accuracy_cells(comparison: Comparison) -> list[list[str]]:
    """Rows under `ACCURACY_HEADERS`: the accuracy, and the recalls that fell most clearly."""
    figures = comparison.accuracy
    shown_rows = pd.concat([figures[:1], figures[1:].nsmallest(MOST_RECALLS, "high").sort_index()])
    return [
        [f"recall of {row['class']}" if row["measure"] == "recall" else "accuracy", f"{row['texts']:,}"]
        + [f"{row['before']:.1%}", f"{row['after']:.1%}"]
        + [points(row["after"] - row["before"], row["low"], row["high"], row["texts"])]
        for row in shown_rows.to_dict("records")
    ]


def changed_groups(comparison: Comparison, limit: int) -> list[tuple[str, pd.DataFrame]]:
    """The changed texts in groups, each under a sentence: by what they share, and then by their answers."""
    changed, groups = comparison.changed, []
    for row in comparison.changed_slices[:limit].to_dict("records"):
        holding = changed[changed["row"].isin(row["rows"])]
        shares = f"{row['changed']:.0%} of {slice_texts(row, 'texts')} (of {row['texts']:,})"
        groups.append((f"It changed for {shares}, against {row['overall']:.0%} overall.", holding))
    by_answers = sorted(changed.groupby(["before", "after"]), key=lambda group: -len(group[1]))[:limit]
    for (before, after), texts in by_answers:
        right = (texts["label"] == after).sum()
        judged = "" if texts["label"].isna().all() else f" The new answer is right for {right:,} of them."
        groups.append((f"From {before or 'no label'} to {after or 'no label'}: {len(texts):,}.{judged}", texts))
    return groups


def changed_findings(comparison: Comparison) -> list[dict[str, Any]]:
    """The findings that changed: new suspects first, then other suspects, and then the largest changes."""

    def order(row: Mapping[str, Any]) -> tuple[bool, bool, float]:
        size = abs(np.diff(np.nan_to_num([row["flipped_before"], row["flipped_after"]])).item())
        return not row["new"], not (row["suspect_before"] or row["suspect_after"]), -size

    rows = comparison.findings.to_dict("records")
    return sorted((row for row in rows if row["change"] != "unchanged" or row["new"]), key=order)


def findings_headline(comparison: Comparison) -> str:
    if comparison.findings.empty:
        return "Findings are compared once both runs have some."
    changed = changed_findings(comparison)
    new = sum(row["new"] for row in changed)
    gone = sum(
        bool(row["suspect_before"]) and row["change"] in ("vanished", "fell") for row in changed if not row["new"]
    )
    others = len(changed) - new - gone
    return f"Suspected shortcuts: {new} new, and {gone} weaker or gone. Other findings that changed: {others}."


def finding_cells(row: Mapping[str, Any]) -> list[str]:
    """One row of `Comparison.findings` as cells, under `FINDING_HEADERS`."""
    name = next(name for name in (row["name_after"], row["name_before"]) if isinstance(name, str))
    status = (
        "new suspect"
        if row["new"]
        else "suspect"
        if row["suspect_after"]
        else "was a suspect"
        if row["suspect_before"]
        else ""
    )
    shares = ["not found" if pd.isna(row[key]) else f"{row[key]:.0%}" for key in ("flipped_before", "flipped_after")]
    return [name, row["class"], row["change"], status, *shares, f"{row['texts']:,}"]
