"""The time of `explainer run`, from start to exit, beside that of its model pass; and its peak memory."""

import json
import os
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil
import typer

from explainer.demo import MODEL
from explainer.progress import FILE_VARIABLE


def main(data: Path, model: str = MODEL) -> None:
    seconds: dict[str, float] = defaultdict(float)
    with tempfile.TemporaryDirectory() as home:
        progress = Path(home) / "progress.json"
        process = psutil.Popen(
            [sys.executable, "-m", "explainer", "run", "--model", model, "--data", str(data)],
            env={**os.environ, "EXPLAINER_HOME": home, FILE_VARIABLE: str(progress)},
        )
        stage, peak, last = "Starting", 0, time.perf_counter()
        while process.poll() is None:
            time.sleep(0.05)
            with suppress(OSError, psutil.Error):
                peak = max(peak, process.memory_info().rss)
                stage = json.loads(progress.read_text(encoding="utf-8"))["stage"]
            seconds[stage] += (now := time.perf_counter()) - last
            last = now
    if process.returncode:
        raise SystemExit("The run failed.")
    for stage, spent in seconds.items():
        print(f"{spent:7.1f} s  {stage}")
    total = sum(seconds.values())
    print(f"{total:7.1f} s  in all: {total / seconds['Running the model']:.2f} times the model pass")
    print(f"peak memory {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    typer.run(main)
