"""Training a model on the chosen file, for someone who has none."""

from dataclasses import asdict
from pathlib import Path

import streamlit as st

from explainer.core.settings import STAND_IN
from explainer.model.record import read_record
from explainer.pipeline.request import flags
from explainer.runs import workspace
from explainer.texts.reading import ReadOptions, Table
from pages.widgets.jobs import saving_form
from pages.widgets.markup import hint, notice


def trained_model(data: tuple[Path, ReadOptions, Table] | None) -> str:
    """Its folder, once it is trained."""
    if data is None or data[2].labels is None:
        hint("Training needs texts with labels. Choose such a file above.")
        return ""
    path, reading, table = data
    about = "A pretrained model: a Hugging Face hub id, or a folder. The default is small, quick and English."
    base = st.text_input("Start from", STAND_IN, help=about, width=420).strip() or STAND_IN
    options = {name.replace("_", "-"): value for name, value in asdict(reading).items() if name != "id_column"}
    arguments = ["train", *flags({"base": base, "data": path.absolute(), **options})]
    usual = str(workspace.home() / "models" / workspace.name_after(table.source))
    folder = saving_form("A new folder for the model", usual, "Train it", arguments, "--out", primary=True)
    if not (record := folder and read_record(folder)):
        hint("It learns from four fifths of the texts, and is tested on the rest. A few thousand take a few minutes.")
        return ""
    notice(f"It is trained, and gets {record['accuracy']:.0%} of {record['held_out_texts']:,} unseen texts right.")
    return str(folder)
