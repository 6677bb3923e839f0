"""Training texts against a disguise, aimed as an evader would aim it: at the words that the model relies on."""

import math
from collections.abc import Iterator, Sequence

from explainer.causal.evasion import AIMED_SHARE, by_reliance
from explainer.causal.oracles import Oracle
from explainer.texts.disguises import disguised
from explainer.texts.pairs import MARK
from explainer.texts.words import default_stop_words


def aimed_disguises(kind: str, oracle: Oracle, class_ids: Sequence[int]) -> Iterator[tuple[str, str]]:
    """Yield (disguised, plain) pairs: each of the oracle's texts, and then the word in it that matters most, alone.

    `kind` is a disguise such as "typos", and `class_ids` has each text's class. In a whole text, the other words can
    give the answer away, but a word alone has to be read. A model that takes two texts at once gets no single words.
    """
    stop_words = default_stop_words(oracle.texts, usual=False)
    for text_id, words in by_reliance(oracle, None, dict(enumerate(class_ids)), stop_words).items():
        text = oracle.texts[text_id]
        yield disguised(text, kind, words[: math.ceil(AIMED_SHARE * len(words))]), text
        if words and MARK not in text:
            yield disguised(words[0], kind), words[0]
