"""A sentence-transformers model with a head on its embeddings, as SetFit makes them."""

import copy
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from explainer.core.errors import ExplainerError, first_line, listed
from explainer.core.heads import Head, probability
from explainer.model.batch import Batch
from explainer.model.classifier import Classifier
from explainer.model.extras import needing
from explainer.model.hub import quiet
from explainer.model.replies import stated_classes
from explainer.model.source import ModelSource, NeedsOwnCode

_PICKLES = ("*.pkl", "*.joblib", "*.pickle")
_PROBE = ["We saw a film, and liked it.", "  THE soup was cold!", "Why?"]


@dataclass(frozen=True)
class Parts:
    body: Any  # a SentenceTransformer
    head: Any  # of scikit-learn, or SetFit's of torch
    normalised: bool = False  # whether the head gets embeddings of length 1
    labels: Sequence[str] = ()

    @classmethod
    def of(cls, given: Any) -> "Parts | None":
        """From a SetFitModel, or an (encoder, head) pair."""
        if hasattr(given, "model_body"):
            return cls(given.model_body, given.model_head, given.normalize_embeddings, given.labels or ())
        is_pair = isinstance(given, tuple | list) and len(given) == 2
        return cls(*given) if is_pair and hasattr(given[0], "encode") and hasattr(given[1], "predict") else None

    @property
    def transformer(self) -> tuple[Any, Any] | None:
        """The network and the tokenizer, unless the embeddings are made without any."""
        first = self.body[0] if isinstance(self.body, torch.nn.Sequential) else None
        return (first.auto_model, first.tokenizer) if hasattr(first, "auto_model") else None  # type: ignore[union-attr]

    @property
    def classes(self) -> tuple[str, ...]:
        classes, named = stated_classes(self.head)
        return classes if named else tuple(self.labels)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        return self.body.encode(list(texts), normalize_embeddings=self.normalised, show_progress_bar=False)

    def predict(self, texts: Sequence[str]) -> Any:
        """As the libraries answer: probabilities, or labels if the head has none."""
        if isinstance(self.head, torch.nn.Module):
            return self._of_torch(self.embed(texts))[1]
        return getattr(self.head, "predict_proba", self.head.predict)(self.embed(texts))

    def affine(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The weights and the bias that the head's scores have, if it is linear: `agrees` tells."""
        width = self.embed(_PROBE[:1]).shape[1]
        basis = np.eye(width + 1, width, dtype=np.float32)
        if isinstance(self.head, torch.nn.Module):
            scores = self._of_torch(basis)[0]
        elif hasattr(self.head, "decision_function") and hasattr(self.head, "predict_proba"):
            scores = self.head.decision_function(basis.astype(float)).reshape(width + 1, -1)
        else:
            return None
        return scores[:-1] - scores[-1], scores[-1]

    def agrees(self, model: Classifier) -> bool:
        ours, theirs = probability(model.log_odds(_PROBE)), np.asarray(self.predict(_PROBE))
        return ours.shape == theirs.shape and np.allclose(ours, theirs, atol=1e-3)

    def _of_torch(self, embeddings: np.ndarray) -> list[np.ndarray]:
        with torch.no_grad():
            return [one.cpu().numpy() for one in self.head(torch.as_tensor(embeddings, device=self.head.device))]


def heads_for(outputs: int, classes: Sequence[str]) -> list[Head]:
    """The ways in which so many scores may become probabilities."""
    unnamed = tuple(f"LABEL_{number}" for number in range(max(outputs, 2)))
    kinds: Any = ["single"] if outputs == 1 else ["softmax", "multi-label"]
    return [Head(kind, unnamed).named(classes) for kind in kinds]


class Embedded(Classifier):
    """The libraries' own pooling, and then the head as one linear map, so that gradients reach the words."""

    def __init__(
        self, network: Any, tokenizer: Any, source: ModelSource, parts: Parts, affine: Sequence[np.ndarray]
    ) -> None:
        super().__init__(network, tokenizer, source)
        self._pooling = copy.deepcopy(torch.nn.Sequential(*list(parts.body)[1:])).to(self.device, torch.float32)
        self._pooling.eval().requires_grad_(False)
        self._weights, self._bias = (torch.tensor(one, dtype=torch.float32, device=self.device) for one in affine)
        self._normalised = parts.normalised

    def logits(self, batch: Batch) -> torch.Tensor:
        hidden = self.network(**batch.inputs, return_dict=True).last_hidden_state
        embeddings = self._pooling({"token_embeddings": hidden, "attention_mask": batch.mask})["sentence_embedding"]
        embeddings = torch.nn.functional.normalize(embeddings) if self._normalised else embeddings
        return (embeddings @ self._weights + self._bias).float()


class StandIn(Classifier):
    """Any text encoder, for its activations alone."""

    def logits(self, batch: Batch) -> torch.Tensor:
        self.network(**batch.inputs)
        return torch.zeros(len(batch.ids), 1, device=self.device)

    @property
    def unread(self) -> list[torch.nn.Module]:
        return []


def pickled_head(folder: Path) -> Path | None:
    """In a folder that sentence-transformers or SetFit wrote."""
    found = sorted(path for pattern in _PICKLES for path in folder.glob(pattern))
    if not (folder / "modules.json").is_file() or not found:
        return None
    if len(found) > 1 and folder / "model_head.pkl" not in found:
        names = listed(path.name for path in found)
        raise ExplainerError(f"The head in {folder} could be any of {names}. Call it model_head.pkl.")
    return found[0] if len(found) == 1 else folder / "model_head.pkl"


def read_parts(head_file: Path, device: str, trusted: bool) -> Parts:
    if not trusted:
        raise NeedsOwnCode.of_pickle(head_file)
    folder = head_file.parent
    with needing("setfit", "A SetFit model, or an embedding with a head"), quiet(), _reading(folder):
        import joblib
        from sentence_transformers import SentenceTransformer

        body = SentenceTransformer(str(folder), device=device, trust_remote_code=True)
        path = folder / "config_setfit.json"
        stated = json.loads(path.read_text(encoding="utf-8")) if path.is_file() else {}
        head = joblib.load(head_file)
    if not hasattr(head, "predict"):
        raise ExplainerError(
            f"{head_file} holds a {type(head).__name__}, which predicts nothing. Save a classifier there."
        )
    return Parts(body, head, stated.get("normalize_embeddings", False), stated.get("labels") or ())


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise
    except Exception as error:  # a pickle can fail in any way
        raise ExplainerError(f"Cannot load the model in {folder}: {first_line(error)[:300]}. Save it again.") from error
