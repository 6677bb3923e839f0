"""One finding: its card with its words and sentences, and what can be done with it."""

from functools import partial
from itertools import groupby

import streamlit as st

from explainer.audit.rules import limit_for
from explainer.audit.tracing import stored_trace
from explainer.display import tracing
from explainer.display.finding_cards import card
from explainer.display.markup import Html, marked, table, tag
from explainer.display.plots.bars import groups_chart
from explainer.display.plots.style import class_colour
from explainer.display.plots.tracing import heads_chart, restored_chart
from explainer.findings.finding import Finding
from explainer.findings.kinds import KINDS
from explainer.findings.stored import annotate
from pages.state.access import read_only
from pages.state.url_state import change
from pages.state.view import View, open_cached
from pages.widgets.annotation import annotation_form
from pages.widgets.charts import chart, chart_for_slides
from pages.widgets.controls import button
from pages.widgets.jobs import job_button
from pages.widgets.markup import clickable, hint, show
from pages.widgets.sentences import sentence

EXAMPLES, MOST_WORDS = 2, 40


def finding_card(view: View, finding: Finding) -> None:
    results, class_name = view.results, view.run.classes[finding.class_id]
    of_class = {"class": class_name}
    with st.container(horizontal=True):
        to_repair = view.link("repair", findings=finding.id, concepts=",".join(finding.concepts) or None)
        button("Repair it", to_repair, icon=":material/build:", type="primary" if finding.suspect else "secondary")
        if proposed := limit_for(finding):
            limits = {
                "max_effect": None,
                "max_flipped": None,
                "max_lost": None,
                f"max_{proposed[0]}": f"{proposed[1]:g}",
            }
            button(
                "Make a CI rule", view.link("check", **of_class, words_of=finding.id, **limits), icon=":material/rule:"
            )
        if finding.concepts:
            same_class = results.concepts.table["class_id"][finding.concepts[0]] == finding.class_id
            where = of_class | {"concept": finding.concepts[0], "found_in": None if same_class else "all"}
            button("Open its concept", view.link("concepts", **where), icon=":material/format_list_numbered:")
        if not read_only():
            if finding.reasons:
                dismiss = partial(_set_dismissed, view.run.name, finding.id, not finding.dismissed)
                button("Suspect it again" if finding.dismissed else "Dismiss", dismiss)
            with st.popover("Rename or note", icon=":material/edit:", key=f"note-{finding.id}"):
                annotation_form(results, finding.id, finding.name, (finding.given_name or finding.name, finding.note))
    clickable(
        card(finding, view.run.classes, *_words_and_sentences(view, finding), examples=EXAMPLES), "card", reveal=True
    )
    if finding.members:
        chart_for_slides(partial(groups_chart, finding, class_name), f"{view.run.name}-groups")
    if view.results.task.capabilities.has_gradients:
        _show_trace(view, finding)


def _set_dismissed(run: str, finding_id: str, dismissed: bool) -> None:
    annotate(open_cached(run).results, finding_id, None, None, dismissed)
    change(run=run, finding=finding_id)  # it moves in the list, and stays selected


def _show_trace(view: View, finding: Finding) -> None:
    if trace := stored_trace(view.results, finding):
        colour = class_colour(finding.class_id)
        show(tag("h2", "Where it lives"), tag("p.statement", tracing.headline(trace)))
        hint(tracing.advice(trace, view.run.layer))
        chart(heads_chart(trace, colour), "heads")
        chart(restored_chart(trace, colour), "restored")
        show(table(tracing.HEADERS, tracing.cells(trace)), tag("p.hint", tracing.MEANING))
    else:
        meaning = "Find the attention heads and neurons that carry it. It takes about half a minute."
        job_button("Trace where it lives", ["trace", view.run.name, f"--finding={finding.id}"], help=meaning)


def _words_and_sentences(view: View, finding: Finding) -> list[Html]:
    words = [tag("span", word, tag("span.faint", f" {count}")) for word, count in finding.words.items()]
    parts = [tag("div.words", *words[:MOST_WORDS])] if words and KINDS[finding.kind].from_texts else []
    texts, lines = view.results.texts, []
    for text_id, places in groupby(finding.quoted, key=lambda place: place[0]):
        text = texts.read[text_id]
        lines.append(
            sentence(view, int(texts.table["row"].iloc[text_id]), text, marked(text, [place[1:] for place in places]))
        )
    some = tag("span.faint", f" {len(lines)} of {finding.texts:,}" if len(lines) < finding.texts else "")
    return [*parts, tag("h3", "Sentences that hold it", some), tag("div.sentences", *lines)] if lines else parts
