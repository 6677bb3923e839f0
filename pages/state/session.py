"""The state of one browser tab, and the queue of actions that changes it.

A click or a choice never changes anything by itself. It queues an action, which holds its target from the render
that the user saw. The next render first runs the queue, in order, and then draws the result.
"""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from explainer.core.errors import ExplainerError

Action = Callable[[], object]


@dataclass
class Session:
    parameters: dict[str, str]  # the URL state; only url_state.py writes it
    page: str = ""
    next_page: str | None = None  # where an action has asked to go
    reveal: str | None = None  # changes whenever the user opens a concept or finding, whose card then scrolls into view
    visit: dict[str, Any] = field(default_factory=dict)  # forgotten when the user leaves the page
    watched_runs: set[str] = field(default_factory=set)  # seen under way, so that the Runs page announces their end
    actions: deque[Action] = field(default_factory=deque)
    error: ExplainerError | None = None  # of the latest actions
    newest_render: threading.Thread | None = None
    acting: threading.Lock = field(default_factory=threading.Lock)

    def run_actions(self) -> None:
        """A newer render may start in another thread meanwhile. It waits here, so that it draws their result."""
        with self.acting:
            self.newest_render = threading.current_thread()
            if self.actions:
                self.error = None
            while self.actions:
                try:
                    self.actions.popleft()()
                except ExplainerError as error:
                    self.error = error

    @property
    def superseded(self) -> bool:
        """Whether a newer render has begun, which this thread must leave the user's input to."""
        return self.newest_render is not threading.current_thread()


_thread = threading.local()


def session() -> Session:
    """The session of the tab that this thread renders.

    Streamlit ends a superseded render at its next use of `st.session_state`. The thread keeps its own reference, so
    that an action is never cut off half done.
    """
    if not hasattr(_thread, "session"):
        if "session" not in st.session_state:
            st.session_state["session"] = Session(st.query_params.to_dict())
        _thread.session = st.session_state["session"]
    return _thread.session
