"""A finding as HTML, for the dashboard and the report."""

import math
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path

import regex

from explainer.causal.examples import Example
from explainer.display import findings
from explainer.display.groups import members_html
from explainer.display.markup import Html, join, marked, tag
from explainer.display.plots.style import class_colour
from explainer.findings.finding import Finding

STYLE = Path(__file__).with_name("findings.css").read_text(encoding="utf-8")

Bar = tuple[str, float, str]  # label, share, and style


def status(finding: Finding) -> Html:
    if finding.suspect:
        return tag(f"span.suspect.{finding.severity}", f"suspect, {finding.severity}")
    if finding.reasons:
        return tag("span.dismissed", "dismissed")
    return Html() if finding.verdict == "confirmed" else tag("span.dismissed", finding.verdict)


def bars_of(finding: Finding) -> list[Bar]:
    """The share of texts that the finding's sentence leads with, and that of its control."""
    worst, removal = finding.worst, finding.removal
    if finding.is_mainly_needed and removal and removal.lost is not None:
        return [("deleting it", removal.lost, "edit"), ("other words", removal.control_lost, "control")]
    return [("this edit", worst.flipped, "edit"), (findings.control_of(finding), worst.control, "control")]


def bars(finding: Finding) -> Html:
    return share_bars(bars_of(finding))


def share_bars(shares: Sequence[Bar]) -> Html:
    def bar(label: str, share: float, kind: str) -> Html:
        known = not math.isnan(share)  # no text could flip
        filled = tag("span.track", tag(f"i.{kind}", style=f"width: {share if known else 0:.1%}"))
        return join([tag("span", label), filled, tag("b", f"{share:.0%}" if known else "–")])

    return tag("span.flips", *(bar(*share) for share in shares))


def differing(before: str, after: str) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """In each of two texts, the (start, end) of the words that the other lacks."""
    old, new = ([*regex.finditer(r"\p{Han}|[\w--\p{Han}]+|\S", text, regex.V1)] for text in (before, after))
    steps = SequenceMatcher(
        None, [match[0] for match in old], [match[0] for match in new], autojunk=False
    ).get_opcodes()
    changes = [step[1:] for step in steps if step[0] != "equal"]
    return (
        [(old[a].start(), old[b - 1].end()) for a, b, _, _ in changes if a < b],
        [(new[a].start(), new[b - 1].end()) for _, _, a, b in changes if a < b],
    )


def before_and_after(examples: Sequence[Example], class_name: str) -> Html:
    def pair(example: Example) -> Html:
        taken, added = differing(example.before, example.after)
        sides = (
            ("before", example.before, taken, example.probability_before),
            ("after", example.after, added, example.probability_after),
        )
        lines = (
            join(
                [
                    tag("span.when", when),
                    marked(text, places),
                    tag("span.when", findings.output(share, class_name, example.of_score)),
                ]
            )
            for when, text, places, share in sides
        )
        return tag("div.example", *lines, title="Not from the data" if example.row is None else f"Row {example.row}")

    return join(map(pair, examples))


def card(finding: Finding, classes: Sequence[str], *footer: object, examples: int, lead: str = "") -> Html:
    """Return a finding's card, with at most `examples` examples and with `footer` at its end."""
    class_name = classes[finding.class_id]
    return tag(
        "div.card.finding",
        tag(
            "h3.title",
            findings.name_of(finding),
            " ",
            status(finding),
            " ",
            tag("span.id", finding.kind, " ", finding.id),
        ),
        tag("p", tag("b", lead)) if lead else "",
        tag("p.statement", findings.sentence(finding, classes)),
        bars(finding),
        *(tag("p.reason", reason) for reason in findings.reasons(finding, class_name)),
        tag("p.note", finding.note) if finding.note else "",
        before_and_after(finding.examples[:examples], class_name),
        members_html(finding),
        tag("p.hint", findings.figures(finding, classes)),
        *footer,
        style=f"--class: {class_colour(finding.class_id)}",
    )
