"""The Layers page: at which layer a concept forms, and where the ranking is most faithful."""

import json

import pandas as pd
import streamlit as st

from explainer.display.markup import Html, listing, tag
from explainer.display.quality import FAITHFULNESS_MEANING, LAYERS_MEANING, METHOD_NAMES
from explainer.evaluation import faithfulness, layer_choice
from explainer.runs import siblings
from explainer.runs.ranking import rank
from explainer.runs.results import Results
from pages.shell.frame import page
from pages.state.view import View, open_cached
from pages.widgets.concept_choice import concept_menu
from pages.widgets.jobs import job_button
from pages.widgets.markup import class_name, clickable, hint, notice, show

NEAR_TIE = 0.1  # in top-ten share + ρ: about one standard error of a ρ from 50 concepts
OTHER_FIGURES = (
    "The Quality page takes all of a layer's verified concepts, on more texts, so its figures differ a little."
)


def bar(share: float, mark: float | None = None) -> Html:
    """A bar that is filled up to `share`, from 0 to 1, with a tick at `mark`."""
    style = f"--value: {min(max(share, 0), 1):.0%}; --mark: {mark or 0:.0%}"
    return tag("span.bar" if mark else "span.bar.plain", style=style)


def layer_rows(view: View, method: str, heads: list[str], rows: list[Html], kind: str) -> None:
    """A table with a row for each layer. A click on one opens that layer's run."""
    titles = tag(f"div.heads.{kind}", *(tag("span", head) for head in heads))

    def open_run(picked: str) -> None:
        run, concept_id = json.loads(picked)
        view.link("concepts", run=run, method=method, concept=concept_id)()

    clickable(tag("div", titles, *rows), kind, open_run)


def follow_concept(view: View, layers: dict[int, Results], method: str) -> None:
    matches = {layer: siblings.match(view.results, view.selected, run) for layer, run in layers.items()}
    first, name = siblings.formed_at(matches, view.run.layer), view.ranking.table.loc[view.selected, "name"]
    lower = max((layer for layer in layers if layer < first), default=None)
    if lower is None:
        when = f" is there from layer {first}, the lowest explained."
    else:
        when = f" forms at layer {first}." if lower == first - 1 else f" forms after layer {lower}, by layer {first}."
    show(
        tag("p.answer", tag("span.chip", name), when),
        tag(
            "p.hint",
            "Each row is the concept of that layer that overlaps most with this one: of the word occurrences in "
            f"either, the share that is in both. From {siblings.FORMED:.0%} it counts as the same concept. Its rank "
            f"and score are for {view.class_name}, at the layer's default threshold. Click a row to open it.",
        ),
    )
    concept_menu(view, width=420)
    rows = []
    for layer, closest in matches.items():
        cells = [tag("span.faint", "Its words are outliers here"), *[tag("span")] * 4]
        if closest.concept_id is not None:
            table = rank(layers[layer], view.class_id, method=method, found_in=view.found_in).table
            row, place = table.loc[closest.concept_id], table.index.get_loc(closest.concept_id) + 1
            figures = (f"{closest.overlap:.0%}", f"{place} of {len(table)}", f"{row['tcav']:.2f}")
            cells = [
                tag("span.name", row["name"]),
                bar(closest.overlap, siblings.FORMED),
                *(tag("span", text) for text in figures),
            ]
        pick, current = (
            json.dumps([layers[layer].folder.name, closest.concept_id]),
            str(layer == view.run.layer).lower(),
        )
        rows.append(tag("button.row.life", tag("span", layer), *cells, data_pick=pick, aria_pressed=current))
    layer_rows(view, method, ["Layer", "Closest concept", "Overlap", "", "Rank", "Score"], rows, "life")


def near_ties(table: pd.DataFrame) -> str:
    """A sentence on the layers that the test cannot tell from the best one."""
    total = table["top_ten_share"] + table["rho"]
    near = table["layer"][~table["best"] & (total >= total[table["best"]].item() - NEAR_TIE)].tolist()
    if not near:
        return ""
    return f" Layer {near[0]} is about as good." if len(near) == 1 else f" Layers {listing(near)} are about as good."


def best_layer(view: View, layers: dict[int, Results], method: str) -> None:
    table = layer_choice.layer_table(list(layers.values()), view.class_id, method)
    untested = bool(((table["tested"] == 0) & (table["concepts"] > 0)).any())
    if untested:
        answer = [
            f"The layers' rankings by “{METHOD_NAMES[method]}” for ",
            class_name(view),
            " have not all been tested on the model yet.",
        ]
    elif table["best"].any():
        answer = [
            f"By “{METHOD_NAMES[method]}”, the ranking for ",
            class_name(view),
            f" is most faithful at layer {table['layer'][table['best']].item()}.",
            near_ties(table),
        ]
    else:
        answer = [
            f"No layer has {faithfulness.MIN_TESTED} concepts for ",
            class_name(view),
            " whose top ten beat neutral words.",
        ]
    show(tag("p.answer", *answer), tag("p.hint", LAYERS_MEANING, " ", FAITHFULNESS_MEANING, " ", OTHER_FIGURES))
    if untested:
        job_button(
            "Test every layer",
            ["layers", view.run.name, f"--class={view.class_name}", f"--method={method}"],
            icon=":material/verified:",
        )
    rows = [
        tag(
            "button.row.tested",
            tag("span", row.layer),
            tag("span", f"{row.effect:+.2f} ({row.low:+.2f} to {row.high:+.2f})"),
            *(cell for value in (row.top_ten_share, row.rho) for cell in bar_and_value(value)),
            data_pick=json.dumps([row.run, None]),
            aria_pressed=str(row.best and not untested).lower(),
        )
        for row in table[table["tested"] > 0].itertuples()
    ]
    if rows:
        layer_rows(view, method, ["Layer", "The top ten's effect", "Top-ten share", "", "ρ", ""], rows, "tested")


def bar_and_value(value: float) -> list[Html]:
    """Two cells of a row."""
    return [tag("span"), tag("span", "–")] if pd.isna(value) else [bar(value), tag("span", f"{value:.2f}")]


with page("layers", "Which layer tells most?") as view:
    runs = {layer: open_cached(folder.name).results for layer, folder in siblings.siblings(view.results).items()}
    if len(runs) < 2:
        notice(f"Only layer {view.run.layer} of this model has been explained with these texts and settings.")
        hint("Make the run again with the layer “all” on the Runs page. One model pass serves all.")
        st.stop()
    method = layer_choice.method_for(list(runs.values()), view.method)
    if method != view.method:
        lacking = f"Not every layer's run has a ranking by “{METHOD_NAMES[view.method]}”"
        notice(f"{lacking}, so this page uses “{METHOD_NAMES[method]}”. Seek each run's findings to change that.")
    if view.results.concepts.is_own(view.selected):
        notice("You added the selected concept yourself. Choose a discovered one, to see at which layer it forms.")
    else:
        follow_concept(view, runs, method)
    st.divider()
    best_layer(view, runs, method)
