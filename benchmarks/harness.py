"""Timing each contender in a process of its own, so that it has the machine, and its peak memory, to itself."""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil

from explainer.core.progress import FILE_VARIABLE

POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak: int  # bytes in memory
    result: Any = None
    stages: dict[str, float] = field(default_factory=dict)


def _resident(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return int(process.memory_info().rss)
    return 0


def _timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def apart(work: Callable[..., Any], *arguments: Any) -> Timing:
    """The time of this call alone: the imports of its module do not count."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        process, peak = psutil.Process(pool.submit(os.getpid).result()), 0
        future = pool.submit(_timed, work, *arguments)
        while not wait([future], POLL_SECONDS).done:
            peak = max(peak, _resident(process))
        seconds, result = future.result()
        return Timing(seconds, max(peak, _resident(process)), result)


def command(*arguments: object, python: str | Path = sys.executable, folder: Path | None = None) -> Timing:
    """Python with these arguments, from start to exit, with the stages that it reports. The result is its output."""
    stages: dict[str, float] = defaultdict(float)
    with TemporaryDirectory() as scratch:
        progress, output = Path(scratch) / "progress.json", Path(scratch) / "output.txt"
        with output.open("wb") as file:
            environment = {**os.environ, FILE_VARIABLE: str(progress)}
            process = psutil.Popen(
                [python, *map(str, arguments)], cwd=folder, env=environment, stdout=file, stderr=subprocess.STDOUT
            )
        stage, peak, last = "Starting", 0, time.perf_counter()
        while process.poll() is None:
            time.sleep(POLL_SECONDS)
            peak = max(peak, _resident(process))
            with suppress(OSError):
                stage = json.loads(progress.read_text(encoding="utf-8"))["stage"].split(",")[0]
            stages[stage] += (now := time.perf_counter()) - last
            last = now
        said = output.read_text(encoding="utf-8", errors="replace")
    if process.returncode:
        raise SystemExit(f"{' '.join(map(str, arguments))} failed:\n{said[-3000:]}")
    return Timing(sum(stages.values()), peak, said, dict(stages))


def product_rate() -> float:
    """Operations a second in a large float32 matrix product: the median of 15, by the fastest of three libraries."""
    import torch

    from explainer.model.network.products import quick_products

    left, right = (np.random.default_rng(0).normal(size=(rows, 768)).astype(np.float32) for rows in (2048, 3072))

    def by_torch() -> Any:
        return torch.from_numpy(left) @ torch.from_numpy(right).T

    def as_in_a_model() -> Any:
        with quick_products(torch.device("cpu"), "float32", left.shape[1]):
            return by_torch()

    medians = []
    for product in (lambda: left @ right.T, by_torch, as_in_a_model):
        time.sleep(0.5)  # until the other library's threads sleep
        medians.append(np.median([_timed(product)[0] for _ in range(15)]))
    return float(2 * left.size * len(right) / min(medians))


def check(agrees: object, what: str) -> None:
    if not agrees:
        raise SystemExit(f"The results disagree: {what}.")


def gigabytes(size: float) -> str:
    return f"{size / 1e9:.2f} GB" if size else ""


def print_table(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In Markdown."""
    lines = [f"| {' | '.join(map(str, row))} |" for row in (headers, ["---"] * len(headers), *rows)]
    print(f"\n## {title}\n", *lines, sep="\n", flush=True)
