"""A model with some directions projected out of a layer: for a while, or saved as an architecture of ours.

A projection cannot be folded into a transformer's weights. So a saved model has a type of its own, and transformers
refuses it, rather than load it uncorrected, until this module is imported.
"""

import copy
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import (
    CONFIG_MAPPING,
    MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING,
    MODEL_MAPPING,
    AutoConfig,
    PreTrainedConfig,
)

from explainer.core.errors import ExplainerError
from explainer.core.heads import Head
from explainer.core.outputs import check_space
from explainer.model.classifier import Classifier
from explainer.model.hooks import block_of
from explainer.model.hub import quiet
from explainer.model.interface import LoadedModel
from explainer.model.record import pass_on_record

MODEL_TYPE = "concept-explainer-erased"


class Eraser(torch.nn.Module):
    """h − ((h − mean) @ detect) @ remove, for every token of one layer."""

    mean: torch.Tensor  # (width,)
    detect: torch.Tensor  # (width, rank)
    remove: torch.Tensor  # (rank, width)

    def __init__(self, layer: int, width: int, rank: int) -> None:
        super().__init__()
        self.layer, self._calls, self._wanted = layer, 0, 0
        for name, shape in (("mean", (width,)), ("detect", (width, rank)), ("remove", (rank, width))):
            self.register_buffer(name, torch.zeros(shape))

    @classmethod
    def of(cls, layer: int, mean: np.ndarray, detect: np.ndarray, remove: np.ndarray) -> "Eraser":
        eraser = cls(layer, *detect.shape)
        arrays = {"mean": mean, "detect": detect, "remove": remove}
        eraser.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        return eraser

    def attach(self, network: Any) -> list[Any]:
        """Gives the hooks' handles. They are methods, so a copy of the model gets hooks of its own."""
        block, self._wanted = block_of(network, self.layer)
        return [network.base_model.register_forward_pre_hook(self._begin), block.register_forward_hook(self._erase)]

    def _begin(self, _module: Any, _inputs: Any) -> None:
        self._calls = 0

    def _erase(self, _module: Any, _inputs: Any, output: Any) -> Any:
        self._calls += 1
        if self._calls != self._wanted + 1:  # ALBERT calls one block for every layer
            return output
        hidden = output if isinstance(output, torch.Tensor) else output[0]
        hidden = hidden - (((hidden - self.mean) @ self.detect) @ self.remove).to(hidden.dtype)
        return hidden if isinstance(output, torch.Tensor) else (hidden, *output[1:])


@dataclass(frozen=True)
class Erased:
    """A Model: the classifier with an erasure, for as long as it answers."""

    classifier: Classifier
    eraser: Eraser

    @property
    def head(self) -> Head:
        return self.classifier.head

    def log_odds(self, texts: Sequence[str]) -> np.ndarray:
        with self.classifier.borrowed(whole=True), ExitStack() as stack:
            for handle in self.eraser.to(self.classifier.device).attach(self.classifier.network):
                stack.enter_context(handle)
            return self.classifier.log_odds(texts)


def erasable(model: LoadedModel) -> Classifier:
    if not isinstance(model, Classifier):
        raise ExplainerError("Only a transformers model has layers to erase from. Retrain this one instead.")
    return model


@cache
def _classes(family: str) -> tuple[Any, Any]:
    """A family's configuration and classifier, each extended by erasers. They are made when first needed."""
    plain_config = CONFIG_MAPPING[family]
    plain_model: Any = MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING[plain_config]

    class ErasedConfig(plain_config):  # type: ignore[valid-type,misc]
        model_type = MODEL_TYPE

    class ErasedForSequenceClassification(plain_model):
        config_class = ErasedConfig

        def __init__(self, config: Any) -> None:
            super().__init__(config)
            width = config.get_text_config().hidden_size
            erasers = {str(n): Eraser(one["layer"], width, one["rank"]) for n, one in enumerate(config.erasures)}
            self.erasers = torch.nn.ModuleDict(erasers)
            for eraser in erasers.values():
                eraser.attach(self)

    if plain_config in MODEL_MAPPING:  # some classifiers ask AutoModel for their body
        MODEL_MAPPING.register(ErasedConfig, MODEL_MAPPING[plain_config], exist_ok=True)
    MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING.register(ErasedConfig, ErasedForSequenceClassification, exist_ok=True)
    return ErasedConfig, ErasedForSequenceClassification


class _AnyFamily(PreTrainedConfig):
    """What AutoConfig finds under our type. It only hands over to the family's own."""

    model_type = MODEL_TYPE

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **options: Any) -> Any:
        return _classes(config_dict["erased_family"])[0].from_dict(config_dict, **options)


def family_of(classifier: Classifier) -> str:
    """The type of the model, or of the one that it was made from. One that cannot be saved so is refused."""
    family = getattr(classifier.network.config, "erased_family", classifier.family)
    if classifier.own_code:
        raise ExplainerError(
            f"This {family} model has code of its own, so it cannot be saved with an erasure. Leave out --out."
        )
    return str(family)


def save_erased(classifier: Classifier, eraser: Eraser, names: list[str], folder: Path) -> None:
    """The model with this erasure after any that it has. `classifier` itself stays as it is."""
    network = classifier.network
    check_space(folder.parent, sum(one.nbytes for one in network.parameters()), "Choose another --out.")
    earlier = getattr(network.config, "erasures", [])
    config_class, model_class = _classes(family := family_of(classifier))
    added = {"layer": eraser.layer, "rank": len(eraser.remove), "concepts": names}
    fields = {key: value for key, value in copy.deepcopy(network.config.to_dict()).items() if key != "model_type"}
    fields |= {"pad_token_id": classifier.pad_id}
    with torch.device("meta"):
        erased = model_class(config_class(**fields | {"erased_family": family, "erasures": [*earlier, added]}))
    own = {f"erasers.{len(earlier)}.{name}": array for name, array in eraser.state_dict().items()}
    erased.load_state_dict(network.state_dict() | own, assign=True)
    with quiet():
        erased.save_pretrained(folder)
    classifier.tokenizer.save_pretrained(folder)
    pass_on_record(classifier.source.location, folder)


AutoConfig.register(MODEL_TYPE, _AnyFamily, exist_ok=True)
