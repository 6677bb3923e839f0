"""What a training is asked to do, and the two presets. Each default is stated here, once."""

import math
from dataclasses import dataclass, replace
from numbers import Real

from explainer.core.errors import Cure, ExplainerError, one_of, whole_number
from explainer.core.identity import Identity
from explainer.core.settings import SEED

PAPER_BASE = "google-bert/bert-base-uncased"
PAPER_RATES = {"block": 5e-2, "dense1": 1e-1, "dense2": 1e-1, "dense3": 1e-1, "dense4": 5e-1}  # its section 4.3

BODY_RATE, BODY_WIDTH = 5e-5, 768  # the usual rate, and the width that it suits; a narrower model takes more
HEAD_RATE = 1e-3  # a new head starts from nothing, and with many classes it would lag for epochs
WARM_UP = 0.06  # of the steps
LEAST_STEPS, MOST_EPOCHS = 200, 20  # a small file gets more epochs


@dataclass(frozen=True)
class Defaults:
    """A preset's values for what a recipe leaves open."""

    epochs: int
    max_tokens: int
    batch_size: int


IDENTITY = Identity(("preset", "epochs", "learning_rate", "max_tokens", "max_texts", "seed"))  # of a recipe
DEFAULTS = {"default": Defaults(3, 256, 16), "paper": Defaults(10, 512, 32)}


@dataclass(frozen=True)
class Recipe:
    """A training's settings. With the base and the texts, they decide the model. None leaves a choice to the preset."""

    preset: str = "default"
    epochs: int | None = None
    learning_rate: float | None = None
    max_tokens: int | None = None
    max_texts: int | None = None  # None: all
    seed: int = SEED

    def __post_init__(self) -> None:
        one_of("preset", self.preset, list(DEFAULTS))
        object.__setattr__(self, "seed", whole_number("The seed", self.seed, least=0))
        for name, what, least in (("epochs", "epochs", 1), ("max_tokens", "tokens", 8), ("max_texts", "texts", 1)):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, whole_number(f"The number of {what}", getattr(self, name), least))
        if self.learning_rate is None:
            return
        if self.preset == "paper":
            raise ExplainerError(
                "The paper preset has the paper's learning rates.", Cure("learning_rate", "Leave out --learning-rate.")
            )
        if not (isinstance(self.learning_rate, Real) and 0 < float(self.learning_rate) < 1):
            raise ExplainerError(
                f"The learning rate must lie between 0 and 1, as 5e-5 does, not {self.learning_rate!r}."
            )
        object.__setattr__(self, "learning_rate", float(self.learning_rate))

    @property
    def batch_size(self) -> int:
        return DEFAULTS[self.preset].batch_size

    def settled(self, texts: int, width: int, token_limit: int | None) -> "Recipe":
        """The recipe with every choice made, for this many training texts and a model of this width."""
        defaults = DEFAULTS[self.preset]
        wanted = self.max_tokens or defaults.max_tokens
        max_tokens = min(wanted, token_limit or wanted)
        if self.preset == "paper":
            return replace(self, epochs=self.epochs or defaults.epochs, max_tokens=max_tokens)
        epochs_for_least_steps = min(math.ceil(LEAST_STEPS / math.ceil(texts / self.batch_size)), MOST_EPOCHS)
        rate = self.learning_rate or BODY_RATE * BODY_WIDTH / width
        return replace(
            self,
            epochs=self.epochs or max(defaults.epochs, epochs_for_least_steps),
            learning_rate=rate,
            max_tokens=max_tokens,
        )
