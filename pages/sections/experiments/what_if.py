"""What an edit that the user describes does to the run's texts."""

from explainer.causal.what_if import stored_what_if, stored_what_ifs, what_if
from explainer.core.errors import ExplainerError
from explainer.display import what_if as wording
from explainer.display.finding_cards import before_and_after
from explainer.display.markup import table, tag
from explainer.pipeline.request import flags
from explainer.texts.changes import Change
from pages.state.view import View
from pages.widgets.controls import button, pressed
from pages.widgets.downloads import download_buttons
from pages.widgets.edits import EDIT, edit_fields, model_progress
from pages.widgets.jobs import job_button
from pages.widgets.markup import hint, notice, show

FIRST_TEXTS = 200  # that are tried while the user waits


def what_if_panel(view: View) -> None:
    results, classes = view.results, view.run.classes
    hint("Make your own edit to the run's texts, and see which change their class. It is stored, for the report too.")
    edit = edit_fields()
    if pressed("Try it", type="primary"):
        if not edit:
            raise ExplainerError("Fill in the edit first.")
        with model_progress(view) as report:
            what_if(results, view.run.model, Change.of(edit), FIRST_TEXTS, report)
    if (tried := stored_what_if(results, edit)) is None:
        if earlier := stored_what_ifs(results):
            rows = ([other.name, wording.headline(other, classes)] for other in earlier)
            show(tag("h3", "Tried so far"), table([], rows, long=True))
        return
    show(tag("p.answer", wording.headline(tried, classes)), tag("p.hint", wording.MEANING))
    show(table(wording.HEADERS, wording.cells(tried, classes), long=True))
    if tried.texts == FIRST_TEXTS:
        arguments = ["what-if", view.run.name, *flags({kind.replace("_", "-"): value for kind, value in edit.items()})]
        job_button("Try it on all the texts", arguments)
    for caveat in wording.caveats(tried):
        notice(caveat, kind="warning")
    leading = wording.by_flips(tried)[:3]
    for outcome in (outcome for outcome in leading if outcome.examples):
        name = classes[outcome.class_id]
        show(tag("h3", f"Turned to {name}"), before_and_after(outcome.examples, name))
    limits = {"max_effect": "", "max_flipped": "0.1", "max_lost": None}
    to_check = view.link("check", **{"class": classes[leading[0].class_id]}, words_of=EDIT, **limits)
    button("Make a CI rule", to_check, icon=":material/rule:")
    download_buttons(lambda: wording.what_if_table([tried], classes), f"{view.run.name}-what-if", "what-if")
