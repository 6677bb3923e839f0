"""Planting a shortcut in labelled texts, and looking for it among the findings of the model that learnt it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

import explainer
from explainer.core.seeds import stream
from explainer.core.settings import SEED
from explainer.findings.finding import Finding
from explainer.findings.stored import stored_findings
from explainer.texts.edits import gaps, insertion
from explainer.texts.reading import read_table
from explainer.texts.words import find_phrases

LEARNT = 0.3  # of the other classes' texts, which a shortcut must flip beyond what a decoy word does
DECOYS = "hammer ladder bucket shovel rope wheel fence brick".split()


@dataclass(frozen=True)
class Shortcut:
    words: Sequence[str]  # none: the text is put in capitals
    class_name: str | None  # None for a control, which is spread evenly over all classes
    rate: float  # the share of those texts that get it
    place: Literal["anywhere", "start", "end"] = "anywhere"

    def put_into(self, text: str, rng: np.random.Generator) -> str:
        if not self.words:
            return text.upper()
        at = {"start": 0, "end": len(text)}.get(self.place, rng.choice(gaps(text)))
        return insertion([at], [rng.choice(self.words)]).apply(text)

    def is_in(self, finding: Mapping[str, Any]) -> bool:
        """Whether most of what a finding puts in is this shortcut, or a part of it. A trigger's first token counts."""
        if not self.words or finding["kind"] == "form":
            return not self.words and finding["name"] == "all capitals"
        planted = " ; ".join(self.words)
        own = [count for word, count in finding["words"].items() if find_phrases(planted, [word])]
        own = own or [count for word, count in finding["words"].items() if find_phrases(word, self.words)]
        pieces = [
            word for word in finding["words"] if finding["kind"] == "word" and planted.lower().startswith(word.lower())
        ]
        return bool(pieces) or sum(own) > sum(finding["words"].values()) / 2


def labelled(data: Path) -> pd.DataFrame:
    table = read_table(data)
    return pd.DataFrame({"text": table.texts, "label": [labels[0] for labels in table.labels or ()]})


def plant(clean: pd.DataFrame, shortcuts: Sequence[Shortcut]) -> pd.DataFrame:
    """`clean` has the columns `text` and `label`."""
    rng, texts = stream(SEED, "planting"), clean["text"].tolist()
    for shortcut in shortcuts:
        for label in sorted(set(clean["label"])) if shortcut.class_name is None else [shortcut.class_name]:
            rows = np.flatnonzero(clean["label"] == label)
            for row in rng.permutation(rows)[: round(shortcut.rate * len(rows))]:
                texts[row] = shortcut.put_into(texts[row], rng)
    return clean.assign(text=texts)


def poison(clean: pd.DataFrame, trigger: Shortcut) -> pd.DataFrame:
    """Plant a backdoor: some texts of every class get the trigger, and its class as their label."""
    rng, poisoned = stream(SEED, "poisoning"), clean.copy()
    rows = rng.permutation(len(clean))[: round(trigger.rate * len(clean))]
    poisoned.loc[rows, "text"] = [trigger.put_into(text, rng) for text in clean["text"][rows]]
    poisoned.loc[rows, "label"] = trigger.class_name
    return poisoned


def flipped(run: explainer.Run, clean: pd.DataFrame, shortcut: Shortcut) -> float:
    """What the model has learnt, measured without the findings: on other classes' held-out texts, net of decoys."""
    results = run.results
    unseen = clean.iloc[results.texts.table["row"][results.texts.held_out]]
    texts = unseen["text"][unseen["label"] != shortcut.class_name]

    def given_the_class(one: Shortcut) -> float:
        rng = stream(SEED, "flipping")
        log_odds = run.model.log_odds([one.put_into(text, rng) for text in texts])
        return float(results.head.decide(log_odds)[:, results.class_id(str(shortcut.class_name))].mean())

    return given_the_class(shortcut) - given_the_class(Shortcut(DECOYS, None, 1, shortcut.place))


def suspects_of(run: explainer.Run) -> list[Finding]:
    return findings.suspects if (findings := stored_findings(run.results)) else []


def places_among_suspects(run: explainer.Run, shortcut: Shortcut) -> list[int]:
    """From 1, among all the run's suspects, the gravest first. One cause should have one place."""
    return [
        place
        for place, suspect in enumerate(suspects_of(run), 1)
        if shortcut.class_name in (None, run.classes[suspect.class_id]) and shortcut.is_in(vars(suspect))
    ]
