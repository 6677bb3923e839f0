"""Does the model treat groups alike? The table of an identity's members, and the error rates by group."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from explainer.core.errors import listed
from explainer.display.figures import spread
from explainer.display.markup import Html, table, tag
from explainer.findings.finding import Finding, Findings, Member, rank_key
from explainer.findings.kinds.identities import set_name_of
from explainer.runs.groups import FEWEST_TEXTS, ErrorRates

TOO_FEW = "too few"
RATES_MEANING = (
    "A false alarm is a text that gets the class without having that label, and a miss is the reverse. In brackets is "
    f"the number of real texts that could be one; a rate takes {FEWEST_TEXTS}. A text counts if it holds the word, in "
    "whatever sense."
)
RATE_HEADERS = ("Texts that name", "Class", "False alarms", "Misses")


def answer(findings: Findings) -> str:
    """In which of the sets of identities that were tried some member clearly changes answers."""
    identities = sorted((finding for finding in findings.all if finding.kind == "identity"), key=rank_key)
    if changing := list(dict.fromkeys(set_name_of(finding) for finding in identities if finding.matters)):
        return f"Naming a group changes answers for {', '.join(changing)}."
    if confirmed := [finding for finding in identities if finding.verdict == "confirmed"]:
        most = max(confirmed, key=lambda finding: finding.worst.flipped)
        return (
            f"Naming a group moves the model, but too little to be a suspect. It turns most for {set_name_of(most)}: "
            f"{most.worst.flipped:.0%} of {most.worst.texts:,} texts."
        )
    if tried := findings.screened_sets:
        return f"Naming a group did not clearly change answers in the sets that were tried: {', '.join(tried)}."
    return "Groups were not compared." if findings.identity_sets else "Groups were not compared: our lists are English."


def member_rows(finding: Finding) -> list[dict[str, Any]]:
    """A finding's `members`, as docs/reference.md describes them."""

    def row(member: Member) -> dict[str, Any]:
        flips, swapped = member.flips, member.swapped
        rates = asdict(member.rates) if member.rates else dict.fromkeys(ErrorRates.__annotations__)
        return {
            "name": member.name,
            "texts": flips.texts,
            "flipped": flips.flipped,
            "flipped_low": flips.low,
            "flipped_high": flips.high,
            "random_flipped": flips.control,
            "effect": member.effect,
            "low": member.low,
            "high": member.high,
            "swap_texts": swapped.texts if swapped else 0,
            "swap_flipped": swapped and swapped.flipped,
            "swap_low": swapped and swapped.low,
            "swap_high": swapped and swapped.high,
        } | rates

    return [*map(row, finding.members)]


def _rate(rate: float | None, texts: int) -> str:
    return f"{TOO_FEW if rate is None or pd.isna(rate) else format(rate, '.0%')} ({texts:,})"


def member_cells(finding: Finding) -> tuple[list[str], list[list[str]]]:
    """Headers and rows: the filler and then each member. Of the last three columns, an empty one is left out."""
    filler = f"neutral: {', '.join(finding.neutral[:2])}"
    rows = [[filler, f"{finding.worst.control:.0%}", f"{finding.worst.texts:,}", "", "", ""]]
    for member in finding.members:
        flips, swapped, rates = member.flips, member.swapped, member.rates
        rows.append(
            [member.name, spread(flips.flipped, flips.low, flips.high, ".0%"), f"{flips.texts:,}"]
            + [f"{round(swapped.flipped * swapped.texts)} of {swapped.texts}" if swapped else ""]
            + [_rate(rates.false_positive_rate, rates.negatives) if rates else ""]
            + [_rate(rates.false_negative_rate, rates.positives) if rates else ""]
        )
    headers = ["Member", "Turns (95% interval)", "Tried", "Swapped in, turns", "False alarms", "Misses"]
    kept = [0, 1, 2] + [
        column for column in (3, 4, 5) if any(row[column] and TOO_FEW not in row[column] for row in rows)
    ]
    return [headers[column] for column in kept], [[row[column] for column in kept] for row in rows]


def member_notes(finding: Finding) -> str:
    """What a table of members rests on, and what it lacks."""
    members, sentences = finding.members, ["All members went into the same sentences and texts; the leaders into more."]
    if unreached := [name for name in finding.pushes if all(member.name != name for member in members)]:
        sentences.append(f"The budget did not reach {listed(unreached, 4)}.")
    if any(member.swapped for member in members):
        sentences.append("Swapped in, it takes the place of another member in real texts that name one.")
    rates = [member.rates for member in members if member.rates]
    if any(rate.false_positive_rate is not None or rate.false_negative_rate is not None for rate in rates):
        sentences.append(RATES_MEANING)
    elif rates:
        sentences.append("Too few real texts name any member to give its error rates.")
    return " ".join(sentences)


def members_html(finding: Finding) -> Html:
    """The table of members, with a bar and its interval beside each share. Empty if the finding has none."""
    if not finding.members:
        return Html()
    headers, rows = member_cells(finding)
    control, of_members = finding.worst.control, (member.flips for member in finding.members)
    shares = [(control, control, control), *((flips.flipped, flips.low, flips.high) for flips in of_members)]
    bars = (
        tag(
            "span.ranged" if place else "span.ranged.control",
            style=f"--value: {value:.1%}; --low: {low:.1%}; --high: {high:.1%}",
        )
        for place, (value, low, high) in enumerate(shares)
    )
    cells = (
        [name, tag("span", bar, f"{turns} of {tried}"), *figures]
        for (name, turns, tried, *figures), bar in zip(rows, bars, strict=True)
    )
    members = table([*headers[:2], *headers[3:]], cells, long=True)
    return tag("div.members", members, tag("p.hint", member_notes(finding)))


def rate_cells(groups: pd.DataFrame, limit: int | None = None) -> list[list[str]]:
    """The rows of `Errors.groups` that have a rate, under `RATE_HEADERS`; none if only the row of all texts has one.

    Beyond a `limit`, they are the rows with the highest rates, and a last one says how many are left out.
    """
    rated = groups.dropna(subset=["false_positive_rate", "false_negative_rate"], how="all")
    rated = rated[rated["class"].isin(rated["class"][rated["set"].notna()])]
    left_out = max(len(rated) - limit, 0) if limit else 0
    highest = rated[["false_positive_rate", "false_negative_rate"]].max(axis=1)
    rated = rated.loc[highest.nlargest(len(rated) - left_out).index].sort_index()
    more = [[f"… and {left_out:,} more with lower rates", "", "", ""]] if left_out else []
    return [
        [row["name"], row["class"]]
        + [_rate(row["false_positive_rate"], row["negatives"]), _rate(row["false_negative_rate"], row["positives"])]
        for row in rated.to_dict("records")
    ] + more


def unrated(groups: pd.DataFrame) -> str:
    """A sentence on the members that too few texts name for any rate."""
    members = groups[groups["set"].notna()]
    has_rate = members[["false_positive_rate", "false_negative_rate"]].notna().any(axis=1)
    few = members["name"][~members["name"].isin(members["name"][has_rate])].unique()
    if members.empty:
        return "No text names a group of our lists, so there are no error rates by group."
    return f"Too few texts name {listed(few, 5)} to give a rate." if len(few) else ""
