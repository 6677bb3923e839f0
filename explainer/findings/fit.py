"""Ask a language model, the judge, whether each finding's words have anything to do with its class.

The judge chooses a label for a text among a few class names. Its leaning to a class is put on a scale from 0, where
arbitrary words stand, to 1, where the class's own name does. So no shortcut of the explained model can move the bar.

Words fit if they lean to the class by themselves. Those that do not, such as "how", are heard again in real texts: they
fit if the judge too leans more to the class with them than without. Before words are called unfit, the judge must
have found others that fit the class well, or else recognise its labelled texts. A name such as "ENTY" may mean
nothing to it.
"""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from explainer.causal.hosts import Host
from explainer.core.errors import ExplainerError
from explainer.core.progress import Report, log
from explainer.core.seeds import digest, stream
from explainer.core.settings import JUDGE, JUDGE_SIZE
from explainer.findings.finding import Finding, Findings
from explainer.findings.grouping import STEM
from explainer.findings.kinds import KINDS, intervention_of
from explainer.findings.measuring import hosts_outside
from explainer.findings.screening import screening_order
from explainer.runs.results import Results
from explainer.texts.labels import is_unnamed
from explainer.texts.pairs import MARK
from explainer.texts.signs import EMOTICON
from explainer.texts.words import STOP_WORDS, spans, spelling
from store.measures import Measure, reader

Ask = Callable[[Sequence[str], Sequence[Sequence[str]]], np.ndarray]  # questions and their answers to log-probabilities

WORDS = 4  # how many of a finding's commonest words are judged
RIVALS = 3  # other classes in a question
FITS = 0.3  # on the scale, from which words have to do with a class
FITS_WELL = 0.7  # from which some words show that the judge knows what the class's name means
CLEAR = 1.5  # in log-odds: the least length of a scale that is of use
CLEAR_IN_CONTEXT = 4.0  # likewise for real texts, whose leanings vary more; a shorter scale counts as this long
CONTEXTS, CONTEXT_WORDS = 8, 24  # real texts in which words are heard again, and how much of each
# A text of the class often has other evidence too. So fair words need only add something to a quarter of those texts.
DECISIVE, DELETED = 0.75, 2  # the quantile of what they add, and its weight
EXAMPLES = 16  # labelled texts of a class, and as many of other classes, on which the judge is tested
UNDERSTOOD = 0.62  # the area under the ROC curve on those, from which it understands the class
ARBITRARY = ("table", "people", "went", "window", "paper", "also", "seven")
AT_ONCE = 32  # questions
_FACES = {")": "a happy smile", "(": "a sad frown", "D": "laughing", "/": "doubt", "3": "love"} | dict.fromkeys(
    "Pp", "teasing"
)
ANSWERS = Measure("judge", reader(dict[str, list[float]]))  # keyed by the judge; each by a digest of its question


@dataclass(frozen=True)
class Fits:
    """The judge's view of some findings."""

    judge: str
    of_finding: dict[str, float]  # by id, on the scale; not of misfits in a class that it does not understand
    understood: list[int]  # the classes of which it judged every finding

    def fits(self, finding: Finding) -> bool | None:
        """Whether a finding's words have to do with its class; None if the judge cannot say."""
        return self.of_finding[finding.id] >= FITS if finding.id in self.of_finding else None


def ask_the_judge(
    results: Results, findings: Findings, judge: str | None, device: str, report: Report
) -> tuple[Fits | None, ExplainerError | None]:
    """The judge's view of the findings that may matter; or, if a judge of the user's own cannot be had, the error.

    The default judge is no reason to fail, as on a machine without a network. Then there is neither.
    """
    if judge is None:
        return None, None
    asked = [finding for finding in findings.all if KINDS[finding.kind].judged and finding.may_matter]
    try:
        return Judging(results, judge, partial(load_judge, judge, device), report).fits(asked), None
    except ExplainerError as error:
        if judge != JUDGE:
            return None, error
        log.warning(f"The judge cannot be had, so words are not judged. {error}")
        return None, None


def load_judge(judge: str, device: str) -> Ask:
    from explainer.model.judge import Judge

    return Judge(judge, device, JUDGE_SIZE if judge == JUDGE else None).log_probabilities


class Judging:
    """Questions to one judge about one run. Its answers are stored in the run, and it is loaded only for new ones."""

    def __init__(self, results: Results, judge: str, load: Callable[[], Ask], report: Report) -> None:
        self._results, self._judge, self._load, self._report = results, judge, load, report
        self._stored = ANSWERS.keyed(digest(judge))
        self._answers = results.extras.read(self._stored) or {}

    def fits(self, findings: Sequence[Finding]) -> Fits:
        if is_unnamed(self._results.classes):
            return Fits(self._judge, {}, [])
        asked = [finding for finding in findings if not self._is_in_the_name(finding)]
        self._ask((text, finding.class_id) for finding in asked for text in self._scale(finding.class_id))
        unclear = {finding.class_id for finding in asked if self._zero_and_length(finding.class_id)[1] <= CLEAR}
        heard = self._heard([finding for finding in asked if finding.class_id not in unclear])
        misfits = [finding for finding in asked if heard.get(finding.id, FITS) < FITS]
        for class_id in {finding.class_id for finding in misfits}:
            if not (self._knows_words_of(class_id, findings) or self._recognises_texts_of(class_id)):
                unclear.add(class_id)
        for finding in misfits:
            # Many words at once touch the subjects of all classes, so the judge must understand them all.
            if finding.class_id in unclear or (unclear and KINDS[finding.kind].acts_together):
                del heard[finding.id]
        in_the_name = {finding.id: 1.0 for finding in findings if finding not in asked}
        return Fits(self._judge, in_the_name | heard, sorted({finding.class_id for finding in findings} - unclear))

    def _heard(self, findings: Sequence[Finding]) -> dict[str, float]:
        """By id, each finding's best fit: of its words alone or, as long as that is too low, in real texts."""
        self._ask((word, finding.class_id) for finding in findings for word in _commonest(finding))
        fit = {finding.id: self._alone(finding) for finding in findings}
        for contexts_of, quantile, weight in ((self._deletions, DECISIVE, DELETED), (self._insertions, 0.5, 1)):
            contexts = [(finding, contexts_of(finding)) for finding in findings if fit[finding.id] < FITS]
            self._ask((text, finding.class_id) for finding, pairs in contexts for pair in pairs for text in pair)
            for finding, pairs in contexts:
                gains = [np.diff(self._leanings(pair, finding.class_id)).item() for pair in pairs] or [0]
                length = max(self._zero_and_length(finding.class_id)[1], CLEAR_IN_CONTEXT)
                fit[finding.id] = max(fit[finding.id], weight * float(np.quantile(gains, quantile)) / length)
        return fit

    def _knows_words_of(self, class_id: int, findings: Sequence[Finding]) -> bool:
        """Whether some word of a class's findings fits it well, and is no part of its name."""
        names, position = self._options(class_id)
        of_class = (word for finding in findings if finding.class_id == class_id for word in _commonest(finding))
        words = [word for word in of_class if not _stems(word) & _stems(names[position])]
        self._ask((word, class_id) for word in words)
        return bool(words and self._on_scale(words, class_id).max() >= FITS_WELL)

    def _is_in_the_name(self, finding: Finding) -> bool:
        """Whether one of its commonest words is in its class's name, as "transfers" is in "failed transfer"."""
        names, position = self._options(finding.class_id)
        own, of_name = (_stems(" ".join(words)) for words in (_commonest(finding), [names[position]]))
        return bool(own & of_name) and not finding.shape and not KINDS[finding.kind].acts_together

    def _alone(self, finding: Finding) -> float:
        words = _commonest(finding)
        return float(np.average(self._on_scale(words, finding.class_id), weights=list(words.values())))

    def _deletions(self, finding: Finding) -> list[tuple[str, str]]:
        """Some real texts of its class without and with a finding; none if it is so many words that little is left."""
        if KINDS[finding.kind].acts_together:
            return []
        texts, undo = self._results.texts, intervention_of(finding).undo
        places = {
            text_id: (start, end) for text_id, start, end in finding.quoted if texts.labels[text_id, finding.class_id]
        }
        hosts = [(Host(texts.read[text_id], text_id, 0, CONTEXT_WORDS), place) for text_id, place in places.items()]
        excerpts = [host.text[slice(*host.around(*place))] for host, place in hosts[:CONTEXTS]]
        return [(undo(text), text) for text in excerpts]

    def _insertions(self, finding: Finding) -> list[tuple[str, str]]:
        """Some texts of other classes with a finding's control, and with the finding."""
        texts, intervention = self._results.texts.read, replace(intervention_of(finding), host_words=CONTEXT_WORDS)

        def pair(text_id: int) -> tuple[str, str]:
            applied = partial(intervention.applied, text=texts[text_id], text_id=text_id, seed=0)
            return applied(intervention.control), applied(intervention.edit)

        return [*map(pair, hosts_outside(self._results, finding.class_id)[:CONTEXTS])]

    def _recognises_texts_of(self, class_id: int) -> bool:
        """Whether the judge leans more to a class for its texts than for others. The model may stand in for labels."""
        texts = self._results.texts
        order = screening_order(len(texts), 0)
        of_class = texts.labels[order, class_id]
        own, others = (
            [Host(texts.read[text_id], text_id, 0, CONTEXT_WORDS) for text_id in order[wanted][:EXAMPLES].tolist()]
            for wanted in (of_class, ~of_class)
        )
        beginnings = [host.cut.apply(host.text) for host in own + others]
        self._ask((text, class_id) for text in beginnings)
        leanings = self._leanings(beginnings, class_id)
        return bool(own and others and np.mean(leanings[: len(own), None] > leanings[len(own) :]) >= UNDERSTOOD)

    @cached_property
    def _log_probabilities(self) -> Ask:
        self._report("Loading the judge", 0, 1)
        return self._load()

    def _ask(self, asked: Iterable[tuple[str, int]]) -> None:
        """Have the judge label each (text, class) whose answer is not stored."""
        questions = {_question(text, names := self._options(class_id)[0]): names for text, class_id in asked}
        new = sorted((question for question in questions if digest(question) not in self._answers), key=len)
        try:
            for start in range(0, len(new), AT_ONCE):
                batch = new[start : start + AT_ONCE]
                answers = self._log_probabilities(batch, [questions[question] for question in batch])
                self._answers |= dict(zip(map(digest, batch), answers.round(3).tolist(), strict=True))
                self._report("Asking the judge", start + len(batch), len(new))
        finally:
            if new and digest(new[0]) in self._answers:
                self._results.extras.write(self._stored.holding(self._answers))

    def _leanings(self, texts: Iterable[str], class_id: int) -> np.ndarray:
        """(texts,): the log-probability of the class's name for each, minus the mean of its rivals'."""
        names, position = self._options(class_id)
        answers = np.array([self._answers[digest(_question(text, names))] for text in texts])
        return answers[:, position] - np.delete(answers, position, axis=1).mean(axis=1)

    def _zero_and_length(self, class_id: int) -> tuple[float, float]:
        """Of a class's scale: the leaning for arbitrary words, and how far above it that for the class's name lies."""
        of_name, *of_arbitrary = self._leanings(self._scale(class_id), class_id)
        return float(np.median(of_arbitrary)), float(of_name - np.median(of_arbitrary))

    def _on_scale(self, texts: Iterable[str], class_id: int) -> np.ndarray:
        zero, length = self._zero_and_length(class_id)
        return (self._leanings(texts, class_id) - zero) / length

    def _scale(self, class_id: int) -> tuple[str, ...]:
        names, position = self._options(class_id)
        return names[position], *ARBITRARY

    def _options(self, class_id: int) -> tuple[tuple[str, ...], int]:
        """The class names that the judge chooses among, and the position of this class in them."""
        head = self._results.head
        names = [name.replace("_", " ").lower() for name in head.classes]
        if head.kind == "multi-label":
            return (f"not {names[class_id]}", names[class_id]), 1
        others = stream(0, "rivals", class_id).permutation([other for other in range(len(names)) if other != class_id])
        chosen = sorted([class_id, *others[:RIVALS].tolist()])
        return tuple(names[option] for option in chosen), chosen.index(class_id)


def _stems(text: str) -> set[str]:
    """The beginnings of a text's words, without plurals and stop words."""
    words = {spelling(text[start:end]) for start, end in spans(text)} - STOP_WORDS
    return {word.removesuffix("s")[:STEM] for word in words}


def _commonest(finding: Finding) -> dict[str, int]:
    """A finding's commonest words with their counts. A picture or an emoticon is given in words."""

    def readable(word: str) -> str:
        if not word.isascii() and unicodedata.category(word[0]) == "So":
            return unicodedata.name(word[0], word).lower()
        return _FACES.get(word[-1], word) if EMOTICON.fullmatch(word) else word

    return {readable(word): count for word, count in [*finding.words.items()][:WORDS]}


def _question(text: str, names: Sequence[str]) -> str:
    text = text.replace(MARK, " ")
    return f'Text: "{text}"\nWhich label fits this text best? OPTIONS:\n' + "\n".join(f"- {name}" for name in names)
