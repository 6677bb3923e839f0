"""Erasing concepts, on the Repair page."""

import streamlit as st

from explainer.display import erasure, repair
from explainer.display.markup import table, tag
from explainer.display.provenance import repeating_command
from explainer.jobs import queue
from explainer.repair.erasure import stored_erasure
from pages.state.access import read_only
from pages.state.view import View
from pages.widgets.concept_choice import chosen_concepts
from pages.widgets.controls import pressed
from pages.widgets.jobs import job_state, saving_form
from pages.widgets.markup import hint, notice, show


def erasure_section(view: View) -> None:
    """Let the user choose concepts. Show their stored erasure, with a form to save it, or offer to measure it."""
    results = view.results
    hint(
        f"Erasing projects a concept's directions out of layer {results.layer}, and trains nothing. It is quicker than "
        "a repair, but leaves what the model took from the words below that layer, and only this package loads the "
        "result."
    )
    chosen = chosen_concepts(view, "Choose the concepts to erase")
    arguments = ["erase", view.run.name, f"--concepts={','.join(sorted(chosen))}"]
    if erased := stored_erasure(results, chosen) if chosen else None:
        show(
            tag("p.answer", erasure.headline(results, erased)),
            repair.figure(repair.erasure_bars(erased.turned)),
        )
        show(table(erasure.HEADERS, erasure.cells(results, erased)))
        hint(erasure.extent(results, erased), " ", erasure.MEANING)
        default = f"{view.run.name}-erased"
        if folder := saving_form("A new folder for the erased model", default, "Save it", arguments, "--out"):
            explaining = ". To explain it, give it as the model on the Runs page, or, in the data's folder:"
            notice("It is saved in ", tag("b", folder), explaining)
            st.code(repeating_command(results, model=str(folder)), language=None, wrap_lines=True)
    elif chosen and read_only():
        hint("This dashboard is read-only, and this erasure has not been measured.")
    elif chosen:
        job = queue.find(arguments)
        if pressed("Erase and measure", disabled=bool(job and job.active)):
            queue.start(arguments)
            st.rerun()
        job_state(job)
        hint("It takes about a minute, in the background, and leaves your model as it is.")
