"""What a run is asked to do, and the two presets. Each default is stated here, once."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import Any

from explainer.core.errors import ExplainerError, find_class, one_of, whole_number

MAX_TEXTS = 5000
SEED = 0
WORDS_PER_CLUSTER = 15
MAX_CLUSTERS = 600
CAV_METHODS = ("pattern", "paper")
MEASURED = "measured"
METHODS = (*CAV_METHODS, MEASURED)
AUTO_PRECISION, FLOAT32, HALF_PRECISIONS = "auto", "float32", ("bfloat16", "float16")
PRECISIONS = (AUTO_PRECISION, FLOAT32, *HALF_PRECISIONS)
RANKINGS = ("tcav", "sensitivity", "impact", "effect")
SCORE = ""  # the key of a cutoff that belongs to no class: it is in the units of the model's one output
LEADING = 3  # concepts per class in an overview

ABLATION_TOP = (10, 20, 30, 100)  # the paper's table 2
INJECTION_TOP = 30  # the paper's table 3
INJECTION_WORDS = (10, 15, 20)
CHECK_TEXTS = 200
MATCHES = ("sense", "spelling")
REMOVALS = ("delete", "mask")

STAND_IN = "sentence-transformers/all-MiniLM-L6-v2"  # finds the concepts of a model that is only a function
FUNCTION_TEXTS = 64  # in one call of a function, and so the most that its failure can lose
JUDGE, JUDGE_SIZE = "google/flan-t5-base", "1 GB"
JUDGE_VARIABLE = "EXPLAINER_JUDGE"  # takes the place of "auto" as the default of --judge

READ_ONLY_VARIABLE = "EXPLAINER_READ_ONLY"  # 1 or 0, for the dashboard
NO_CODE_VARIABLE = "EXPLAINER_NO_CODE"  # set for the dashboard's jobs, which never load a user's function


@dataclass(frozen=True)
class Preset:
    """The choices in which the default differs from the paper; docs/method.md gives the reasons."""

    last_layer: bool  # else the middle one
    tokens: bool  # each token on its own, else whole words
    centre: bool  # cluster activations less their class's mean
    split_large: bool  # cut a cluster further if it swallows the rest
    usual_stop_list: bool  # scikit-learn's, else our short one
    probability: bool  # gradients of the probability, else of the log-odds
    method: str  # how CAVs are made
    match: str  # how ablation finds a concept's words


PRESETS = {
    "default": Preset(
        last_layer=False,
        tokens=False,
        centre=True,
        split_large=True,
        usual_stop_list=False,
        probability=False,
        method="pattern",
        match="sense",
    ),
    "paper": Preset(
        last_layer=True,
        tokens=True,
        centre=False,
        split_large=False,
        usual_stop_list=True,
        probability=True,
        method="paper",
        match="spelling",
    ),
}


@dataclass(frozen=True)
class Measuring:
    """How a run's findings are sought, which is no part of the run's identity. None keeps what the run has."""

    budget: int | None = None  # of model calls; 0 seeks none
    judge: str | None = None  # "none", a hub id or a folder
    identities: str | Mapping[str, Any] | None = None  # the user's own sets: a file's path, or its content

    @classmethod
    def of(cls, budget: int | None, judge: str | os.PathLike[str] | None, identities: Any = None) -> "Measuring":
        """Check the public options of these names, and resolve the judge "auto"."""
        budget = None if budget is None else whole_number("The budget", budget, least=0)
        if isinstance(identities, str | os.PathLike):
            identities = str(Path(identities).expanduser().absolute())
        return cls(budget, None if judge is None else JUDGE if judge == "auto" else os.fspath(judge), identities)


def default_judge() -> str | None:
    """The judge of a run's first search, unless one is named."""
    judge = Measuring.of(None, os.environ.get(JUDGE_VARIABLE) or "auto").judge
    return None if judge == "none" else judge


def cutoffs_of(given: Mapping[str, float] | float | None) -> Mapping[str, float]:
    """Convert the public option `cutoffs` to a mapping. A number alone is the cutoff of a score."""
    if given is None:
        return {}
    return given if isinstance(given, Mapping) else {SCORE: given}


@dataclass(frozen=True)
class Settings:
    """The choices that, with the model and the texts, decide a run's result. None leaves a choice to the preset."""

    preset: str = "default"
    layer: int | None = None
    clusters: int | Mapping[str, int] | None = None
    max_texts: int | None = MAX_TEXTS  # None: all
    stop_words: tuple[str, ...] | None = None
    seed: int = SEED
    cutoffs: Mapping[str, float] = field(default_factory=dict)
    precision: str = AUTO_PRECISION  # a run stores the one that its model was loaded in

    def __post_init__(self) -> None:
        one_of("preset", self.preset, list(PRESETS))
        one_of("precision", self.precision, PRECISIONS)
        checked: dict[str, object] = {"seed": whole_number("The seed", self.seed, least=0)}
        if self.max_texts is not None:
            checked["max_texts"] = whole_number("The number of texts", self.max_texts)
        if isinstance(self.clusters, Mapping):
            checked["clusters"] = {
                str(class_name): whole_number("The number of clusters", count)
                for class_name, count in self.clusters.items()
            }
        elif self.clusters is not None:
            checked["clusters"] = whole_number("The number of clusters", self.clusters)
        for name, cutoff in self.cutoffs.items():
            if not (isinstance(cutoff, Real) and math.isfinite(cutoff)):  # the model's head says which are in range
                raise ExplainerError(f"The cutoff{f' for {name!r}' if name else ''} must be a number, not {cutoff!r}.")
        checked["cutoffs"] = {str(name): float(cutoff) for name, cutoff in self.cutoffs.items()}
        for name, value in checked.items():  # NumPy's integers become Python's, which JSON can hold
            object.__setattr__(self, name, value)

    @property
    def choices(self) -> Preset:
        return PRESETS[self.preset]

    def with_classes(self, classes: Sequence[str]) -> "Settings":
        """A copy in which the class names in `clusters` are spelt as the model spells them."""
        if not isinstance(self.clusters, Mapping):
            return self
        return replace(
            self, clusters={classes[find_class(name, classes)]: count for name, count in self.clusters.items()}
        )

    def clusters_for(self, class_name: str, words: int) -> int:
        """How many clusters a class with this many words is cut into."""
        asked = self.clusters.get(class_name) if isinstance(self.clusters, Mapping) else self.clusters
        return asked or min(max(round(words / WORDS_PER_CLUSTER), 1), MAX_CLUSTERS)

    def layers_among(self, depth: int, several: Iterable[int] | str | None = None) -> list[int]:
        """The layers to explain in a model of this depth: `several` (a list or "all"), or else the settings' layer."""
        if several is None:
            default_layer = depth if self.choices.last_layer else max(depth // 2, 1)
            several = [default_layer if self.layer is None else self.layer]
        elif isinstance(several, str):
            several = range(1, depth + 1) if several == "all" else []
        layers = list(several) if isinstance(several, Iterable) else []
        if not layers:
            raise ExplainerError(
                f"The layers must be 'all', or a list of numbers from 1 to {depth}, such as [1, {depth}]."
            )
        for layer in layers:
            if layer not in range(1, depth + 1):
                several_at_once = " For several, use explain_layers." if isinstance(layer, Iterable) else ""
                raise ExplainerError(
                    f"The model has no layer {layer!r}. Choose a layer from 1 to {depth}.{several_at_once}"
                )
        return sorted(set(map(int, layers)))
