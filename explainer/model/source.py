"""How to load a model, and which model it must turn out to be."""

import os
import re
import shlex
from dataclasses import dataclass, field
from typing import Any

from explainer.core.errors import Cure, ExplainerError
from explainer.core.heads import Head
from explainer.core.settings import AUTO_PRECISION, HALF_PRECISIONS
from explainer.model.task import Task


@dataclass(frozen=True)
class ModelSource:
    """Where a model is, and how to load it. None leaves a choice to the model; loading makes every choice."""

    location: Any  # a hub id, a folder, "file.py:function" or an object; once loaded, "" if it was never saved
    revision: str | None = None  # on the hub
    device: str = "auto"
    trust_remote_code: bool = False
    head: Head | None = None
    max_tokens: int | None = None
    precision: str = AUTO_PRECISION  # of the weights
    fingerprint: str | None = None  # of the weights; a model with others is refused
    tokenizer_digest: str | None = None  # a model with another tokenizer is refused
    task: Task = field(default_factory=Task)
    named_by_user: bool = False  # the user gave this location, so a function may be loaded from its file

    @property
    def on_disk(self) -> bool:
        """Whether the location is a path or a hub id, which another process could load, and not a Python object."""
        return isinstance(self.location, str | os.PathLike)

    @property
    def rounds_coarsely(self) -> bool:
        """Whether the model is in half precision or quantised, so that its answers vary with the batch and device."""
        return self.precision in HALF_PRECISIONS or self.task.quantised

    @property
    def function(self) -> tuple[str, str] | None:
        """The file and the name, if the location is "file.py:function"."""
        match = self.on_disk and re.fullmatch(r"(.+\.py):([\w.]+)", os.fspath(self.location))
        return (match[1], match[2]) if match else None


class NeedsOwnCode(ExplainerError):
    """The model is there, but loads only if its code is trusted."""

    @classmethod
    def of(cls, location: str) -> "NeedsOwnCode":
        cure = "If you trust its authors, give --trust-remote-code. The dashboard never runs a model's code."
        return cls(f"The model {location!r} needs code of its own.", Cure("trust_remote_code", cure))

    @classmethod
    def of_pickle(cls, path: object) -> "NeedsOwnCode":
        cure = "If you trust its authors, give --trust-remote-code. The dashboard never loads a pickle."
        return cls(f"The head in {path} is a pickle, which runs code when it loads.", Cure("trust_remote_code", cure))

    @classmethod
    def of_function(cls, location: object) -> "NeedsOwnCode":
        return cls(
            f"The model {str(location)!r} is a function, which runs as code. The dashboard never loads one, nor does "
            "a run from outside the workspace by itself.",
            Cure("function", f"Give the command --model {shlex.quote(str(location))}."),
        )


class NotFound(ExplainerError):
    """There is no model at the source's location."""


class OtherModel(ExplainerError):
    """The model that was loaded does not have the source's fingerprints."""


class Unreadable(ExplainerError):
    """We cannot run the network with our own batches and hooks, though its library may well run it."""


class NoTokenizer(ExplainerError):
    """The model has no tokenizer files, or only a part of a hub model has been downloaded so far."""
