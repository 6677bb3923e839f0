"""Libraries that only some kinds of model need."""

from collections.abc import Iterator
from contextlib import contextmanager

from explainer.core.errors import ExplainerError


@contextmanager
def needing(extra: str, what: str) -> Iterator[None]:
    """Turn an ImportError into advice to install the project's `extra`. `what` names the model that needs it."""
    try:
        yield
    except ImportError as error:
        raise ExplainerError(
            f"{what} needs the package {error.name or extra}. Install the project with its extra: "
            f"pip install '.[{extra}]'."
        ) from error
