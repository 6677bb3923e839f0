"""Matching the labels of a file to the classes of a model."""

from collections.abc import Mapping, Sequence

import numpy as np

from explainer.errors import ExplainerError, find_class, listed


def label_matrix(labels: Sequence[str], classes: Sequence[str], label_map: Mapping[str, str]) -> np.ndarray:
    """(texts, classes) booleans. A label is in `label_map`, or is a class's name or its number from 0."""
    known = {str(number): number for number in range(len(classes))}
    known |= {name.casefold(): number for number, name in enumerate(classes)}
    known |= {str(label).casefold(): find_class(name, classes) for label, name in label_map.items()}
    unknown = sorted({label for label in labels if label.casefold() not in known})
    if unknown:
        raise ExplainerError(
            f"The labels {listed(unknown)} match none of the model's classes ({listed(classes)}). Say which class "
            f"each one means, as in --label-map {unknown[0]}={classes[0]}."
        )
    return np.array([known[label.casefold()] for label in labels])[:, None] == np.arange(len(classes))
