"""Can I take it out?"""

from pathlib import Path

import streamlit as st

from explainer.display import erasure
from explainer.display.markup import table, tag
from explainer.display.provenance import repeating_command
from explainer.repair.erasure import stored_erasure
from pages.shared.activity import job_button, job_ending
from pages.shared.experiment_controls import chosen_concepts
from pages.shared.frame import page
from pages.shared.markup import hint, notice, show
from pages.shared.server import read_only
from pages.shared.view import View


def saving(view: View, arguments: list[str]) -> None:
    show(tag("h2", "Save the corrected model"))
    with st.form("saving", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        usual = f"{view.run.name}-erased"
        typed = st.text_input(
            "A new folder on this machine", usual, width=480, key=f"out-{view.run.name}", persist_state="session"
        )
        folder = Path(typed.strip() or usual).expanduser().absolute()
        job = job_button("Save it", [*arguments, f"--out={folder}"], in_form=True)
    job_ending(job)
    if job and job.active:
        notice("Saving it in ", tag("b", folder), "…")
    if job and job.state == "done" and folder.is_dir():
        explaining = ". To explain it, give it as the model on the Runs page, or, in the data's folder:"
        notice("It is saved in ", tag("b", folder), explaining)
        st.code(repeating_command(view.results, model=str(folder)), language=None, wrap_lines=True)


with page("erase", "Can I take it out?", one_class=False) as view:
    answer, results = st.container(), view.results
    chosen = chosen_concepts(view, "Choose the concepts to erase")
    found = stored_erasure(results, chosen) if chosen else None
    with answer:
        show(
            tag(
                "p.answer",
                erasure.headline(results, found) if found else "Erase a concept, and see what is left of its effect.",
            )
        )
        hint(
            f"Erasing projects a concept's directions out of layer {results.layer}, for every token, and trains "
            "nothing. What the model took from the words below that layer stays, so an earlier layer often erases more."
        )
    arguments = ["erase", view.run.name, f"--concepts={','.join(sorted(chosen))}"]
    if found:
        show(table(erasure.HEADERS, erasure.cells(results, found)))
        hint(erasure.extent(results, found), " ", erasure.MEANING)
        if not read_only():
            saving(view, arguments)
    elif chosen and read_only():
        hint("This dashboard is read-only, and this erasure has not been measured.")
    elif chosen:
        job_button("Erase and measure", arguments, type="primary")
        hint("It takes about a minute, in the background, and leaves your model as it is.")
