"""A language model's answers as tokens: each in its usual spellings."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from explainer.core.errors import Cure, ExplainerError

Spelling = tuple[int, ...]

# An answer as it was given goes first, so that "US" and "us" can be two classes.
_USUAL_FORMS = (str, str.lower, str.capitalize)


def continuations(tokenizer: Any, prompt_ending: str, answer: str) -> list[Spelling]:
    """The token sequences by which a model may write the answer, with or without a space before it.

    They are those of the answer alone, and those that it gets after the prompt's ending. The two differ where a
    tokenizer begins every text with a space, as SentencePiece does: "▁Yes" alone, but "Yes" after a line break.
    """

    def ids(text: str) -> Spelling:
        return tuple(tokenizer(text, add_special_tokens=False)["input_ids"])

    spellings, before = [ids(answer), ids(f" {answer}")], ids(prompt_ending)
    if prompt_ending and not prompt_ending[-1].isalnum():
        together = ids(prompt_ending + answer), ids(f"{prompt_ending} {answer}")
        spellings += [whole[len(before) :] for whole in together if whole[: len(before)] == before]
    return [spelling for spelling in dict.fromkeys(spellings) if spelling and tokenizer.unk_token_id not in spelling]


def unusual_spellings(
    tokenizer: Any, answers: Mapping[str, str], known: Sequence[Spelling], replies: Iterable[Spelling]
) -> dict[str, list[list[int]]]:
    """By class, the spellings that are missing from the `known` ones, as the model's own `replies` show.

    A model may put blank tokens before its answer, such as <s> or a line break, or write it in capitals. What is seen
    for one class is added for all, so that none is favoured.
    """
    added: dict[str, dict[Spelling, None]] = {name: {} for name in answers}
    for reply in replies:
        texts = [tokenizer.decode(reply[:end], skip_special_tokens=True).strip() for end in range(len(reply) + 1)]
        names = [name for name, answer in answers.items() if re.match(rf"(?i){re.escape(answer)}(?!\w)", texts[-1])]
        if not names or any(reply[: len(spelling)] == spelling for spelling in known):
            continue
        name = max(names, key=lambda name: len(answers[name]))
        end = next(end for end, text in enumerate(texts) if len(text) >= len(answers[name]))
        added[name][reply[:end]] = None
        blank, as_written = reply[: texts.count("") - 1], texts[-1][: len(answers[name])]
        forms: list[Callable[[str], str]] = [*_USUAL_FORMS, str.upper]
        form = next((form for form in forms if form(answers[name]) == as_written), str)
        for other, answer in answers.items():
            added[other] |= {blank + spelling: None for spelling in continuations(tokenizer, "\n", form(answer))}
    return {name: [*map(list, spellings)] for name, spellings in added.items() if spellings}


@dataclass(frozen=True)
class Spellings:
    """The token sequences that count as a prompt's answers, and how their probabilities add up to the classes'."""

    all: list[Spelling]
    weights: np.ndarray  # (spellings, classes): what turns their probabilities into the classes'
    stems: list[Spelling]  # fed in after the prompt; every spelling, less its last token, is a prefix of a stem

    @classmethod
    def of(
        cls, tokenizer: Any, answers: Mapping[str, str], prompt_ending: str, unusual: Mapping[str, list[list[int]]]
    ) -> "Spellings":
        """Collect the spellings of each answer. `answers` and their `unusual` spellings are keyed by class."""
        class_of: dict[Spelling, int] = {}
        for form in _USUAL_FORMS:
            for class_id, answer in enumerate(answers.values()):
                for spelling in continuations(tokenizer, prompt_ending, form(answer)):
                    class_of.setdefault(spelling, class_id)
        for class_id, name in enumerate(answers):
            for ids in unusual.get(name, ()):
                class_of.setdefault(tuple(ids), class_id)
        for class_id, answer in enumerate(answers.values()):
            if class_id not in class_of.values():
                raise ExplainerError(
                    f"The model cannot write the answer {answer!r}, or cannot tell it from another answer.",
                    Cure("prompt", "Choose another word for it in --answers."),
                )
        weights = np.zeros((len(class_of), len(answers)), dtype=np.float32)
        for row, (spelling, class_id) in enumerate(class_of.items()):
            weights[row, class_id] += 1
            # "good enough" begins with "good", whose probability therefore holds its own.
            if shorter := [spelling[:end] for end in range(1, len(spelling)) if spelling[:end] in class_of]:
                weights[row, class_of[shorter[-1]]] -= 1
        stems = sorted({spelling[:-1] for spelling in class_of if len(spelling) > 1})
        longest = [stem for stem in stems if not any(other != stem and other[: len(stem)] == stem for other in stems)]
        return cls(list(class_of), weights, longest)

    def stem_of(self, spelling: Spelling) -> int:
        """The index of a stem that begins with all but the last token of `spelling`."""
        return next(number for number, stem in enumerate(self.stems) if stem[: len(spelling) - 1] == spelling[:-1])
