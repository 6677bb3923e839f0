"""A bar for a figure that has a sign."""

from explainer.display.markup import Html, tag


def signed_bar(value: float, largest: float) -> Html:
    size = min(abs(value) / largest, 1) / 2 if largest > 0 else 0
    return tag("span.signed", tag("i", style=f"--from: {0.5 - size * (value < 0):.1%}; --size: {size:.1%}"))
