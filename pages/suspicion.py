"""Does it use what I fear?"""

import re
from typing import Any

import streamlit as st

from explainer.causal.word_effects import WordTest
from explainer.core.errors import Cure, ExplainerError
from explainer.display import overview, word_effects
from explainer.display.markup import table, tag
from explainer.jobs import queue
from explainer.jobs.queue import Job
from explainer.jobs.uploads import save_upload
from explainer.runs.ranking import rank
from explainer.texts.patterns import compiled
from explainer.texts.word_sets import READY, chosen_words
from pages.shell.frame import choose_class, page
from pages.state.access import read_only
from pages.state.url_state import asked, this_visit
from pages.state.view import View, change, go
from pages.widgets.jobs import job_button, job_state
from pages.widgets.markup import clickable, hint, notice, show, signed_bar
from pages.widgets.verdicts import measured


def adding(view: View, name: str, words: list[str]) -> list[str]:
    return ["add-concept", view.run.name, f"--name={name}", "--words=" + ",".join(w.replace(",", "\\,") for w in words)]


def fill(name: str, words: list[str]) -> None:
    this_visit().pop("added", None)
    st.session_state.update({"own-name": name, "own-words": ", ".join(words)})


def new_concept(view: View) -> None:
    show(tag("h2", "Add a concept"))
    ready = (tag("button", name, data_pick=name) for name in READY)
    clickable(
        tag("div.choices", tag("span.faint", "Start from a ready set:"), *ready),
        "ready",
        lambda one: fill(one, READY[one]),
    )
    with st.form("own", border=False):
        with st.container(horizontal=True):
            name = st.text_input("Name", placeholder="colours", width=220, **_kept("name")).strip()
            typed = st.text_input("Words, with commas between", placeholder="red, blue, green", **_kept("words"))
            about = "A regular expression, whose matches in the texts are its words."
            pattern = st.text_input("Or a pattern", placeholder=r"\d{11}", help=about, width=200, **_kept("pattern"))
        upload = st.file_uploader("Or a file of texts that show the concept")
        submitted = st.form_submit_button("Add and test it", type="primary")
    if submitted:
        this_visit().pop("added", None)
        if not name or bool(typed.strip() or pattern.strip()) == bool(upload):
            raise ExplainerError("Give a name, and either words, a pattern or a file.")
        arguments = ["add-concept", view.run.name, f"--name={name}"]
        if upload:
            arguments.append(f"--examples={save_upload(upload.name, upload.getvalue())}")
        if typed.strip():
            arguments = adding(view, name, chosen_words(re.split("[,，、]", typed)))
        if pattern.strip():
            arguments.append(f"--pattern={compiled(pattern).pattern}")
        if not ((job := queue.find(arguments)) and job.active) and name in own_names(view):
            raise ExplainerError(f"You have a concept called {name!r}.", Cure("concept_name", "Choose another name."))
        queue.start(arguments)
        this_visit()["added"] = name, arguments
        st.rerun()
    job_state(last_job(view))


def _kept(field: str) -> dict[str, Any]:
    return {"key": f"own-{field}", "persist_state": "session"}


def own_names(view: View) -> dict[str, str]:
    """The ids of the user's concepts, by name."""
    concepts = view.results.concepts
    return {one.name: one.id for one in concepts.table.loc[concepts.own.index].itertuples()}


def last_job(view: View) -> Job | None:
    """The one that the form began during this visit to the page."""
    job = queue.find(this_visit()["added"][1]) if "added" in this_visit() else None
    return job if job and job.run_name == view.run.name else None


def chosen_concept(view: View) -> str:
    """The one that is asked for, by id or by name, or else the newest."""
    names, named, slot = own_names(view), asked("own"), st.empty()
    if named and (named in names or named in names.values()):
        return view.results.concepts.find(named if named in names.values() else names[named])
    name, concept_id = [*names.items()][-1]
    if named:
        with slot:
            notice(f"You have no concept {named!r} in this run. The page shows “{name}” instead.", kind="warning")
    return concept_id


def words_of(view: View, concept_id: str) -> None:
    results, test = view.results, WordTest(view.results, view.run.model, concept_id)
    if not test.done:
        hint("Its words have not been tested yet: ", ", ".join(test.words))
        if results.concepts.own["listed"][concept_id]:
            job_button(
                "Test each word", adding(view, results.concepts.own["name"][concept_id], test.words), type="primary"
            )
        return
    words = test.table(pushed := test.pushed_class())
    show(tag("p.answer", word_effects.headline(words, results.classes[pushed])))
    if pushed != view.class_id:
        words = test.table(view.class_id)
        other = tag("button", f"Show {results.classes[pushed]}", data_pick=results.classes[pushed])
        below = tag("span.faint", f"The figures below are for {view.class_name}.")
        clickable(tag("div.choices", below, other), "pushed", lambda name: change(**{"class": name}))
    largest = max(words["effect"].abs().max(), 1)
    rows = [
        [tag("b", word), signed_bar(effect, largest), *rest]
        for (word, *rest), effect in zip(word_effects.cells(words), words["effect"], strict=True)
    ]
    show(table([word_effects.HEADERS[0], "", *word_effects.HEADERS[1:]], rows, long=True))
    hint(word_effects.MEANING, " ", word_effects.SWAP_MEANING)


def one_concept(view: View, concept_id: str) -> None:
    results, concept = view.results, view.results.concepts.table.loc[concept_id]
    words_of(view, concept_id)
    ranking = rank(results, view.class_id, method=view.method, found_in="all")
    row, place = ranking.table.loc[concept_id], ranking.table.index.get_loc(concept_id) + 1
    standing = (
        f"As a whole it scores {row['tcav']:.2f} (p = {row['p_value']:.3f}), and ranks {place} of "
        f"{len(ranking.table)}. Its words occur in {row['texts']:,} texts."
    )
    show(
        tag("div.card", tag("p", standing), measured(view, concept_id), tag("p.hint", overview.basis(results, ranking)))
    )
    with st.container(horizontal=True):
        if not isinstance(row["verdict"], str):
            verifying = ["verify", view.run.name, f"--class={view.class_name}", f"--concepts={concept['id']}"]
            job_button("Verify it", verifying, icon=":material/verified:")
        if st.button("See it in the ranking"):
            go("concepts", found_in="all", concept=concept["id"])
        if st.button("Remove or insert it"):
            go("experiments", concepts=concept["id"])
        if st.button("Erase it"):
            go("erase", concepts=concept["id"])
        if not read_only():
            with st.popover("Delete"):
                if st.button("Delete this concept, its verdicts and its note", type="primary"):
                    view.run.remove_concept(concept["id"])
                    change(own=None)
                    st.rerun()
    if related := view.run.related_words(concept["id"]):

        def take(word: str) -> None:
            typed = st.session_state.get("own-words", "").strip(", ")
            fill(
                st.session_state.get("own-name") or f"{concept['name']} 2", [typed or ", ".join(concept["words"]), word]
            )

        chips = (tag("button", word, data_pick=word) for word in related)
        clickable(tag("div.choices", tag("span.faint", "Related words, to add below:"), *chips), "related", take)


with page("suspicion", "", one_class=False) as view:
    choose_class(view, "Does it use what I fear?")
    own = own_names(view)
    if (job := last_job(view)) and job.state == "done":
        change(own=own.get(this_visit().pop("added")[0]))
        st.rerun()
    with st.container():  # one element, so that the form below keeps its place
        if own:
            selected = chosen_concept(view)
            buttons = (
                tag("button", name, data_pick=key, aria_pressed=str(key == selected).lower())
                for name, key in own.items()
            )
            clickable(tag("div.choices", *buttons), "own-concepts", lambda picked: change(own=picked))
            one_concept(view, selected)
        else:
            show(tag("p.answer", "Name some words that should not matter, and see whether they do."))
            hint("Any word will do, also one that is not in the data. They become a concept like any other.")
    if read_only():
        hint("This dashboard is read-only, so it adds no concepts.")
    else:
        new_concept(view)
