"""Training a model on the chosen file, for someone who has none."""

from dataclasses import asdict
from pathlib import Path

import streamlit as st

from explainer.core.settings import STAND_IN
from explainer.jobs import queue
from explainer.model.record import read_record
from explainer.pipeline.request import flags
from explainer.runs import workspace
from explainer.texts.reading import ReadOptions, Table
from pages.widgets.controls import pressed, typed_path
from pages.widgets.jobs import path_box, show_saving
from pages.widgets.markup import errors_shown, hint, notice


def trained_model(data: tuple[Path, ReadOptions, Table] | None) -> str:
    """A form that trains a model. Gives the model's folder once that is done, and until then an empty string."""
    if data is None or data[2].labels is None:
        hint("Training needs texts with labels. Choose such a file above.")
        return ""
    path, reading, table = data
    options = {
        name.replace("_", "-"): value
        for name, value in asdict(reading).items()
        if name not in ("id_column", "slice_column")
    }
    arguments = ["train", *flags({"data": path.absolute(), **options})]
    job = queue.latest(arguments, "--out")
    default = str(workspace.home() / "models" / workspace.name_after(table.source))
    with st.form(f"training-{default}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        about = "A pretrained model: a Hugging Face hub id, or a folder. The default is small, quick and English."
        base = st.text_input(
            "Start from", job.option("--base") if job else STAND_IN, help=about, width=380, key=f"base-{default}"
        )
        typed = path_box("A new folder for the model", job.option("--out") if job else default, default)
        submitted = pressed("Train it", in_form=True, type="primary")
    if submitted:
        with errors_shown():
            base = str(typed_path(base)) if base.startswith("~") else base.strip() or STAND_IN
            queue.start([*arguments, *flags({"base": base, "out": typed_path(typed).absolute()})])
            st.rerun()
    folder = show_saving(job, "--out")
    if not (record := folder and read_record(folder)):
        hint("It learns from four fifths of the texts, and is tested on the rest. A few thousand take a few minutes.")
        return ""
    notice(f"It is trained, and gets {record['accuracy']:.0%} of {record['held_out_texts']:,} unseen texts right.")
    return str(folder)
