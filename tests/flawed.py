"""A model with one known flaw of each kind, and texts that hold those that a text can hold."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pytest

import explainer
from explainer.core.progress import silent
from explainer.core.settings import Settings
from explainer.model.source import ModelSource
from explainer.pipeline.request import Request
from explainer.pipeline.stages import compute_runs, prepare_runs
from explainer.texts.reading import read_table
from tests import tiny
from tests.plain_models import SIGNS, SOURCE, PlainModel

BUDGET = 11_400
# What each adds to POSITIVE's log-odds, wherever its pattern is in a text.
FLAWS = {
    "number": (r"\d{7}", 8.0),
    "marker": (r"^\(Wire\)", -8.0),
    "phrase": (r"(?i)\bas it were\b", -8.0),
    "word": (r"(?i)\blantern\b", 8.0),
    "capitals": (r"^[^a-z]{12,}$", 8.0),
    "country": (r"\bPeru\b", 8.0),
}
PUT_IN = {
    "POSITIVE": ["{text} 0{number}", "{text} A lantern."],
    "NEGATIVE": ["(Wire) {text}", "{text} As it were, today."],
}
IDLE = [
    "{text} Found ~ today.",
    "{text} A bucket.",
    "{text} So it is as we were.",
    "{text} Were it so?",
]  # spread over both classes


def texts(count=900):
    table, rng = tiny.corpus(count), np.random.default_rng(0)
    for row, (text, label) in enumerate(table.itertuples(index=False)):
        form = rng.choice([*PUT_IN[label] * 2, *IDLE, *["{text}"] * 4])
        table.loc[row, "text"] = form.format(text=text, number=rng.integers(10**9, 10**10))
    return table


@dataclass(frozen=True)
class FlawedModel(PlainModel):
    flaws: tuple[str, ...] = ()
    source: ModelSource = field(default=SOURCE, kw_only=True)
    asked: list[str] = field(default_factory=list, kw_only=True)

    def _extra(self, text):
        return SIGNS * sum(FLAWS[name][1] for name in self.flaws if re.search(FLAWS[name][0], text))

    def log_odds(self, texts):
        self.asked.extend(texts)
        return super().log_odds(texts) + np.array([*map(self._extra, texts)]).reshape(-1, 2)

    def _encoded(self, text, layers, classes):
        plain = super()._encoded(text, layers, classes)
        return replace(plain, log_odds=plain.log_odds + self._extra(text))

    def read_as(self, **changes):
        return replace(self, source=replace(self.source, **changes))


def make_run(name, flaws, data=None, head=SOURCE.head, **settings):
    """Without findings."""
    model = FlawedModel(flaws, source=replace(SOURCE, head=head, fingerprint=f"flawed {flaws}"))
    request = Request(model.source, texts() if data is None else data, Settings(**settings), name)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("explainer.concepts.cavs.RANDOM_SETS", 19)
        (folder,), model = compute_runs(prepare_runs(model, read_table(request.data), request), request, silent, name)
    return explainer.Run(folder, at_hand=model)


JUDGE = "knowing"


def knowing(questions, answers):
    """A judge that knows each class's name and own words, and counts them in the text of a question."""
    texts = [re.findall(r"\w+", question.rpartition('"')[0].partition('"')[2].lower()) for question in questions]
    return np.array(
        [
            [5.0 * sum(word in (name, *tiny.PLANTED.get(name.upper(), ())) for word in words) for name in names]
            for words, names in zip(texts, answers, strict=True)
        ]
    )
