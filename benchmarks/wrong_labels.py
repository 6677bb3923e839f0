"""Are wrong labels found? Some of a run's labels are flipped, in memory. For a run of two classes."""

import numpy as np
import typer

from explainer import open_run
from explainer.audit.error_analysis import ErrorAnalysis
from explainer.core.seeds import stream


def main(run: str, share: float = 0.05) -> None:
    opened = open_run(run)
    results = opened.results
    rows = results.texts.table["row"].to_numpy()
    before = set(ErrorAnalysis(opened.results, opened.model).tables().wrong_labels["row"])
    flipped = stream(0, "flipped labels").permutation(len(rows))[: round(share * len(rows))]
    results.texts.labels[flipped] = ~results.texts.labels[flipped]
    listed = ErrorAnalysis(opened.results, opened.model).tables().wrong_labels["row"]
    found = np.isin(listed, rows[flipped]).sum()
    print(f"With the labels as given, it lists {len(before)} of {len(rows):,} texts.")
    print(f"With {len(flipped)} flipped, it lists {len(listed)}, and {found} of them are flipped ones.")


if __name__ == "__main__":
    typer.run(main)
