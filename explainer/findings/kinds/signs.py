"""Findings that are no words: punctuation, markup and markers; and shapes, such as long numbers and links."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import compress

from explainer.causal.interventions import Intervention, Remove, inserting
from explainer.causal.operations import Insert
from explainer.core.notes import Note
from explainer.findings.finding import Cause, Finding, Fits
from explainer.findings.kinds.base import RELATIVES, Kind, matters, misleads
from explainer.model.interface import Model
from explainer.runs.results import Results
from explainer.texts.signs import signs_in


class Sign(Kind):
    name = "sign"
    suspicion = "A sign or a shape says little by itself, yet this one turns clearly more texts than a word does."
    from_texts = relatives_all_belong = True

    def intervention(self, cause: Cause, words: Mapping[str, int] | None = None) -> Intervention:
        edit = Insert.of(words or cause.words, 1, cause.place, cause.side)

        def places_in(text: str) -> list[tuple[int, int]]:
            """Of whatever has the shape, or else of the signs themselves. A dash inside a word or a number is none."""
            any_example = cause.shape and words is None
            signs = ((start, end) for shape, start, end in signs_in(text) if shape == cause.shape)
            return [(start, end) for start, end in signs if any_example or text[start:end] in edit.words]

        return inserting(edit, cause.neutral, cause.host_words, Remove(places_in, cause.side))

    def reasons(self, finding: Finding, fits: Fits | None) -> Iterator[Note]:
        if matters(finding):
            yield Note(self.name)
            if misleads(finding):
                yield Note("misleads")

    def relatives(self, finding: Finding, results: Results, model: Model, evidence: Collection[str]) -> list[str]:
        """Of a shape, its commonest examples in the texts that are not held out."""
        if not finding.shape:
            return []
        texts = compress(results.texts.read, ~results.texts.held_out)
        examples = (text[start:end] for text in texts for shape, start, end in signs_in(text) if shape == finding.shape)
        return [example for example, _ in Counter(examples).most_common(len(finding.words) + RELATIVES)]
