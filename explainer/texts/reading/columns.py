"""Which column holds the texts, and which the labels."""

from collections.abc import Sequence
from dataclasses import dataclass

from explainer.core.errors import listed
from explainer.texts.reading.grid import (
    SEVERAL,
    ReadOptions,
    Unsettled,
    filled,
    is_categorical,
    is_number,
    is_prose,
    key,
)
from explainer.texts.reading.label_cells import FLAGS, tidy_label
from explainer.texts.reading.names import (
    LABEL_WORDS,
    OTHER_WORDS,
    PREDICTION_WORDS,
    RATING_WORDS,
    TEXT_WORDS,
    suggests,
    words_of,
)


@dataclass(frozen=True)
class Columns:
    names: Sequence[str]
    values: Sequence[Sequence[str]]  # a sample of each

    def find(self, name: str) -> int:
        """By name, or by number from 1."""
        for matches in (
            [index for index, own in enumerate(self.names) if own == name],
            [index for index, own in enumerate(self.names) if key(own) == key(name)],
            [index for index in range(len(self.names)) if str(index + 1) == name.strip()],
        ):
            if len(matches) > 1:
                numbers = " or ".join(str(index + 1) for index in matches)
                raise Unsettled(f"Several columns are called {name!r}. Give its number: {numbers}.", self.names)
            if matches:
                return matches[0]
        raise Unsettled(f"The data has no column {name!r}. Choose one of {listed(self.names, 30)}.", self.names)

    def text(self, options: ReadOptions) -> int:
        if options.text_column is not None:
            return self.find(options.text_column)
        taken = [self.find(name) for name in (options.id_column,) if name] + (self._chosen_labels(options) or [])
        free = self._used(taken)
        lettered = [index for index in free if not all(map(is_number, filled(self.values[index])))]
        named = [index for index in lettered if suggests(self.names[index], TEXT_WORDS)]
        named = [index for index in named if not suggests(self.names[index], LABEL_WORDS)]
        prose = [index for index in lettered if is_prose(self.values[index])]
        exact = [index for index in free if key(self.names[index]) == "text"]
        named_prose = [index for index in named if index in prose]
        varied = [index for index in lettered if not is_categorical(self.values[index])]
        found = exact if len(named_prose) < 2 else []
        rest = [index for index in lettered if not suggests(self.names[index], LABEL_WORDS)]
        found = found or named_prose or prose or named or varied or rest
        if not found:
            message = f"None of the columns {listed(self.names)} seems to hold texts. Name one with --text-column."
            raise Unsettled(message, self.names)
        if len(found) != 1:
            choices = listed(self.names[index] for index in found)
            raise Unsettled(
                f"The texts could be in any of {choices}. Name their column with --text-column.", self.names
            )
        return found[0]

    def _chosen_labels(self, options: ReadOptions) -> list[int] | None:
        chosen = options.label_column
        if chosen is None:
            return None
        if key(chosen) in map(key, self.names):
            return [self.find(chosen)]
        return [] if key(chosen) == "none" else [self.find(name) for name in chosen.split(",")]

    def labels(self, text: int, options: ReadOptions) -> list[int]:
        """No column, one of labels, or several of 0 and 1."""
        chosen = self._chosen_labels(options)
        if chosen is not None:
            if text in chosen:
                raise Unsettled("One column cannot hold both texts and labels. Choose another for either.", self.names)
            return chosen
        free = self._used([text, *(self.find(name) for name in (options.id_column,) if name)])
        recurring = [index for index in free if is_categorical(self.values[index]) and not self._counts_up(index)]
        flags = [index for index in free if self._kinds(index) <= FLAGS.keys() and self._may_be_flag(index)]
        named = [index for index in free if self._is_named_as_labels(index, index in recurring)]
        rated = [
            index for index in recurring if words_of(self.names[index]) and words_of(self.names[index]) <= RATING_WORDS
        ]
        stated = [index for index in named if index not in flags or words_of(self.names[index]) <= LABEL_WORDS]
        if len(flags) > 1 and not stated and not rated:
            return flags
        unnamed = [index for index in recurring if not words_of(self.names[index]) & OTHER_WORDS]
        varying = [index for index in unnamed if len(self._kinds(index)) > 1]
        bare = unnamed if len(self.names) == 2 and words_of(self.names[text]) == {"column"} else []
        found = named or list(dict.fromkeys(rated + varying)) or bare
        plain = [index for index in found if key(self.names[index]) in ("label", "labels")][:1] or found[:1]
        rivals = [index for index in found if index not in plain and self._is_rival(index, plain[0])]
        if rivals:
            raise Unsettled(
                f"The labels could be in any of {listed(self.names[index] for index in plain + rivals)}. Name their "
                "column with --label-column, or give --label-column none.",
                self.names,
            )
        return plain

    def _used(self, taken: Sequence[int]) -> list[int]:
        """The other columns, apart from those that are empty, or nameless with only a stray note."""
        least = [
            0.2 * len(cells) if words_of(name) == {"column"} else 0
            for name, cells in zip(self.names, self.values, strict=True)
        ]
        return [
            index for index, cells in enumerate(self.values) if len(filled(cells)) > least[index] and index not in taken
        ]

    def _may_be_flag(self, index: int) -> bool:
        words = words_of(self.names[index])
        return not self._counts_up(index) and not words & PREDICTION_WORDS and not words <= OTHER_WORDS

    def _is_named_as_labels(self, index: int, recurring: bool) -> bool:
        """`label_id` and `Class Index` hold labels if their values recur."""
        words = words_of(self.names[index])
        numbered = recurring and bool(words & LABEL_WORDS) and words - LABEL_WORDS <= {"id", "idx", "index", "number"}
        return numbered or suggests(self.names[index], LABEL_WORDS)

    def _tidy(self, index: int) -> list[str]:
        return [key(tidy_label(cell)) for cell in self.values[index]]

    def _kinds(self, index: int) -> set[str]:
        return {label for cell in self._tidy(index) for label in cell.split(SEVERAL) if label}

    def _counts_up(self, index: int) -> bool:
        """An index, in a table too short to tell by its values' recurring."""
        cells = self._tidy(index)
        return len(cells) > 2 and any(cells == [str(first + row) for row in range(len(cells))] for first in (0, 1))

    def twins(self, one: int, other: int) -> bool:
        """Whether two columns say the same in different words, as `label` and `label_text` do."""
        pairs = set(zip(self._tidy(one), self._tidy(other), strict=True))
        return len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})

    def _is_rival(self, other: int, first: int) -> bool:
        """A column called just "label" wins over one with other values, such as a product's category."""
        shared = self._kinds(other) & self._kinds(first)
        if self.twins(other, first) and (not shared or self._tidy(other) == self._tidy(first)):
            return False
        return bool(shared) or key(self.names[first]) not in ("label", "labels")
