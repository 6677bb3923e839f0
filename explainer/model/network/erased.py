"""Concept erasure: a model with some directions projected out of a layer, by hooks or as a saved architecture.

A projection cannot be folded into a transformer's weights. So a saved model has a type of its own, and transformers
refuses it, rather than load it uncorrected: its Auto classes until this module is imported, and a family's own always.
"""

import copy
import threading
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

from explainer.core.errors import Cure, ExplainerError
from explainer.core.heads import Head
from explainer.core.outputs import check_space
from explainer.model.files.hub import quiet
from explainer.model.files.serving import share_weights
from explainer.model.interface import LoadedModel
from explainer.model.network import architecture  # noqa: F401 (the paper's model is a family too)
from explainer.model.network.classifier import Classifier
from explainer.model.network.hooks import block_of, is_encoder_decoder
from explainer.model.network.weights import is_dispatched
from explainer.model.record import pass_on_record

MODEL_TYPE = "concept-explainer-erased"
# A family's own class ignores the type. It stops at this, which is no name of a weights file, and prints it.
_BARRIER = {
    "transformers_weights": "this model has concepts erased: call explainer.register_architecture(), then load it "
    "with AutoModelForSequenceClassification"
}

_thread = threading.local()  # by eraser, how often this thread's forward pass has called a shared block


class Eraser(torch.nn.Module):
    """Projects directions out of every token h of one layer: h − ((h − mean) @ detect) @ remove."""

    mean: torch.Tensor  # (width,)
    detect: torch.Tensor  # (width, rank)
    remove: torch.Tensor  # (rank, width)

    def __init__(self, layer: int, width: int, rank: int) -> None:
        super().__init__()
        self.layer, self._shared, self._call_index = layer, False, 0
        for name, shape in (("mean", (width,)), ("detect", (width, rank)), ("remove", (rank, width))):
            self.register_buffer(name, torch.zeros(shape, dtype=torch.float32))

    @classmethod
    def of(cls, layer: int, mean: np.ndarray, detect: np.ndarray, remove: np.ndarray) -> "Eraser":
        eraser = cls(layer, *detect.shape)
        arrays = {"mean": mean, "detect": detect, "remove": remove}
        eraser.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        return eraser

    def attach(self, network: Any) -> list[Any]:
        """Hook into the network, and return the handles. The hooks are methods, so a copied model gets its own."""
        block, self._call_index = block_of(network, self.layer)
        self._shared = hasattr(network.config, "num_hidden_groups")  # ALBERT calls one block for every layer
        return [network.base_model.register_forward_pre_hook(self._begin), block.register_forward_hook(self._erase)]

    def _begin(self, _module: Any, _inputs: Any) -> None:
        """Reset this thread's count of calls to the block, at the start of a forward pass."""
        vars(_thread)[str(id(self))] = 0

    def _is_due(self) -> bool:
        """Count a call to a shared block, and tell whether it computes the eraser's layer."""
        calls, key = vars(_thread), str(id(self))
        calls[key] = calls.get(key, 0) + 1
        return calls[key] == self._call_index + 1

    def _erase(self, _module: Any, _inputs: Any, output: Any) -> Any:
        if self._shared and not self._is_due():
            return output
        hidden = output if isinstance(output, torch.Tensor) else output[0]
        hidden = hidden - (((hidden.to(self.mean) - self.mean) @ self.detect) @ self.remove).to(hidden)
        return hidden if isinstance(output, torch.Tensor) else (hidden, *output[1:])


@dataclass(frozen=True)
class Erased:
    """A `Model` that answers as `classifier` does with the eraser attached. The hooks last for one call."""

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
    """The model as a `Classifier`. A black box is refused."""
    if not isinstance(model, Classifier):
        raise ExplainerError("Only a transformers model has layers to erase from. Retrain this one instead.")
    return model


@cache
def _erased_classes(family: str) -> tuple[Any, Any]:
    """A family's configuration and classifier, each extended by erasers. They are made when first needed."""
    plain_config = CONFIG_MAPPING[family]
    plain_model: Any = MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING[plain_config]

    class ErasedConfig(plain_config):  # type: ignore[valid-type,misc]
        model_type = MODEL_TYPE

        @classmethod
        def from_dict(cls, config_dict: dict[str, Any], **options: Any) -> Any:
            return super().from_dict(
                {key: value for key, value in config_dict.items() if key not in _BARRIER}, **options
            )

        def to_diff_dict(self) -> dict[str, Any]:
            """What config.json holds."""
            return super().to_diff_dict() | _BARRIER

        def __reduce_ex__(self, _protocol: Any) -> tuple[Any, ...]:
            return _new_instance, (family, 0), self.__getstate__()

    class ErasedForSequenceClassification(plain_model):
        config_class = ErasedConfig

        def __init__(self, config: Any) -> None:
            super().__init__(config)
            width = config.get_text_config().hidden_size
            erasers = {
                str(number): Eraser(erasure["layer"], width, erasure["rank"])
                for number, erasure in enumerate(config.erasures)
            }
            self.erasers = torch.nn.ModuleDict(erasers)
            for eraser in erasers.values():
                eraser.attach(self)

        def __reduce_ex__(self, _protocol: Any) -> tuple[Any, ...]:
            return _new_instance, (family, 1), self.__getstate__()

    if plain_config in MODEL_MAPPING:  # some classifiers ask AutoModel for their body
        MODEL_MAPPING.register(ErasedConfig, MODEL_MAPPING[plain_config], exist_ok=True)
    MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING.register(ErasedConfig, ErasedForSequenceClassification, exist_ok=True)
    return ErasedConfig, ErasedForSequenceClassification


def _new_instance(family: str, which: int) -> Any:
    """A blank configuration (0) or model (1) for pickle, which cannot import a class that was made on demand."""
    return object.__new__(_erased_classes(family)[which])


class _AnyFamily(PreTrainedConfig):
    """What AutoConfig finds under our type. It only hands over to the family's own."""

    model_type = MODEL_TYPE

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **options: Any) -> Any:
        return _erased_classes(config_dict["erased_family"])[0].from_dict(config_dict, **options)


def family_of(classifier: Classifier) -> str:
    """The model's type before any erasure, such as "bert". A model that cannot be saved erased is refused."""
    family = getattr(classifier.network.config, "erased_family", classifier.family)
    if type(classifier) is not Classifier or is_encoder_decoder(classifier.network.config):
        raise ExplainerError(
            "Only a BERT-style or GPT-style model with a head of its own can be saved with an erasure.",
            Cure("out", "Leave out --out, to see what erasing would do."),
        )
    if classifier.source.task.quantised or is_dispatched(classifier.network):
        raise ExplainerError(
            "A model that is quantised, or spread by a device_map, cannot be saved with an erasure.",
            Cure("out", "Leave out --out."),
        )
    if classifier.own_code:
        raise ExplainerError(
            f"This {family} model has code of its own, so it cannot be saved with an erasure.",
            Cure("out", "Leave out --out."),
        )
    return str(family)


def save_erased(classifier: Classifier, eraser: Eraser, names: list[str], folder: Path) -> None:
    """Save the model with this erasure after any that it has. `classifier` itself stays as it is."""
    network = classifier.network
    needed = sum(weight.nbytes for weight in network.parameters())
    check_space(folder.parent, needed, "Make room, or choose a folder on another disk.")
    earlier = getattr(network.config, "erasures", [])
    family = family_of(classifier)
    config_class, model_class = _erased_classes(family)
    added = {"layer": eraser.layer, "rank": len(eraser.remove), "concepts": names}
    fields = {key: value for key, value in copy.deepcopy(network.config.to_dict()).items() if key != "model_type"}
    fields |= classifier.stated_settings
    with torch.device("meta"):
        erased = model_class(config_class(**fields | {"erased_family": family, "erasures": [*earlier, added]}))
    eraser_state = {f"erasers.{len(earlier)}.{name}": array for name, array in eraser.state_dict().items()}
    erased.load_state_dict(network.state_dict() | eraser_state, assign=True)
    with quiet():
        erased.save_pretrained(folder)
    share_weights(folder)
    classifier.tokenizer.save_pretrained(folder)
    classifier.copy_serving_files(folder)
    pass_on_record(classifier.source.location, folder)


AutoConfig.register(MODEL_TYPE, _AnyFamily, exist_ok=True)
