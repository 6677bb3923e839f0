"""How well rankings foretell measured effects: the paper's method, the default, and other candidates.

Effects are measured twice, on separate held-out texts. Choose a candidate by the first, and judge it by the second.
To try another layer or cut, make a run with it and measure that.
"""

from typing import Annotated

import numpy as np
import pandas as pd
import typer

from benchmarks.rankings import directions, orders
from explainer import Run, open_run
from explainer.causal.controls import control_words
from explainer.causal.hosts import host_texts
from explainer.causal.interventions import inserting_concept
from explainer.causal.measuring import Question, measure_all
from explainer.causal.oracles import RunOracle
from explainer.core.progress import reporting
from explainer.core.seeds import stream
from explainer.evaluation.faithfulness import faithfulness

TEXTS = 64  # half to choose, and half to judge


def main(run: str, concepts: Annotated[int | None, typer.Option(help="A sample of this many a class.")] = None) -> None:
    print(figures(open_run(run), concepts).to_string(float_format="%.2f"))


def figures(opened: Run, concepts: int | None) -> pd.DataFrame:
    """A row for each ranking. The columns are by the texts ("choose" or "judge"), the class, and "share" or "ρ"."""
    results = opened.results
    hosts, neutral_words = host_texts(results, "This benchmark")[:TEXTS], control_words(results)
    cavs = directions(results)
    by_ranking: dict[str, dict[tuple[str, str, str], float]] = {}
    with reporting() as report:
        oracle, half = RunOracle(results, opened.model, report), len(hosts) // 2
        for class_id in results.concepts.class_ids:
            name, found = results.classes[class_id], np.flatnonzero(results.concepts.table["class_id"] == class_id)
            sample = stream(0, "benchmark", class_id).permutation(found)[:concepts]
            word_sets = results.concepts.table["words"].iloc[sample].tolist()
            questions = [Question(inserting_concept(words, neutral_words), class_id, hosts) for words in word_sets]
            changes = np.array([measurement.effect.changes for measurement in measure_all(oracle, questions)])
            halves = {"choose": changes[:, :half].mean(axis=1), "judge": changes[:, half:].mean(axis=1)}
            ceiling = ("ceiling: the choosing texts' effects", sample[np.argsort(-halves["choose"])])
            for candidate, order in [ceiling, *orders(results, class_id, cavs)]:
                for texts, effects in halves.items():
                    measured = faithfulness(pd.Series(effects, sample).reindex(order).dropna().to_numpy())
                    by_ranking.setdefault(candidate, {})[texts, name, "share"] = measured.top_ten_share
                    by_ranking[candidate][texts, name, "ρ"] = measured.rho
    return pd.DataFrame(by_ranking).T.sort_index(axis=1)


if __name__ == "__main__":
    typer.run(main)
