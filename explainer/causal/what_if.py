"""What an edit of whole texts does to each class. The user's own edits are measured here, and stored."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from explainer.causal.examples import Example, examples, lost_examples
from explainer.causal.interventions import Intervention
from explainer.causal.measuring import Measurement, Question, measure
from explainer.causal.operations import Substitute
from explainer.causal.oracles import RunOracle
from explainer.core.errors import ExplainerError
from explainer.core.progress import Report, log
from explainer.core.seeds import digest, stream
from explainer.model.interface import Model
from explainer.runs.results import Results
from explainer.texts.changes import Change
from store.measures import Measure, MeasureRow, reader


@dataclass(frozen=True)
class Outcome:
    """What an edit does to one class, in the texts that it changes. A share of no texts is None."""

    class_id: int
    texts: int
    truncated: int  # of those, how many the model reads only in part
    effect: float  # in log-odds, with its 95% interval
    low: float
    high: float
    outside: int  # texts that lacked the class
    flipped: float | None  # the share of those that gain it
    flipped_low: float
    flipped_high: float
    inside: int  # texts that had the class
    lost: float | None  # the share of those that lose it
    lost_low: float
    lost_high: float
    random_lost: float | None  # of an aimed edit: by the same edit of as many random words
    examples: list[Example]  # of texts that gain the class
    lost_examples: list[Example]


@dataclass(frozen=True)
class WhatIf:
    """An edit, and what it does to each class."""

    name: str
    edit: dict[str, Any] | None  # as a rule holds it; None for a Python function
    outcomes: list[Outcome]

    @property
    def texts(self) -> int:
        return self.outcomes[0].texts


OWN_EDIT = Measure("what if", reader(WhatIf))  # keyed by the edit


def stored_what_if(results: Results, edit: Mapping[str, object]) -> WhatIf | None:
    """The largest trial so far of an edit, which is given as a rule holds it."""
    return next((tried for tried in stored_what_ifs(results) if tried.edit == edit), None)


def stored_what_ifs(results: Results) -> list[WhatIf]:
    """The user's own edits, oldest first."""
    return results.extras.read_all(OWN_EDIT)


def what_if(results: Results, model: Model, change: Change, max_texts: int | None, report: Report) -> WhatIf:
    """Try an edit on the run's texts that it alters. The result is stored, unless one on more texts is."""
    texts = results.texts.table["text"].tolist()
    order = stream(results.settings.seed, "what if").permutation(np.flatnonzero(results.texts.answered)).tolist()
    altered = {order[place]: text for place, text in change.changed([texts[text_id] for text_id in order]).items()}
    text_ids = list(altered)[:max_texts]
    question = Question(Intervention(Substitute(altered), host_words=None), 0, text_ids)
    measurement = measure(RunOracle(results, model, report, must_store=False), question)
    if measurement.text_ids != text_ids:
        raise ExplainerError("The model's output is not a number for some of the edited texts. Try another edit.")
    is_written = change.kind != "function"
    tried = WhatIf(str(change), {change.kind: change.value} if is_written else None, outcomes_of(results, measurement))
    stored_as = OWN_EDIT.keyed(digest(change.kind, change.value if is_written else [*altered.items()]))
    if (earlier := results.extras.read(stored_as)) is None or earlier.texts < tried.texts:
        store_if_possible(results, stored_as.holding(tried))
    return tried


def store_if_possible(results: Results, row: MeasureRow) -> None:
    """Store a result. In a folder that cannot be written to, the user gets it all the same."""
    try:
        results.extras.write(row)
    except ExplainerError as error:
        log.warning(f"The result is not stored. {error}")


def outcomes_of(results: Results, measurement: Measurement, aimed_at: Mapping[int, int] | None = None) -> list[Outcome]:
    """For each class, what an edit of the run's texts does against those texts as they were.

    `aimed_at` has each text's class, if the edit was aimed. A text with several labels can then lose only that one.
    """
    intervention, text_ids, seed = measurement.question.intervention, measurement.text_ids, results.settings.seed
    before, after = (
        [intervention.applied(operation, results.texts.read[text_id], text_id, seed) for text_id in text_ids]
        for operation in (intervention.start, intervention.edit)
    )
    rows, is_whole = results.texts.table["row"].iloc[text_ids].tolist(), intervention.host_words is None

    def share(value: float) -> float | None:
        return None if math.isnan(value) else value

    def outcome(class_id: int) -> Outcome:
        controlled = measurement.on_class(class_id)
        effect = controlled.from_the_start
        targets = np.array([(aimed_at or {}).get(text_id, class_id) for text_id in text_ids])
        could_lose = (targets == class_id) | (results.head.kind != "multi-label")
        losing, shown = (
            effect.among(could_lose).losing,
            ([*compress(rows, could_lose)], [*compress(before, could_lose)], [*compress(after, could_lose)]),
        )
        return Outcome(
            class_id,
            len(text_ids),
            int(results.truncated[text_ids].sum()) if is_whole else 0,
            effect.mean,
            *effect.interval(),
            effect.outside,
            share(effect.flipped),
            *effect.flipped_interval,
            losing.outside,
            share(losing.flipped),
            *losing.flipped_interval,
            share(controlled.among(could_lose).losing.control_flipped),
            examples(effect, rows, before, after) if len(effect.turned) else [],
            lost_examples(effect.among(could_lose), *shown) if len(losing.turned) else [],
        )

    return [*map(outcome, range(len(results.classes)))]
