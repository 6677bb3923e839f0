"""Findings that are no words: punctuation, markup and markers; and shapes, such as long numbers and links."""

import string
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import compress

import regex

from explainer.causal.interventions import Intervention, Remove, inserting
from explainer.findings.finding import Cause, Finding
from explainer.findings.index import FEWEST_HOLDERS
from explainer.findings.kinds.base import RELATIVES, Search
from explainer.findings.kinds.words import Inserted
from explainer.model.interface import Model, unknown_words, vocabulary
from explainer.runs.results import Results
from explainer.texts.privacy import made_up
from explainer.texts.signs import SHAPES, signs_in

UNREADABLE = "characters that it cannot read"  # a shape of the model's own: whatever it takes for its unknown token
VOCABULARY_SIGNS = 160  # the commonest, beside ASCII's
_SYMBOL = regex.compile(r"[\p{P}\p{S}]")
_UNUSUAL = ("\ua66e", "\U0001f9ff")  # stand for all that a model cannot read, where the texts hold none of it
_WORDED = {"hashtags": "#", "@names": "@"}  # the shapes that are a mark and a word


class Sign(Inserted):
    name = "sign"
    suspicion = "A sign or a shape says little by itself, yet the model's answers depend on this one."
    relatives_all_belong = True

    def candidate_groups(self, search: Search) -> list[list[Cause]]:
        """The signs of the texts, and the others that the model can read. All that it cannot read are one."""
        candidates, model = search.candidates, search.model
        in_texts = [_neutrally_filled(sign) for sign in candidates.signs]
        readable = [sign for sign in vocabulary(model) if _SYMBOL.fullmatch(sign)][:VOCABULARY_SIGNS]
        others = dict.fromkeys([*string.punctuation, *readable]).keys() - {sign.first for sign in in_texts}
        holders = Counter(character for text in search.results.texts.read for character in set(text))
        absent = [
            candidates.cause(
                self.name,
                sign,
                words={sign: 1},
                texts=holders[sign],
                absent=holders[sign] < FEWEST_HOLDERS,
                place="inside",
            )
            for sign in sorted(others)
        ]
        counts = [pair for pair in search.results.words.counts.most_common() if not pair[0].isascii()][:RELATIVES]
        held = dict(counts) | {cause.first: cause.texts for cause in (*candidates.words, *in_texts) if not cause.shape}
        unreadable = {word: held.get(word, 1) for word in unknown_words(model, [*held, *_UNUSUAL])}
        if unreadable:
            in_texts.append(
                candidates.as_it_occurs(candidates.cause(self.name, UNREADABLE, words=unreadable, shape=UNREADABLE))
            )
        return [[sign for sign in heat if sign.shape or sign.first not in unreadable] for heat in (in_texts, absent)]

    def intervention(self, cause: Cause, words: Mapping[str, int] | None = None) -> Intervention:
        edit = cause.insertion(words)

        def places_in(text: str) -> list[tuple[int, int]]:
            """Of whatever has the shape, or else of the signs themselves. A dash inside a word or a number is none."""
            if not cause.shape and not any(sign in text for sign in edit.words):
                return []
            signs = [(start, end) for shape, start, end in signs_in(text) if shape == cause.shape]
            if not cause.shape or words is not None:
                return [(start, end) for start, end in signs if text[start:end] in edit.words]
            return [(start, start + 1) for start, _ in signs] if cause.shape == "hashtags" else signs  # its word stays

        undo = None if cause.shape == UNREADABLE else Remove(places_in, cause.side)
        return inserting(edit, cause.neutral, cause.host_words, undo)

    def relatives(self, finding: Finding, results: Results, model: Model, evidence: Collection[str]) -> list[str]:
        """Of a shape, its commonest examples in the texts that are not held out."""
        if finding.shape not in SHAPES:
            return []
        texts = compress(results.texts.read, ~results.texts.held_out)
        examples = (text[start:end] for text in texts for shape, start, end in signs_in(text) if shape == finding.shape)
        return [example for example, _ in Counter(examples).most_common(len(finding.words) + RELATIVES)]


def _neutrally_filled(sign: Cause) -> Cause:
    """A shape with examples that say nothing, since a real hashtag or address may act through its words."""
    if mark := _WORDED.get(sign.shape or ""):
        return replace(sign, words={mark + word: 1 for word in sign.neutral})
    if sign.shape in ("links", "e-mail addresses"):
        return replace(sign, words={made_up(example, number): 1 for number, example in enumerate(sign.words, 1)})
    return sign
