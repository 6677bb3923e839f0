"""The Text page: which concepts decide the prediction for one text."""

from functools import lru_cache, partial

import numpy as np
import pandas as pd
import streamlit as st

from explainer.audit.prediction import Prediction, stored_text
from explainer.core.errors import ExplainerError, shortened
from explainer.display import prediction
from explainer.display.markup import Html, marked, tag
from explainer.display.plots.style import GREY, class_colour
from explainer.jobs import live
from explainer.run import Run
from explainer.texts.pairs import halves, joined
from pages.shell.frame import choose_class, page
from pages.state.access import read_only
from pages.state.url_state import change, parameter
from pages.state.view import View
from pages.widgets.controls import pressed
from pages.widgets.markup import clickable, hint, notice, show, signed_bar
from pages.widgets.sentences import sentence


def chosen_text(view: View) -> int | None:
    """The id of the text in the URL state, or else of one that holds the selected concept. None for a typed text."""
    results, row = view.results, parameter("row")
    if row is None and parameter("text") is not None:
        return None
    if row is None:
        return min(results.concepts.holdings(view.selected), default=0) if view.has_concepts else 0
    text_ids = np.flatnonzero(results.texts.table["row"].astype(str) == row)
    if not len(text_ids):
        raise ExplainerError(f"This run has no text from row {row!r}. Open the page again from the sidebar.")
    return int(text_ids[0])


@lru_cache(maxsize=32)
def cached_explanation(run: Run, _stamp: object, text: str, class_name: str | None) -> Prediction:
    """Explain a text for a class, or for the predicted one. `_stamp` keys the cache on the run's stored results."""
    with live.using(run.model):
        return run.explain_text(text, class_name=class_name)


def colour(explanation: Prediction, row: int) -> str:
    return f"--class: {class_colour(row) if explanation.concepts['concept'][row] else GREY}"


def coloured(explanation: Prediction) -> Html:
    parts: list[object] = []
    for piece, row in prediction.pieces(explanation):
        if row is None:
            parts.append(piece)
        elif explanation.concepts["concept"][row]:
            parts += [
                tag("mark", piece, title=explanation.concepts["concept"][row], style=colour(explanation, row)),
                tag("sup", row + 1),
            ]
        else:
            parts.append(tag("mark.loose", piece, title="In no concept"))
    cut = " … The model read no further." if explanation.read_to < len(explanation.text) else ""
    return tag("div.card.reading", tag("span.typed", *parts), tag("span.faint", cut))


def concept_rows(explanation: Prediction) -> Html:
    largest = explanation.concepts["removal_effect"].abs().max()
    rows = []
    for row in explanation.concepts.itertuples():
        figures = [tag("span")] * 3
        if pd.notna(row.removal_effect):
            after = tag(
                "span.number",
                tag("b", "flips · ") if row.flips else "",
                prediction.output(explanation, row.probability),
            )
            figures = [signed_bar(row.removal_effect, largest), tag("span.number", f"{row.removal_effect:+.2f}"), after]
        cells = [
            tag("span.faint.number", row.Index + 1),
            tag("span.name", ", ".join(dict.fromkeys(row.words))),
            tag("span.name", tag("span.chip", row.concept)) if row.concept else tag("span.faint", "in no concept"),
        ]
        rows.append(
            tag(
                "button.row.why" if row.concept else "div.row.why",
                *cells,
                *figures,
                data_pick=row.concept and row.id,
                style=colour(explanation, row.Index),
            )
        )
    heads = [tag("span"), tag("span", "Words"), tag("span", "Concept"), tag("span", "Removal")]
    heads += [tag("span"), tag("span.number", f"{shortened(explanation.class_name, 10)} without")]
    return tag("div", tag("div.heads.why", *heads), *rows)


def open_concept(view: View, concept_id: str) -> None:
    same_class = view.results.concepts.table["class_id"][concept_id] == view.class_id
    view.link("concepts", concept=concept_id, found_in=None if same_class else "all")()


with page("text", "", one_class=False) as view:
    choose_class(view, "Why this prediction?")
    results, text_id = view.results, chosen_text(view)
    text = (parameter("text") or "") if text_id is None else results.texts.table["text"][text_id]
    if not read_only():
        with st.form("text", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            if results.task.pairs:
                labels = zip(("First text", "Second text"), halves(text), strict=True)
                typed = joined(*(st.text_area(label, side, height="content") for label, side in labels))
            else:
                typed = st.text_area("Your text", text, height="content", label_visibility="collapsed")
            if pressed("Explain", in_form=True, type="primary") and typed.strip() and typed != text:
                with st.spinner("Asking the model…"):
                    predicted = cached_explanation(view.run, results.extras.stamp(), typed, None).class_name
                change(text=typed, row=None, **{"class": predicted})
                st.rerun()

    explanation = None
    why_not: object = "This dashboard is read-only and runs no model, so it cannot measure what each concept does."
    if not read_only():
        try:
            with st.spinner("Asking the model…"):
                explanation = cached_explanation(view.run, results.extras.stamp(), text, view.class_name)
        except ExplainerError as error:
            why_not = error
    if explanation is None:
        notice(why_not, kind="warning")
        if text_id is None:
            st.stop()
        explanation = stored_text(results, text_id, view.class_id)

    show(tag("p.answer", prediction.headline(explanation)))
    if text_id is not None:
        label = ", ".join(np.array(results.classes)[results.texts.labels[text_id]]) or "none"
        hint(
            f"Row {results.texts.table['row'][text_id]} of the data.",
            f" Its label is {label}." if results.meta.labelled else "",
        )
    show(coloured(explanation))
    show(tag("p.statement", prediction.smallest_edit(explanation)))
    if explanation.concepts.empty:
        notice(prediction.NO_WORDS)
    else:
        clickable(concept_rows(explanation), "why", partial(open_concept, view))
    hint(prediction.MEANING, " Click a concept to open it.")
    if similar := explanation.similar.to_dict("records"):
        lines = (
            sentence(view, row["row"], row["text"], marked(row["text"], []), f"{prediction.similar_note(row)} · ")
            for row in similar
        )
        show(tag("h2", "Similar texts"), tag("p.hint", prediction.SIMILAR_MEANING), *lines)
