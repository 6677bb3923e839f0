"""Why this prediction?"""

from functools import lru_cache

import numpy as np
import pandas as pd
import streamlit as st

from explainer.audit.prediction import Prediction, stored_text
from explainer.core.errors import ExplainerError, shortened
from explainer.display import prediction
from explainer.display.figures import percent
from explainer.display.markup import Html, tag
from explainer.display.plots.style import GREY, class_colour
from explainer.jobs import live
from explainer.run import Run
from explainer.texts.pairs import halves, joined
from pages.shell.frame import choose_class, page
from pages.state.access import read_only
from pages.state.url_state import asked
from pages.state.view import View, change, go
from pages.widgets.markup import clickable, hint, notice, show, signed_bar


def chosen_text(view: View) -> int | None:
    """The run's text that the address names, or at first one that holds the selected concept."""
    results, row = view.results, asked("row")
    if row is None and asked("text") is not None:
        return None
    if row is None:
        return min(results.concepts.holdings(view.selected), default=0) if view.has_concepts else 0
    found = np.flatnonzero(results.texts.table["row"].astype(str) == row)
    if not len(found):
        raise ExplainerError(f"This run has no text from row {row!r}. Open the page again from the sidebar.")
    return int(found[0])


@lru_cache(maxsize=32)
def explained(run: Run, _stamp: object, text: str, class_name: str | None) -> Prediction:
    with live.using(run.model):
        return run.explain_text(text, class_name=class_name)


def colour(found: Prediction, row: int) -> str:
    return f"--class: {class_colour(row) if found.concepts['id'][row] else GREY}"


def coloured(found: Prediction) -> Html:
    parts: list[object] = []
    for piece, row in prediction.pieces(found):
        if row is None:
            parts.append(piece)
        elif found.concepts["id"][row]:
            parts += [
                tag("mark", piece, title=found.concepts["name"][row], style=colour(found, row)),
                tag("sup", row + 1),
            ]
        else:
            parts.append(tag("mark.loose", piece, title="In no concept"))
    cut = " … The model read no further." if found.read_to < len(found.text) else ""
    return tag("div.card.reading", tag("span.typed", *parts), tag("span.faint", cut))


def concept_rows(found: Prediction) -> Html:
    largest = found.concepts["removal_effect"].abs().max()
    rows = []
    for row in found.concepts.itertuples():
        figures = [tag("span")] * 3
        if pd.notna(row.removal_effect):
            after = tag("span.number", tag("b", "flips · ") if row.flips else "", percent(row.probability))
            figures = [signed_bar(row.removal_effect, largest), tag("span.number", f"{row.removal_effect:+.2f}"), after]
        cells = [
            tag("span.faint.number", row.Index + 1),
            tag("span.name", ", ".join(dict.fromkeys(row.words))),
            tag("span.name", tag("span.chip", row.name)) if row.id else tag("span.faint", "in no concept"),
        ]
        rows.append(
            tag(
                "button.row.why" if row.id else "div.row.why",
                *cells,
                *figures,
                data_pick=row.id,
                style=colour(found, row.Index),
            )
        )
    heads = [tag("span"), tag("span", "Words"), tag("span", "Concept"), tag("span", "Removal")]
    heads += [tag("span"), tag("span.number", f"{shortened(found.class_name, 10)} without")]
    return tag("div", tag("div.heads.why", *heads), *rows)


with page("text", "", one_class=False) as view:
    choose_class(view, "Why this prediction?")
    results, text_id = view.results, chosen_text(view)
    text = (asked("text") or "") if text_id is None else results.texts.table["text"][text_id]
    if not read_only():
        with st.form("text", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            if results.task.pairs:
                labels = zip(("First text", "Second text"), halves(text), strict=True)
                typed = joined(*(st.text_area(label, side, height="content") for label, side in labels))
            else:
                typed = st.text_area("Your text", text, height="content", label_visibility="collapsed")
            if st.form_submit_button("Explain", type="primary") and typed.strip() and typed != text:
                with st.spinner("Asking the model…"):
                    predicted = explained(view.run, results.extras.stamp(), typed, None).class_name
                change(text=typed, row=None, **{"class": predicted})
                st.rerun()

    found = None
    why_not: object = "This dashboard is read-only and runs no model, so it cannot measure what each concept does."
    if not read_only():
        try:
            with st.spinner("Asking the model…"):
                found = explained(view.run, results.extras.stamp(), text, view.class_name)
        except ExplainerError as error:
            why_not = error
    if found is None:
        notice(why_not, kind="warning")
        if text_id is None:
            st.stop()
        found = stored_text(results, text_id, view.class_id)

    show(tag("p.answer", prediction.headline(found)))
    if text_id is not None:
        label = ", ".join(np.array(results.classes)[results.texts.labels[text_id]]) or "none"
        hint(
            f"Row {results.texts.table['row'][text_id]} of the data.", f" Its label is {label}." * results.meta.labelled
        )
    show(coloured(found))
    if found.concepts.empty:
        notice(prediction.NO_WORDS)
    elif picked := clickable(concept_rows(found), "why"):
        owner = found.concepts.set_index("id")["found_in"][picked]
        go("concepts", concept=picked, found_in=None if owner == view.class_name else "all")
    hint(prediction.MEANING, " Click a concept to open it.")
