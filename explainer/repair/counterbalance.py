"""Training data in which a finding no longer tells the class: the user's rows, and edited copies of some."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, tee

import numpy as np

from explainer.causal.evasion import randomly_applied
from explainer.core.seeds import stream
from explainer.findings.finding import Finding
from explainer.findings.kinds import intervention_of

LEAST_SHARE = 0.1  # a finding that is rare in the data is added to this share of every class's rows
REWRITTEN_SHARE = 0.5  # likewise for an edit of the whole text, such as typos, which is much more to learn
FEWEST_ROWS = 10  # a class with fewer rows does not help to set the target share
MOST_COPIES = 3  # of one row


@dataclass(frozen=True)
class Row:
    origin: int  # the position of the user's row
    text: str
    labels: tuple[str, ...]
    edit: str = ""  # what was done to a copy


def holding(rows: Sequence[Row], finding: Finding) -> np.ndarray:
    """(rows,) booleans: whether each holds the finding. An edit that cannot be undone is known only by its mark."""
    intervention = intervention_of(finding)
    if intervention.can_be_undone:
        return np.array([intervention.is_in(row.text) for row in rows])
    return np.array([f"added:{finding.id}" in row.edit.split() for row in rows])


def counterbalanced(rows: Sequence[Row], finding: Finding, group_of: Callable[[Row], Hashable], seed: int) -> list[Row]:
    """Return the rows plus edited copies. Every group gains the same share of copies, so sizes stay in proportion.

    With s the share of a group's rows that hold the finding, a share of max(s) − s is copied with it put in, and a
    share of s − min(s) with it taken out. Then all groups hold it equally often.
    """
    rng, intervention = stream(seed, "counterbalance", finding.id), intervention_of(finding)
    inserting = replace(intervention_of(finding, finding.words), host_words=None)  # any of its words, in whole texts
    groups: dict[Hashable, list[int]] = {}
    for index, row in enumerate(rows):
        groups.setdefault(group_of(row), []).append(index)
    holds = holding(rows, finding)
    least = LEAST_SHARE if intervention.can_be_undone else REWRITTEN_SHARE
    shares = [holds[members].mean() for members in groups.values() if len(members) >= FEWEST_ROWS] or [holds.mean()]

    def copies(members: np.ndarray, added: bool, share: float, size: int) -> Iterator[Row]:
        """Yield copies with the finding added or removed, skipping texts that the edit cannot change."""
        mark = f"{'added' if added else 'removed'}:{finding.id}"
        edited = (
            replace(rows[index], text=text, edit=f"{rows[index].edit} {mark}".strip())
            for index in members.tolist()
            for text in [
                randomly_applied(inserting, rows[index].text, index, seed)
                if added
                else intervention.undo(rows[index].text)
            ]
            if text.strip()
            and (intervention.is_in(text) == added if intervention.can_be_undone else text != rows[index].text)
        )
        return islice(chain(*tee(edited, MOST_COPIES)), max(round(share * size), 0))

    balanced = list(rows)
    for members in map(rng.permutation, groups.values()):
        share = holds[members].mean()
        balanced += copies(members[~holds[members]], True, max(*shares, least) - share, len(members))
        balanced += copies(members[holds[members]], False, share - min(shares), len(members))
    return balanced
