"""A real server and a real Chromium."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from explainer.jobs import queue
from tests.chromium import ADVICE, installed_chromium

# In milliseconds. Jobs have a low priority, so beside other tests even a tiny run can take minutes.
PATIENCE = int(os.environ.get("BROWSER_PATIENCE", 300_000))
expect.set_options(timeout=PATIENCE)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def serving(home, *options, python=sys.executable):
    """The address of a dashboard on this workspace. Afterwards, neither it nor any job of its is left running."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [python, "-m", "explainer", "app", "--no-browser", "--port", str(port), *options]
    server = subprocess.Popen(command, env={**os.environ, "EXPLAINER_HOME": str(home)})
    address = f"http://127.0.0.1:{port}"
    try:
        for _ in range(600):
            with suppress(OSError), urllib.request.urlopen(f"{address}/_stcore/health"):
                break
            assert server.poll() is None, "the server did not start"
            time.sleep(0.1)
        yield address
    finally:
        server.kill()
        server.wait()
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("EXPLAINER_HOME", str(home))
            for job in queue.all_jobs():
                queue.cancel(job)


@pytest.fixture
def serve():
    """`with serve(home) as address` starts a fresh server."""
    return serving


@pytest.fixture(scope="package")
def served_home(finished_home, tmp_path_factory):
    return shutil.copytree(finished_home, tmp_path_factory.mktemp("served") / "home")


@pytest.fixture(scope="package")
def _address(served_home):
    with serving(served_home) as address:
        yield address


@pytest.fixture
def address(_address, served_home, monkeypatch):
    """A server that the tests share, with the run "tiny". The test's own calls use its workspace too."""
    monkeypatch.setenv("EXPLAINER_HOME", str(served_home))
    return _address


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        try:
            launched = playwright.chromium.launch(executable_path=installed_chromium(), args=QUIET)
        except Error:
            if os.environ.get("CI"):
                raise
            pytest.skip(ADVICE)
        yield launched


@pytest.fixture
def page(browser):
    """A tab. The test fails if it shows a traceback, scrolls sideways, or asks any other server for anything."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    context.set_default_timeout(PATIENCE)
    tab, asked = context.new_page(), []
    tab.on("request", lambda request: asked.append((request.url, request.is_navigation_request())))
    yield tab
    servers = {url.split("/")[2] for url, navigation in asked if navigation}
    assert [url for url, _ in asked if url.startswith("http") and url.split("/")[2] not in servers] == []
    assert tab.get_by_test_id("stException").all_inner_texts() == []
    assert tab.evaluate(
        "[...document.querySelectorAll('[data-testid=stMain]')].every(e => e.scrollWidth <= e.clientWidth)"
    )
    context.close()
