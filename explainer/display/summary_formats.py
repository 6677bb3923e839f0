"""A run's summary as HTML, as Markdown, and as lines for a terminal."""

import re
from collections.abc import Iterator

from explainer.display.finding_cards import share_bars
from explainer.display.markup import Html, tag
from explainer.display.summary import Point, Summary

BAR_CHARACTERS = 10
_MARKDOWN = re.compile(r"[\\`*_\[\]<>&|~!$]")
_AUTOLINK = re.compile(r"(?i)[@#]|:(?=[/\w])|www")  # what a code host would make a mention, a link or an emoji of


def summary_html(summary: Summary, heading: str, pickable: bool = False) -> Html:
    """The summary under a title in the element `heading`. If `pickable`, a click on a suspect reports its id."""

    def point_html(point: Point) -> Html:
        grade = tag(f"span.suspect.{point.grade}", point.grade) if point.grade else ""
        text = tag("span", grade, " ", point.text, " ", tag("code", point.command) if point.command else "")
        if point.share is None:
            return tag("div.point", text)
        bars = [("", point.share, "edit"), *([(*point.control, "control")] if point.control else [])]
        if pickable and point.finding_id:
            return tag("button.point.barred", text, share_bars(bars), data_pick=point.finding_id)
        return tag("div.point.barred", text, share_bars(bars))

    answers = (
        part
        for title, points in summary.sections.items()
        for part in (tag("dt", title), tag("dd", *map(point_html, points)))
    )
    return tag("div.summary", tag(heading, summary.title), tag("p.hint", summary.about), tag("dl", *answers))


def summary_markdown(summary: Summary) -> str:
    """For a pull request or a model card. Users' text is escaped, so it makes no markup, link or mention."""

    def literal(text: str) -> str:
        escaped = _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))
        return _AUTOLINK.sub(r"\g<0><!-- -->", escaped)

    def item(point: Point) -> str:
        grade = f"**{point.grade.capitalize()}**" if point.grade else ""
        command = f"`{point.command}`" if point.command else ""
        return " ".join(filter(None, ["-", _bar(point), grade, literal(_with_control(point)), command]))

    blocks = [f"## {literal(summary.title)}", literal(summary.about)]
    for title, points in summary.sections.items():
        blocks += [f"### {title}", "\n".join(map(item, points))]
    return "\n\n".join(blocks) + "\n"


def summary_lines(summary: Summary) -> Iterator[str]:
    """For a terminal: a section's first plain point follows its heading, and each other has a line."""
    yield f"{summary.title}. {summary.about}"
    yield ""
    for title, (first, *others) in summary.sections.items():
        yield f"{title}: {'' if first.command else first.text}".rstrip()
        for point in [first, *others] if first.command else others:
            parts = [_bar(point), point.grade.upper(), _with_control(point), point.command]
            yield "  " + " ".join(filter(None, parts))


def _bar(point: Point) -> str:
    return "" if point.share is None else ("█" * round(BAR_CHARACTERS * point.share)).ljust(BAR_CHARACTERS, "░")


def _with_control(point: Point) -> str:
    return f"{point.text} With {point.control[0]}: {point.control[1]:.0%}." if point.control else point.text
