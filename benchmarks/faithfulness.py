"""How well rankings foretell measured effects: the paper's method, the default, and other candidates.

Effects are measured twice, on separate held-out texts. Choose a candidate by the first, and judge it by the second.
To try another layer or cut, make a run with it and measure that.
"""

from typing import Annotated

import numpy as np
import pandas as pd
import typer

from benchmarks.rankings import directions, orders
from explainer import open_run
from explainer.causal.verdicts import LOOKS, Verifier
from explainer.core.progress import reporting
from explainer.core.seeds import stream
from explainer.evaluation.faithfulness import faithfulness


def main(run: str, concepts: Annotated[int | None, typer.Option(help="A sample of this many a class.")] = None) -> None:
    opened = open_run(run)
    results, half = opened.results, LOOKS[0]
    cavs = directions(results)
    figures: dict[str, dict[tuple[str, str, str], float]] = {}
    with reporting() as report:
        verifier = Verifier(opened.results, opened.model, report)
        chance = verifier.chance.control(2 * half)
        for class_id in results.concepts.class_ids:
            name, found = results.classes[class_id], np.flatnonzero(results.concepts.table["class_id"] == class_id)
            sample = stream(0, "benchmark", class_id).permutation(found)[:concepts]
            word_sets = results.concepts.table["words"].iloc[sample].tolist()
            changes = verifier.measure(word_sets, 2 * half) - chance
            halves = {
                "choose": changes[:half, :, class_id].mean(axis=0),
                "judge": changes[half:, :, class_id].mean(axis=0),
            }
            ceiling = ("ceiling: the choosing texts' effects", sample[np.argsort(-halves["choose"])])
            for candidate, order in [ceiling, *orders(results, class_id, cavs)]:
                for texts, effects in halves.items():
                    measured = faithfulness(pd.Series(effects, sample).reindex(order).dropna().to_numpy())
                    figures.setdefault(candidate, {})[texts, name, "share"] = measured.top_ten_share
                    figures[candidate][texts, name, "ρ"] = measured.rho
    print(pd.DataFrame(figures).T.sort_index(axis=1).to_string(float_format="%.2f"))


if __name__ == "__main__":
    typer.run(main)
