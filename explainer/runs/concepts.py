"""A stored run's concepts, the discovered ones and the user's own, known by their ids."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from explainer.concepts.membership import NO_CONCEPT, Membership
from explainer.core.errors import Cure, ExplainerError, listed, suggestion
from explainer.runs.texts import Texts, Words
from explainer.texts.pairs import side_at
from explainer.texts.privacy import made_up
from explainer.texts.words import find_phrases
from store.extras import NO_CLASS, ExtrasFile
from store.results import ResultsFile
from store.vectors import Activations

Place = tuple[int, int]  # a start and an end in a text


def _by_id(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.rename(columns={"concept_id": "id"}).set_axis(pd.Index(frame["concept_id"].tolist(), dtype=object))


class Concepts:
    """Every table here is indexed by id, and the user's own concepts follow the discovered ones.

    Whatever must not change when the user adds one uses `discovered`.
    """

    def __init__(
        self, file: ResultsFile, extras: ExtrasFile, texts: Texts, words: Words, width: int, redacted: bool = False
    ) -> None:
        """If `redacted`, the names and words in `table` hold nothing that only a few of the texts do."""
        self._redacted = redacted
        self._file, self._extras, self._texts, self._words, self._width = file, extras, texts, words, width
        self.of_held_out_words = lru_cache(maxsize=8)(self._place_held_out)
        self._annotated = lru_cache(maxsize=1)(self._annotate)
        self._own = lru_cache(maxsize=1)(self._read_own)
        self._found = lru_cache(maxsize=64)(self._find)
        self._cavs = lru_cache(maxsize=2)(self._read_cavs)

    def __len__(self) -> int:
        return len(self.table)

    @property
    def table(self) -> pd.DataFrame:
        """id, class_id, name, note, radius, size, texts, and words: {word: count}, commonest first.

        Names and notes are the user's, where there are any. The class of the user's own concepts is NO_CLASS.
        """
        return self._annotated(self._extras.stamp())

    def _annotate(self, _stamp: object) -> pd.DataFrame:
        frame = self.unannotated
        given = _by_id(self._extras.annotations()).reindex(frame.index)
        if self._redacted:
            redactor = self._texts.redactor
            frame = frame.assign(name=frame["name"].map(redactor), words=frame["words"].map(redactor.words))
            given = given[["name", "note"]].map(made_up, na_action="ignore")
        return frame.assign(name=given["name"].fillna(frame["name"]), note=given["note"].fillna(""))

    @property
    def unannotated(self) -> pd.DataFrame:
        """All the concepts, under their first names."""
        own = self.own
        return pd.concat([self.discovered, own[self.discovered.columns]]) if len(own) else self.discovered

    @cached_property
    def discovered(self) -> pd.DataFrame:
        """The concepts under the names that discovery gave them."""
        frame, members, words = _by_id(self._file.concepts()), self._file.members(), self._words
        return frame.assign(
            size=np.array([len(own) for own in members], dtype=int),
            texts=np.array([len(set(words.text_of[own].tolist())) for own in members], dtype=int),
            words=pd.Series(
                [dict(Counter(words.spellings[own]).most_common()) for own in members], frame.index, object
            ),
            members=pd.Series(members, frame.index, object),
        )

    @property
    def own(self) -> pd.DataFrame:
        """The user's concepts. Beside the columns of `discovered`, they have `listed` and `related`."""
        return self._own(self._extras.stamp())

    def _read_own(self, _stamp: object) -> pd.DataFrame:
        frame = _by_id(self._extras.concepts())
        groups = dict(list(self._extras.members().groupby("concept_id"))) if len(frame) else {}
        members = [groups[concept_id].reset_index(drop=True) for concept_id in frame.index]
        return frame.assign(
            class_id=NO_CLASS,
            radius=np.nan,
            size=[len(one) for one in members],
            words=pd.Series([dict(Counter(one["word"]).most_common()) for one in members], frame.index, object),
            members=pd.Series(members, frame.index, object),
        )

    @cached_property
    def class_ids(self) -> list[int]:
        """The classes in which any were discovered."""
        return sorted(set(self.discovered["class_id"].tolist()))

    def is_own(self, concept_id: str) -> bool:
        return concept_id not in self.discovered.index

    def find(self, asked: str) -> str:
        """A concept's id. The user's own also answer to their names."""
        if not self.is_own(asked):
            return asked
        own = self.table[len(self.discovered) :]
        named = [*own.index[own["id"] == asked], *own.index[own["name"] == asked]]
        if not named:
            raise ExplainerError(
                f"The run {self._file.path.parent.name!r} has no concept {asked!r}.{suggestion(asked, own['name'])}",
                Cure("concept", "`explainer concepts RUN --class K --all` lists the ids."),
            )
        if asked not in own.index and len(named) > 1:
            raise ExplainerError(f"Several of your concepts are called {asked!r}. Give an id: {listed(named)}.")
        return str(named[0])

    def find_all(self, asked: str | Sequence[str]) -> list[str]:
        names = [asked] if isinstance(asked, str) else list(asked)
        if not names:
            raise ExplainerError("The list of concepts is empty. Give at least one id.")
        return list(dict.fromkeys(map(self.find, names)))

    def in_order(self, concept_ids: Iterable[str]) -> list[str]:
        """As the tables have them, so that the order in which they were named changes nothing."""
        return sorted(concept_ids, key=self.table.index.get_loc)

    def members(self, concept_id: str) -> np.ndarray:
        """A discovered concept's words."""
        return self.discovered["members"][concept_id]

    def spellings(self, concept_id: str) -> np.ndarray:
        """That of each of a concept's occurrences."""
        if self.is_own(concept_id):
            return self.own["members"][concept_id]["word"].to_numpy(dtype=object)
        return self._words.spellings[self.members(concept_id)]

    def activations(self, concept_id: str) -> np.ndarray:
        """(occurrences, width)."""
        if self.is_own(concept_id):
            return self._extras.activations(concept_id, self._width)
        return self._words.activations(self.members(concept_id))[:]

    def occurrences(self, concept_id: str) -> pd.DataFrame:
        """word (as typed), row, text, start, end, and in pairs the side. A sample text or an example is in no row."""
        if self.is_own(concept_id):
            found = self.own["members"][concept_id]
            rows, texts = self._texts.table["row"].reindex(found["text_id"]).astype("Int64").array, found["text"]
        else:
            found = self._words.table.iloc[self.members(concept_id)]
            holders = self._texts.table.iloc[found["text_id"]]
            rows, texts = holders["row"].to_numpy(), holders["text"]
        frame = pd.DataFrame({"row": rows, "text": texts.to_numpy()})
        frame["start"], frame["end"] = found["start"].to_numpy(), found["end"].to_numpy()
        frame.insert(0, "word", [text[start:end] for _, text, start, end in frame.itertuples(index=False)])
        side = [*map(side_at, frame["text"], frame["start"])]
        return frame.assign(side=side) if any(side) else frame

    def holdings(self, concept_id: str) -> Mapping[int, list[Place]]:
        """By text, where a concept stands: a discovered one's members, and the user's own wherever it is spelt."""
        if self.is_own(concept_id):
            return self._found(tuple(self.own["words"][concept_id]))
        found: dict[int, list[Place]] = {}
        members, words = self.members(concept_id), self._words
        for text_id, (start, end) in zip(words.text_of[members].tolist(), words.places[members].tolist(), strict=True):
            found.setdefault(text_id, []).append((start, end))
        return found

    def _find(self, words: tuple[str, ...]) -> dict[int, list[Place]]:
        return {text_id: at for text_id, text in enumerate(self._texts.read) if (at := find_phrases(text, words))}

    @cached_property
    def membership(self) -> Membership:
        found, file = self.discovered, self._file
        ids = np.array(found.index.tolist(), dtype=str)
        return Membership(
            ids, found["class_id"].to_numpy(), file.centroids(), found["radius"].to_numpy(), file.class_means()
        )

    def _place_held_out(self, found_in: int) -> np.ndarray:
        """For each word, the concept of this class that it belongs to; NO_CONCEPT for none, and for discovery words."""
        owners = np.full(len(self._words), NO_CONCEPT, dtype=self.membership.ids.dtype)
        word_ids = np.flatnonzero(self._texts.held_out[self._words.text_of])
        owners[word_ids] = self.membership.of(self._words.activations(word_ids), [found_in])
        return owners

    def in_text(
        self, text: str, places: np.ndarray, activations: Activations, class_ids: Iterable[int]
    ) -> list[tuple[Place, str]]:
        """The concepts in any text: first the user's own, then that of each word, as `Membership.of` gives it."""
        own = [(at, concept_id) for concept_id, words in self.own["words"].items() for at in find_phrases(text, words)]
        return [
            *own,
            *zip(map(tuple, places.tolist()), self.membership.of(activations, class_ids).tolist(), strict=True),
        ]

    def cavs(self, method: str) -> np.ndarray:
        """(concepts, width), in the order of `table`."""
        return self._cavs(method, tuple(self.own.index))

    def cav(self, concept_id: str, method: str) -> np.ndarray:
        return self.cavs(method)[self.table.index.get_loc(concept_id)]

    def _read_cavs(self, method: str, own_ids: tuple[str, ...]) -> np.ndarray:
        own = self._extras.cavs(method, self._width) if own_ids else {}
        return np.vstack([self._file.cavs(method), *(own[concept_id] for concept_id in own_ids)])
