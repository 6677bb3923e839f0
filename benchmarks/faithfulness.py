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
from explainer.faithfulness import faithfulness
from explainer.progress import reporting
from explainer.seeds import stream
from explainer.verdicts import LOOKS, Examiner


def main(run: str, concepts: Annotated[int | None, typer.Option(help="A sample of this many a class.")] = None) -> None:
    opened = open_run(run)
    results, half = opened.results, LOOKS[0]
    cavs = directions(results)
    figures: dict[str, dict[tuple[str, str, str], float]] = {}
    with reporting() as report:
        examiner = Examiner(opened.lab, report)
        chance = examiner.reference(2 * half).mean(axis=0)
        for class_id in results.classes_with_concepts:
            name, found = results.classes[class_id], np.flatnonzero(results.concepts["class_id"] == class_id)
            sample = stream(0, "benchmark", class_id).permutation(found)[:concepts]
            arms = [examiner.carriers.arm(results.concepts["words"].iloc[position]) for position in sample]
            changes = examiner.measure(arms, examiner.carriers.text_ids[: 2 * half], examiner.keep_alive) - chance
            halves = {
                "choose": changes[:, :half, class_id].mean(axis=1),
                "judge": changes[:, half:, class_id].mean(axis=1),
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
