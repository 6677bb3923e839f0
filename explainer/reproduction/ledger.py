"""`results.json`: what the study has measured so far, and what each stage cost."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from explainer.core.errors import Cure, ExplainerError
from explainer.core.outputs import is_empty, not_ours, write_json
from explainer.core.plain import plain
from explainer.core.progress import Report

FILE_NAME = "results.json"
SAVE_SECONDS = 10


def read_ledger(folder: Path) -> dict[str, Any]:
    """The entries that an earlier study left; none in a new or empty folder. Any other folder is refused."""
    if is_empty(folder):
        return {}
    with suppress(OSError, ValueError):
        saved = json.loads((folder / FILE_NAME).read_text(encoding="utf-8"))
        if isinstance(saved, dict) and {"plan", "costs"} <= saved.keys():
            return saved
    raise not_ours(folder)


class Ledger:
    """The study's results by step, saved as they come, so that each step is done once.

    `plan` is all that decides the results, so a study with another plan cannot add to them.
    """

    def __init__(self, folder: Path, plan: dict[str, Any], report: Report) -> None:
        self._path, self._report = folder / FILE_NAME, report
        saved = read_ledger(folder)
        changed = {key for key, value in plan.items() if saved.get("plan", {}).get(key) != value}
        if changed == {"test_texts"}:  # only the causal tests depend on it, and the runs keep their trials
            saved = {name: entry for name, entry in saved.items() if not name.endswith(("ablation", "injection"))}
        elif changed and saved.keys() - {"plan", "costs"}:
            raise ExplainerError(
                f"The folder {folder} holds a study of other data or settings.",
                Cure("out", "Choose another --out, or first delete that folder."),
            )
        elif changed:
            saved = {"costs": {}}
        self.entries: dict[str, Any] = saved | {"plan": plan}
        self._save()

    def step(self, name: str, work: Callable[[Report], Any], *, again: bool = False) -> Any:
        """A step's stored result, or else that of `work`, whose stages are timed in seconds and in CPU seconds."""
        if name in self.entries and not again:
            return self.entries[name]
        costs = self.entries["costs"].setdefault(name, {}) if name not in self.entries else {}
        current = "Starting"
        since = time.monotonic(), time.process_time()
        saved_at = time.monotonic()

        def timed(stage: str, done: int, total: int) -> None:
            """Charge the time since the last report to the stage that was running, and pass the report on."""
            nonlocal current, since, saved_at
            now = time.monotonic(), time.process_time()
            cost = costs.setdefault(current, [0.0, 0.0])
            cost[:] = (spent + end - start for spent, start, end in zip(cost, since, now, strict=True))
            current, since = stage, now
            if now[0] - saved_at > SAVE_SECONDS:  # so that a resumed study counts its earlier attempts
                self._save()
                saved_at = now[0]
            if stage:
                self._report(f"{stage} ({name})", done, total)

        self.entries[name] = plain(work(timed))
        timed("", 0, 0)
        self._save()
        return self.entries[name]

    def _save(self) -> None:
        write_json(self._path, self.entries)
