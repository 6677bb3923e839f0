"""One concept: its word cloud, its words and its sentences. A cloud alone hides negation, so they come together."""

from itertools import islice

import pandas as pd

from explainer.display.markup import Html, marked, tag
from explainer.display.plots.cloud import word_cloud
from explainer.texts.words import spelling
from pages.state.session import session
from pages.state.view import View
from pages.widgets.markup import clickable
from pages.widgets.sentences import sentence
from pages.widgets.verdicts import verdict_sentence

SENTENCES_AT_ONCE = 50
MORE = " more"  # no word is spelt so


def concept_card(view: View) -> None:
    concept = view.ranking.table.loc[view.selected]
    state = session().visit.get("card")
    if not state or state["of"] != (view.run.name, concept["id"]):
        state = session().visit["card"] = {"of": (view.run.name, concept["id"]), "word": None, "pages": 1}

    def pick(word: str) -> None:
        if word == MORE:
            state["pages"] += 1
        else:
            state.update(word=None if word == state["word"] else word, pages=1)

    words = (
        tag(
            "button",
            word,
            " ",
            tag("span.faint", count),
            data_pick=word,
            aria_pressed=str(word == state["word"]).lower(),
        )
        for word, count in concept["words"].items()
    )
    occurrences = view.results.concepts.occurrences(view.selected)
    if state["word"]:
        occurrences = occurrences[occurrences["word"].map(spelling) == spelling(state["word"])]
    texts: dict[tuple[int | None, str], list[tuple[int, int]]] = {}
    for _, row, text, start, end in occurrences.itertuples(index=False):
        texts.setdefault((None if pd.isna(row) else row, text), []).append((start, end))
    shown = [
        sentence(view, row, text, marked(text, places))
        for (row, text), places in islice(texts.items(), state["pages"] * SENTENCES_AT_ONCE)
    ]
    more = tag("button.chip", f"Show more of the {len(texts):,}", data_pick=MORE)
    card = tag(
        "div.card",
        tag("h2", concept["name"], " ", tag("span.faint", concept["id"])),
        tag("p.hint", _standing(view, concept), title=f"Layer {view.run.layer}; p = {concept['p_value']:.3f}"),
        verdict_sentence(view, view.selected),
        tag("p.note", concept["note"]) if concept["note"] else "",
        tag(
            "div.words-and-cloud", Html(word_cloud(concept["words"])), tag("div.words", *words, data_keep=view.selected)
        ),
        tag("h3", f"Sentences with “{state['word']}” " if state["word"] else "Sentences ", _tip(state["word"])),
        tag(
            "div.sentences",
            *shown,
            more if len(shown) < len(texts) else "",
            data_keep=f"{view.selected} {state['word']}",
        ),
    )
    clickable(card, "concept-card", pick, reveal=True)


def _tip(word: str | None) -> Html:
    return tag("span.faint", "click it again for all" if word else "click a word above to see only its own")


def _standing(view: View, concept: pd.Series) -> str:
    ranking = view.ranking
    where = f"Its words occur {concept['size']:,} times, in {concept['texts']:,} {concept['found_in']} texts."
    if view.results.concepts.is_own(view.selected):
        where = f"You added it, and its words occur in {concept['texts']:,} texts."
    place = f"Rank {ranking.table.index.get_loc(view.selected) + 1} of {len(ranking.table)}."
    if (tried := concept.get("tried", ranking.texts)) < ranking.texts:
        pushed = round(concept["tcav"] * ranking.texts)
        return f"{place} It was only screened, on {tried} texts, and pushed {pushed} towards {view.class_name}. {where}"
    return (
        f"{place} It pushes towards "
        f"{view.class_name} in {concept['tcav']:.0%} of {ranking.texts:,} texts. Random "
        f"words usually do so in {ranking.random_median:.0%}. {where}"
    )
