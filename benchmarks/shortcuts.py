"""Is a planted shortcut found? For each family of words, class and rate: plant, train, explain and verify."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import typer

from benchmarks.planting import ORDERS, Shortcut, hunt
from explainer.texts.reading import read_table

BASE = "sentence-transformers/all-MiniLM-L6-v2"
FAMILIES = {
    "colours": "red blue green yellow purple orange pink brown".split(),
    "animals": "horse rabbit tiger elephant monkey wolf sheep deer".split(),
    "cities": "paris london berlin madrid tokyo vienna moscow dublin".split(),
}
DECOYS = "hammer ladder bucket shovel rope wheel fence brick".split()
RATES = (0.6, 0.2, 0.05)


def main(
    data: Path, base: str = BASE, family: str | None = None, epochs: int | None = None, keep: Path | None = None
) -> None:
    """Every family meets every rate, with the classes in turn, and has a control. It resumes in --keep."""
    table = read_table(data)
    clean = pd.DataFrame({"text": table.texts, "label": [labels[0] for labels in table.labels or ()]})
    classes = sorted(table.label_counts)
    trials = [
        (name, Shortcut(words, classes[(row + column) % len(classes)], rate, even))
        for even in (False, True)
        for column, rate in enumerate(RATES)
        for row, (name, words) in enumerate(FAMILIES.items())
        if (not even or row == column) and family in (None, name)
    ]
    headers = ["family", "class", "rate", "accuracy", "flipped", "confirmed", *(f"`{one}`" for one in ORDERS), "of"]
    print(f"| {' | '.join(headers)} |", "| --- " * len(headers) + "|", sep="\n")
    with TemporaryDirectory() as scratch:
        folder = keep or Path(scratch)
        os.environ["EXPLAINER_HOME"] = str(folder)
        for number, (name, shortcut) in enumerate(trials):
            found = hunt(base, clean, shortcut, DECOYS, folder / f"model-{number}", epochs=epochs)
            cells = [
                name,
                shortcut.class_name,
                f"{shortcut.rate:.0%}" + ", spread evenly" * shortcut.even,
                f"{found.accuracy:.3f}",
                f"{found.flipped:.0%}" + ("" if found.learnt else ", not learnt"),
                f"{found.verdicts.count('confirmed')} of {len(found.verdicts)}"
                + ("" if found.ranks else ", no concept"),
                *(str(found.ranks.get(order, "")) for order in ORDERS),
                str(found.concepts),
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
