"""A text in a list, as a link to the page that explains its prediction."""

from urllib.parse import urlencode

from explainer.display.markup import Html, tag
from pages.state.view import View

LONGEST_LINKED = 2000  # characters; a URL has its limits


def text_url(view: View, row: int | None, text: str) -> str:
    """The URL that explains a text. One of the run's texts goes by its row, for a class that the model gives it."""
    if row is None:
        return "text?" + urlencode({"run": view.run.name, "class": view.class_name, "text": text[:LONGEST_LINKED]})
    results = view.results
    text_id = int((results.texts.table["row"].to_numpy() == row).argmax())
    class_id = (
        view.class_id if results.texts.predicted[text_id, view.class_id] else results.texts.log_odds[text_id].argmax()
    )
    return "text?" + urlencode({"run": view.run.name, "class": results.classes[class_id], "row": row})


def sentence(view: View, row: int | None, text: str, shown: Html, beside: str = "") -> Html:
    where = "not in the data" if row is None else f"row {row}"
    return tag(
        "a.sentence",
        shown,
        tag("span.faint", beside, where),
        href=text_url(view, row, text),
        title="Why this prediction?",
    )
