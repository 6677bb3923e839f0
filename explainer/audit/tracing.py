"""Where a finding lives: screen all heads and neurons by attribution, then patch the leaders on other texts."""

from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from explainer.causal.effects import LEVEL
from explainer.causal.hosts import HOST_WORDS
from explainer.causal.operations import Insert
from explainer.core.errors import ExplainerError
from explainer.core.intervals import mean_interval
from explainer.core.plain import plain
from explainer.core.progress import Report
from explainer.core.seeds import digest, stream
from explainer.core.showing import Shown
from explainer.findings.finding import Finding
from explainer.findings.kinds import intervention_of
from explainer.findings.stored import chosen_findings
from explainer.runs.model import RunModel
from explainer.runs.results import Results
from store.measures import Measure

if TYPE_CHECKING:
    from explainer.model.network.units import Twins, Units

TEXTS = 32  # for screening, and as many held-out ones for patching
MOST_SHARE = 0.05  # of the units, where the curve ends
ENOUGH = 0.8  # of the effect
BEYOND_RANDOM = 0.2  # of the effect, by which leading units must surely beat as many random ones to be named
ERASABLE = 0.9  # of the effect, that must still be in the words for a layer to be advised
LEADERS, WORDS, VOCABULARY = 10, 5, 600  # units that are described; words of each; the commonest words, that are tried


@dataclass(frozen=True)
class Trace(Shown):
    """The heads and neurons that carry a finding. Shares are of the edit's effect on held-out texts."""

    finding: str
    class_name: str
    texts: int
    effect: float  # in log-odds
    heads: int  # of the fewest leading units that restore ENOUGH, or else most, among those that beat random ones
    neurons: int
    restored: float  # by those
    random_restored: float  # by as many random heads and neurons
    erase_layer: int | None  # None if the edit has no words, or no layer would serve
    curve: pd.DataFrame  # units, heads, neurons, restored, low, high, random_restored
    layers: pd.DataFrame  # layer, heads (each one's attribution), neurons (that of all together), in_words
    units: pd.DataFrame  # the leaders: layer, kind, index, attribution, restored, words

    @property
    def beats_random(self) -> bool:
        """Whether any number of leading units surely restores much more than as many random ones."""
        return bool((self.curve["low"] > self.curve["random_restored"] + BEYOND_RANDOM).any())


def _trace_from_json(stored: dict[str, Any]) -> Trace:
    values = (stored[field.name.replace("class_name", "class")] for field in fields(Trace))
    return Trace(*(pd.DataFrame(value) if isinstance(value, list) else value for value in values))


def _measure_of(finding: Finding) -> Measure[Trace]:
    return Measure("trace", _trace_from_json, plain).keyed(digest(finding.id, list(finding.words)))


def stored_trace(results: Results, finding: Finding) -> Trace | None:
    return results.extras.read(_measure_of(finding))


def trace(results: Results, model: RunModel, finding_id: str, report: Report) -> Trace:
    (finding,) = chosen_findings(results, [finding_id])
    return results.cached(_measure_of(finding), lambda: _trace(results, model, finding, report))


def twins_of(results: Results, units: "Units", finding: Finding, *, held_out: bool) -> list["Twins"]:
    """Pair edited texts from outside the class with twins that have the control, or for a form no edit."""
    texts, intervention = results.texts, replace(intervention_of(finding), host_words=HOST_WORDS)
    order = stream(results.settings.seed, "tracing").permutation(len(texts))
    wanted = texts.answered & ~texts.predicted[:, finding.class_id] & (texts.held_out == held_out)
    hosts = [intervention.undo(texts.read[text_id]) for text_id in order[wanted[order]][:TEXTS]]
    twin = intervention.control if isinstance(intervention.edit, Insert) else intervention.start
    edited, others = (
        [intervention.applied(operation, text, number, results.settings.seed) for number, text in enumerate(hosts)]
        for operation in (intervention.edit, twin)
    )
    if len(twins := units.twins(edited, others, finding.neutral[0])) < 2:
        if sum(len(text) < len(twin) for text, twin in zip(edited, others, strict=True)) > 1:
            raise ExplainerError(
                f"The edit “{finding.name}” only takes something away, which leaves no token to trace it from. Trace a "
                "finding that puts something in."
            )
        raise ExplainerError("The edit changes too few of this run's texts to be traced. Make a run with more texts.")
    return twins


def _trace(results: Results, model: RunModel, finding: Finding, report: Report) -> Trace:
    report("Loading the model", 0, 1)
    from explainer.model.network.units import Units

    units = Units(model.loaded, finding.class_id)
    screening, fresh = (twins_of(results, units, finding, held_out=side) for side in (False, True))
    report("Screening all heads and neurons", 0, 1)
    pushes = units.attributions(screening)
    screened, _ = units.patched(screening, [])
    order, is_head = np.argsort(-pushes, kind="stable"), units.is_head
    max_units = max(round(MOST_SHARE * len(order)), min(LEADERS, len(order)))
    sizes, rng = np.unique(np.geomspace(1, max_units, 14).round().astype(int)), stream(results.settings.seed, "units")
    random = order.copy()  # each leader's place goes to a random unit of its kind
    for kind in (is_head, ~is_head):
        random[kind[order]] = rng.permutation(np.flatnonzero(kind))
    sets = [*(order[:size] for size in sizes), *(random[:size] for size in sizes), *order[:LEADERS, None]]
    whole, patched = units.patched(fresh, sets, lambda done: report("Patching the leaders", done, len(fresh)))
    if min(mean_interval(whole, LEVEL)[0], screened.sum()) <= 0:
        raise ExplainerError(
            "Put into other texts, this finding has no clear effect, so there is nothing to trace. Choose one that "
            "turns texts to its class."
        )
    shares, heads = patched / whole.mean(), np.cumsum(is_head[order])[sizes - 1]
    low, high = zip(*(_share_interval(part, whole) for part in patched[: len(sizes)]), strict=True)
    restored, by_chance, singly = np.split(shares.mean(axis=1), [len(sizes), 2 * len(sizes)])
    columns = {"units": sizes, "heads": heads, "neurons": sizes - heads, "restored": restored, "low": low, "high": high}
    curve = pd.DataFrame(columns | {"random_restored": by_chance})
    stands_out = np.array(low) > by_chance + BEYOND_RANDOM
    claimed = np.where(stands_out, restored, -np.inf) if stands_out.any() else restored
    enough = curve.iloc[int(np.argmax(claimed >= ENOUGH) if claimed.max() >= ENOUGH else claimed.argmax())]

    report("Trying each layer, and each unit's words", 0, 1)
    attribution, in_words = pushes / screened.sum(), units.still_in_the_words(fresh) / whole.sum()
    by_site = [attribution[units.site_of == number] for number in range(len(units.sites))]
    layers = pd.DataFrame({"layer": range(1, len(in_words) + 1), "heads": [site.tolist() for site in by_site[::2]]})
    erasable = np.flatnonzero(in_words >= min(ERASABLE, in_words.max()))
    return Trace(
        finding.id,
        results.classes[finding.class_id],
        len(fresh),
        float(whole.mean()),
        int(enough["heads"]),
        int(enough["neurons"]),
        float(enough["restored"]),
        float(enough["random_restored"]),
        int(erasable[-1]) + 1 if finding.words and in_words.max() > 0.5 else None,
        curve,
        layers.assign(neurons=[site.sum() for site in by_site[1::2]], in_words=in_words),
        _leaders(results, units, finding, order[:LEADERS]).assign(
            attribution=attribution[order[:LEADERS]], restored=singly
        ),
    )


def _share_interval(part: np.ndarray, whole: np.ndarray) -> tuple[float, float]:
    """Return the confidence interval of mean(part) / mean(whole) on the same texts, by the delta method."""
    share = part.mean() / whole.mean()
    return mean_interval(share + (part - share * whole) / whole.mean(), LEVEL)


def _leaders(results: Results, units: "Units", finding: Finding, leaders: np.ndarray) -> pd.DataFrame:
    common = [word for word, _ in results.words.counts.most_common(VOCABULARY)]
    words, first = list(dict.fromkeys([*common, *finding.words])), finding.neutral[0]
    strongest = np.argsort(-units.responses(leaders, [f"{first} {word}" for word in words]), axis=0, kind="stable")
    sites = [units.sites[number] for number in units.site_of[leaders]]
    known_as = {"layer": [site.layer for site in sites], "kind": [site.kind for site in sites]}
    described = {
        "index": units.index_of[leaders],
        "words": [[words[index] for index in ranking[:WORDS]] for ranking in strongest.T],
    }
    return pd.DataFrame(known_as | described)
