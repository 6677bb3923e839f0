"""The files beside a checkpoint in which other libraries say how it is served. transformers ignores them."""

import json
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub as hub

from explainer.model.files.hub import commit_of, fetch

# simpletransformers writes the first, and sentence-transformers the others.
_ARGUMENTS, _READER = "model_args.json", "sentence_bert_config.json"
_MODULES, _ENCODER = "modules.json", "config_sentence_transformers.json"


@dataclass(frozen=True)
class Serving:
    """How a checkpoint is served. `files` has the paths by name."""

    files: dict[str, Path]
    revision: str | None
    max_tokens: int | None
    is_cross_encoder: bool
    adds_steps: bool  # such as a prompt, a chat template or further modules, which only the library can apply

    def copy_files(self, folder: Path) -> None:
        for name, path in self.files.items():
            shutil.copyfile(path, folder / name)


def read_serving(location: str, revision: str | None) -> Serving:
    """Read the serving files of a hub id or a model's folder."""
    return fetch(location, _read, revision=revision)


def _read(location: str, **options: Any) -> Serving:
    options["revision"] = commit_of(location, **options)
    files = {}
    for name in (_ARGUMENTS, _READER, _MODULES, _ENCODER):
        with suppress(hub.errors.EntryNotFoundError):
            in_folder = Path(location).is_dir()
            files[name] = Path(location, name) if in_folder else Path(hub.hf_hub_download(location, name, **options))
    files = {name: path for name, path in files.items() if path.is_file()}
    contents = {name: json.loads(path.read_bytes()) for name, path in files.items()}
    reader, encoder = contents.get(_READER, {}), contents.get(_ENCODER, {})
    adds_steps = (
        encoder.get("default_prompt_name")
        or len(contents.get(_MODULES, ())) > 1
        or reader.get("modality_config", {}).keys() - {"text"}
        or reader.get("do_lower_case")
        or reader.get("processing_kwargs")
    )
    max_tokens = contents.get(_ARGUMENTS, {}).get("max_seq_length") or reader.get("max_seq_length")
    is_cross_encoder = encoder.get("model_type") == "CrossEncoder"
    return Serving(files, options["revision"], max_tokens, is_cross_encoder, bool(adds_steps))


def share_weights(folder: Path) -> None:
    """Let whoever may read a saved model's config read its weights, which safetensors writes for the owner alone."""
    for weights in folder.glob("*.safetensors"):
        shutil.copymode(folder / "config.json", weights)
