"""The web server around Streamlit: which requests it answers, and how it starts."""

import asyncio
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from pages.state.access import is_loopback

_REFUSAL = "This dashboard answers only to localhost. To share it, start it with: explainer app --host 0.0.0.0"


def _names_loopback(host_header: str) -> bool:
    try:
        return "@" not in host_header and is_loopback(urlsplit(f"//{host_header}").hostname)
    except ValueError:
        return False


def _loopback_names_only(app: ASGIApp) -> ASGIApp:
    """Guard against DNS rebinding: a web page can point its name at 127.0.0.1, but its requests bear that name."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        local = scope["type"] != "lifespan" and is_loopback(st.get_option("server.address"))
        if not local or _names_loopback(Headers(scope=scope).get("host", "")):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await PlainTextResponse(_REFUSAL, status_code=403)(scope, receive, send)

    return guarded


def _import_ahead() -> None:
    """Import what the landing page needs, while the browser is still starting and loading its own scripts."""
    for module in (
        "explainer.run",
        "explainer.evaluation.cautions",
        "explainer.jobs.live",
        "explainer.jobs.queue",
        "explainer.display.plots.bars",
        "wordcloud",
    ):
        import_module(module)


_IMPORTING = threading.Thread(target=_import_ahead, daemon=True)


def _after_imports(app: ASGIApp) -> ASGIApp:
    """Hold pages back until `_import_ahead` is done: two threads that import one package can each see it half made."""

    async def waiting(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket" and _IMPORTING.is_alive():
            await asyncio.to_thread(_IMPORTING.join)
        await app(scope, receive, send)

    return waiting


def _to_repair(request: Request) -> RedirectResponse:
    return RedirectResponse(f"repair?{request.url.query}")


MIDDLEWARE = [Middleware(_loopback_names_only), Middleware(_after_imports)]
ROUTES = [Route("/erase", _to_repair)]  # a documented URL of the Repair page


@asynccontextmanager
async def start_up(_app: object) -> AsyncIterator[None]:
    """Get ready for the first view, and open the browser: Streamlit leaves that to a server with middleware."""
    _IMPORTING.start()
    if not st.get_option("server.headless"):
        url = f"http://localhost:{st.get_option('server.port')}"
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    yield
