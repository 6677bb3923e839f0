"""Concept Explainer: which concepts does a text classifier rely on, and can I prove it?

Only what `__all__` names is public. The names load on first use, which keeps the command line quick to start.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from explainer.api import explain, explain_layers
    from explainer.concepts.clustering import average_linkage
    from explainer.core.errors import ExplainerError
    from explainer.run import Run, open_run

__all__ = [
    "ExplainerError",
    "Run",
    "average_linkage",
    "check",
    "compare",
    "explain",
    "explain_layers",
    "open_run",
    "register_architecture",
    "train",
]

_MODULES = {
    "ExplainerError": "core.errors",
    "Run": "run",
    "average_linkage": "concepts.clustering",
    "check": "api",
    "compare": "api",
    "explain": "api",
    "explain_layers": "api",
    "open_run": "run",
    "register_architecture": "api",
    "train": "api",
}


def __getattr__(name: str) -> Any:
    """Import a public name on its first use."""
    if name not in _MODULES:
        raise AttributeError(f"module 'explainer' has no attribute {name!r}")
    return getattr(import_module(f"explainer.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
