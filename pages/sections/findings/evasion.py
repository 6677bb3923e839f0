"""Can the model be evaded? The suite's weaknesses, apart from the suspects."""

import json

from explainer.causal.evasion import Weakness, stored_suite, weaknesses
from explainer.display import what_if as wording
from explainer.display.markup import Html, tag
from pages.state.view import View
from pages.widgets.downloads import download_buttons
from pages.widgets.jobs import job_button
from pages.widgets.markup import clickable, hint, show

MOST_LOST = "0.1"  # in the rule that is proposed for a weakness


def evasion_section(view: View) -> None:
    classes = view.run.classes
    show(tag("h2", "Can it be evaded?"))
    if not (suite := stored_suite(view.results)):
        hint("This run has not tried typos, look-alike letters and the like.")
        job_button("Try to evade it", ["what-if", view.run.name])
        return

    def card(weakness: Weakness) -> Html:
        class_name = classes[wording.shown_outcome(weakness).class_id]
        links = (
            tag("button.link", label, data_pick=json.dumps([page, weakness.tried.name, class_name]))
            for page, label in (("repair", "Repair it"), ("check", "Make a CI rule"))
        )
        return wording.weakness_card(weakness, classes, next(links), " · ", next(links), examples=1)

    def follow(picked: str) -> None:
        page, edit, class_name = json.loads(picked)
        rule = {"class": class_name, "words_of": edit, "max_effect": "", "max_flipped": None, "max_lost": MOST_LOST}
        view.link(page, **(rule if page == "check" else {"findings": edit}))()

    show(tag("p.statement", wording.suite_answer(suite, classes)))
    clickable(tag("div.finding-cards", *map(card, weaknesses(suite))), "weaknesses", follow)
    show(tag("details", tag("summary", "Every edit and class"), wording.suite_table(suite, classes, len(classes))))
    download_buttons(lambda: wording.what_if_table(suite, classes), f"{view.run.name}-evasion", "evasion")
