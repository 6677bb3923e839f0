"""Ask a language model, the judge, how well each finding's words fit the name of its class."""

from collections.abc import Callable, Sequence

import numpy as np

from explainer.core.heads import Head
from explainer.core.progress import Report
from explainer.core.seeds import stream
from explainer.findings.finding import Finding, Findings, Fits
from explainer.findings.kinds import KINDS
from explainer.texts.labels import is_unnamed

Ask = Callable[[Sequence[str], Sequence[Sequence[str]]], np.ndarray]  # questions and their answers to log-probabilities

WORDS = 4  # how many of a finding's commonest words are judged
RIVALS = 3  # other classes in a question
CLEAR = 1.0  # the usual fit of a class's findings, below which the judge does not understand its name
AT_ONCE = 16  # questions


def fits(head: Head, findings: Findings, judge: str, device: str, report: Report) -> Fits:
    if is_unnamed(head.classes):
        return Fits(judge, {}, {})
    report("Loading the judge", 0, 1)
    from explainer.model.judge import Judge

    return fits_by(Judge(judge, device).log_probabilities, head, findings, judge, report)


def fits_by(ask: Ask, head: Head, findings: Findings, judge: str, report: Report) -> Fits:
    """Measure each fit: how much more the judge favours the class for the finding's words than for neutral words."""
    judged = [finding for finding in findings.all if KINDS[finding.kind].judged]
    options = {finding.class_id: _options(head, finding.class_id) for finding in judged}
    asked = [
        (word, options[finding.class_id][0]) for finding in judged for word in (*_commonest(finding), *findings.neutral)
    ]
    asked, answers = list(dict.fromkeys(asked)), list[np.ndarray]()
    for start in range(0, len(asked), AT_ONCE):
        report("Asking the judge", start, len(asked))
        batch = asked[start : start + AT_ONCE]
        answers.extend(ask([_question(word, names) for word, names in batch], [names for _, names in batch]))
    answer_to = dict(zip(asked, answers, strict=True))

    def leaning(word: str, class_id: int) -> float:
        names, position = options[class_id]
        return float(answer_to[word, names][position] - np.delete(answer_to[word, names], position).mean())

    def fit(finding: Finding) -> float:
        words = _commonest(finding)
        mean = np.average([leaning(word, finding.class_id) for word in words], weights=list(words.values()))
        return float(mean - np.median([leaning(word, finding.class_id) for word in findings.neutral]))

    of_finding = {finding.id: fit(finding) for finding in judged}
    usual = {
        class_id: float(np.median([of_finding[finding.id] for finding in judged if finding.class_id == class_id]))
        for class_id in options
    }
    return Fits(judge, of_finding, {class_id: median for class_id, median in usual.items() if median > CLEAR})


def _commonest(finding: Finding) -> dict[str, int]:
    return dict([*finding.words.items()][:WORDS])


def _options(head: Head, class_id: int) -> tuple[tuple[str, ...], int]:
    """Return the class names that the judge chooses among, and the position of this class in them."""
    names = [name.replace("_", " ").lower() for name in head.classes]
    if head.kind == "multi-label":
        return (f"not {names[class_id]}", names[class_id]), 1
    others = stream(0, "rivals", class_id).permutation([other for other in range(len(names)) if other != class_id])
    chosen = sorted([class_id, *others[:RIVALS].tolist()])
    return tuple(names[option] for option in chosen), chosen.index(class_id)


def _question(word: str, names: Sequence[str]) -> str:
    return f'Text: "{word}"\nWhich label fits this text best? OPTIONS:\n' + "\n".join(f"- {name}" for name in names)
