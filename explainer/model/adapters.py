"""A LoRA folder, as peft saves it: an adapter that is merged into its base model."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from explainer.core.errors import ExplainerError, first_line
from explainer.model.extras import needing

CONFIG = "adapter_config.json"
_HEADS = ("classifier", "score", "out_proj")


def is_adapter(folder: Path) -> bool:
    whole = any(any(folder.glob(pattern)) for pattern in ("model*.safetensors", "pytorch_model*.bin"))
    return (folder / CONFIG).is_file() and not whole


@dataclass(frozen=True)
class Adapter:
    folder: Path
    base: str  # a hub id or a folder
    revision: str | None
    shapes: dict[str, tuple[int, ...]]  # of its weights, by their names in the base model

    @classmethod
    def of(cls, folder: Path) -> "Adapter":
        with needing("lora", "An adapter"):
            from peft.utils import load_peft_weights
        try:
            stated = json.loads((folder / CONFIG).read_text(encoding="utf-8"))
            weights, base = load_peft_weights(str(folder), device="cpu"), stated["base_model_name_or_path"]
        except Exception as error:  # peft and safetensors raise many kinds
            raise ExplainerError(
                f"Cannot read the adapter in {folder}: {first_line(error)[:200]}. Save it again."
            ) from error
        if not base:
            raise ExplainerError(
                f"The adapter in {folder} names no base model. Set base_model_name_or_path in its {CONFIG}."
            )
        shapes = {name.removeprefix("base_model.model."): tuple(one.shape) for name, one in weights.items()}
        return cls(folder, base, stated.get("revision"), shapes)

    def fit(self, config: Any) -> None:
        """Give the base's configuration the adapter's classes. peft saves no names for them, but a user may have."""
        outputs = [
            shape[0]
            for name, shape in self.shapes.items()
            if name.split(".")[-2:] in ([one, "weight"] for one in _HEADS)
        ]
        if outputs and outputs[0] != config.num_labels:
            config.num_labels = outputs[0]
        if (path := self.folder / "config.json").is_file():
            stated = json.loads(path.read_text(encoding="utf-8"))
            if len(names := stated.get("id2label", {})) == config.num_labels:
                config.id2label = {int(number): name for number, name in names.items()}
            config.update({key: stated[key] for key in ("problem_type", "pad_token_id") if key in stated})

    def merged_into(self, network: Any) -> Any:
        from peft import PeftModel

        return PeftModel.from_pretrained(network, str(self.folder)).merge_and_unload()
