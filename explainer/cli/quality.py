"""`explainer quality`."""

from typing import Any

from explainer.cli import options
from explainer.cli.output import cell, print_json, print_table, remark, say


def quality(name: options.RunName, as_json: options.AsJson = False) -> None:
    """Measure the clusters' separation, the concepts' coherence in WordNet, and the ranking's faithfulness."""
    from explainer.core.progress import reporting
    from explainer.display.notes import warning_rows, warnings_of
    from explainer.display.quality import AGREEMENT_HEADERS, AGREEMENT_MEANING, WORDNET_MISSING, agreement_cells
    from explainer.evaluation.quality import assess
    from explainer.run import open_run

    run = open_run(name)
    with reporting() as report:
        classes = assess(run.results, report)
    if not classes:
        remark("This run has no concepts to measure. Make a run with more texts, or with fewer clusters.")
    if any(class_quality["wordnet"] is None for class_quality in classes):
        remark(WORDNET_MISSING)
    if as_json:
        print_json({"run": run.name, "layer": run.layer, "warnings": warning_rows(run.results), "classes": classes})
        return
    for warning in warnings_of(run.results):
        say(f"Warning: {warning}")
    for class_quality in classes:
        say(f"== {class_quality['class']}, layer {run.layer} ==")
        _print_clustering(class_quality["clustering"])
        if class_quality["wordnet"]:
            _print_wordnet(class_quality["wordnet"])
        _print_faithfulness(class_quality["faithfulness"])
        print_table(AGREEMENT_HEADERS, agreement_cells(class_quality["agreement"]))
        say(AGREEMENT_MEANING)


def _print_clustering(clustering: dict[str, Any]) -> None:
    """Print a class's coverage, and the separation of its clusters at each cut."""
    say(
        f"{clustering['concepts']} concepts cover {clustering['coverage']:.0%} of {clustering['words']:,} words. "
        f"{clustering['outlier_words']:,} words lie in {clustering['outlier_clusters']} clusters too small to count."
    )
    print_table(
        [">clusters", ">concepts", ">coverage", ">silhouette", ">Davies-Bouldin", ""],
        [
            [row["clusters"], row["concepts"], f"{row['coverage']:.0%}", cell(row["silhouette"], ".3f")]
            + [cell(row["davies_bouldin"], ".2f"), "this run" if row["clusters"] == clustering["clusters"] else ""]
            for row in clustering["cuts"]
        ],
    )


def _print_wordnet(wordnet: dict[str, Any]) -> None:
    """Print the WordNet coherence of a class's concepts, beside that of random word sets."""
    from explainer.display.quality import PAIRS_MEANING, WORDNET_TITLES

    rows = [
        [title, cell(wordnet["mean"][key], ".3f"), cell(wordnet["random"][key], ".3f")]
        for key, title in WORDNET_TITLES.items()
    ]
    print_table(["WordNet", ">concepts", ">random word sets"], rows)
    say(PAIRS_MEANING)
    say()


def _print_faithfulness(faithfulness: dict[str, Any]) -> None:
    """Print how well each method's ranking predicts the measured effects, at its default and its best threshold."""
    import pandas as pd

    from explainer.display.quality import FAITHFULNESS_MEANING
    from explainer.evaluation.faithfulness import MIN_TESTED, best_threshold

    if not faithfulness["thresholds"]:
        say(f"Faithfulness needs {MIN_TESTED} verified concepts; {faithfulness['tested']} are. Run `explainer verify`.")
        say()
        return
    rows = []
    for method, curve in pd.DataFrame(faithfulness["thresholds"]).groupby("method", sort=False):
        for which, row in (("default", curve[curve["default"]].iloc[0]), ("best", best_threshold(curve))):
            figures = [cell(row[key], ".2f") for key in ("top_ten_share", "rho")]
            rows.append([method, f"{row['threshold']:.3g} ({which})", *figures])
    say(f"Among {faithfulness['tested']} verified concepts. {FAITHFULNESS_MEANING}")
    print_table(["method", "threshold", ">top-ten share", ">ρ"], rows)
