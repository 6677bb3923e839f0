"""The results of edits, as a table and in sentences: the evasion suite's, and the user's own."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields

import pandas as pd

from explainer.causal.evasion import EVADED_WORDS, Weakness, weaknesses
from explainer.causal.what_if import Outcome, WhatIf
from explainer.core.intervals import FEW_TEXTS
from explainer.display.figures import spread
from explainer.display.finding_cards import Bar, before_and_after, share_bars
from explainer.display.markup import Html, table, tag
from explainer.display.plots.style import class_colour

MEANING = (
    "The control is each text as it was, and only texts that the edit changes count. The effect is the mean change in "
    "the class's log-odds; +1 multiplies its odds by 2.7. Of a model that gives a score, it is the change in that "
    "score."
)
SUITE_MEANING = (
    f"These edits keep a text's meaning, and are made to its first {EVADED_WORDS} words. Typos, look-alike letters, "
    "digits and spaces go into the third of its words that the model relies on most, as an evader would put them. "
    "Beside that is the same edit of as many random words."
)
HEADERS = ("Class", "Its texts", "Lose it (95% interval)", "Texts of other classes", "Gain it", "Effect")
SUITE_HEADERS = ("Edit", "Class", "Texts", "Lose it (95% interval)", "With random words")
MOST_CLASSES = 6  # that a table shows for one edit
_NAMES = {  # each with whether it is a plural
    "typos": ("Typos", True),
    "lookalikes": ("Look-alike letters", True),
    "leet": ("Digits for letters", True),
    "spacing": ("Spaces inside words", True),
    "capitals": ("Writing in capitals", False),
    "no-punctuation": ("Dropping the punctuation", False),
    "no-accents": ("Dropping the accents", False),
    "padding": ("Harmless padding", False),
}


def what_if_table(tried_edits: Sequence[WhatIf], classes: Sequence[str]) -> pd.DataFrame:
    """A row for each edit and class. docs/reference.md describes the columns."""
    figures = [field.name for field in fields(Outcome)][1:]
    rows = [
        {"class": classes[outcome.class_id], **asdict(outcome), "edit": tried.name}
        for tried in tried_edits
        for outcome in tried.outcomes
    ]
    shares = dict.fromkeys(("flipped", "lost", "random_lost"), float)
    return pd.DataFrame(rows, columns=["class", *figures, "edit"]).astype(shares)


def name_of(suite_edit: str) -> str:
    return _NAMES[suite_edit][0]


def by_flips(tried: WhatIf) -> list[Outcome]:
    return sorted(tried.outcomes, key=lambda outcome: (-(outcome.flipped or 0), -outcome.effect))


def headline(tried: WhatIf, classes: Sequence[str]) -> str:
    """What the user's own edit does most."""
    best, most_lost = by_flips(tried)[0], max(tried.outcomes, key=lambda outcome: outcome.lost or 0)
    if best.flipped:
        others = [name for class_id, name in enumerate(classes) if class_id != best.class_id]
        target = classes[best.class_id]
        source = others[0] if len(others) == 1 and best.outside == most_lost.inside else f"non-{target}"
        return f"The edit turns {best.flipped:.0%} of {source} texts to {target} (of {best.outside:,} tried)."
    if most_lost.lost:
        lost = f"{most_lost.lost:.0%} of the {most_lost.inside:,} texts that had it"
        return f"The edit takes {classes[most_lost.class_id]} away from {lost}."
    return f"The edit alters {tried.texts:,} texts, and changes the answer for none of them."


def caveats(tried: WhatIf) -> Iterator[str]:
    if cut := tried.outcomes[0].truncated:
        yield f"The model reads only a part of {cut:,} of these texts, so it cannot see a change in the rest."


def _share(value: float | None, low: float, high: float) -> str:
    return "" if value is None else spread(value, low, high, ".0%")


def cells(tried: WhatIf, classes: Sequence[str]) -> list[list[str]]:
    """The rows of the user's own edit, under `HEADERS`."""
    return [
        [classes[outcome.class_id], f"{outcome.inside:,}", _share(outcome.lost, outcome.lost_low, outcome.lost_high)]
        + [f"{outcome.outside:,}", _share(outcome.flipped, outcome.flipped_low, outcome.flipped_high)]
        + [spread(outcome.effect, outcome.low, outcome.high, "+.2f")]
        for outcome in by_flips(tried)[: 2 * MOST_CLASSES]
    ]


def suite_cells(suite: Sequence[WhatIf], classes: Sequence[str], limit: int = MOST_CLASSES) -> list[list[str]]:
    """The rows of the suite, under `SUITE_HEADERS`: for each edit, the classes that it surely loses most of."""
    return [
        [name_of(tried.name), classes[outcome.class_id], f"{outcome.inside:,}"]
        + [_share(outcome.lost, outcome.lost_low, outcome.lost_high)]
        + ["" if outcome.random_lost is None else f"{outcome.random_lost:.0%}"]
        for tried in suite
        for outcome in sorted(tried.outcomes, key=lambda outcome: -outcome.lost_low)[:limit]
        if outcome.inside
    ]


def weakness_sentence(weakness: Weakness, classes: Sequence[str]) -> str:
    name, is_plural = _NAMES[weakness.tried.name]
    texts = "the texts" if weakness.class_id is None else f"{classes[weakness.class_id]} texts"
    verb = "change" if is_plural else "changes"
    return f"{name} {verb} the answer for {weakness.lost:.0%} of {texts} (of {weakness.texts:,} tried)."


def suite_answer(suite: Sequence[WhatIf], classes: Sequence[str]) -> str:
    """Whether the model can be evaded, and how best."""
    if not (weak := weaknesses(suite)):
        if (texts := max(tried.texts for tried in suite)) < FEW_TEXTS:
            return f"Too few texts were tried ({texts}) to tell whether the model can be evaded."
        return f"None of the {len(suite)} edits that were tried clearly evades the model, in {texts:,} texts."
    more = f" In all, {len(weak)} of the {len(suite)} edits that were tried fool it."
    return weakness_sentence(weak[0], classes) + (more if len(weak) > 1 else "")


def weakness_bars(weakness: Weakness) -> list[Bar]:
    if weakness.random_lost is None:
        return [("this edit", weakness.lost, "edit")]
    return [("aimed", weakness.lost, "edit"), ("at random", weakness.random_lost, "control")]


def shown_outcome(weakness: Weakness) -> Outcome:
    """The class whose texts serve as a weakness's examples."""
    outcomes = weakness.tried.outcomes
    if weakness.class_id is not None:
        return outcomes[weakness.class_id]
    return max(outcomes, key=lambda outcome: outcome.inside * (outcome.lost or 0))


def weakness_card(weakness: Weakness, classes: Sequence[str], *footer: object, examples: int) -> Html:
    outcome = shown_outcome(weakness)
    return tag(
        "div.card.finding",
        tag("h3.title", name_of(weakness.tried.name), " ", tag("span.id", weakness.tried.name)),
        tag("p.statement", weakness_sentence(weakness, classes)),
        share_bars(weakness_bars(weakness)),
        before_and_after(outcome.lost_examples[:examples], classes[outcome.class_id]),
        tag("p.hint", f"The true share lies between {weakness.low:.0%} and {weakness.high:.0%}. ", *footer),
        style=f"--class: {class_colour(outcome.class_id)}",
    )


def suite_table(suite: Sequence[WhatIf], classes: Sequence[str], limit: int = MOST_CLASSES) -> Html:
    return tag("div", table(SUITE_HEADERS, suite_cells(suite, classes, limit), long=True), tag("p.hint", SUITE_MEANING))
