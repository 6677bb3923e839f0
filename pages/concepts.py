"""The Concepts page: one class's ranked concepts, the threshold, and the selected concept's card."""

from functools import partial

import streamlit as st

from explainer.core.settings import MEASURED
from explainer.display import findings, findings_summary, overview
from explainer.display.markup import Html, listing, tag
from explainer.display.plots.bars import ranking_chart
from explainer.display.plots.scores import score_distribution
from explainer.findings.stored import stored_findings
from pages.sections.concepts.ranked_list import ranked_list
from pages.sections.concepts.suspects_banner import suspects_banner
from pages.sections.concepts.threshold import threshold_controls
from pages.shell.frame import page
from pages.state.access import read_only
from pages.state.view import View
from pages.widgets.annotation import concept_form
from pages.widgets.charts import chart_for_slides
from pages.widgets.concept_card import concept_card
from pages.widgets.controls import button
from pages.widgets.markup import class_name, clickable, hint, show
from pages.widgets.verdicts import confirmed_count, overlooked_concept, verify_all_button, verify_top_button

RARE = 0.15  # of a class's texts
_FINDING = "finding "  # before a finding's id, to tell it from a concept's


def to_experiment(view: View) -> partial[None]:
    """An action that tests the selected concept. A rare one is inserted, since few held-out texts hold it."""
    concept = view.ranking.table.loc[view.selected]
    rare = concept["texts"] < RARE * view.results.texts.labels[:, view.class_id].sum()
    insert = rare or overview.hardly_predicted(view.results, view.class_id)
    return view.link("experiments", concepts=concept["id"], test="insert" if insert else None)


def needed(view: View) -> Html:
    """A sentence on what most of the class's real answers hang on; empty if nothing is known to carry any."""
    stored = stored_findings(view.results)
    if not (finding := stored and findings_summary.most_needed(stored, view.class_id)) or not finding.removal:
        return Html()
    chip = tag("button.chip", findings.name_of(finding), data_pick=_FINDING + finding.id)
    lost, tried = round((finding.removal.lost or 0) * finding.removal.texts), finding.removal.texts
    evidence = tag("small", f" It is in {finding.texts:,} texts, and deleting it changed {lost:,} of {tried:,} tried.")
    return tag("span.needed", "Its ", class_name(view), " answers hang most on ", chip, ".", evidence, " ")


def answer(view: View) -> Html:
    ranking = view.ranking
    chips = [tag("button.chip", row.name, data_pick=row.id) for row in ranking.leading[:3].itertuples()]
    if seldom := overview.hardly_predicted(view.results, view.class_id):
        pushing = [" The strongest push towards it comes from ", listing(chips), "."] if chips else []
        return tag("p.answer", seldom, *pushing)
    if not chips and view.rank_by == "effect":
        return tag("p.answer", "No concept for ", class_name(view), " has a measured effect above chance yet.")
    if not chips:
        return tag("p.answer", "At this threshold, no concept for ", class_name(view), " stands out from random words.")
    opening, verb = "The strongest push towards ", " comes from "
    if view.threshold is not None and view.rank_by == "tcav":
        opening, verb = f"At threshold {ranking.threshold:.3g}, the highest scores for ", " go to "
    return tag("p.answer", needed(view), opening, class_name(view), verb, listing(chips), ". ", confirmed_count(view))


def pick(view: View, key: str) -> None:
    if key.startswith(_FINDING):
        view.link("findings", finding=key.removeprefix(_FINDING))()
    else:
        view.select(key)


with page("concepts", "What does the model rely on?", heading=suspects_banner) as view:
    ranking = view.ranking
    plain = "A concept is a group of words that the model sees alike. "
    plain += f"Its score says how often it pushes a text towards {view.class_name}."
    meaning = tag(
        "details.hint", tag("summary", plain, " ", tag("u", "How exactly?")), overview.basis(view.results, ranking)
    )
    clickable(
        tag("div", answer(view), overlooked_concept(view), meaning),
        "answer",
        partial(pick, view),
    )

    left, right = st.columns(2, gap="medium")
    with left:
        threshold_controls(view)
        ranked_list(view)
    with right:
        concept_card(view)
        with st.container(horizontal=True):
            button("Test this concept", to_experiment(view), icon=":material/science:", type="primary")
            verify_top_button(view)
            if not read_only():
                with st.popover("Rename or note", icon=":material/edit:", key=f"note-{view.selected}"):
                    concept_form(view.results, view.selected)

    show(tag("h2", "Does the model itself agree?"))
    basis = "rest on a few texts" if view.method == MEASURED else "are estimated from gradients"
    hint(
        f"The scores above {basis}. Verifying tries each concept on the model, in fresh texts. ",
        overview.EFFECT_MEANING,
    )
    verify_all_button(view)

    show(tag("h2", "Do the scores stand out from chance?"))
    hint(
        f"{ranking.standing_out} of {len(ranking.table)} concepts score higher than 95% of random word sets; chance "
        f"alone would give about {len(ranking.table) / 20:.0f}."
    )
    chart_for_slides(lambda: ranking_chart(ranking), f"{view.run.name}-concepts")
    show(score_distribution(ranking, ranking.table.loc[view.selected, "tcav"]))
