"""Training data in which a finding no longer tells the class: the user's rows, and edited copies of some."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from explainer.core.seeds import stream
from explainer.findings.arms import Arms
from explainer.findings.reliance import Reliance

LEAST_SHARE = 0.1  # of every class's rows, that come to hold a finding which the data has hardly or not at all
FEWEST_ROWS = 10  # of a class whose share counts


@dataclass(frozen=True)
class Row:
    origin: int  # the position of the user's row
    text: str
    labels: tuple[str, ...]
    edit: str = ""  # what was done to a copy


def counterbalanced(
    rows: Sequence[Row], reliance: Reliance, group_of: Callable[[Row], Hashable], seed: int
) -> list[Row]:
    """Every group gains the same share of copies, so the classes keep their sizes in proportion.

    With s the share of a group's rows that hold the finding, a share of max(s) − s is copied with it put in, and a
    share of s − min(s) with it taken out. Then all groups hold it equally often.
    """
    rng, finding = stream(seed, "counterbalance", reliance.finding.id), reliance.finding
    groups: dict[Hashable, list[int]] = {}
    for at, row in enumerate(rows):
        groups.setdefault(group_of(row), []).append(at)
    holds = np.array([reliance.is_in(row.text) for row in rows])
    shares = [holds[own].mean() for own in groups.values() if len(own) >= FEWEST_ROWS] or [holds.mean()]
    arms = Arms([row.text for row in rows], seed, max(len(row.text) for row in rows))
    putting = reliance.edit(arms, finding.words)
    copies = []
    for own in map(rng.permutation, groups.values()):
        share = holds[own].mean()
        for at in own[~holds[own]][: max(round((max(*shares, LEAST_SHARE) - share) * len(own)), 0)].tolist():
            text = putting.edits(at)[0].apply(rows[at].text)
            copies.append(replace(rows[at], text=text, edit=f"{rows[at].edit} added:{finding.id}".strip()))
        for at in own[holds[own]][: max(round((share - min(shares)) * len(own)), 0)].tolist():
            text = reliance.without(rows[at].text)
            copies.append(replace(rows[at], text=text, edit=f"{rows[at].edit} removed:{finding.id}".strip()))
    return [*rows, *(copy for copy in copies if copy.text.strip() and copy.text != rows[copy.origin].text)]
