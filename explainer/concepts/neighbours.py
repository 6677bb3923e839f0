"""Exact k-nearest-neighbour search by blocks of dot products: on the CPU with NumPy, elsewhere with torch."""

from collections.abc import Callable

import numpy as np

KEPT = 16  # neighbours per vector
_ROWS, _COLUMNS = 1024, 2048  # of a block of products
_DEVICE_BLOCK = 2**27  # products at once on a GPU

Neighbours = tuple[
    np.ndarray, np.ndarray
]  # (rows, KEPT) positions, and their similarities; −inf where there are too few
Advance = Callable[[float], None]  # hears the share that is done


def search(vectors: np.ndarray, rows: np.ndarray, device: str, advance: Advance = lambda share: None) -> Neighbours:
    """For each of `rows`, the `KEPT` other rows of `vectors` with the largest dot products, in no order."""
    if device != "cpu":
        return search_with_torch(vectors, rows, device, advance)
    lists = _NeighbourLists(len(rows))
    if len(rows) == len(vectors):
        _search_all(vectors, lists, advance)
        return lists.positions, lists.similarities
    for top in range(0, len(rows), _ROWS):
        query_rows = rows[top : top + _ROWS]
        queries = vectors[query_rows]
        for left in range(0, len(vectors), _COLUMNS):
            block = queries @ vectors[left : left + _COLUMNS].T
            inside = np.flatnonzero((query_rows >= left) & (query_rows < left + _COLUMNS))
            block[inside, query_rows[inside] - left] = -np.inf
            lists.offer(block, top, left)
    return lists.positions, lists.similarities


def _search_all(vectors: np.ndarray, lists: "_NeighbourLists", advance: Advance) -> None:
    """Search for every row, computing each block of the symmetric matrix once, for its rows and its columns.

    The blocks on the diagonal come first, and give every row a bar that later candidates must clear.
    """
    count = len(vectors)
    for top in range(0, count, _ROWS):
        block = vectors[top : top + _ROWS] @ vectors[top : top + _ROWS].T
        np.fill_diagonal(block, -np.inf)
        lists.offer(block, top, top)
    for top in range(0, count, _ROWS):
        advance(1 - (1 - top / count) ** 2)
        for left in range(top + _ROWS, count, _COLUMNS):
            block = vectors[top : top + _ROWS] @ vectors[left : left + _COLUMNS].T
            lists.offer(block, top, left)
            lists.offer(block.T, left, top)


class _NeighbourLists:
    """Each row's `KEPT` most similar positions among those offered so far."""

    def __init__(self, rows: int) -> None:
        self.positions = np.zeros((rows, KEPT), dtype=np.int32)
        self.similarities = np.full((rows, KEPT), -np.inf, dtype=np.float32)
        self.bars = np.full(rows, -np.inf, dtype=np.float32)  # the worst of each list

    def offer(self, block: np.ndarray, top: int, left: int) -> None:
        """Add a block's entries that clear their list's bar. `block[i, j]` compares list `top + i` with `left + j`."""
        clear = block > self.bars[top : top + len(block), None]
        if np.count_nonzero(clear) > 4 * KEPT * len(block):
            columns = np.argpartition(block, -KEPT, axis=1)[:, -KEPT:]
            self._merge(top + np.arange(len(block)), left + columns, np.take_along_axis(block, columns, axis=1))
            return
        if clear.flags.c_contiguous:
            lines, columns = np.divmod(np.flatnonzero(clear), block.shape[1])
        else:  # a transposed block, which is read in the order in which it lies
            columns, lines = np.divmod(np.flatnonzero(clear.T), len(block))
            order = np.argsort(lines.astype(np.int16), kind="stable")
            lines, columns = lines[order], columns[order]
        if not len(lines):
            return
        # Pack the few entries into a narrow matrix, with a row for each list that has any.
        counts = np.bincount(lines)
        hit = np.flatnonzero(counts)
        packed_rows = (np.cumsum(counts > 0) - 1)[lines]
        packed_columns = np.arange(len(lines)) - (np.cumsum(counts) - counts)[lines]
        place = packed_rows, packed_columns
        positions = np.zeros((len(hit), counts.max()), dtype=np.int32)
        similarities = np.full(positions.shape, -np.inf, dtype=np.float32)
        positions[place], similarities[place] = left + columns, block[lines, columns]
        self._merge(top + hit, positions, similarities)

    def _merge(self, rows: np.ndarray, positions: np.ndarray, similarities: np.ndarray) -> None:
        """Merge candidates into the lists of these `rows`, and raise their bars."""
        candidates = np.hstack([self.positions[rows], positions]), np.hstack([self.similarities[rows], similarities])
        kept = best_of(*candidates, KEPT)
        self.positions[rows], self.similarities[rows] = kept
        self.bars[rows] = kept[1].min(axis=1)


def best_of(positions: np.ndarray, similarities: np.ndarray, count: int) -> Neighbours:
    """Each row's `count` most similar positions and their similarities, with the least similar first."""
    best = np.argpartition(similarities, -count, axis=1)[:, -count:]
    best += np.arange(len(best))[:, None] * similarities.shape[1]
    return positions.take(best), similarities.take(best)


def search_with_torch(vectors: np.ndarray, rows: np.ndarray, device: str, advance: Advance) -> Neighbours:
    """`search` on a torch device. Whenever its memory runs out, the blocks are halved."""
    import torch

    from explainer.model.network.devices import is_out_of_memory, no_room

    lists = _NeighbourLists(len(rows))
    top, size = 0, max(_DEVICE_BLOCK // len(vectors), 1)
    kept, stored = min(KEPT, len(vectors)), None
    while top < len(rows):
        advance(top / len(rows))
        try:
            stored = torch.from_numpy(vectors).to(device) if stored is None else stored
            batch = torch.from_numpy(rows[top : top + size]).to(device)
            # One expression, so that a block is freed before the next is made. No row is its own neighbour.
            best = (stored[batch] @ stored.T).scatter_(1, batch[:, None], -torch.inf).topk(kept, dim=1, sorted=False)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            if size == 1:
                raise no_room(device, f"clustering {len(vectors):,} words") from error
            size //= 2
            continue
        lists.positions[top : top + size, :kept] = best.indices.cpu().numpy()
        lists.similarities[top : top + size, :kept] = best.values.cpu().numpy()
        top += size
    return lists.positions, lists.similarities
