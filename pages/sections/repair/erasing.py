"""Erasing concepts, on the Repair page."""

import streamlit as st

from explainer.display import erasure, repair
from explainer.display.markup import table, tag
from explainer.display.provenance import repeating_command
from explainer.repair.erasure import stored_erasure
from pages.state.access import read_only
from pages.state.view import View
from pages.widgets.concept_choice import chosen_concepts
from pages.widgets.jobs import job_button, saving_form
from pages.widgets.markup import hint, notice, show


def erasing(view: View) -> None:
    results = view.results
    hint(
        f"Erasing projects a concept's directions out of layer {results.layer}, and trains nothing. It is quicker than "
        "a repair, but leaves what the model took from the words below that layer, and only this package loads the "
        "result."
    )
    chosen = chosen_concepts(view, "Choose the concepts to erase")
    arguments = ["erase", view.run.name, f"--concepts={','.join(sorted(chosen))}"]
    if found := stored_erasure(results, chosen) if chosen else None:
        show(
            tag("p.answer", erasure.headline(results, found)), repair.figure(repair.erasure_bars(found.flips.dropna()))
        )
        show(table(erasure.HEADERS, erasure.cells(results, found)))
        hint(erasure.extent(results, found), " ", erasure.MEANING)
        usual = f"{view.run.name}-erased"
        if folder := saving_form("A new folder for the erased model", usual, "Save it", arguments, "--out"):
            explaining = ". To explain it, give it as the model on the Runs page, or, in the data's folder:"
            notice("It is saved in ", tag("b", folder), explaining)
            st.code(repeating_command(results, model=str(folder)), language=None, wrap_lines=True)
    elif chosen and read_only():
        hint("This dashboard is read-only, and this erasure has not been measured.")
    elif chosen:
        job_button("Erase and measure", arguments)
        hint("It takes about a minute, in the background, and leaves your model as it is.")
