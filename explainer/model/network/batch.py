"""Texts that go through a network together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from explainer.model.network.tokens import Ids


@dataclass(frozen=True)
class Batch:
    """Token ids of several texts, padded to one length, with their attention mask."""

    rows: list[int]  # positions in the list that was batched
    ids: torch.Tensor  # (texts, tokens), padded on the right
    mask: torch.Tensor
    segments: torch.Tensor | None = None

    @classmethod
    def of(cls, inputs: Sequence[Ids], rows: Sequence[int], pad_id: int, device: torch.device) -> "Batch":
        """Pad the `inputs` at these `rows` into a batch."""
        chosen = [inputs[row] for row in rows]
        ids = padded([text.ids for text in chosen], pad_id, device)
        mask = padded([np.ones(len(text), dtype=int) for text in chosen], 0, device)
        segments = [text.segments for text in chosen if text.segments is not None]
        return cls(list(rows), ids, mask, padded(segments, 0, device) if segments else None)

    @property
    def lengths(self) -> torch.Tensor:
        return self.mask.sum(dim=1)

    @property
    def inputs(self) -> dict[str, Any]:
        segments = {} if self.segments is None else {"token_type_ids": self.segments}
        return {"input_ids": self.ids, "attention_mask": self.mask, **segments}

    def followed_by(self, endings: Sequence[Ids], pad_id: int) -> "Batch":
        """A batch with a copy of each text for each ending, ordered by text and then by ending."""
        copies, ids = [], self.ids.cpu().numpy()
        segments = None if self.segments is None else self.segments.cpu().numpy()
        for line, length in enumerate(self.lengths.tolist()):
            for ending in endings:
                joined_segments = None
                if segments is not None:
                    joined_segments = np.append(segments[line, :length], ending.segments)  # type: ignore[arg-type]
                copies.append(Ids(np.append(ids[line, :length], ending.ids), segments=joined_segments))
        return Batch.of(copies, range(len(copies)), pad_id, self.ids.device)


def padded(rows: Sequence[Any], padding: int, device: torch.device) -> torch.Tensor:
    """A (rows, longest) tensor of integers, with `padding` on the right of shorter rows."""
    matrix = np.full((len(rows), max(map(len, rows))), padding)
    for line, row in enumerate(rows):
        matrix[line, : len(row)] = row
    return torch.as_tensor(matrix, dtype=torch.long, device=device)
