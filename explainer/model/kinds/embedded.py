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
from explainer.core.heads import Head, renamed
from explainer.model.files.extras import needing
from explainer.model.files.hub import quiet, without_hub_services
from explainer.model.kinds.function.replies import stated_classes
from explainer.model.network.batch import Batch
from explainer.model.network.classifier import Classifier
from explainer.model.source import ModelSource, NeedsOwnCode
from explainer.texts.reading import Table

_PICKLES = ("*.pkl", "*.joblib", "*.pickle")
_NORMALISE = "normalize_embeddings"  # as sentence-transformers and SetFit call it
NORMALISATION_TEXTS = 200  # on which the two ways to feed a head are compared


@dataclass(frozen=True)
class Parts:
    """An embedding model and the head that classifies its embeddings, as the user gave them."""

    body: Any  # a SentenceTransformer
    head: Any  # of scikit-learn, or SetFit's of torch
    normalised: bool | None = None  # whether the head gets embeddings of length 1; None if nothing says so
    labels: Sequence[str] = ()

    @classmethod
    def of(cls, given: Any) -> "Parts | None":
        """Take apart a SetFitModel, an (encoder, head) pair, or such a pair with options. None for anything else.

        The options are {"normalize_embeddings": True} or False.
        """
        if hasattr(given, "model_body"):
            return cls(given.model_body, given.model_head, given.normalize_embeddings, given.labels or ())
        if not isinstance(given, tuple | list) or len(given) not in (2, 3):
            return None
        body, head, options = (*given, {_NORMALISE: None})[:3]
        if not (hasattr(body, "encode") and hasattr(head, "predict")):
            return None
        if not isinstance(options, dict) or options.keys() != {_NORMALISE}:
            raise ExplainerError(f"After an encoder and its head only {{{_NORMALISE!r}: True}} or False may follow.")
        return cls(body, head, options[_NORMALISE])

    @property
    def transformer(self) -> tuple[Any, Any] | None:
        """The network and the tokenizer, unless the embeddings are made without any."""
        first = self.body[0] if isinstance(self.body, torch.nn.Sequential) else None
        return (first.auto_model, first.tokenizer) if hasattr(first, "auto_model") else None  # type: ignore[union-attr]

    def classes_named(self, given_names: Sequence[str]) -> tuple[str, ...]:
        """The head's classes in its order, under the user's names if there are any."""
        classes, named = stated_classes(self.head)
        return renamed(classes if named else self.labels, given_names)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        return self.body.encode(list(texts), normalize_embeddings=bool(self.normalised), show_progress_bar=False)

    def predict(self, texts: Sequence[str]) -> Any:
        """Answer as the libraries do: with probabilities, or with labels if the head has no probabilities."""
        if isinstance(self.head, torch.nn.Module):
            return self._run_torch_head(self.embed(texts))[1]
        return getattr(self.head, "predict_proba", self.head.predict)(self.embed(texts))

    def check_normalisation(self, table: Table) -> None:
        """Refuse if the head may have been fitted on normalised embeddings, and that would change its answers.

        A head keeps no record of it. It gets the embeddings as they come where that changes no answer, or where the
        table's labels show that it is then right at least as often.
        """
        if self.normalised is not None or isinstance(self.head, torch.nn.Module):
            return
        rows = range(0, len(table.texts), len(table.texts) // NORMALISATION_TEXTS + 1)
        embeddings = self.embed([table.texts[row] for row in rows])
        unit_length = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True).clip(1e-12)
        if np.allclose(embeddings, unit_length, atol=1e-3):
            return
        answers = [np.reshape(self.head.predict(fed), (len(fed), -1)) for fed in (embeddings, unit_length)]
        differs = (answers[0] != answers[1]).any(axis=1)
        labels = [table.labels[row] if table.labels else () for row in rows]
        right_as_they_come, right_normalised = (
            sum(str(answer[line, 0]) in labels[line] for line in np.flatnonzero(differs)) for answer in answers
        )
        if differs.any() and not 0 < right_as_they_come >= right_normalised:
            raise ExplainerError(
                f"The head answers {differs.sum()} of {len(differs)} texts otherwise if it was fitted on normalised "
                f"embeddings, and nothing says whether it was. Hand over (encoder, head, {{{_NORMALISE!r}: True}}), or "
                f"False; for a folder, put that key into its config_setfit.json."
            )

    def affine(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The head's (width, outputs) weights and (outputs,) bias, read off its scores for the unit vectors and 0.

        They are right only if the head is linear, which the caller checks by comparing answers. None if the head gives
        no scores.
        """
        width = self.embed(["a"]).shape[1]
        basis = np.eye(width + 1, width, dtype=np.float32)
        if isinstance(self.head, torch.nn.Module):
            scores = self._run_torch_head(basis)[0]
        elif hasattr(self.head, "decision_function") and hasattr(self.head, "predict_proba"):
            scores = self.head.decision_function(basis.astype(float)).reshape(width + 1, -1)
        else:
            return None
        return scores[:-1] - scores[-1], scores[-1]

    def _run_torch_head(self, embeddings: np.ndarray) -> list[np.ndarray]:
        """The logits and the probabilities of SetFit's torch head."""
        with torch.no_grad():
            return [output.cpu().numpy() for output in self.head(torch.as_tensor(embeddings, device=self.head.device))]


def heads_for(outputs: int, classes: Sequence[str]) -> list[Head]:
    """The candidate heads for this many outputs: a sigmoid for one; a softmax or independent sigmoids for more."""
    unnamed = tuple(f"LABEL_{number}" for number in range(max(outputs, 2)))
    kinds: Any = ["single"] if outputs == 1 else ["softmax", "multi-label"]
    return [Head(kind, unnamed).named(classes) for kind in kinds]


class Embedded(Classifier):
    """An embedding model with its pooling and a linear head, all in torch, so that gradients reach the words."""

    def __init__(
        self, network: Any, tokenizer: Any, source: ModelSource, parts: Parts, affine: Sequence[np.ndarray]
    ) -> None:
        super().__init__(network, tokenizer, source)
        self._pooling = copy.deepcopy(torch.nn.Sequential(*list(parts.body)[1:])).to(self.device, torch.float32)
        self._pooling.eval().requires_grad_(False)
        self._weights, self._bias = (torch.tensor(array, dtype=torch.float32, device=self.device) for array in affine)
        self._normalised = parts.normalised

    def logits(self, batch: Batch) -> torch.Tensor:
        hidden = self.network(**batch.inputs, return_dict=True).last_hidden_state.float()
        embeddings = self._pooling({"token_embeddings": hidden, "attention_mask": batch.mask})["sentence_embedding"]
        embeddings = embeddings[:, : len(self._weights)]  # the encoder's truncate_dim
        embeddings = torch.nn.functional.normalize(embeddings) if self._normalised else embeddings
        return embeddings @ self._weights + self._bias


class StandIn(Classifier):
    """A text encoder that gives activations in place of a black box's. Its logits are always 0."""

    def logits(self, batch: Batch) -> torch.Tensor:
        self.network(**batch.inputs)
        return torch.zeros(len(batch.ids), 1, device=self.device)

    @property
    def unread(self) -> list[torch.nn.Module]:
        return []


def pickled_head(folder: Path) -> Path | None:
    """The head's pickle in a folder that sentence-transformers or SetFit wrote. None for any other folder."""
    pickles = sorted(path for pattern in _PICKLES for path in folder.glob(pattern))
    if not (folder / "modules.json").is_file() or not pickles:
        return None
    if len(pickles) > 1 and folder / "model_head.pkl" not in pickles:
        names = listed(path.name for path in pickles)
        raise ExplainerError(f"The head in {folder} could be any of {names}. Call it model_head.pkl.")
    return pickles[0] if len(pickles) == 1 else folder / "model_head.pkl"


def read_parts(head_file: Path, device: str, trusted: bool) -> Parts:
    """Load a pickled head and the embedding model in its folder. A pickle runs code, so it must be `trusted`."""
    if not trusted:
        raise NeedsOwnCode.of_pickle(head_file)
    folder = head_file.parent
    with (
        needing("setfit", "A SetFit model, or an embedding with a head"),
        quiet(),
        without_hub_services(),
        _explaining_failures(folder),
    ):
        import joblib
        from sentence_transformers import SentenceTransformer

        body = SentenceTransformer(str(folder), device=device, trust_remote_code=True)
        path = folder / "config_setfit.json"
        setfit_config = json.loads(path.read_text(encoding="utf-8")) if path.is_file() else {}
        head = joblib.load(head_file)
    if not hasattr(head, "predict"):
        raise ExplainerError(
            f"{head_file} holds a {type(head).__name__}, which predicts nothing. Save a classifier there."
        )
    return Parts(body, head, setfit_config.get(_NORMALISE), setfit_config.get("labels") or ())


@contextmanager
def _explaining_failures(folder: Path) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise
    except Exception as error:  # a pickle can fail in any way
        raise ExplainerError(f"Cannot load the model in {folder}: {first_line(error)[:300]}. Save it again.") from error
