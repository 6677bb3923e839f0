"""`explainer app` starts the dashboard."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from explainer.core.settings import READ_ONLY_VARIABLE


def app_script() -> Path:
    """The path of app.py: inside the package when it comes from a wheel, and beside the package in a checkout."""
    package = Path(__file__).parents[1]
    installed = package / "dashboard" / "app.py"
    return installed if installed.is_file() else package.parent / "app.py"


def dashboard(
    port: Annotated[int | None, Option(metavar="P", help="[default: 8501, or the next free one]")] = None,
    host: Annotated[str | None, Option(metavar="ADDRESS", help="Where to listen. [default: 127.0.0.1]")] = None,
    read_only: Annotated[
        bool | None, Option(help="Offer browsing alone. [default: whenever others can connect]", show_default=False)
    ] = None,
    browser: Annotated[bool, Option(help="Open the dashboard in a browser.")] = True,
) -> None:
    """Open the dashboard."""
    from streamlit.web.cli import main

    if read_only is not None:
        os.environ[READ_ONLY_VARIABLE] = str(int(read_only))
    no_screen = sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    settings = {"server.port": port, "server.address": host, "server.headless": no_screen or not browser or None}
    flags = [f"--{key}={value}" for key, value in settings.items() if value is not None]
    main(["run", str(app_script()), *flags], prog_name="explainer app")
