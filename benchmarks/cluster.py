"""A run on Dask workers of one core each: its time, the workers' memory, and whether the findings are the same."""

import os
from pathlib import Path

from benchmarks.harness import check, gigabytes, print_table
from benchmarks.whole_run import make_run
from explainer import open_run

OPTIONS = ("--max-texts", 1000, "--budget", 4000, "--judge", "none")


def measure(model: str, data: Path, folder: Path) -> None:
    """Each run has a workspace of its own, so that none uses another's stored answers."""
    import distributed

    home, rows, flips = os.environ["EXPLAINER_HOME"], [], []
    for count in sorted({1, 2, os.cpu_count() or 1}):
        os.environ["EXPLAINER_HOME"] = str(folder / f"cluster-{count}")
        with (
            distributed.LocalCluster(
                n_workers=count, threads_per_worker=1, memory_limit=0, host="127.0.0.1", dashboard_address=None
            ) as cluster,
            distributed.Client(cluster) as client,
        ):
            timing = make_run(model, data, "spread", *OPTIONS, "--scheduler", cluster.scheduler_address, findings=True)
            peak = max(client.run(_peak_bytes).values())
        rows.append([count, f"{timing.seconds:.0f}", gigabytes(peak), gigabytes(timing.peak)])
        flips.append(open_run("spread").findings(progress=False)[["id", "flipped"]])
    os.environ["EXPLAINER_HOME"] = home
    check(all(other.equals(flips[0]) for other in flips), "the findings depend on the number of workers")
    print_table("A cluster", ["workers", "seconds", "a worker's peak memory", "the command's"], rows)


def _peak_bytes() -> int:
    import resource

    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
