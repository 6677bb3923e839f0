"""At which layer does a concept form, and where is the ranking most faithful?"""

import json

import pandas as pd
import streamlit as st

from explainer.display.markup import Html, tag
from explainer.display.quality import FAITHFULNESS_MEANING, LAYERS_MEANING
from explainer.evaluation import faithfulness, layer_choice
from explainer.runs import siblings
from explainer.runs.ranking import methods_of, rank
from explainer.runs.results import Results
from pages.shell.frame import class_name, page
from pages.state.url_state import asked
from pages.state.view import View, bound, go, open_cached
from pages.widgets.concept_choice import concept_labels
from pages.widgets.jobs import job_button
from pages.widgets.markup import clickable, hint, notice, show


def bar(share: float, mark: float | None = None) -> Html:
    style = f"--value: {min(max(share, 0), 1):.0%}; --mark: {mark or 0:.0%}"
    return tag("span.bar" if mark else "span.bar.plain", style=style)


def rows_of(view: View, heads: list[str], rows: list[Html], kind: str) -> None:
    """A click on a row opens its run."""
    titles = tag(f"div.heads.{kind}", *(tag("span", head) for head in heads))
    if picked := clickable(tag("div", titles, *rows), kind):
        run, concept = json.loads(picked)
        go("concepts", run=run, **{"class": view.class_name}, method=asked("method"), concept=concept)


def life(view: View, layers: dict[int, Results]) -> None:
    matches = {layer: siblings.match(view.results, view.selected, one) for layer, one in layers.items()}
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
    labels = concept_labels(view)
    st.selectbox(
        "Concept",
        list(view.ranking.table["id"]),
        format_func=labels.__getitem__,
        width=420,
        **bound("concept", view.selected),
    )
    rows = []
    for layer, found in matches.items():
        cells = [tag("span.faint", "Its words are outliers here"), *[tag("span")] * 4]
        if found.concept_id is not None:
            method = view.method if view.method in methods_of(layers[layer]) else None
            table = rank(layers[layer], view.class_id, method=method, found_in=view.found_in).table
            row, place = table.loc[found.concept_id], table.index.get_loc(found.concept_id) + 1
            figures = (f"{found.overlap:.0%}", f"{place} of {len(table)}", f"{row['tcav']:.2f}")
            cells = [
                tag("span.name", row["name"]),
                bar(found.overlap, siblings.FORMED),
                *(tag("span", f) for f in figures),
            ]
        pick, own = json.dumps([layers[layer].folder.name, found.concept_id]), str(layer == view.run.layer).lower()
        rows.append(tag("button.row.life", tag("span", layer), *cells, data_pick=pick, aria_pressed=own))
    rows_of(view, ["Layer", "Closest concept", "Overlap", "", "Rank", "Score"], rows, "life")


def best_layer(view: View, layers: dict[int, Results]) -> None:
    table = layer_choice.layer_table(list(layers.values()), view.class_id)
    untested = bool(((table["tested"] == 0) & (table["concepts"] > 0)).any())
    if untested:
        answer = ["The layers' rankings for ", class_name(view), " have not all been tested on the model yet."]
    elif table["best"].any():
        answer = [
            "The ranking for ",
            class_name(view),
            f" is most faithful at layer {table['layer'][table['best']].item()}.",
        ]
    else:
        answer = [
            f"No layer has {faithfulness.MIN_TESTED} concepts for ",
            class_name(view),
            " whose top ten beat random words.",
        ]
    show(tag("p.answer", *answer), tag("p.hint", LAYERS_MEANING, " ", FAITHFULNESS_MEANING))
    if untested:
        job_button(
            "Test every layer", ["layers", view.run.name, f"--class={view.class_name}"], icon=":material/verified:"
        )
    rows = [
        tag(
            "button.row.tested",
            tag("span", row.layer),
            tag("span", f"{row.effect:+.2f} ({row.low:+.2f} to {row.high:+.2f})"),
            *(cell for value in (row.top_ten_share, row.rho) for cell in figure(value)),
            data_pick=json.dumps([row.run, None]),
            aria_pressed=str(row.best and not untested).lower(),
        )
        for row in table[table["tested"] > 0].itertuples()
    ]
    if rows:
        rows_of(view, ["Layer", "The top ten's effect", "Top-ten share", "", "ρ", ""], rows, "tested")


def figure(value: float) -> list[Html]:
    return [tag("span"), tag("span", "–")] if pd.isna(value) else [bar(value), tag("span", f"{value:.2f}")]


with page("layers", "Which layer tells most?") as view:
    runs = {layer: open_cached(folder.name).results for layer, folder in siblings.siblings(view.results).items()}
    if len(runs) < 2:
        notice(f"Only layer {view.run.layer} of this model has been explained with these texts and settings.")
        hint(
            "Make the run again with the layer “all” on the Runs page, or with --layer all. One model pass serves all."
        )
        st.stop()
    if view.results.concepts.is_own(view.selected):
        notice("You added the selected concept yourself. Choose a discovered one, to see at which layer it forms.")
    else:
        life(view, runs)
    st.divider()
    best_layer(view, runs)
