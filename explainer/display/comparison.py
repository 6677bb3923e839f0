"""The wording of a comparison of two runs."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from explainer.audit.comparison import CHANGES, Comparison
from explainer.findings.baseline import Pair
from explainer.findings.finding import rank_key

MEANING = (
    "Concepts of the same class are matched by their words. One rose or fell if its score moved further than 99% do "
    "when only the seed changes. Where both are verified, the measured effect decides instead: it must change the "
    "verdict or halve or double, and its intervals must not overlap. Your own concepts, and those that you "
    "erased, are measured on both models."
)
HEADERS = ("Change", "Concept before", "Concept after", "Score", "Measured effect")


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


def changed_findings(pairs: Sequence[Pair]) -> list[Pair]:
    """The pairs of findings that changed: suspects first, then the strongest."""
    changed = (pair for pair in pairs if pair.change not in (None, "unchanged"))
    return sorted(
        changed,
        key=lambda pair: (not any(side and side.suspect for side in (pair.before, pair.after)), rank_key(pair.latest)),
    )


def findings_headline(pairs: Sequence[Pair] | None) -> str:
    if pairs is None:
        return "Findings are compared once both runs have them."
    new = sum(pair.new for pair in pairs)
    gone = sum(bool(pair.before and pair.before.suspect and pair.change in ("vanished", "fell")) for pair in pairs)
    others = len([pair for pair in changed_findings(pairs) if not pair.new]) - gone
    return f"Suspected shortcuts: {new} new, and {gone} weaker or gone. Other findings that changed: {others}."


def how_it_changed(pair: Pair) -> str:
    if pair.before and pair.after:
        return f"It {pair.change}: the earlier model turned {pair.before.worst.flipped:.0%}."
    if pair.after:
        return "It is new: the earlier run did not find it."
    return "The later run did not find it. These are the earlier model's figures."
