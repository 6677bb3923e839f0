"""Which column holds the texts, and which the labels."""

from collections.abc import Sequence

from explainer.core.errors import Cure, listed
from explainer.core.notes import Note
from explainer.texts.reading.cells import SEVERAL, column, is_categorical, is_prose, is_structure, is_wordy
from explainer.texts.reading.grid import Grid, ReadOptions, Unsettled, filled, is_number, key
from explainer.texts.reading.label_cells import FLAGS, OTHER_LABELS, are_shares, share, tidy_label
from explainer.texts.reading.names import (
    LABEL_WORDS,
    OTHER_WORDS,
    PAIR_WORDS,
    PREDICTION_WORDS,
    RATING_WORDS,
    TEXT_WORDS,
    TITLE_WORDS,
    suggests,
    words_of,
)
from explainer.texts.reading.rows import Layout
from explainer.texts.reading.splits import are_splits

_MANY_LABELS = 20  # a column called `target` with more values may name whom a text is aimed at
_NUMBERED = LABEL_WORDS | {"id", "idx", "index", "number"}  # `label_id` and `Class Index` hold labels, if they recur
_NAME_TEXTS = Cure("text_column", "Name the column of texts with --text-column.")
_OTHER_PAIR = Cure("pair_column", "Name the column of second texts with --pair-column.")
_CHOOSE_LABELS = Cure("label_column", "Name their column with --label-column, or give --label-column none.")
_CHOOSE_TEXTS = Cure(
    "text_column",
    "Name their column with --text-column, or join a title and a body with --text-column a,b. For a model that "
    "reads pairs, name the second text's with --pair-column.",
)


class Columns:
    """A sample of each column of a grid, by which the columns' uses are told."""

    def __init__(self, grid: Grid) -> None:
        sample = [record for record in grid.sample if len(record[1]) == len(grid.names)] or grid.sample
        self.grid, self.names = grid, grid.names
        self.values = [column(sample, index) for index in range(len(grid.names))]

    def layout(self, options: ReadOptions) -> Layout:
        """The columns that the user named, or else that the format states, and the likely ones for the rest."""
        identity = [] if options.id_column is None else [self._find(options.id_column, "id_column")]
        second = [] if options.pair_column is None else [self._find(options.pair_column, "pair_column")]
        unlabelled = key(options.label_column or "") == "none" and "none" not in map(key, self.names)
        labels = [] if unlabelled else self._find_all(options.label_column, "label_column")
        slices = self._find_all(options.slice_column, "slice_column")
        taken = [*identity, *second, *labels]
        split = [index for index in range(len(self.names)) if index not in taken and self._holds_splits(index)][:1]
        given = self.grid.text_column if options.text_column is None else options.text_column
        first = self._find_all(given, "text_column") or [self._likely_text(taken + split + slices)]
        if options.label_column is None:
            stated = [*map(self.names.index, self.grid.label_columns)]
            labels = self._only_label(stated) or self._likely_labels(first, first + taken + split + slices)
        self._refuse_structures(first, "texts", _NAME_TEXTS)
        self._refuse_structures(second, "texts", _OTHER_PAIR)
        if set(first) & set(second):
            raise Unsettled("One column cannot hold both texts of a pair.", _OTHER_PAIR, self.names)
        if set(first + second) & set(labels):
            raise Unsettled("One column cannot hold both texts and labels.", OTHER_LABELS, self.names)
        self._refuse_structures(labels, "labels", OTHER_LABELS)
        numbered = len(labels) == 1 and all(map(is_number, filled(self.values[labels[0]])))
        named = [index for index in self._free(labels) if numbered and suggests(self.names[index], LABEL_WORDS)]
        label_names = [index for index in named if self._twins(index, labels[0])][:1]
        return Layout(first, second, labels, label_names, identity, split, slices)

    def unused_texts(self, layout: Layout) -> list[Note]:
        """A warning, if columns go unused that hold phrases or are named as if they did."""

        def holds_texts(index: int) -> bool:
            name, cells = self.names[index], filled(self.values[index])
            may_be_labels = suggests(name, LABEL_WORDS) or len(set(cells)) == 1
            if may_be_labels or (len(layout.labels) == 1 and self._twins(index, layout.labels[0])):
                return is_prose(cells)
            named = suggests(name, TEXT_WORDS | PAIR_WORDS | TITLE_WORDS)
            return is_wordy(cells) or (named and not all(map(is_number, cells)) and not is_categorical(cells))

        free = self._free([*layout.first, *layout.second, *layout.labels, *layout.identity, *layout.slices])
        unused = [self.names[index] for index in free if not self._holds_structures(index) and holds_texts(index)]
        used = [self.names[index] for index in layout.first + layout.second]
        joined = [name for name in self.names if name in used[: len(layout.first)] + unused[:1]]
        return [Note("unused_text", {"used": used, "unused": unused, "joined": joined})] if unused else []

    def _find(self, name: str, control: str) -> int:
        """The position of a column, given its name or its number from 1 in the option `control`."""
        flag = "--" + control.replace("_", "-")
        for matches in (
            [index for index, written in enumerate(self.names) if written == name],
            [index for index, written in enumerate(self.names) if key(written) == key(name)],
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

    def _find_all(self, given: str | None, control: str) -> list[int]:
        """The columns `a,b`. A name may hold commas itself, so the longest that fits is taken."""
        known, pieces, indices = set(map(key, self.names)), [] if given is None else given.split(","), []
        while pieces:
            count = next((length for length in range(len(pieces), 1, -1) if key(",".join(pieces[:length])) in known), 1)
            indices.append(self._find(",".join(pieces[:count]), control))
            del pieces[:count]
        return list(dict.fromkeys(indices))

    def _holds_splits(self, index: int) -> bool:
        name = self.names[index]
        return (key(name) == "split" and name in self.grid.aside) or are_splits(name, self.values[index])

    def _holds_structures(self, index: int) -> bool:
        cells = [cell for cell in filled(self.values[index]) if cell.strip() != "[]"]
        return 2 * sum(map(is_structure, cells)) > len(cells)

    def _refuse_structures(self, indices: Sequence[int], wanted: str, cure: Cure) -> None:
        for index in filter(self._holds_structures, indices):
            example = listed([next(filter(is_structure, self.values[index]))])
            cause = f"The column {self.names[index]!r} holds structures such as {example}, not {wanted}."
            raise Unsettled(cause, cure, self.names)

    def _only_label(self, candidates: list[int]) -> list[int]:
        """The candidate for the label column, if there is one. Among several, the user must choose."""
        if len(candidates) > 1:
            cause = f"The labels could be in any of {listed(self.names[index] for index in candidates)}."
            raise Unsettled(cause, _CHOOSE_LABELS, self.names)
        return candidates

    def _likely_text(self, taken: Sequence[int]) -> int:
        free, names = self._free(taken), self.names
        lettered = [index for index in free if not all(map(is_number, filled(self.values[index])))]
        unlabelled = [index for index in lettered if not suggests(names[index], LABEL_WORDS)]
        named = [index for index in unlabelled if suggests(names[index], TEXT_WORDS | PAIR_WORDS)]
        prose = [index for index in lettered if is_prose(self.values[index])]
        named_prose = [index for index in named if is_wordy(self.values[index])]  # a pair's short sides may recur
        exact = [index for index in free if key(names[index]) == "text" and len(set(named) & set(prose)) < 2]
        varied = [index for index in lettered if not is_categorical(self.values[index])]
        likely = exact or (named_prose if set(named) & set(prose) else []) or prose or named or varied or unlabelled
        if not likely:
            raise Unsettled(f"None of the columns {listed(names)} seems to hold texts.", _NAME_TEXTS, names)
        if len(likely) > 1:
            choices = listed(names[index] for index in likely)
            raise Unsettled(f"The texts could be in any of {choices}.", _CHOOSE_TEXTS, names)
        return likely[0]

    def _likely_labels(self, texts: Sequence[int], taken: Sequence[int]) -> list[int]:
        """Guess the label columns: several of 0 and 1, else one named as labels are, else one of recurring values.

        It is empty if no column is likely, and refused if several are.
        """
        free = self._free(taken)
        words = {index: words_of(self.names[index]) for index in free}
        recurring = [index for index in free if is_categorical(self.values[index]) and not self._counts_up(index)]
        flags = [index for index in free if self._holds_flags(index)]
        numbered = [index for index in recurring if words[index] & LABEL_WORDS and words[index] <= _NUMBERED]
        named = [index for index in free if index in numbered or suggests(self.names[index], LABEL_WORDS)]
        rated = [index for index in recurring if words[index] and words[index] <= RATING_WORDS]
        has_label_column = any(index not in flags or words[index] <= LABEL_WORDS for index in named)
        if len(flags) > 1 and not rated and not has_label_column:
            return flags
        not_named_otherwise = [index for index in recurring if not words[index] & (OTHER_WORDS | PAIR_WORDS)]
        plausible = list(dict.fromkeys(rated + [index for index in not_named_otherwise if len(self._kinds(index)) > 1]))
        bare = not_named_otherwise if len(self.names) == 2 and words_of(self.names[texts[0]]) == {"column"} else []
        likely = named or plausible or bare
        best = [index for index in likely if key(self.names[index]) in ("label", "labels")][:1] or likely[:1]
        if best and best[0] not in flags and len(self._kinds(best[0])) > _MANY_LABELS:
            likely += plausible if best[0] not in recurring or words[best[0]] == {"target"} else []
        rivals = [index for index in dict.fromkeys(likely) if index not in best and self._is_rival(index, best[0])]
        return self._only_label(best + rivals)

    def _free(self, taken: Sequence[int]) -> list[int]:
        """The columns that are not taken, set aside, empty, or nameless with only a stray note."""

        def is_free(index: int) -> bool:
            name, cells = self.names[index], self.values[index]
            least = 0.2 * len(cells) if words_of(name) == {"column"} else 0
            # Structures under a name that says they are meant stay, to be refused by that name.
            meant = key(name) in ("text", "label", "labels") or not self._holds_structures(index)
            return meant and name not in self.grid.aside and len(filled(cells)) > least

        return [index for index in range(len(self.names)) if index not in taken and is_free(index)]

    def _holds_flags(self, index: int) -> bool:
        """Whether a column says of one label if it holds: by 0 or 1, or by a share of raters. −1 is unscored."""
        words = words_of(self.names[index])
        if self._counts_up(index) or words & PREDICTION_WORDS or words <= OTHER_WORDS:
            return False
        kinds = self._kinds(index)  # unlike a weight or a model's score, a share of raters is often just 0
        return kinds <= {*FLAGS, "-1"} or ("score" not in words and are_shares(kinds, 1) and 0 in map(share, kinds))

    def _cells_as_labels(self, index: int) -> list[str]:
        return [key(tidy_label(cell)) for cell in self.values[index]]

    def _kinds(self, index: int) -> set[str]:
        return {label for cell in self._cells_as_labels(index) for label in cell.split(SEVERAL) if label}

    def _counts_up(self, index: int) -> bool:
        """Whether a column numbers the rows from 0 or 1, which in a short table would pass for labels."""
        cells = self._cells_as_labels(index)
        return len(cells) > 2 and any(cells == [str(first + row) for row in range(len(cells))] for first in (0, 1))

    def _twins(self, first: int, other: int) -> bool:
        """Whether two columns say the same in different words, as `label` and `label_text` do."""
        pairs = set(zip(self._cells_as_labels(first), self._cells_as_labels(other), strict=True))
        return len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})

    def _is_rival(self, other: int, first: int) -> bool:
        """Whether `other` may be the labels as well as `first`. A column called "label" outranks unrelated values."""
        shared = self._kinds(other) & self._kinds(first)
        if self._twins(other, first) and (not shared or self._cells_as_labels(other) == self._cells_as_labels(first)):
            return False
        return bool(shared) or key(self.names[first]) not in ("label", "labels")
