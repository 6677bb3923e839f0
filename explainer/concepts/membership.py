"""Which concept a word belongs to, if discovery did not cluster it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from explainer.concepts.discovery import IDENTICAL, directions
from store.vectors import Activations

NO_CONCEPT = ""


def assign(units: np.ndarray, centroids: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """For each unit vector: the nearest centroid's position, or −1 if it lies beyond that one's radius."""
    similarity = units @ centroids.T
    nearest = similarity.argmax(axis=1)
    return np.where(1 - similarity.max(axis=1) <= radii[nearest] + IDENTICAL, nearest, -1)


@dataclass(frozen=True)
class Membership:
    """A run's discovered concepts as regions of its layer."""

    ids: np.ndarray  # (concepts,) strings
    class_ids: np.ndarray  # (concepts,): where each was found
    centroids: np.ndarray  # (concepts, width)
    radii: np.ndarray  # (concepts,)
    class_means: np.ndarray  # (classes, width)

    def of(self, activations: Activations, class_ids: Iterable[int]) -> np.ndarray:
        """Each word's concept, or NO_CONCEPT: the nearest within its radius, from the first class that has one."""
        concept_ids = np.full(len(activations), NO_CONCEPT, dtype=self.ids.dtype)
        for class_id in class_ids:
            unassigned, candidates = (
                np.flatnonzero(concept_ids == NO_CONCEPT),
                np.flatnonzero(self.class_ids == class_id),
            )
            if len(candidates):
                units = directions(activations, unassigned, self.class_means[class_id])
                nearest = assign(units, self.centroids[candidates], self.radii[candidates])
                concept_ids[unassigned] = np.where(nearest < 0, NO_CONCEPT, self.ids[candidates[nearest]])
        return concept_ids
