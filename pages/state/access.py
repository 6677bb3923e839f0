"""Whether the dashboard may change the workspace and run models, or only be browsed."""

import ipaddress
import os

import streamlit as st

from explainer.core.settings import READ_ONLY_VARIABLE
from explainer.runs import workspace


def is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return (host or "").lower() == "localhost"


def read_only() -> bool:
    """True if the workspace cannot be written to, and by default whenever other machines can connect."""
    if workspace.home().exists() and not os.access(workspace.home(), os.W_OK):
        return True
    chosen = os.environ.get(READ_ONLY_VARIABLE)
    return chosen != "0" if chosen else not is_loopback(st.get_option("server.address"))
