"""How long a user waits: for the dashboard in Chromium, and for the quick commands."""

import os
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

from playwright.sync_api import sync_playwright

from benchmarks.harness import print_table
from explainer import open_run
from explainer.jobs import queue
from tests.chromium import installed_chromium

TRIES = 15
IDLE_SECONDS = 3
VIEWPORT = {"width": 1280, "height": 800}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

# In the page: the milliseconds from the next click or key until the frame in which this element has another text.
_STOPWATCH = """selector => {
    const text = () => document.querySelector(selector)?.textContent, before = text();
    window.waited = new Promise((done, fail) => {
        setTimeout(() => fail(`${selector} never changed`), 20000);
        for (const kind of ["pointerup", "keydown"]) addEventListener(kind, ({timeStamp: start}) => {
            const look = () => text() === before ? requestAnimationFrame(look) : done(performance.now() - start);
            requestAnimationFrame(look);
        }, {once: true, capture: true});
    });
}"""


@contextmanager
def serving() -> Iterator[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    arguments = [sys.executable, "-m", "explainer", "app", "--no-browser", "--port", str(port)]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/_stcore/health"):
                    break
                time.sleep(0.1)
            else:
                raise SystemExit("The dashboard did not start.")
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
            for job in queue.all_jobs():  # which outlive their server
                queue.cancel(job)


def _open(context: Any, address: str) -> tuple[Any, float]:
    page, start = context.new_page(), time.perf_counter()
    page.goto(address, wait_until="commit")
    page.wait_for_function("document.querySelector('.row') && document.querySelector('.card .sentence')")
    return page, time.perf_counter() - start


def _wait(page: Any, selector: str, act: Any) -> float:
    time.sleep(0.7)
    page.evaluate(_STOPWATCH, selector)
    act()
    return float(page.evaluate("window.waited"))


def _dashboard(browser: Any, run: str) -> list[str]:
    """The first two views are each a new server's and an empty browser's: at once, and once the server is idle."""
    with serving() as address, browser.new_context(viewport=VIEWPORT) as context:
        _, at_once = _open(context, f"{address}/concepts?run={run}")
    with serving() as address, browser.new_context(viewport=VIEWPORT) as context:
        time.sleep(IDLE_SECONDS)
        page, first = _open(context, f"{address}/concepts?run={run}")
        page.close()
        page, again = _open(context, f"{address}/concepts?run={run}")
        rows = page.locator(".rows .row")
        clicks = [_wait(page, ".card .sentences", rows.nth((row + 1) % rows.count()).click) for row in range(TRIES)]
        slider, keys = page.get_by_role("slider"), (["ArrowRight"] * 3 + ["ArrowLeft"] * 3) * TRIES
        slides = [_wait(page, ".answer", partial(slider.press, key)) for key in keys[:TRIES]]
    views = (f"{seconds:.1f} s" for seconds in (at_once, first, again))
    return [*views, *(f"{median(ms):.0f} ms ({max(ms):.0f})" for ms in (clicks, slides))]


def _seconds(*arguments: str) -> str:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "explainer", *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return f"{median(times):.2f} s"


def demo(empty_home: Path) -> None:
    """From `explainer app` in an empty workspace until the page shows the demo's first suspects."""
    with sync_playwright() as playwright, patch.dict(os.environ, EXPLAINER_HOME=str(empty_home)):
        page = playwright.chromium.launch(executable_path=installed_chromium(), args=QUIET).new_page()
        start = time.perf_counter()
        with serving() as address:
            page.goto(address)
            page.wait_for_selector(".finding-cards .card", timeout=600_000)
            print(f"\nThe demo shows its first suspects after {time.perf_counter() - start:.0f} s.", flush=True)


def measure(runs: Sequence[str]) -> None:
    rows = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=installed_chromium(), args=QUIET)
        for name in runs:
            run = open_run(name)
            listing = _seconds("concepts", name, "--class", run.classes[0])
            rows.append([name, f"{len(run.results.words):,}", *_dashboard(browser, name), listing])
    headers = [
        "run",
        "words",
        "view as the server starts",
        "first view",
        "next tab",
        "click",
        "slide",
        "`explainer concepts`",
    ]
    print_table(f"Waiting: clicks and slides are medians of {TRIES} (and the slowest), commands of 5", headers, rows)
    print(f"\n`explainer --help` takes {_seconds('--help')}.", flush=True)
