"""Whether a finding's words fit the name of its class, in the eyes of an outside judge."""

from collections.abc import Callable, Sequence

import numpy as np

from explainer.core.heads import Head
from explainer.core.progress import Report
from explainer.core.seeds import stream
from explainer.findings.finding import Finding, Findings, Fits
from explainer.findings.kinds import KINDS
from explainer.texts.labels import is_unnamed

Ask = Callable[[Sequence[str], Sequence[Sequence[str]]], np.ndarray]  # questions and their answers to log-probabilities

WORDS = 4  # of a finding, the commonest
RIVALS = 3  # other classes in a question
CLEAR = 1.0  # the usual fit of a class's findings, below which the judge does not understand its name
AT_ONCE = 16  # questions


def fits(head: Head, found: Findings, judge: str, device: str, report: Report) -> Fits:
    if is_unnamed(head.classes):
        return Fits(judge, {}, {})
    report("Loading the judge", 0, 1)
    from explainer.model.judge import Judge

    return fits_by(Judge(judge, device).log_probabilities, head, found, judge, report)


def fits_by(ask: Ask, head: Head, found: Findings, judge: str, report: Report) -> Fits:
    worded = [one for one in found.all if KINDS[one.kind].judged]
    options = {one.class_id: _options(head, one.class_id) for one in worded}
    asked = [(word, options[one.class_id][0]) for one in worded for word in (*_commonest(one), *found.neutral)]
    asked, answers = list(dict.fromkeys(asked)), list[np.ndarray]()
    for start in range(0, len(asked), AT_ONCE):
        report("Asking the judge", start, len(asked))
        batch = asked[start : start + AT_ONCE]
        answers.extend(ask([_question(*one) for one in batch], [names for _, names in batch]))
    answer_to = dict(zip(asked, answers, strict=True))

    def leaning(word: str, class_id: int) -> float:
        names, own = options[class_id]
        return float(answer_to[word, names][own] - np.delete(answer_to[word, names], own).mean())

    def fit(one: Finding) -> float:
        words = _commonest(one)
        mean = np.average([leaning(word, one.class_id) for word in words], weights=list(words.values()))
        return float(mean - np.median([leaning(word, one.class_id) for word in found.neutral]))

    of_finding = {one.id: fit(one) for one in worded}
    usual = {k: float(np.median([of_finding[one.id] for one in worded if one.class_id == k])) for k in options}
    return Fits(judge, of_finding, {k: median for k, median in usual.items() if median > CLEAR})


def _commonest(finding: Finding) -> dict[str, int]:
    return dict([*finding.words.items()][:WORDS])


def _options(head: Head, class_id: int) -> tuple[tuple[str, ...], int]:
    """The names to choose among, and which is this class's."""
    names = [name.replace("_", " ").lower() for name in head.classes]
    if head.kind == "multi-label":
        return (f"not {names[class_id]}", names[class_id]), 1
    others = stream(0, "rivals", class_id).permutation([k for k in range(len(names)) if k != class_id])
    chosen = sorted([class_id, *others[:RIVALS].tolist()])
    return tuple(names[k] for k in chosen), chosen.index(class_id)


def _question(word: str, names: Sequence[str]) -> str:
    return f'Text: "{word}"\nWhich label fits this text best? OPTIONS:\n' + "\n".join(f"- {name}" for name in names)
