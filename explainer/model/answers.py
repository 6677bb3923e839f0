"""A language model's answers as tokens: each in its usual spellings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from explainer.core.errors import Cure, ExplainerError

Spelling = tuple[int, ...]


@dataclass(frozen=True)
class Spellings:
    all: list[Spelling]
    weights: np.ndarray  # (spellings, classes): what turns their probabilities into the classes'
    stems: list[Spelling]  # what must be read on after the prompt: each spelling, but for its last token, begins one

    @classmethod
    def of(cls, tokenizer: Any, answers: Mapping[str, str]) -> "Spellings":
        owners: dict[Spelling, int] = {}
        # An answer as it was given goes first, so that "US" and "us" can be two classes.
        for form in (str, str.lower, str.capitalize):
            for class_id, answer in enumerate(answers.values()):
                for ids in tokenizer([form(answer), f" {form(answer)}"], add_special_tokens=False)["input_ids"]:
                    if ids and (tokenizer.unk_token_id not in ids):
                        owners.setdefault(tuple(ids), class_id)
        for class_id, answer in enumerate(answers.values()):
            if class_id not in owners.values():
                raise ExplainerError(
                    f"The model cannot write the answer {answer!r}, or cannot tell it from another answer.",
                    Cure("prompt", "Choose another word for it in --answers."),
                )
        weights = np.zeros((len(owners), len(answers)), dtype=np.float32)
        for row, (spelling, class_id) in enumerate(owners.items()):
            weights[row, class_id] += 1
            # "good enough" begins with "good", whose probability therefore holds its own.
            if shorter := [spelling[:end] for end in range(1, len(spelling)) if spelling[:end] in owners]:
                weights[row, owners[shorter[-1]]] -= 1
        stems = sorted({one[:-1] for one in owners if len(one) > 1})
        longest = [one for one in stems if not any(other != one and other[: len(one)] == one for other in stems)]
        return cls(list(owners), weights, longest)

    def stem_of(self, spelling: Spelling) -> int:
        return next(number for number, stem in enumerate(self.stems) if stem[: len(spelling) - 1] == spelling[:-1])
