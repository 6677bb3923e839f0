"""How a result shows itself in a notebook. Results hold no prose, so `display/notebook.py` registers each one's."""

from functools import singledispatch


@singledispatch
def html_of(_result: object) -> str | None:
    """The HTML for a result in a notebook, or None if its type has none registered."""
    return None


class Shown:
    """A base class for results that a notebook shows through `html_of`."""

    def _repr_html_(self) -> str | None:
        return html_of(self)
