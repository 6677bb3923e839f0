"""The provisional suspects of a run that is still being made."""

from explainer.display import findings
from explainer.display.finding_cards import card
from explainer.display.markup import tag
from explainer.pipeline.first_look import first_suspects
from explainer.runs import workspace
from pages.widgets.markup import hint, show

SHOWN = 4


def show_first_suspects(*run_names: str) -> None:
    """Of the runs that one command makes for several layers, only one has them."""
    looks = (first_suspects(workspace.run_folder(name)) for name in run_names)
    suspects = next((one for one in looks if one is not None), None)
    if suspects:
        cards = (card(one, name, examples=1) for name, one in suspects[:SHOWN])
        show(tag("h2", findings.PROVISIONAL), tag("div.finding-cards", *cards))
        hint("They are refined, and the words are added, when the run ends.")
    elif suspects is not None:
        hint(findings.first_suspects(suspects))
