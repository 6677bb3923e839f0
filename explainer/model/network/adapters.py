"""A LoRA folder, as peft saves it: an adapter that is merged into its base model."""

import copy
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from explainer.core.errors import ExplainerError, first_line
from explainer.model.agreement import HALF_TOLERANCE
from explainer.model.files.extras import needing
from explainer.model.files.hub import holds
from explainer.model.network.weights import convert, is_dispatched, is_quantised
from explainer.model.source import Unreadable

CONFIG = "adapter_config.json"
_HEADS = ("classifier", "score", "out_proj")
_AS_FUNCTION = "Hand it over as a pipeline, or as a function that calls the PeftModel."


def is_adapter(folder: Path) -> bool:
    return (folder / CONFIG).is_file() and not holds(folder, "model*.safetensors", "pytorch_model*.bin")


@dataclass(frozen=True)
class Adapter:
    """What an adapter's folder tells before its base model is loaded."""

    folder: Path
    base: str  # a hub id or a folder
    revision: str | None
    shapes: dict[str, tuple[int, ...]]  # of its weights, by their names in the base model

    @classmethod
    def of(cls, folder: Path) -> "Adapter":
        with needing("lora", "An adapter"):
            from peft.utils import load_peft_weights
        try:
            config = json.loads((folder / CONFIG).read_text(encoding="utf-8"))
            weights, base = load_peft_weights(str(folder), device="cpu"), config["base_model_name_or_path"]
        except Exception as error:  # peft and safetensors raise many kinds
            raise ExplainerError(
                f"Cannot read the adapter in {folder}: {first_line(error)[:200]}. Save it again."
            ) from error
        if not base:
            raise ExplainerError(
                f"The adapter in {folder} names no base model. Set base_model_name_or_path in its {CONFIG}."
            )
        shapes = {name.removeprefix("base_model.model."): tuple(weight.shape) for name, weight in weights.items()}
        return cls(folder, base, config.get("revision"), shapes)

    def fit(self, config: Any) -> None:
        """Give the base's configuration the adapter's classes. peft saves no names for them, but a user may have."""
        outputs = [
            shape[0]
            for name, shape in self.shapes.items()
            if name.split(".")[-2:] in ([head, "weight"] for head in _HEADS)
        ]
        if outputs and outputs[0] != config.num_labels:
            config.num_labels = outputs[0]
        if (path := self.folder / "config.json").is_file():
            saved_config = json.loads(path.read_text(encoding="utf-8"))
            if len(names := saved_config.get("id2label", {})) == config.num_labels:
                config.id2label = {int(number): name for number, name in names.items()}
            config.update({key: saved_config[key] for key in ("problem_type", "pad_token_id") if key in saved_config})

    def merged_into(self, network: Any) -> Any:
        """The base network with this adapter, as a plain network. Every weight of the adapter must find its place."""
        from peft import PeftModel

        if is_quantised(network):
            raise Unreadable(f"An adapter cannot be merged into a quantised model. {_AS_FUNCTION}")
        self._resize_embeddings(network)
        try:
            adapted = PeftModel.from_pretrained(network, str(self.folder), strict_adapter_check="error")
        except (RuntimeError, ValueError) as error:  # by default peft only warns, and leaves the bare base model
            raise ExplainerError(
                f"The adapter in {self.folder} does not fit the {type(network).__name__} of its base model: "
                f"{first_line(error)[:200]}. Load it onto the class that it was trained with, and hand over "
                "(model, tokenizer) in Python, or save what merge_and_unload() gives."
            ) from error
        return _merged(adapted.eval())

    def _resize_embeddings(self, network: Any) -> None:
        """Resize the base's embeddings to the adapter's, which are more if it was trained with added tokens."""
        table = network.get_input_embeddings()
        name = next(name for name, module in network.named_modules() if module is table)
        shapes = (self.shapes.get(f"{name}.{key}") for key in ("weight", "base_layer.weight"))
        if (shape := next(filter(None, shapes), None)) and shape[0] != table.num_embeddings:
            network.resize_token_embeddings(shape[0], mean_resizing=False)


def merged_copy(adapted: Any, precision: str) -> Any:
    """A plain network that answers as this one does: a PeftModel, or a transformers model with `load_adapter`."""
    if is_quantised(adapted) or is_dispatched(adapted):
        raise Unreadable(
            f"An adapter cannot be merged into a quantised model, or one with a device_map. {_AS_FUNCTION}"
        )
    return _merged(convert(copy.deepcopy(adapted), precision).eval())


def _merged(adapted: Any) -> Any:
    """Fold the adapters into the weights, in place, and make sure that this changes no answer."""
    from peft.tuners.tuners_utils import BaseTunerLayer
    from peft.utils import AuxiliaryTrainingWrapper

    if any(config.is_prompt_learning for config in adapted.peft_config.values()):
        raise Unreadable(f"This adapter adds tokens of its own, which no plain network can hold. {_AS_FUNCTION}")
    network = adapted.get_base_model() if hasattr(adapted, "get_base_model") else adapted
    before = _probe(network)
    _untie(network)
    for name, module in list(network.named_modules()):
        if not isinstance(module, BaseTunerLayer | AuxiliaryTrainingWrapper) or not _is_inside(network, name, module):
            continue
        if isinstance(module, AuxiliaryTrainingWrapper):  # such as the head, which is trained whole
            is_on = not module.disable_adapters and module.active_adapters
            plain = module.unload_and_optionally_merge_module(True, False, None) if is_on else module.original_module
        else:
            if not module.disable_adapters and not module.merged:
                module.merge()
            plain = module.get_base_layer()
        network.set_submodule(name, plain)
    vars(network).pop("peft_config", None)
    # Or save_pretrained would write an adapter, or give the weights the names that they had in the adapter's file.
    network._hf_peft_config_loaded, network._weight_conversions = False, None
    tolerance = 1e-2 if network.dtype == torch.float32 else HALF_TOLERANCE
    if not torch.allclose(before, _probe(network), atol=tolerance, rtol=tolerance / 10):
        raise Unreadable(f"This adapter changes its answers when it is merged into its base model. {_AS_FUNCTION}")
    return network


def _is_inside(network: Any, name: str, module: torch.nn.Module) -> bool:
    """Whether `module` is still in the network under `name`, and was not removed with a wrapper around it."""
    try:
        return network.get_submodule(name) is module
    except AttributeError:
        return False


def _untie(network: Any) -> None:
    """Give the output layer weights of its own, so that merging its adapter leaves the input embeddings alone."""
    layers = network.get_input_embeddings(), network.get_output_embeddings()
    if layers[1] is None or all(type(layer) in (torch.nn.Embedding, torch.nn.Linear) for layer in layers):
        return
    output = layers[1].get_base_layer() if hasattr(layers[1], "get_base_layer") else layers[1]
    if type(output) is torch.nn.Linear:
        output.weight = torch.nn.Parameter(output.weight.detach().clone())
    network.config.tie_word_embeddings = network.config.get_text_config().tie_word_embeddings = False


@torch.no_grad()
def _probe(network: Any) -> torch.Tensor:
    """The network's first output for a fixed row of tokens from all over its vocabulary."""
    last_token = network.config.get_text_config().vocab_size - 1
    ids = torch.linspace(min(8, last_token), last_token, 12, device=network.device).long()[None]
    if getattr(network.config, "is_encoder_decoder", False):
        ids[0, -1] = network.config.eos_token_id or ids[0, -1]  # where the head of a classifier looks
        return network(input_ids=ids, decoder_input_ids=ids)[0]
    return network(input_ids=ids)[0]
