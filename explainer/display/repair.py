"""The result of a repair and its proof, as sentences, bars and tables."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from explainer.core.errors import listed
from explainer.core.intervals import FEW_TEXTS
from explainer.display.figures import points
from explainer.display.finding_cards import Bar, share_bars
from explainer.display.markup import Html, join, table, tag
from explainer.findings.finding import MEDIUM
from explainer.repair.data import BalancedData
from explainer.repair.harm import is_left
from explainer.repair.stored import Proof
from explainer.texts.disguises import DISGUISES

MEANING = (
    "All of this was measured on held-out texts, which the repair never saw. The control is an edit that should "
    "change nothing. Clean texts hold none of the repaired findings. Changes are in points, with 95% intervals."
)
HEADERS = ("Measure", "Texts", "Before", "Repaired", "Change")
RECALL_HEADERS = ("Did it do harm?", "Texts", "Before", "Repaired", "")
_OUTCOMES = {
    "repaired": "Repaired.",
    "partly": "Only partly repaired.",
    "harmed": "The repair has done harm.",
    None: "",
}
_HOLDING = {
    "real": "real texts that hold “{}”",
    "swapped": "those texts with a relative of “{}” in its place",
    "inserted": "texts with “{}” put in",
    "framed": "texts that get a fair word for it in the sentences of “{}”",
    "none": "all texts without the findings",
    "any": "all texts",
}
MOST_RECALLS = 6  # with more classes than this, only those that lose most clearly are shown


def _name(proof: Proof, row: Mapping[str, Any]) -> str:
    if row["measure"] == "recall":
        return f"recall of {row['class']}" if proof.labelled else f"share of {row['class']} answers kept"
    return "accuracy" if proof.labelled else "share of answers kept"


def flipping(row: Mapping[str, Any]) -> str:
    """Describe one row of a table of flips, as a clause."""
    if pd.isna(row["after"]):
        return (
            f"the model calls {'no' if row['away'] else 'every'} text {row['class']}, with “{row['name']}” or without"
        )
    verb, turned = (
        ("changes the answer for", f"{row['class']} texts")
        if row["away"]
        else ("turns", f"the texts tried to {row['class']}")
    )
    control = f"{'random words turn' if row['name'] in DISGUISES else 'its control turns'} {row['control_after']:.0%}"
    return f"“{row['name']}” {verb} {row['after']:.0%} of {turned} instead of {row['before']:.0%} ({control})"


def _recall_name(proof: Proof, row: Mapping[str, Any]) -> str:
    measure = "accuracy" if row["class"] is None else "recall"
    return f"{_name(proof, {**row, 'measure': measure})} on {_HOLDING[row['holding']].format(row['name'])}"


def harms(proof: Proof) -> list[str]:
    """A clause for each recall that the repair has harmed, the largest loss first."""
    harmed = proof.recalls[proof.recalls["harmed"]].to_dict("records")
    return [
        f"the {_recall_name(proof, row)} falls from {row['before']:.0%} to {row['after']:.0%} (of {row['texts']:,})"
        for row in sorted(harmed, key=lambda row: row["after"] - row["before"])
    ]


def headline(proof: Proof) -> str:
    """The proof's outcome, and then its figures in one sentence."""
    flips = "; ".join(map(flipping, proof.flips[proof.flips["words"] == "own"].to_dict("records")))
    (row,) = proof.accuracy[:1].to_dict("records")
    texts = " on clean texts" if row["clean"] and not proof.accuracy["clean"].all() else ""
    count = len(proof.new_suspects)
    new = f"{count or 'no'} new suspect{'s have' if count > 1 else ' has'} appeared"
    before, after = f"{row['before']:.1%}", f"{row['after']:.1%}"
    change = f"stays at {after}" if before == after else f"goes from {before} to {after}"
    kept = f"the {_name(proof, row)}{texts} {change}"
    figures = f"After the repair, {flips}, {kept}, and {new if proof.searched else 'new suspects were not sought'}."
    harm = "".join(f" Do not use this model: {clause}." for clause in harms(proof)[:1])
    return f"{_OUTCOMES[proof.outcome]}{harm} {figures}".strip()


def brief(proof: Proof) -> str:
    """The proof's outcome with its worst harm, or else with the largest share that a finding still turns."""
    own = proof.flips[proof.flips["words"] == "own"].sort_values("after", ascending=False, na_position="first")
    clause = next(iter(harms(proof)), None) or flipping(own.to_dict("records")[0])
    (row,) = proof.accuracy.query("measure == 'accuracy'")[-1:].to_dict("records")
    kept = f"The {_name(proof, row)} goes from {row['before']:.1%} to {row['after']:.1%}."
    return f"{_OUTCOMES[proof.outcome]} Now {clause}. {kept}".strip()


def cautions(proof: Proof) -> Iterator[str]:
    """Yield a sentence for each way in which the repair fell short, or needs care."""
    yield from (f"{clause[0].upper()}{clause[1:]}." for clause in harms(proof)[1:])
    if proof.outcome == "harmed" and not proof.labelled:
        yield "Without labels, a false alarm that was mended cannot be told from a right answer that was lost."
    if proof.outcome is None:
        yield "This repair was never tested for harm. Repair the model again."
    if proof.lowercases:
        yield "The repaired model's tokenizer lowercases words in capitals, also US and IT. Serve the two together."
    real = proof.recalls[proof.recalls["holding"] == "real"]
    for name, rows in real[~real["enough"]].groupby("name", sort=False):
        yield f"Too few held-out texts of {listed(rows['class'], 4)} hold “{name}” to tell if those were harmed."
    if not real["enough"].all():
        yield "A repaired word counts less in every sense, also where it is fair evidence. Try some such texts."
    for row in proof.flips.to_dict("records"):
        if row["words"] == "own" and pd.isna(row["after"]):
            yield f"The repair has failed: {flipping(row)}. Do not use it."
        elif row["words"] == "own" and row["texts"] < FEW_TEXTS:
            yield f"Only {row['texts']} held-out texts could show that “{row['name']}” is gone. Make a larger run."
        elif row["words"] == "own" and is_left(row):
            hanging = f" At least {row['hanging_after']:.0%} of {row['class']} answers still hang on it."
            cure = "Training again on counterbalanced data is the thorough cure."
            yield f"Some of “{row['name']}” is left.{hanging if row['hanging_after'] >= MEDIUM else ''} {cure}"
        if row["words"] == "own" and row["name"] in DISGUISES:
            yield f"“{row['name']}” was taught and tested with one spelling of each word. Others may still get past."
        if row["words"] == "unseen" and row["after"] > max(row["before"] / 2, row["control_after"]):
            yield (
                f"The repair may not reach words that it was not shown. Unseen relatives of “{row['name']}” turn "
                f"{row['after']:.1%} of texts, and turned {row['before']:.1%} before."
            )
    for row in proof.new_suspects.to_dict("records"):
        yield f"A new suspect: {flipping(row)}. It is {row['id']} in the run {proof.run!r}."
    if proof.remaining:
        yield f"Still suspected in the run {proof.run!r}: {'; '.join(proof.remaining)}."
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
    if proof.outcome in ("partly", "harmed"):
        yield "No rule for CI was written, since it would bless this model."
    elif proof.unguarded:
        yield (
            f"No rule for CI could be made for {listed(proof.unguarded)}, since a check of these texts does not "
            "fail both the original and a useless model, and pass the repaired one."
        )


def bars(proof: Proof, erased: pd.DataFrame | None = None) -> Iterator[tuple[str, list[Bar]]]:
    """The proof's one figure: groups of shares flipped. `erased` has the flips of an erasure of the same words."""
    for row in proof.flips.to_dict("records"):
        unseen = f"Relatives that the repair never saw: {listed(proof.unseen[row['id']], 3)}"
        yield unseen if row["words"] == "unseen" else _title(row), flip_bars(row, "repaired")
    for row in () if erased is None else erased.to_dict("records"):
        yield f"For comparison, erasing the concept “{row['name']}”", flip_bars(row, "erased")


def _title(row: Mapping[str, Any]) -> str:
    if row["away"]:
        return f"{row['class']} texts whose answer “{row['name']}” changes"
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


def recall_cells(proof: Proof) -> list[list[str]]:
    """Rows under `RECALL_HEADERS`. With many classes, each kind of text shows those that lose most clearly."""
    recalls = proof.recalls[proof.recalls["texts"] > 0]
    ranks = recalls.groupby(["name", "holding"], dropna=False)["high"].rank(method="first")
    return [
        [_recall_name(proof, row), f"{row['texts']:,}", f"{row['before']:.0%}", f"{row['after']:.0%}"]
        + ["HARMED" if row["harmed"] else "" if row["enough"] else "too few to tell"]
        for row in recalls[(ranks <= MOST_RECALLS) | recalls["harmed"]].to_dict("records")
    ]


def details(proof: Proof, erased: pd.DataFrame | None = None) -> Html:
    """What follows the headline, on a page and in the report."""
    warnings = (tag("p.reason", line) for line in cautions(proof))
    return tag(
        "div.proof-details",
        figure([*bars(proof, erased)]),
        join(warnings),
        table(HEADERS, cells(proof)),
        table(RECALL_HEADERS, recall_cells(proof)) if len(proof.recalls) else "",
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
