"""A sentence of the user's own: take concepts out or put them in, and watch the probabilities."""

import numpy as np
import streamlit as st

from explainer.audit.prediction import concept_edit, read_text
from explainer.concepts.membership import NO_CONCEPT
from explainer.core.heads import probability
from explainer.display.markup import Html, join, tag
from explainer.display.plots.style import class_colour
from explainer.jobs import live
from explainer.texts.pairs import joined
from pages.sections.experiments.results import edited
from pages.state.view import View
from pages.widgets.concept_choice import concept_labels
from pages.widgets.controls import text_field
from pages.widgets.markup import hint, show
from pages.widgets.sentences import text_url

MOST_CLASSES = 8


def sandbox(view: View) -> None:
    results, labels = view.results, concept_labels(view)
    hint(
        f"Type any sentence. Its words join the nearest concepts found in {view.class_name}, where one is near enough."
    )
    example = results.concepts.occurrences(view.selected)["text"][0][: None if results.task.pairs else 300]
    typed = text_field("Your sentence", "sentence", placeholder="Type a sentence, and press Enter")
    if results.task.pairs and (second := text_field("Its second text", "pair")).strip() + typed.strip():
        typed = joined(typed, second)
    with st.spinner("Asking the model…"), live.using(view.run.model):
        sentence = read_text(results, view.run.model, typed.strip() or example)

    present = {concept_id for _, concept_id in sentence.concepts(results, [view.class_id])} - {NO_CONCEPT}
    left, right = st.columns(2)
    remove = left.multiselect(
        "Remove a concept",
        [key for key in labels if key in present],
        format_func=labels.__getitem__,
        placeholder=f"The sentence holds {len(present)}",
        select_all=False,
    )
    insert = right.multiselect(
        "Insert a concept", list(labels), format_func=labels.__getitem__, placeholder="Any", select_all=False
    )
    edit = concept_edit(results, sentence, view.class_id, remove, insert)
    with live.using(view.run.model):
        after = view.run.model.log_odds([edit.apply(sentence.read)])[0] if edit.words else sentence.log_odds

    show(
        tag(
            "div.card",
            "" if typed.strip() else tag("p.hint", "Until you type one, a text from the data:"),
            tag("p.answer", edited(sentence.read, edit)),
            tag("a.faint", "Why this prediction?", href=text_url(view, None, edit.apply(sentence.read))),
            _outputs(view, sentence.log_odds, after, bool(edit.words)),
        )
    )


def _outputs(view: View, before: np.ndarray, after: np.ndarray, changed: bool) -> Html:
    """From the log-odds: the score, or a bar for each likely class with a mark where it stood before the edit."""
    if (head := view.results.head).kind == "score":
        old, new = (f"{head.output(log_odds[1], 1):.2f}" for log_odds in (before, after))
        return tag("p.statement", "Score: ", f"{old} → " if changed else "", tag("b", new))
    before, after = probability(before), probability(after)
    shown = sorted({view.class_id, *np.argsort(-np.maximum(before, after))[:MOST_CLASSES].tolist()})
    rows = (
        join(
            [
                tag("span", view.results.classes[class_id]),
                tag(
                    "span.bar",
                    style=f"--class: {class_colour(class_id)}; --value: {after[class_id]:.1%}; "
                    f"--mark: {before[class_id]:.1%}",
                ),
                tag("span.number", f"{before[class_id]:.1%} → " if changed else "", tag("b", f"{after[class_id]:.1%}")),
            ]
        )
        for class_id in shown
    )
    return tag("div.odds", *rows)
