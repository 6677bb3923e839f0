"""One finding: its card with its words and sentences, and what can be done with it."""

from itertools import groupby

import streamlit as st

from explainer.audit.tracing import stored_trace
from explainer.display import tracing
from explainer.display.finding_cards import card
from explainer.display.markup import Html, marked, table, tag
from explainer.display.plots.style import class_colour
from explainer.display.plots.tracing import heads_chart, restored_chart
from explainer.findings.stored import Finding, annotate
from pages.state.access import read_only
from pages.state.view import View, go
from pages.widgets.annotation import annotation_form
from pages.widgets.charts import chart
from pages.widgets.jobs import job_button
from pages.widgets.markup import hint, show
from pages.widgets.sentences import sentence

EXAMPLES, MOST_WORDS = 2, 40


def finding_card(view: View, finding: Finding) -> None:
    of_class = {"class": (name := view.run.classes[finding.class_id])}
    with st.container(horizontal=True):
        if st.button("Repair it", icon=":material/build:", type="primary" if finding.suspect else "secondary"):
            go("erase", findings=finding.id, concepts=",".join(finding.concepts) or None)
        if st.button("Make a CI rule", icon=":material/rule:"):
            go("check", **of_class, words_of=finding.id, max_effect=None, max_flipped="0.1")
        if finding.concepts and st.button("Open its concept", icon=":material/format_list_numbered:"):
            own = view.results.concepts.table["class_id"][finding.concepts[0]] == finding.class_id
            go("concepts", **of_class, concept=finding.concepts[0], found_in=None if own else "all")
        if not read_only():
            if finding.reasons and st.button(
                "Suspect it again" if finding.dismissed else "Dismiss", key=f"dismiss-{finding.id}-{finding.dismissed}"
            ):
                annotate(view.results, finding.id, None, None, not finding.dismissed)
                go("findings", finding=finding.id)
            with st.popover("Rename or note", icon=":material/edit:"):
                annotation_form(
                    view.results, finding.id, finding.name, (finding.given_name or finding.name, finding.note)
                )
    show(card(finding, name, *_words_and_sentences(view, finding), examples=EXAMPLES))
    if not view.results.task.is_function:
        _where_it_lives(view, finding)


def _where_it_lives(view: View, finding: Finding) -> None:
    if found := stored_trace(view.results, finding):
        colour = class_colour(finding.class_id)
        show(tag("h2", "Where it lives"), tag("p.statement", tracing.headline(found)))
        hint(tracing.advice(found, view.run.layer))
        chart(heads_chart(found, colour), "heads")
        chart(restored_chart(found, colour), "restored")
        show(table(tracing.HEADERS, tracing.cells(found)), tag("p.hint", tracing.MEANING))
    else:
        meaning = "Find the attention heads and neurons that carry it. It takes about half a minute."
        job_button("Trace where it lives", ["trace", view.run.name, f"--finding={finding.id}"], help=meaning)


def _words_and_sentences(view: View, finding: Finding) -> list[Html]:
    counted = finding.kind != "identity"
    words = [tag("span", word, tag("span.faint", f" {count}" * counted)) for word, count in finding.words.items()]
    parts = [tag("div.words", *words[:MOST_WORDS])] if words else []
    texts, lines = view.results.texts, []
    for text_id, places in groupby(finding.quoted, key=lambda place: place[0]):
        text = texts.read[text_id]
        lines.append(
            sentence(view, int(texts.table["row"].iloc[text_id]), text, marked(text, [one[1:] for one in places]))
        )
    some = tag("span.faint", f" {len(lines)} of {finding.texts:,}" * (len(lines) < finding.texts))
    return parts + [tag("h3", "Sentences that hold it", some), tag("div.sentences", *lines)] * bool(lines)
