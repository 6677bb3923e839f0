"""How a result shows itself in a notebook. Results hold no prose, so `display/notebook.py` registers each one's."""

from functools import singledispatch


@singledispatch
def html_of(_result: object) -> str | None:
    return None


class Shown:
    def _repr_html_(self) -> str | None:
        return html_of(self)
