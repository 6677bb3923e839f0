"""Does attribution order the heads as patching every one of them does? For a run's leading findings."""

import time

import numpy as np
import typer
from scipy.stats import spearmanr

import explainer
from benchmarks.harness import print_table
from explainer.audit.tracing import twins_of
from explainer.findings.stored import chosen_findings
from explainer.model.network.units import Units


def main(runs: list[str], top: int = 1) -> None:
    rows = []
    for run in map(explainer.open_run, runs):
        for finding in chosen_findings(run.results, run.findings().groupby("class").head(top)["id"]):
            units = Units(run.model.loaded, finding.class_id)
            twins = twins_of(run.results, units, finding, held_out=False)
            heads = np.flatnonzero(units.is_head)
            units.attributions(twins[:1])  # imports Captum
            start = time.perf_counter()
            estimates = units.attributions(twins)[heads]
            middle = time.perf_counter()
            _, patched = units.patched(twins, list(heads[:, None]))
            cost = (middle - start) / (time.perf_counter() - middle)
            rho, trace = spearmanr(estimates, patched.sum(axis=1)).statistic, run.trace(finding.id)
            shares = trace.heads + trace.neurons, f"{trace.restored:.0%}", f"{trace.random_restored:.0%}"
            rows.append([run.results.meta.model.type, finding.name, f"{rho:.2f}", f"{cost:.2f}", *shares])
    print_table("Tracing", ["model", "finding", "ρ of the heads", "cost", "units", "restore", "random ones"], rows)


if __name__ == "__main__":
    typer.run(main)
