"""The projection that erases some directions from a layer, and random ones that take as much variance."""

from dataclasses import dataclass

import numpy as np

SHRINKAGE = 0.01  # of the mean variance, added to each, since a few thousand tokens do not pin down the smallest


@dataclass(frozen=True)
class Space:
    """The mean and the principal components of a layer's token activations."""

    mean: np.ndarray  # (width,)
    axes: np.ndarray  # (width, width): the principal ones, in columns
    variances: np.ndarray  # (width,) along those

    @classmethod
    def of(cls, tokens: np.ndarray) -> "Space":
        variances, axes = np.linalg.eigh(np.cov(tokens, rowvar=False))
        return cls(tokens.mean(axis=0), axes, np.maximum(variances, 0) + SHRINKAGE * variances.mean())

    def basis(self, directions: np.ndarray) -> np.ndarray:
        """(width, rank): an orthonormal basis of these (n, width) directions, where all variances are scaled to 1."""
        left, spread, _ = np.linalg.svd((directions @ self.axes / np.sqrt(self.variances)).T, full_matrices=False)
        return left[:, spread > 1e-3 * spread[0]]

    def projection(self, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return an `Eraser`'s mean, detect and remove: the projection that erases the basis and moves tokens least."""
        scale = np.sqrt(self.variances)
        return self.mean, self.axes / scale @ basis, (self.axes * scale @ basis).T

    def variance(self, basis: np.ndarray) -> float:
        """Return the share of the layer's variance that erasing this basis removes."""
        return float(self.variances @ np.square(basis).sum(axis=1) / self.variances.sum())

    def random_like(self, basis: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw a random basis of the same rank, tilted towards large or small axes until it has the same variance."""
        noise, wanted, tilts = rng.normal(size=basis.shape), self.variance(basis), [-8.0, 8.0]
        for _ in range(40):
            tilt = np.mean(tilts)
            drawn = np.linalg.qr(noise * (self.variances[:, None] / self.variances.mean()) ** tilt)[0]
            tilts[self.variance(drawn) > wanted] = float(tilt)
        return drawn
