"""Training data in which a finding no longer tells the class: the user's rows, and edited copies of some."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, tee

import numpy as np

from explainer.core.seeds import stream
from explainer.findings.finding import Finding
from explainer.findings.kinds import intervention_of

LEAST_SHARE = 0.1  # of every class's rows, that come to hold a finding which the data has hardly or not at all
FEWEST_ROWS = 10  # of a class whose share counts
MOST_COPIES = 3  # of one row


@dataclass(frozen=True)
class Row:
    origin: int  # the position of the user's row
    text: str
    labels: tuple[str, ...]
    edit: str = ""  # what was done to a copy


def counterbalanced(rows: Sequence[Row], finding: Finding, group_of: Callable[[Row], Hashable], seed: int) -> list[Row]:
    """Every group gains the same share of copies, so the classes keep their sizes in proportion.

    With s the share of a group's rows that hold the finding, a share of max(s) − s is copied with it put in, and a
    share of s − min(s) with it taken out. Then all groups hold it equally often.
    """
    rng, intervention = stream(seed, "counterbalance", finding.id), intervention_of(finding)
    inserting = replace(intervention_of(finding, finding.words), host_words=None)  # any of its words, in whole texts
    groups: dict[Hashable, list[int]] = {}
    for at, row in enumerate(rows):
        groups.setdefault(group_of(row), []).append(at)
    holds = np.array([intervention.is_in(row.text) for row in rows])
    shares = [holds[own].mean() for own in groups.values() if len(own) >= FEWEST_ROWS] or [holds.mean()]

    def copies(own: np.ndarray, added: bool, share: float, size: int) -> Iterator[Row]:
        """Not every text takes the edit: one that ends in "?" can lose no full stop."""
        mark = f"{'added' if added else 'removed'}:{finding.id}"
        edited = (
            replace(rows[at], text=text, edit=f"{rows[at].edit} {mark}".strip())
            for at in own.tolist()
            for text in [
                inserting.applied(inserting.edit, rows[at].text, at, seed)
                if added
                else intervention.undo(rows[at].text)
            ]
            if text.strip() and intervention.is_in(text) == added
        )
        return islice(chain(*tee(edited, MOST_COPIES)), max(round(share * size), 0))

    made = list(rows)
    for own in map(rng.permutation, groups.values()):
        share = holds[own].mean()
        made += copies(own[~holds[own]], True, max(*shares, LEAST_SHARE) - share, len(own))
        made += copies(own[holds[own]], False, share - min(shares), len(own))
    return made
