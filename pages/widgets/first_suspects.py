"""The provisional suspects of a run that is still being made."""

from explainer.display import findings_summary
from explainer.display.finding_cards import card
from explainer.display.markup import tag
from explainer.pipeline.first_look import first_suspects
from explainer.runs import workspace
from pages.widgets.markup import hint, show

SHOWN = 4


def show_first_suspects(*run_names: str) -> None:
    """Show the provisional suspects of the first of these runs that has any: of several layers' runs, only one does."""
    looks = (first_suspects(workspace.run_folder(name)) for name in run_names)
    suspects = next((look for look in looks if look is not None), None)
    if suspects:
        cards = (card(suspect, name, examples=1) for name, suspect in suspects[:SHOWN])
        show(tag("h2", findings_summary.PROVISIONAL), tag("div.finding-cards", *cards))
        hint("They are refined, and the words are added, when the run ends.")
    elif suspects is not None:
        hint(findings_summary.first_suspects(suspects))
