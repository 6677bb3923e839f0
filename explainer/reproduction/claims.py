"""Each claim and table of the paper, beside what the study measured."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from explainer.core.intervals import share_interval
from explainer.display.figures import points
from explainer.reproduction.study import PAPER_CLUSTERS, PRESETS

HEADERS = ("claim", "the paper", "`paper` preset", "our default", "verdict")
RULE = (
    "The verdict sets the `paper` preset against the paper. It agrees if its 95% interval holds the paper's value, and "
    "differs if not. It has too little data if the interval also holds what the paper sets that value against, such as "
    "no change at all."
)
LOW_SILHOUETTE = 0.25  # below it, clusters are commonly said to show no substantial structure

# The paper's tables 2 and 3: the value before, and by amount those at t = 0, at t = 1e-12, and for its control.
_RECALL = (
    0.986,
    {10: (0.979, 0.968, 0.986), 20: (0.978, 0.960, 0.986), 30: (0.970, 0.960, 0.985), 100: (0.957, 0.959, 0.986)},
)
_SPECIFICITY = 0.958, {10: (0.934, 0.873, 0.944), 15: (0.866, 0.870, 0.944), 20: (0.848, 0.822, 0.944)}
_WORDNET = {"path_similarity": (0.435, 0.129), "common_synsets": (0.062, 0.041)}
_SIDES = ("positive", "negative")

Study = Mapping[str, Any]  # the study's results.json
Verdict = Literal["agrees", "differs", "too little data", "set so", ""]


@dataclass(frozen=True)
class Claim:
    """One row of the report, with its cells in the order of `HEADERS`."""

    claim: str
    paper: str
    preset: str
    default: str
    verdict: Verdict


@dataclass(frozen=True)
class Section:
    title: str
    note: str
    claims: list[Claim]


def compare(paper: float, low: float, high: float, rival: float | None = None) -> Verdict:
    """Judge a 95% interval against the paper's value, by `RULE`. `rival` is what the paper compares that with."""
    if not low <= paper <= high:
        return "differs"
    return "too little data" if rival is not None and low <= rival <= high else "agrees"


def sections(study: Study) -> list[Section]:
    changes = "Changes are in percentage points, and are what the verdict compares. "
    thresholds = "The raised threshold is 1e-12 for the paper and its preset, and the default threshold for ours."
    return [
        Section("The model (sections 4.1, 4.3)", "Both runs explain this one model.", list(_model_claims(study))),
        Section(
            "Concepts (section 4.4, figure 3)",
            "The preset is told the paper's numbers of clusters. Equations 3 and 5 can be read as pairing different "
            "words, or all occurrences, so both are given. The intervals are over concepts.",
            list(_concept_claims(study)),
        ),
        Section(
            "Scores (section 4.5, figures 5 and 6)",
            f"{thresholds} The intervals resample texts.",
            list(_score_claims(study)),
        ),
        Section("Ablation: recall (table 2)", changes + thresholds, list(_causal_claims(study, "ablation"))),
        Section("Injection: specificity (table 3)", changes + thresholds, list(_causal_claims(study, "injection"))),
        Section(
            "Cost (table 1)",
            "The paper gives orders of growth in the number of samples n, and no times. Ours are CPU seconds. Both "
            "runs cluster with our algorithm, which gives the tree of the paper's.",
            list(_cost_claims(study)),
        ),
    ]


def _with_interval(figures: Sequence[float], form: str = ".3f") -> str:
    """Format (value, low, high) as "value (low to high)"."""
    value, low, high = figures
    return f"{value:{form}} ({low:{form}} to {high:{form}})"


def _for_presets(describe: Callable[[str], str]) -> tuple[str, str]:
    """The cells for the paper preset and for our default."""
    preset, default = map(describe, PRESETS)
    return preset, default


def _model_claims(study: Study) -> Iterator[Claim]:
    model, length = study["model"], study["length"]
    for key, name in (("accuracy", "accuracy"), ("f1", "F1")):
        figures = [model[key], model[f"{key}_low"], model[f"{key}_high"]]
        verdict = compare(0.97, round(figures[1], 2), round(figures[2], 2))  # the paper gives whole percents
        yield Claim(f"{name} on held-out texts", "0.97", _with_interval(figures), "the same", verdict)
    share = length["truncated"] / length["texts"]
    low, high = share_interval(share, length["texts"])
    verdict = compare(0.04, round(low, 2), round(high, 2))
    yield Claim("texts longer than 512 tokens", "4%", _with_interval([share, low, high], ".1%"), "the same", verdict)


def _concept_claims(study: Study) -> Iterator[Claim]:
    for side, paper_clusters in zip(_SIDES, PAPER_CLUSTERS, strict=True):
        cuts = {preset: study[f"{preset} {side} quality"]["clustering"] for preset in PRESETS}
        cells = (f"{cut['clusters']} ({cut['concepts']} of 10 words or more)" for cut in cuts.values())
        verdict: Verdict = "set so" if cuts["paper"]["clusters"] == paper_clusters else "too little data"
        yield Claim(f"clusters, {side}", str(paper_clusters), next(cells), next(cells), verdict)
    for measure, papers_means in _WORDNET.items():
        for side, paper in zip(_SIDES, papers_means, strict=True):
            for suffix, pairs in (("", "different words"), ("_all_pairs", "all occurrences")):
                means = [study[f"{preset} {side} quality"]["wordnet"].get(measure + suffix) for preset in PRESETS]
                preset, default = (_with_interval(mean) if mean else "not measured" for mean in means)
                verdict = compare(paper, *means[0][1:]) if means[0] else "too little data"
                yield Claim(f"{measure.replace('_', ' ')}, {side}: {pairs}", f"{paper:.3f}", preset, default, verdict)
    yield from _separation_claims(study)


def _separation_claims(study: Study) -> Iterator[Claim]:
    """Claims on silhouette and Davies-Bouldin, which agree if both classes trend alike and silhouette is low."""

    def curve(preset: str, side: str, key: str) -> list[float]:
        cuts = study[f"{preset} {side} quality"]["clustering"]["cuts"]
        return [cut[key] for cut in cuts if cut[key] is not None]

    def span(preset: str, key: str) -> str:
        curves = {side: curve(preset, side, key) for side in _SIDES}
        return "; ".join(f"{side} {values[0]:.2f} → {values[-1]:.2f}" for side, values in curves.items() if values)

    for key, name, paper in (("silhouette", "silhouette", "low; "), ("davies_bouldin", "Davies-Bouldin", "")):
        curves = [curve("paper", side, key) for side in _SIDES]
        verdict: Verdict = "too little data"
        if min(map(len, curves)) > 2:
            same_trend = len({np.polyfit(range(len(values)), values, 1)[0] > 0 for values in curves}) == 1
            low = key != "silhouette" or max(map(max, curves)) < LOW_SILHOUETTE
            verdict = "agrees" if same_trend and low else "differs"
        claim = f"{name}, from the fewest clusters to the most"
        yield Claim(claim, f"{paper}a like trend in both classes", span("paper", key), span("default", key), verdict)


def _score_claims(study: Study) -> Iterator[Claim]:
    def counted(step: str, key: str) -> tuple[str, str]:
        scores = (study[f"{preset} {step}"] for preset in PRESETS)
        preset, default = (f"{_with_interval(entry[key], 'd')} of {entry['concepts']}" for entry in scores)
        return preset, default

    zero = study["paper scores at 0"]
    _, low, high = zero["polarised"]
    half = zero["concepts"] / 2
    verdict: Verdict = "agrees" if low > half else "differs" if high <= half else "too little data"
    yield Claim("scores above 0.9 or below 0.1, t = 0", "most", *counted("scores at 0", "polarised"), verdict)
    for step, name, paper in (("scores at 0", "t = 0", 194), ("scores", "raised threshold", 135)):
        possible = zero["concepts"] >= paper
        verdict = compare(paper, *study[f"paper {step}"]["high"][1:]) if possible else "too little data"
        yield Claim(f"positive concepts above 0.9, {name}", str(paper), *counted(step, "high"), verdict)
    for end in ("highest", "lowest"):
        rankings = (study[f"{preset} scores"][end] for preset in PRESETS)
        preset, default = (" · ".join(row["name"] for row in ranking) for ranking in rankings)
        yield Claim(f"the {end} 15, raised threshold", "shown only as word clouds", preset, default, "too little data")


def _at_least_wilson(row: Mapping[str, Any], low: str, high: str) -> tuple[float, float]:
    """A change's interval, no narrower than Wilson's for a share of 0: if hardly a text changes, ours is too sure."""
    centre, least = (row[low] + row[high]) / 2, share_interval(0, row["texts"])[1]
    return min(row[low], centre - least), max(row[high], centre + least)


def _causal_claims(study: Study, kind: str) -> Iterator[Claim]:
    """The rows of the paper's table 2 or 3, as `kind` is "ablation" or "injection"."""
    before, table = _RECALL if kind == "ablation" else _SPECIFICITY
    column, unit = ("top", "concepts") if kind == "ablation" else ("words", "words")
    control = ("lowest", "the lowest") if kind == "ablation" else ("random", "random")

    def rows(threshold: str, amount: int, condition: str) -> list[Mapping[str, Any]]:
        """The matching row of each preset's table."""
        tables = (study[f"{preset} {kind}"][threshold] for preset in PRESETS)
        return [
            next(row for row in measured if (row[column], row["condition"]) == (amount, condition))
            for measured in tables
        ]

    first = rows("raised", min(table), "top")[0]
    interval = share_interval(first["before"], first["texts"])
    before_cell = _with_interval([first["before"], *interval])
    yield Claim(
        f"before, on {first['texts']:,} texts", f"{before:.3f}", before_cell, "the same", compare(before, *interval)
    )
    for amount, (zero, raised, controlled) in table.items():
        for name, threshold, condition, paper, rival in (
            ("top, t = 0", "zero", "top", zero, before),
            ("top, raised threshold", "raised", "top", raised, before),
            (control[1], "raised", control[0], controlled, raised),
        ):
            ours = rows(threshold, amount, condition)
            preset, default = (
                f"{row['after']:.3f}: {points(row['after'] - row['before'], row['low'], row['high'])}" for row in ours
            )
            low, high = _at_least_wilson(ours[0], "low", "high")
            verdict = compare(paper - before, low, high, rival - before)
            yield Claim(
                f"{amount} {unit}: {name}", f"{paper:.3f}: {100 * (paper - before):+.1f}", preset, default, verdict
            )

    largest = max(table)
    ours = rows("raised", largest, "top")
    preset, default = (points(row["net"], row["net_low"], row["net_high"]) for row in ours)
    net = table[largest][1] - table[largest][2]  # in its ablation the paper's only control is the lowest concepts
    low, high = _at_least_wilson(ours[0], "net_low", "net_high")
    verdict = compare(net, low, high, 0)
    paper_cell = f"{100 * net:+.1f}" + (" (beyond the lowest)" if kind == "ablation" else "")
    yield Claim(f"{largest} {unit}, raised threshold, beyond random words", paper_cell, preset, default, verdict)

    gain = float(np.mean([zero - raised for zero, raised, _ in table.values()]))
    _, low, high = study[f"paper {kind}"]["gain"]
    yield Claim(
        "a raised threshold picks more telling concepts (sections 4.6.2, 4.7.3): the further loss, mean of all amounts",
        f"{100 * gain:+.1f}",
        *_for_presets(lambda preset: points(*study[f"{preset} {kind}"]["gain"])),
        compare(gain, low, high, 0),
    )


def _cost_claims(study: Study) -> Iterator[Claim]:
    def seconds(step: str, stage: str) -> tuple[str, str]:
        costs = {preset: study["costs"][f"{preset} {step}"].get(stage) for preset in PRESETS}
        return _for_presets(lambda preset: f"{costs[preset][1]:,.1f} s" if costs[preset] else "not timed")

    yield Claim(
        "A: activations, and D's gradients", "time and space grow as n", *seconds("run", "Running the model"), ""
    )
    yield Claim(
        "B: CAVs, and ours for 999 random sets", "time and space grow as n", *seconds("run", "Fitting CAVs"), ""
    )
    yield Claim("C: discovery", "time and space grow as n³", *seconds("run", "Clustering words"), "")
    growth = study["paper growth"]
    verdict: Verdict = "too little data" if not growth["enough"] else "agrees" if growth["power"] > 2.5 else "differs"
    claim = f"C: the power of n in its time, from {growth['words'][0]:,} to {growth['words'][1]:,} words"
    yield Claim(claim, "3", *_for_presets(lambda preset: f"{study[f'{preset} growth']['power']:.1f}"), verdict)
    yield Claim("D: scores", "time and space grow as n", *seconds("scores at 0", "Scoring concepts"), "")
    runs = {preset: study[f"{preset} run"] for preset in PRESETS}
    stored = _for_presets(lambda preset: f"{runs[preset]['bytes'] / 1e6:,.0f} MB for {runs[preset]['words']:,} words")
    yield Claim("storage", "grows as n", *stored, "")
