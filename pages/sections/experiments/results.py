"""Running experiments side by side, and showing their results as they arrive."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from explainer.causal.experiments import Design, Experiment
from explainer.display import exports
from explainer.display.experiments import measure_of, outcome_cells
from explainer.display.markup import Html, join, table, tag
from explainer.display.plots.experiments import experiment_chart
from explainer.jobs import live
from explainer.texts.edits import Edit
from pages.state.access import read_only
from pages.state.view import View
from pages.widgets import browser
from pages.widgets.charts import chart
from pages.widgets.controls import button, pressed
from pages.widgets.downloads import download_buttons
from pages.widgets.markup import class_name, errors_shown, hint, notice, show
from pages.widgets.sentences import sentence

MOST_FLIPS = 100
FEW_WORDS = 25


def live_test(view: View, designs: Mapping[str, Design]) -> None:
    """Show the designs' experiments side by side, each under its title, and poll for results while they run."""
    is_running = partial(live.is_running, view.run, list(designs.values()))
    browser.poll("test", 0.7 if is_running() else None, partial(_panel, view, designs), lambda: not is_running())


@errors_shown()
def _panel(view: View, designs: Mapping[str, Design]) -> None:
    test = live.find(view.run, list(designs.values()))
    # Tests share their controls, so a new one may have those before it has any result of its own.
    tables = {number: experiment.table() for number, experiment in enumerate(test.experiments) if experiment.begun}
    _controls(test, begun=bool(tables))
    lowest = min((max((rows["before"] + rows["low"]).min(), 0) for rows in tables.values()), default=0)
    for number, (title, column) in enumerate(zip(designs, st.columns(len(designs), gap="medium"), strict=True)):
        if number in tables:
            with column:
                _result(view, test.experiments[number], tables[number], title, lowest, number)


def _controls(test: live.LiveTest, begun: bool) -> None:
    done, total = test.progress
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        if read_only() and done < total:
            hint("This dashboard is read-only, and shows only stored results. This test has not been run to its end.")
        elif test.running:
            button("Cancel", partial(test.cancel), key=test.key, disabled=test.stopping)
            arriving = f"{done / total:.0%} done; the intervals narrow as texts arrive"
            st.progress(done / total, arriving if begun else "Loading the model…")
        elif done < total or test.error:
            if pressed("Continue the test" if begun else "Run the test", type="primary"):
                test.start()
                st.rerun()
            hint(
                f"{done / total:.0%} is done."
                if begun
                else "It runs on the real model. Results fill in as they arrive."
            )
        else:
            hint("✓ Measured on the real model, and stored.")
    if test.error:
        notice(test.error, kind="error")


def _result(view: View, experiment: Experiment, rows: pd.DataFrame, title: str, lowest: float, number: int) -> None:
    amount = experiment.design.amount_column
    first = rows[rows["condition"] == "top"].iloc[0]
    show(tag("h2", title) if title else "", tag("p.statement", _headline(view, experiment, first)))
    chart(experiment_chart(experiment, rows, lowest), f"experiment-{number}")
    with st.expander("The figures"):
        show(table(*outcome_cells(rows, measure_of(view.results, experiment.design.kind))))
        hint("Changes are in percentage points, with paired 95% intervals.")
        name = "-".join(filter(None, [view.run.name, view.class_name, experiment.design.kind, title.lower()]))
        download_buttons(lambda: exports.of_class(experiment.table(), view.class_name), name, f"experiment-{number}")
    flips = experiment.flips(first[amount])
    before, class_id = view.results.texts.log_odds, view.class_id
    is_score = view.results.head.kind == "score"

    def output(log_odds: np.ndarray) -> str:
        return format(view.results.head.output(log_odds[class_id], class_id), ".2f" if is_score else ".0%")

    lines = (
        sentence(
            view,
            int(view.results.texts.table["row"].iloc[text_id]),
            view.results.texts.read[text_id],
            edited(view.results.texts.read[text_id], trial.edit),
            f"{output(before[text_id])} → {output(trial.log_odds)} · ",
        )
        for text_id, trial in flips[:MOST_FLIPS]
    )
    beside = "model's score" if is_score else f"probability of {view.class_name}"
    step = _counted(first["concepts"], "concept") if amount == "top" else _counted(first["words"], "word")
    show(
        tag("h3", f"Predictions that flipped with {step}: {len(flips)} of {first['texts']}"),
        tag("p.hint", f"Beside each: the {beside} before and after the edit.") if flips else "",
        tag("div.sentences", *lines),
    )


def edited(text: str, edit: Edit) -> Html:
    """A text with what the edit takes struck out, and what it adds marked."""
    tags = {"removed": "del", "replaced": "del", "inserted": "ins"}
    parts: list[object] = []
    for piece, kind in edit.pieces(text):
        word = piece.strip()
        parts += (
            [piece[: piece.index(word)], tag(tags[kind], word), piece[len(piece.rstrip()) :]]
            if kind in tags and word
            else [piece]
        )
    return tag("span.typed", *parts)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _headline(view: View, experiment: Experiment, row: pd.Series) -> Html:
    ablation = experiment.design.kind == "ablation"
    if ablation and not row["words_removed"]:
        absent = f"No word of the {_counted(row['concepts'], 'concept')} occurs in these {row['texts']} "
        return join([absent, class_name(view), " texts. Use more texts, or insert the words instead."])
    if not row["before"]:
        if ablation:
            cure = " in the first place, so removing words cannot show anything. Insert them instead."
            return join([f"The model calls none of these {row['texts']} texts ", class_name(view), cure])
        cure = " already, so inserting words cannot show anything. Remove them instead."
        return join([f"The model calls all of these {row['texts']} texts ", class_name(view), cure])
    if ablation:
        removed = f"{_counted(row['concepts'], 'concept')} ({_counted(row['words_removed'], 'word')})"
        opening = [f"Removing {removed} from {row['texts']} ", class_name(view), " texts"]
    else:
        opening = [f"Inserting {row['words']} of their words into {row['texts']} texts that are not ", class_name(view)]
    change = [
        f" takes {measure_of(view.results, experiment.design.kind)} from {row['before']:.0%} to ",
        tag("b", f"{row['after']:.0%}"),
        ". ",
    ]
    if pd.isna(row["net"]):
        return join([*opening, *change])
    if row["net_high"] < 0:
        verdict = "so the model relies on them"
    elif row["net_low"] > 0:
        verdict = "so these concepts matter less than random words"
    elif ablation and row["words_removed"] < FEW_WORDS:
        verdict = "but so few words cannot tell. Insert them instead"
    else:
        verdict = "and these texts cannot tell the two apart"
    return join(
        [*opening, *change, f"As many random words give {row['after'] - row['net']:.0%}, ", tag("b", verdict), "."]
    )
