"""A stored run's concepts, the discovered ones and the user's own, known by their ids."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from explainer.concepts.membership import NO_CONCEPT, Membership
from explainer.core.errors import Cure, ExplainerError, listed, suggestion
from explainer.runs.cavs import Cavs
from explainer.runs.texts import Texts, Words
from explainer.texts.pairs import side_at
from explainer.texts.privacy import made_up
from explainer.texts.words import find_phrases
from store.extras import ExtrasFile
from store.measures import NO_CLASS
from store.results import ResultsFile
from store.vectors import Activations

Place = tuple[int, int]  # a start and an end in a text


def _by_id(frame: pd.DataFrame) -> pd.DataFrame:
    """Index a stored table by concept id, which also stays as the column `id`."""
    return frame.rename(columns={"concept_id": "id"}).set_axis(pd.Index(frame["concept_id"].tolist(), dtype=object))


class Concepts:
    """A run's concepts. Every table is indexed by id, and the user's own concepts follow the discovered ones.

    Whatever must not change when the user adds a concept uses `discovered`.
    """

    def __init__(
        self, file: ResultsFile, extras: ExtrasFile, texts: Texts, words: Words, cavs: Cavs, redacted: bool = False
    ) -> None:
        """If `redacted`, the names and words in `table` hold nothing that only a few of the texts do."""
        self._redacted = redacted
        self._file, self._extras, self._texts, self._words = file, extras, texts, words
        self._discovered_cavs, self._width = cavs.discovered, file.meta["width"]
        self.of_held_out_words = lru_cache(maxsize=8)(self._place_held_out)
        self._annotated = lru_cache(maxsize=1)(self._annotate)
        self._own = lru_cache(maxsize=1)(self._read_own)
        self._phrase_places = lru_cache(maxsize=64)(self._find_phrase_places)
        self._cavs = lru_cache(maxsize=2)(self._read_cavs)

    def __len__(self) -> int:
        return len(self.table)

    @property
    def table(self) -> pd.DataFrame:
        """All the concepts: id, class_id, name, note, radius, size, texts, and words ({word: count}, commonest first).

        Names and notes are the user's, where there are any. The class of the user's own concepts is NO_CLASS.
        """
        return self._annotated(self._extras.stamp())

    def _annotate(self, _stamp: object) -> pd.DataFrame:
        """Build `table`: apply the user's names and notes, and any redaction. `_stamp` only keys the cache."""
        frame = self.unannotated
        annotations = _by_id(self._extras.annotations()).reindex(frame.index)
        if self._redacted:
            redactor = self._texts.redactor
            frame = frame.assign(name=frame["name"].map(redactor), words=frame["words"].map(redactor.words))
            annotations = (
                annotations[["name", "note"]].map(made_up, na_action="ignore").astype(object)
            )  # all-NaN is float
        return frame.assign(name=annotations["name"].fillna(frame["name"]), note=annotations["note"].fillna(""))

    @property
    def unannotated(self) -> pd.DataFrame:
        """All the concepts under their original names, without the user's names and notes."""
        user_concepts = self.own
        return (
            pd.concat([self.discovered, user_concepts[self.discovered.columns]])
            if len(user_concepts)
            else self.discovered
        )

    @cached_property
    def discovered(self) -> pd.DataFrame:
        """The concepts under the names that discovery gave them."""
        frame, members, words = _by_id(self._file.concepts()), self._file.members(), self._words
        return frame.assign(
            size=np.array([len(word_ids) for word_ids in members], dtype=int),
            texts=np.array([len(set(words.text_of[word_ids].tolist())) for word_ids in members], dtype=int),
            words=pd.Series(
                [dict(Counter(words.spelt(word_ids)).most_common()) for word_ids in members], frame.index, object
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
            size=[len(occurrences) for occurrences in members],
            words=pd.Series(
                [dict(Counter(occurrences["word"]).most_common()) for occurrences in members], frame.index, object
            ),
            members=pd.Series(members, frame.index, object),
        )

    @cached_property
    def class_ids(self) -> list[int]:
        """The classes in which concepts were discovered."""
        return sorted(set(self.discovered["class_id"].tolist()))

    def is_own(self, concept_id: str) -> bool:
        """Whether an id is not a discovered concept's, and so can only be one of the user's."""
        return concept_id not in self.discovered.index

    def find(self, id_or_name: str) -> str:
        """Look up a concept's id. The user's own concepts can also be given by name."""
        if not self.is_own(id_or_name):
            return id_or_name
        user_concepts = self.table[len(self.discovered) :]
        matching_ids = [
            *user_concepts.index[user_concepts["id"] == id_or_name],
            *user_concepts.index[user_concepts["name"] == id_or_name],
        ]
        if not matching_ids:
            hint = suggestion(id_or_name, user_concepts["name"])
            raise ExplainerError(
                f"The run {self._file.path.parent.name!r} has no concept {id_or_name!r}.{hint}",
                Cure("concept", "`explainer concepts RUN --class K --all` lists the ids."),
            )
        if id_or_name not in user_concepts.index and len(matching_ids) > 1:
            raise ExplainerError(
                f"Several of your concepts are called {id_or_name!r}. Give an id: {listed(matching_ids)}."
            )
        return str(matching_ids[0])

    def find_all(self, ids_or_names: str | Sequence[str]) -> list[str]:
        """Look up the ids of several concepts, each once. An empty list is refused."""
        names = [ids_or_names] if isinstance(ids_or_names, str) else list(ids_or_names)
        if not names:
            raise ExplainerError("The list of concepts is empty. Give at least one id.")
        return list(dict.fromkeys(map(self.find, names)))

    def in_order(self, concept_ids: Iterable[str]) -> list[str]:
        """Sort ids as `table` has them, so that the order in which the user named them changes no result."""
        return sorted(concept_ids, key=self.table.index.get_loc)

    def members(self, concept_id: str) -> np.ndarray:
        """The ids of a discovered concept's word occurrences."""
        return self.discovered["members"][concept_id]

    def spellings(self, concept_id: str) -> np.ndarray:
        """The spelling of each of a concept's occurrences."""
        if self.is_own(concept_id):
            return self.own["members"][concept_id]["word"].to_numpy(dtype=object)
        return self._words.spelt(self.members(concept_id))

    def activations(self, concept_id: str) -> np.ndarray:
        """(occurrences, width): the activation of each of a concept's occurrences."""
        if self.is_own(concept_id):
            return self._extras.activations(concept_id, self._width)
        return self._words.activations(self.members(concept_id))[:]

    def occurrences(self, concept_id: str) -> pd.DataFrame:
        """A row for each occurrence of a concept: word (as typed), row, text, start, end, and in pairs the side.

        `row` is missing for an occurrence in a sample text or in one of the user's examples.
        """
        if self.is_own(concept_id):
            members = self.own["members"][concept_id]
            rows, texts = self._texts.table["row"].reindex(members["text_id"]).astype("Int64").array, members["text"]
        else:
            members = self._words.table.iloc[self.members(concept_id)]
            source_texts = self._texts.table.iloc[members["text_id"]]
            rows, texts = source_texts["row"].to_numpy(), source_texts["text"]
        frame = pd.DataFrame({"row": rows, "text": texts.to_numpy()})
        frame["start"], frame["end"] = members["start"].to_numpy(), members["end"].to_numpy()
        frame.insert(0, "word", [text[start:end] for _, text, start, end in frame.itertuples(index=False)])
        side = [*map(side_at, frame["text"], frame["start"])]
        return frame.assign(side=side) if any(side) else frame

    def holdings(self, concept_id: str) -> Mapping[int, list[Place]]:
        """A concept's places, by text id: a discovered one's members, or every match of the words of the user's own."""
        if self.is_own(concept_id):
            return self._phrase_places(tuple(self.own["words"][concept_id]))
        places_by_text: dict[int, list[Place]] = {}
        members, words = self.members(concept_id), self._words
        for text_id, (start, end) in zip(words.text_of[members].tolist(), words.places[members].tolist(), strict=True):
            places_by_text.setdefault(text_id, []).append((start, end))
        return places_by_text

    def _find_phrase_places(self, words: tuple[str, ...]) -> dict[int, list[Place]]:
        """The places of these words and phrases in the run's texts, by text id."""
        return {
            text_id: places for text_id, text in enumerate(self._texts.read) if (places := find_phrases(text, words))
        }

    @cached_property
    def membership(self) -> Membership:
        """The discovered concepts' centroids and radii, which assign a new word to a concept."""
        discovered, file = self.discovered, self._file
        ids = np.array(discovered.index.tolist(), dtype=str)
        return Membership(
            ids,
            discovered["class_id"].to_numpy(),
            file.centroids(),
            discovered["radius"].to_numpy(),
            file.class_means(),
        )

    def _place_held_out(self, found_in: int) -> np.ndarray:
        """(words,): each held-out word's concept among this class's. NO_CONCEPT if it has none, or is not held out."""
        concept_ids = np.full(len(self._words), NO_CONCEPT, dtype=self.membership.ids.dtype)
        word_ids = np.flatnonzero(self._texts.held_out[self._words.text_of])
        concept_ids[word_ids] = self.membership.of(self._words.activations(word_ids), [found_in])
        return concept_ids

    def in_text(
        self, text: str, places: np.ndarray, activations: Activations, class_ids: Iterable[int]
    ) -> list[tuple[Place, str]]:
        """The (place, concept id) pairs of any text: first the user's concepts, then each word's by `Membership.of`."""
        user_matches = [
            (place, concept_id)
            for concept_id, words in self.own["words"].items()
            for place in find_phrases(text, words)
        ]
        return [
            *user_matches,
            *zip(map(tuple, places.tolist()), self.membership.of(activations, class_ids).tolist(), strict=True),
        ]

    def cavs(self, method: str) -> np.ndarray:
        """(concepts, width): the CAVs of a method, in the order of `table`."""
        return self._cavs(method, tuple(self.own.index))

    def cav(self, concept_id: str, method: str) -> np.ndarray:
        return self.cavs(method)[self.table.index.get_loc(concept_id)]

    def _read_cavs(self, method: str, own_ids: tuple[str, ...]) -> np.ndarray:
        user_cavs = self._extras.cavs(method, self._width) if own_ids else {}
        return np.vstack([self._discovered_cavs(method), *(user_cavs[concept_id] for concept_id in own_ids)])
