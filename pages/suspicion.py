"""Does it use what I fear?"""

import re
from contextlib import suppress

import streamlit as st

from explainer.causal.word_effects import WordTest
from explainer.core.errors import ExplainerError
from explainer.display import overview, word_effects
from explainer.display.markup import table, tag
from explainer.jobs import queue
from explainer.jobs.uploads import save_upload
from explainer.runs.ranking import rank
from explainer.texts.word_sets import READY, chosen_words
from pages.shared.activity import job_button, job_progress, start
from pages.shared.bars import signed_bar
from pages.shared.frame import choose_class, page
from pages.shared.markup import clickable, hint, notice, show
from pages.shared.server import read_only
from pages.shared.verdicts import measured
from pages.shared.view import View, change, go


def adding(view: View, name: str, words: list[str]) -> list[str]:
    return ["add-concept", view.run.name, f"--name={name}", "--words=" + ",".join(w.replace(",", "\\,") for w in words)]


def fill(name: str, words: list[str]) -> None:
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
            name = st.text_input("Name", key="own-name", placeholder="colours", width=220).strip()
            typed = st.text_input("Words, with commas between", key="own-words", placeholder="red, blue, green")
        upload = st.file_uploader("Or a file of texts that show the concept")
        if st.form_submit_button("Add and test it", type="primary"):
            if not name or bool(typed.strip()) == bool(upload):
                raise ExplainerError("Give a name, and either words or a file.")
            arguments = ["add-concept", view.run.name, f"--name={name}"]
            if upload:
                arguments.append(f"--examples={save_upload(upload.name, upload.getvalue())}")
            else:
                arguments = adding(view, name, chosen_words(re.split("[,，、]", typed)))
            start(arguments)
            st.session_state["own-job"] = arguments
            change(own=name)
            st.rerun()


@st.fragment(run_every=1)
def waiting(arguments: list[str]) -> None:
    if (job := queue.find(arguments)) and job.active:
        job_progress(job, "page")
    else:
        st.rerun()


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
    results = view.results
    own = results.concepts.table.loc[results.concepts.own.index]
    job = queue.find(st.session_state["own-job"]) if "own-job" in st.session_state else None
    if job and job.run_name == view.run.name and job.active:
        waiting(job.arguments)
        st.stop()
    if job and job.run_name == view.run.name and job.state == "failed":
        notice(job.error, kind="error")
    if own.empty:
        show(tag("p.answer", "Name some words that should not matter, and see whether they do."))
        hint("Any word will do, also one that is not in the data. They become a concept like any other.")
    else:
        concept_id = own.index[-1]
        with suppress(ExplainerError):
            concept_id = (
                asked
                if results.concepts.is_own(asked := results.concepts.find(st.query_params.get("own", "")))
                else concept_id
            )
        buttons = (
            tag("button", one.name, data_pick=one.id, aria_pressed=str(one.Index == concept_id).lower())
            for one in own.itertuples()
        )
        clickable(tag("div.choices", *buttons), "own-concepts", lambda picked: change(own=picked))
        one_concept(view, concept_id)
    if read_only():
        hint("This dashboard is read-only, so it adds no concepts.")
    else:
        new_concept(view)
