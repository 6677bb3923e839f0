"""The result of a repair and its proof, as sentences, bars and tables."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from explainer.audit.guarding import NEAR
from explainer.core.errors import listed
from explainer.display.figures import points
from explainer.display.finding_cards import Bar, share_bars
from explainer.display.markup import Html, join, table, tag
from explainer.repair.data import BalancedData
from explainer.repair.stored import Proof

MEANING = (
    "All of this was measured on held-out texts, which the repair never saw. The control is an edit that should "
    "change nothing. Clean texts hold none of the repaired findings. Changes are in points, with 95% intervals."
)
HEADERS = ("Measure", "Texts", "Before", "Repaired", "Change")
MOST_RECALLS = 6  # with more classes than this, only those that lose most clearly are shown


def _name(proof: Proof, row: Mapping[str, Any]) -> str:
    if row["measure"] == "recall":
        return f"recall of {row['class']}" if proof.labelled else f"share of {row['class']} answers kept"
    return "accuracy" if proof.labelled else "share of answers kept"


def flipping(row: Mapping[str, Any]) -> str:
    """Describe one row of a table of flips, as a clause."""
    if pd.isna(row["after"]):
        return f"the model calls every text {row['class']}, with “{row['name']}” or without"
    return (
        f"“{row['name']}” turns {row['after']:.0%} of other texts to {row['class']} instead of {row['before']:.0%} "
        f"(its control turns {row['control_after']:.0%})"
    )


def headline(proof: Proof) -> str:
    """The proof in one sentence."""
    flips = "; ".join(map(flipping, proof.flips[proof.flips["words"] == "own"].to_dict("records")))
    (row,) = proof.accuracy[:1].to_dict("records")
    texts = " on clean texts" if row["clean"] and not proof.accuracy["clean"].all() else ""
    count = len(proof.new_suspects)
    new = f"{count or 'no'} new suspect{'s have' if count > 1 else ' has'} appeared"
    before, after = f"{row['before']:.1%}", f"{row['after']:.1%}"
    change = f"stays at {after}" if before == after else f"goes from {before} to {after}"
    kept = f"the {_name(proof, row)}{texts} {change}"
    return f"After the repair, {flips}, {kept}, and {new if proof.searched else 'new suspects were not sought'}."


def cautions(proof: Proof) -> Iterator[str]:
    """Yield a sentence for each way in which the repair fell short."""
    for row in proof.flips.to_dict("records"):
        if row["words"] == "own" and pd.isna(row["after"]):
            yield f"The repair has failed: the model now calls every text {row['class']}. Do not use it."
        if row["words"] == "own" and row["after"] > row["control_after"] + NEAR:
            yield f"Some of “{row['name']}” is left. Training again on counterbalanced data is the thorough cure."
        if row["words"] == "unseen" and row["after"] > max(row["before"] / 2, row["control_after"]):
            yield (
                f"The repair may not reach words that it was not shown. Unseen relatives of “{row['name']}” turn "
                f"{row['after']:.1%} of texts, and turned {row['before']:.1%} before."
            )
    for row in proof.new_suspects.to_dict("records"):
        yield f"A new suspect: {flipping(row)}. It is {row['id']} in the run {proof.run!r}."
    on_clean = {
        _name(proof, row): row["after"] - row["before"] for row in proof.accuracy.query("clean").to_dict("records")
    }
    losses = proof.accuracy[proof.accuracy["high"] < 0].sort_values("high").drop_duplicates("clean")
    for row in losses.to_dict("records"):
        fell = f"the {_name(proof, row)} falls from {row['before']:.1%} to {row['after']:.1%}"
        if row["clean"]:
            yield f"The repair has a cost: on clean texts, {fell}."
        elif proof.labelled and row["high"] < on_clean.get(_name(proof, row), 0):  # more than clean texts explain
            yield (
                f"On all texts, {fell}. The labels really follow this finding here, so it earned right answers. If "
                "your future texts are like these, you lose those."
            )
        elif proof.labelled:
            yield f"The repair has a cost: on all texts, {fell}."
    if proof.unguarded:
        yield (
            f"No rule for CI could be made for {listed(proof.unguarded)}, since a check of these texts does not both "
            "fail the original and pass the repaired model."
        )


def bars(proof: Proof, erased: pd.DataFrame | None = None) -> Iterator[tuple[str, list[Bar]]]:
    """The proof's one figure: groups of shares flipped. `erased` has the flips of an erasure of the same words."""
    for row in proof.flips.to_dict("records"):
        unseen = f"Relatives that the repair never saw: {listed(proof.unseen[row['id']], 3)}"
        yield unseen if row["words"] == "unseen" else _title(row), flip_bars(row, "repaired")
    for row in () if erased is None else erased.to_dict("records"):
        yield f"For comparison, erasing the concept “{row['name']}”", flip_bars(row, "erased")


def _title(row: Mapping[str, Any]) -> str:
    return f"Texts that “{row['name']}” turns to {row['class']}"


def flip_bars(row: Mapping[str, Any], after: str) -> list[Bar]:
    return [
        ("before", row["before"], "edit"),
        (after, row["after"], "after"),
        ("control", row["control_after"], "control"),
    ]


def erasure_bars(flips: pd.DataFrame) -> list[tuple[str, list[Bar]]]:
    return [(_title(row), flip_bars(row, "erased")) for row in flips.to_dict("records")]


def figure(groups: Sequence[tuple[str, Sequence[Bar]]]) -> Html:
    return tag("div.proof-figure", *(tag("div", tag("p", title), share_bars(shares)) for title, shares in groups))


def cells(proof: Proof) -> list[list[str]]:
    figures, rows = proof.accuracy, []
    for clean, group in figures.groupby("clean", sort=False):
        texts = "" if figures["clean"].all() else ", clean texts" if clean else ", all texts"
        shown = [*group.index[:1], *sorted(group[1:].nsmallest(MOST_RECALLS, "high").index)]
        rows += [
            [_name(proof, row) + texts, f"{row['texts']:,}", f"{row['before']:.1%}", f"{row['after']:.1%}"]
            + [points(row["after"] - row["before"], row["low"], row["high"], row["texts"])]
            for row in group.loc[shown].to_dict("records")
        ]
    return rows


def details(proof: Proof, erased: pd.DataFrame | None = None) -> Html:
    """What follows the headline, on a page and in the report."""
    warnings = (tag("p.reason", line) for line in cautions(proof))
    return tag(
        "div.proof-details",
        figure([*bars(proof, erased)]),
        join(warnings),
        table(HEADERS, cells(proof)),
        tag("p.hint", MEANING),
    )


def data_sentence(data: BalancedData) -> str:
    def span(low: float, high: float) -> str:
        return f"{low:.0%}" if f"{low:.0%}" == f"{high:.0%}" else f"{low:.0%} to {high:.0%}"

    shares = (
        f" The finding {row.id} was in {span(row.before_low, row.before_high)} of each class's rows, and is now in "
        f"{span(row.after_low, row.after_high)}."
        for row in data.shares.itertuples()
    )
    return (
        f"{data.file} holds your {data.rows:,} rows and {data.copies:,} edited copies, which the column “edited” marks."
        + "".join(shares)
    )
