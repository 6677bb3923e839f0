"""How vectors travel between NumPy and DuckDB."""

import errno
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa


@dataclass(frozen=True)
class Activations:
    """Row vectors in float16. Each row has a power-of-two scale, because float16 ends at 65,504."""

    half: "np.ndarray | RowFile"  # (n, d) float16
    scale: np.ndarray  # (n,) float32

    @classmethod
    def pack(cls, vectors: np.ndarray) -> "Activations":
        _, exponent = np.frexp(np.abs(vectors).max(axis=1, initial=0))
        scale = np.ldexp(np.float32(1), np.clip(exponent, -100, 127))
        return cls((vectors / scale[:, None]).astype(np.float16), scale)

    def __len__(self) -> int:
        return len(self.scale)

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        """These rows in float32."""
        vectors = self.half[rows].astype(np.float32)
        vectors *= self.scale[rows, None]
        return vectors

    def select(self, rows: np.ndarray) -> "Activations":
        return Activations(self.half[rows], self.scale[rows])

    def mean(self, rows: np.ndarray) -> np.ndarray:
        """The mean of these rows, without unpacking them all at once; zero if there are none."""
        total = np.zeros(self.half.shape[1])
        for start in range(0, len(rows), 8192):
            total += self[rows[start : start + 8192]].sum(axis=0, dtype=np.float64)
        return (total / max(len(rows), 1)).astype(np.float32)

    def means(self, row_sets: Sequence[np.ndarray]) -> np.ndarray:
        """(sets, d): `mean` for each of some sets of rows. Every row is read and unpacked once, for all of them."""
        from scipy.sparse import csr_array

        sizes = np.array([len(rows) for rows in row_sets])
        rows, starts = np.concatenate(row_sets, dtype=np.int32), np.append(0, sizes.cumsum()).astype(np.int32)
        membership = csr_array((np.ones(len(rows), dtype=bool), rows, starts), (len(sizes), len(self))).tocsc()
        totals = np.zeros((len(sizes), self.half.shape[1]))
        for start in range(0, len(self), 2048):
            totals += membership[:, start : start + 2048].astype(float) @ self[start : start + 2048]
        return (totals / np.maximum(sizes, 1)[:, None]).astype(np.float32)


@dataclass(frozen=True)
class RowFile:
    """A float16 matrix that stays on the disk. Unlike a memory map, it holds no memory for rows that were read."""

    path: Path
    shape: tuple[int, int]

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        wanted = np.arange(*rows.indices(self.shape[0])) if isinstance(rows, slice) else rows
        vectors = np.empty((len(wanted), self.shape[1]), dtype=np.float16)
        starts = np.flatnonzero(np.diff(wanted, prepend=-2) != 1).tolist()  # of each run of consecutive rows
        with self.path.open("rb", buffering=0) as file:
            for start, end in pairwise([*starts, len(wanted)]):
                file.seek(int(wanted[start]) * 2 * self.shape[1])
                if file.readinto(vectors[start:end].data) < vectors[start:end].nbytes:
                    raise OSError(errno.EIO, f"{self.path.name} was cut short")
        return vectors


def to_lists(matrix: np.ndarray) -> pa.Array:
    """An (n, d) matrix as a FLOAT[] column."""
    offsets = np.arange(len(matrix) + 1, dtype=np.int64) * matrix.shape[1]
    return pa.LargeListArray.from_arrays(offsets, np.asarray(matrix, dtype=np.float32).ravel())


def from_lists(column: pa.ChunkedArray, width: int) -> np.ndarray:
    """A FLOAT[] column as an (n, width) matrix."""
    return column.combine_chunks().flatten().to_numpy().reshape(len(column), width)


def to_blobs(half: np.ndarray) -> pa.Array:
    """An (n, d) float16 matrix as a BLOB column, little-endian."""
    data = pa.py_buffer(np.ascontiguousarray(half, dtype="<f2"))
    return pa.FixedSizeBinaryArray.from_buffers(pa.binary(2 * half.shape[1]), len(half), [None, data])


def from_blobs(column: pa.ChunkedArray, width: int) -> np.ndarray:
    return np.frombuffer(b"".join(column.to_pylist()), dtype="<f2").reshape(len(column), width)
