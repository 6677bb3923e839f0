"""The wording of ablation and injection results."""

import pandas as pd

from explainer.display.figures import points
from explainer.runs.results import Results


def measure_of(results: Results, kind: str) -> str:
    """The name of what an experiment of this kind measures."""
    if not results.meta.labelled:
        return "predictions kept"
    return "recall" if kind == "ablation" else "specificity"


def outcome_cells(rows: pd.DataFrame, measure: str) -> tuple[list[str], list[list[object]]]:
    """An experiment's table as it is shown: its headers and its rows."""
    amount = "concepts" if "concepts" in rows else "words"
    conditions = {"top": "these concepts", "lowest": "lowest concepts", "random": "random words"}
    cells = [
        [row[amount], conditions[row["condition"]], f"{row['after']:.1%}"]
        + [
            points(row["after"] - row["before"], row["low"], row["high"], row["texts"]),
            points(row["net"], row["net_low"], row["net_high"], row["texts"]),
        ]
        for row in rows.to_dict("records")
    ]
    return [amount.capitalize(), "Condition", measure.capitalize(), "Change", "Net of random words"], cells
