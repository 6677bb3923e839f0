"""Which column holds the texts, and which the labels."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from explainer.core.errors import Cure, listed
from explainer.texts.reading.grid import (
    SEVERAL,
    ReadOptions,
    Unsettled,
    filled,
    is_categorical,
    is_number,
    is_prose,
    is_structure,
    key,
)
from explainer.texts.reading.label_cells import FLAGS, OTHER_LABELS, tidy_label
from explainer.texts.reading.names import (
    LABEL_WORDS,
    OTHER_WORDS,
    PREDICTION_WORDS,
    RATING_WORDS,
    TEXT_WORDS,
    TITLE_WORDS,
    suggests,
    words_of,
)

_NAME_TEXTS = Cure("text_column", "Name the column of texts with --text-column.")
_OTHER_PAIR = Cure("pair_column", "Name the column of second texts with --pair-column.")
_CHOOSE_TEXTS = Cure(
    "text_column",
    "Name their column with --text-column, or join a title and a body with --text-column a,b. For a model that "
    "reads pairs, name the second text's with --pair-column.",
)


@dataclass(frozen=True)
class Columns:
    names: Sequence[str]
    values: Sequence[Sequence[str]]  # a sample of each
    aside: Collection[str] = ()  # used only if the user names them

    def find(self, name: str, control: str) -> int:
        """By name, or by number from 1. `control` is the option that gave it."""
        flag = "--" + control.replace("_", "-")
        for matches in (
            [index for index, own in enumerate(self.names) if own == name],
            [index for index, own in enumerate(self.names) if key(own) == key(name)],
            [index for index in range(len(self.names)) if str(index + 1) == name.strip()],
        ):
            if len(matches) > 1:
                numbers = " or ".join(str(index + 1) for index in matches)
                cure = Cure(control, f"Give {flag} its number: {numbers}.")
                raise Unsettled(f"Several columns are called {name!r}.", cure, self.names)
            if matches:
                return matches[0]
        cure = Cure(control, f"Choose one of them with {flag}.")
        raise Unsettled(f"The data has no column {name!r}, only {listed(self.names, 30)}.", cure, self.names)

    def _find_all(self, given: str, control: str) -> list[int]:
        """The columns `a,b`. A name may hold commas itself, so the longest that fits is taken."""
        known, pieces, found = set(map(key, self.names)), given.split(","), []
        while pieces:
            count = next((n for n in range(len(pieces), 1, -1) if key(",".join(pieces[:n])) in known), 1)
            found.append(self.find(",".join(pieces[:count]), control))
            del pieces[:count]
        return list(dict.fromkeys(found))

    def identity(self, options: ReadOptions) -> list[int]:
        return [] if options.id_column is None else [self.find(options.id_column, "id_column")]

    def pair(self, options: ReadOptions) -> list[int]:
        found = [] if options.pair_column is None else [self.find(options.pair_column, "pair_column")]
        self._refuse_structures(found, "texts", _OTHER_PAIR)
        return found

    def texts(self, options: ReadOptions) -> list[int]:
        """One column, or several that the user joins."""
        given = options.text_column
        found = [self._likely_text(options)] if given is None else self._find_all(given, "text_column")
        self._refuse_structures(found, "texts", _NAME_TEXTS)
        if set(found) & set(self.pair(options)):
            raise Unsettled("One column cannot hold both texts of a pair.", _OTHER_PAIR, self.names)
        return found

    def labels(self, texts: Sequence[int], options: ReadOptions, stated: Sequence[str]) -> list[int]:
        """No column, one of labels, or several of 0 and 1. The format may have `stated` which hold labels."""
        found = self._chosen_labels(options)
        if found is None and len(stated) > 1:
            raise self._several_labels(stated)
        if found is None:
            found = [self.names.index(name) for name in stated] or self._likely_labels(texts, options)
        if set(texts) & set(found):
            raise Unsettled("One column cannot hold both texts and labels.", OTHER_LABELS, self.names)
        self._refuse_structures(found, "labels", OTHER_LABELS)
        return found

    def other_texts(self, taken: Sequence[int]) -> list[str]:
        """The columns that go unused, though they hold prose or are named as if they did."""

        def is_named_so(index: int) -> bool:
            name, cells = self.names[index], filled(self.values[index])
            named = suggests(name, TEXT_WORDS | TITLE_WORDS) and not suggests(name, LABEL_WORDS)
            return named and not all(map(is_number, cells)) and not is_categorical(cells)

        free = [index for index in self._used(taken) if not self._holds_structures(index)]
        return [self.names[index] for index in free if is_prose(self.values[index]) or is_named_so(index)]

    def _holds_structures(self, index: int) -> bool:
        cells = [cell for cell in filled(self.values[index]) if cell.strip() != "[]"]
        return 2 * sum(map(is_structure, cells)) > len(cells)

    def _refuse_structures(self, found: Sequence[int], wanted: str, cure: Cure) -> None:
        for index in filter(self._holds_structures, found):
            example = listed([next(filter(is_structure, self.values[index]))])
            cause = f"The column {self.names[index]!r} holds structures such as {example}, not {wanted}."
            raise Unsettled(cause, cure, self.names)

    def _several_labels(self, names: Sequence[str]) -> Unsettled:
        cure = Cure("label_column", "Name their column with --label-column, or give --label-column none.")
        return Unsettled(f"The labels could be in any of {listed(names)}.", cure, self.names)

    def _likely_text(self, options: ReadOptions) -> int:
        free = self._used(self.identity(options) + self.pair(options) + (self._chosen_labels(options) or []))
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
            raise Unsettled(f"None of the columns {listed(self.names)} seems to hold texts.", _NAME_TEXTS, self.names)
        if len(found) != 1:
            choices = listed(self.names[index] for index in found)
            raise Unsettled(f"The texts could be in any of {choices}.", _CHOOSE_TEXTS, self.names)
        return found[0]

    def _chosen_labels(self, options: ReadOptions) -> list[int] | None:
        chosen = options.label_column
        if chosen is None:
            return None
        unlabelled = key(chosen) == "none" and "none" not in map(key, self.names)
        return [] if unlabelled else self._find_all(chosen, "label_column")

    def _likely_labels(self, texts: Sequence[int], options: ReadOptions) -> list[int]:
        free = self._used([*texts, *self.identity(options)])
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
        bare = unnamed if len(self.names) == 2 and words_of(self.names[texts[0]]) == {"column"} else []
        found = named or list(dict.fromkeys(rated + varying)) or bare
        plain = [index for index in found if key(self.names[index]) in ("label", "labels")][:1] or found[:1]
        rivals = [index for index in found if index not in plain and self._is_rival(index, plain[0])]
        if rivals:
            raise self._several_labels([self.names[index] for index in plain + rivals])
        return plain

    def _used(self, taken: Sequence[int]) -> list[int]:
        """The other columns, apart from those that are set aside, empty, or nameless with only a stray note.

        One of structures stays only if its name says that it is meant, so that it is refused by that name.
        """

        def is_used(index: int, name: str) -> bool:
            cells = self.values[index]
            least = 0.2 * len(cells) if words_of(name) == {"column"} else 0
            meant = key(name) in ("text", "label", "labels") or not self._holds_structures(index)
            return meant and name not in self.aside and len(filled(cells)) > least

        return [index for index, name in enumerate(self.names) if index not in taken and is_used(index, name)]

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
