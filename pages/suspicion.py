"""The Suspicion page: add a concept of the user's own, and test its words."""

from functools import partial

import streamlit as st

from explainer.causal.hosts import host_texts
from explainer.causal.word_effects import WordTest
from explainer.core.errors import Cure, ExplainerError
from explainer.core.lists import typed_list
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
from pages.state.session import session
from pages.state.url_state import change, parameter
from pages.state.view import View, open_cached
from pages.widgets.controls import button, pressed, setting, split_words, text_field, words_field
from pages.widgets.jobs import job_button, job_state
from pages.widgets.markup import clickable, errors_shown, hint, notice, show, signed_bar
from pages.widgets.verdicts import verdict_sentence


def add_arguments(view: View, name: str, words: list[str]) -> list[str]:
    return ["add-concept", view.run.name, f"--name={name}", *([f"--words={typed_list(words)}"] if words else [])]


def use_ready_set(name: str) -> None:
    session().visit.pop("adding", None)
    change(own_name=name, own_words=", ".join(READY[name]))


def add_related_word(name: str, words: list[str], word: str) -> None:
    """An action: add a word to those in the form, or to a concept's if the form is empty."""
    typed = split_words(parameter("own_words") or "") or words
    change(own_name=parameter("own_name") or f"{name} 2", own_words=", ".join(dict.fromkeys([*typed, word])))


def concept_form(view: View) -> None:
    show(tag("h2", "Add a concept"))
    ready = (tag("button", name, data_pick=name) for name in READY)
    clickable(tag("div.choices", tag("span.faint", "Start from a ready set:"), *ready), "ready", use_ready_set)
    name_column, words_column, pattern_column = st.columns([1, 3, 1])
    with name_column:
        name = text_field("Name", "own_name", placeholder="colours").strip()
    with words_column:
        words = words_field("own_words", placeholder="red, blue, green")
    with pattern_column:
        about = "A regular expression, whose matches in the texts are its words."
        pattern = text_field("Or a pattern", "own_pattern", placeholder=r"\d{11}", help=about)
    upload = st.file_uploader("Or a file of texts that show the concept")
    if pressed("Add and test it", type="primary"):
        session().visit.pop("adding", None)
        if not name or bool(words or pattern.strip()) == bool(upload):
            raise ExplainerError("Give a name, and either words, a pattern or a file.")
        host_texts(view.results, "Testing words")  # refuses now what the job would, after it had added the concept
        arguments = add_arguments(view, name, words and chosen_words(words))
        if upload:
            arguments.append(f"--examples={save_upload(upload.name, upload.getvalue())}")
        if pattern.strip():
            arguments.append(f"--pattern={compiled(pattern).pattern}")
        if not ((job := queue.find(arguments)) and job.active) and name in added_concepts(view):
            raise ExplainerError(f"You have a concept called {name!r}.", Cure("concept_name", "Choose another name."))
        queue.start(arguments)
        session().visit["adding"] = arguments
        st.rerun()
    job_state(last_job(view))


def added_concepts(view: View) -> dict[str, str]:
    """The ids of the user's concepts, by name."""
    concepts = view.results.concepts
    return {concept.name: concept.id for concept in concepts.table.loc[concepts.own.index].itertuples()}


def last_job(view: View) -> Job | None:
    """The job that the form began during this visit to the page."""
    job = queue.find(arguments) if (arguments := session().visit.get("adding")) else None
    return job if job and job.run_name == view.run.name else None


def chosen_concept(ids_by_name: dict[str, str]) -> str:
    """The id of the concept that the URL state names, by id or by name, or else of the newest."""
    named, slot = parameter("own"), st.empty()
    if named and (named in ids_by_name or named in ids_by_name.values()):
        return named if named in ids_by_name.values() else ids_by_name[named]
    name, concept_id = [*ids_by_name.items()][-1]
    if named:
        with slot:
            notice(f"You have no concept {named!r} in this run. The page shows “{name}” instead.", kind="warning")
    return concept_id


def delete_concept(run_name: str, concept_id: str) -> None:
    run = open_cached(run_name)
    if concept_id in run.results.concepts.own.index:
        run.remove_concept(concept_id)
    change(own=None)


@errors_shown()
def show_word_effects(view: View, concept_id: str) -> None:
    """Show each word's effect on the class that the words push most; or offer the test, for a list of words."""
    results, test = view.results, WordTest(view.results, view.run.model, concept_id)
    if not test.done:
        hint("Its words have not been tested yet: ", ", ".join(test.words))
        if results.concepts.own["listed"][concept_id]:
            job_button(
                "Test each word",
                add_arguments(view, results.concepts.own["name"][concept_id], test.words),
                type="primary",
            )
        return
    words = test.table(pushed := test.pushed_class())
    show(tag("p.answer", word_effects.headline(words, results.classes[pushed])))
    if pushed != view.class_id:
        words = test.table(view.class_id)
        other = tag("button", f"Show {results.classes[pushed]}", data_pick=results.classes[pushed])
        below = tag("span.faint", f"The figures below are for {view.class_name}.")
        clickable(tag("div.choices", below, other), "pushed", setting("class"))
    largest = max(words["effect"].abs().max(), 1)
    rows = [
        [tag("b", word), signed_bar(effect, largest), *rest]
        for (word, *rest), effect in zip(word_effects.cells(words), words["effect"], strict=True)
    ]
    show(table([word_effects.HEADERS[0], "", *word_effects.HEADERS[1:]], rows, long=True))
    hint(word_effects.MEANING, " ", word_effects.SWAP_MEANING)


def show_concept(view: View, concept_id: str) -> None:
    results, concept = view.results, view.results.concepts.table.loc[concept_id]
    show_word_effects(view, concept_id)
    ranking = rank(results, view.class_id, method=view.method, found_in="all")
    row, place = ranking.table.loc[concept_id], ranking.table.index.get_loc(concept_id) + 1
    standing = (
        f"As a whole it scores {row['tcav']:.2f} (p = {row['p_value']:.3f}), and ranks {place} of "
        f"{len(ranking.table)}. Its words occur in {row['texts']:,} texts."
    )
    show(
        tag(
            "div.card",
            tag("p", standing),
            verdict_sentence(view, concept_id),
            tag("p.hint", overview.basis(results, ranking)),
        )
    )
    with st.container(horizontal=True):
        if not isinstance(row["verdict"], str):
            verifying = ["verify", view.run.name, f"--class={view.class_name}", f"--concepts={concept['id']}"]
            job_button("Verify it", verifying, icon=":material/verified:")
        button("See it in the ranking", view.link("concepts", found_in="all", concept=concept_id))
        button("Remove or insert it", view.link("experiments", concepts=concept_id))
        button("Erase it", view.link("repair", concepts=concept_id, findings=None))
        if not read_only():
            with st.popover("Delete", key=f"delete-{concept_id}"):
                hint("This deletes ", tag("b", concept["name"]), " with its verdicts and its note.")
                button("Delete this concept", partial(delete_concept, view.run.name, concept_id), type="primary")
    if not read_only() and (related := view.run.related_words(concept_id)):
        chips = (tag("button", word, data_pick=word) for word in related)
        choices = tag("div.choices", tag("span.faint", "Related words, to add below:"), *chips)
        clickable(choices, "related", partial(add_related_word, concept["name"], list(concept["words"])))


with page("suspicion", "", one_class=False) as view:
    choose_class(view, "Does it use what I fear?")
    added = added_concepts(view)
    if (job := last_job(view)) and job.state == "done":
        change(own=added.get(job.option("--name")))
        del session().visit["adding"]
        st.rerun()
    with st.container(), errors_shown():  # one element, so that the form below keeps its place
        if added:
            selected = chosen_concept(added)
            buttons = (
                tag("button", name, data_pick=key, aria_pressed=str(key == selected).lower())
                for name, key in added.items()
            )
            clickable(
                tag("div.choices", tag("span.faint", "Your concepts:"), *buttons),
                "added",
                lambda key: view.link("suspicion", own=key)(),
            )
            show_concept(view, selected)
        else:
            show(tag("p.answer", "Name some words that should not matter, and see whether they do."))
            hint("Any word will do, also one that is not in the data. They become a concept like any other.")
    if read_only():
        hint("This dashboard is read-only, so it adds no concepts.")
    else:
        concept_form(view)
