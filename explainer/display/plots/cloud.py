"""Word clouds, as SVG.

The wordcloud library's font lacks Chinese, Arabic, emoji and more. So it lays out stand-ins of the right width, and
the browser draws the real words in its own fonts.
"""

import html
import math
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

WIDTH, HEIGHT = 230, 120
MOST_WORDS = 28
LONGEST_WORD = 24
_CELL = 0.6  # the width of a letter of wordcloud's monospaced font, in em


def word_cloud(counts: Mapping[str, int], limit: int = MOST_WORDS) -> str:
    """An `<svg>` element that takes its colour and font from the page. Size follows count."""
    return _draw(tuple(sorted(counts.items(), key=lambda item: -item[1])[:limit]))


def _width(word: str) -> float:
    """A generous guess at a word's width, in em."""

    def letter(character: str) -> float:
        if unicodedata.category(character) in ("Mn", "Cf"):
            return 0
        if unicodedata.east_asian_width(character) in "WF":
            return 1.1
        return 0.32 if character in "fijlrt'.," else 0.85 if character in "mw" or ord(character) > 0x24F else 0.56

    return sum(map(letter, word))


class _StandIn(str):
    """Filler letters as wide as `word`. It hashes by identity, so that equal fillers stay separate keys."""

    word: str
    __hash__ = object.__hash__
    __eq__ = object.__eq__


@lru_cache(maxsize=4096)
def _draw(counts: tuple[tuple[str, int], ...]) -> str:
    """Lay out (word, count) pairs, and return the SVG. `counts` is a tuple so that the result can be cached."""
    from wordcloud import WordCloud

    weights = {}
    for word, count in counts:
        shown = word if len(word) <= LONGEST_WORD else f"{word[: LONGEST_WORD - 1]}…"
        cells = max(math.ceil(_width(shown) / _CELL), 1)
        stand_in = _StandIn(("Ñg" * cells)[:cells] if cells > 1 else "|")
        stand_in.word = shown
        weights[stand_in] = count**0.7
    # A first size at which all the words, shrinking with their counts, about half fill the canvas.
    area = sum(len(key) * _CELL * 1.2 * weight / max(weights.values()) for key, weight in weights.items())
    largest = min(round(math.sqrt(0.5 * WIDTH * HEIGHT / max(area, 1))), 38)
    cloud = WordCloud(
        width=WIDTH,
        height=HEIGHT,
        margin=1,
        prefer_horizontal=1,
        max_font_size=max(largest, 12),
        min_font_size=7,
        font_step=2,
        random_state=0,
        color_func=lambda *_, **__: "black",
    )
    layout = cloud.generate_from_frequencies(weights).layout_ if weights else []

    elements, boxes = [], []
    for (key, weight), size, (top, left), _, _ in layout:
        width = len(key) * _CELL * size
        boxes.append((left, top, left + width, top + 1.25 * size))
        elements.append(
            f'<text x="{left + width / 2:.1f}" y="{top + 0.9 * size:.1f}" font-size="{size}" '
            f'opacity="{0.7 + 0.3 * weight:.2f}">{html.escape(key.word)}</text>'
        )
    lefts, tops, rights, bottoms = zip(*(boxes or [(0, 0, WIDTH, HEIGHT)]), strict=True)
    x, y = (min(lefts) + max(rights) - WIDTH) / 2, (min(tops) + max(bottoms) - HEIGHT) / 2  # centres what was placed
    return (
        f'<svg class="cloud" role="img" aria-label="Word cloud" viewBox="{x - 2:.0f} {y - 3:.0f} {WIDTH + 4} '
        f'{HEIGHT + 6}" fill="currentColor" font-weight="600" text-anchor="middle">{"".join(elements)}</svg>'
    )
