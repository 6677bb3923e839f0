"""How to load a model, and which model it must turn out to be."""

import os
from dataclasses import dataclass
from typing import Any

from explainer.core.errors import ExplainerError
from explainer.core.heads import Head
from explainer.core.settings import PRECISIONS


@dataclass(frozen=True)
class ModelSource:
    """None leaves a choice to the model. A loaded model's own `source` has all of them made."""

    location: Any  # a hub id, a folder, or a (model, tokenizer) pair; once loaded, "" if it was never saved
    revision: str | None = None  # on the hub
    device: str = "auto"
    trust_remote_code: bool = False
    head: Head | None = None
    max_tokens: int | None = None
    precision: str = PRECISIONS[0]
    fingerprint: str | None = None  # of the weights; a model with others is refused

    @property
    def on_disk(self) -> bool:
        """Whether another process could load it."""
        return isinstance(self.location, str | os.PathLike)


class NeedsOwnCode(ExplainerError):
    """The model is there, but loads only if its code is trusted."""


class OtherModel(ExplainerError):
    """The model that was loaded does not have the source's fingerprint."""
