"""The queries on `extras.duckdb`: what arrives after a run is published."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from store.database import insert
from store.locked import LockedFile
from store.measures import Measure, MeasureRow, T
from store.vectors import from_lists, to_lists


class ExtrasFile(LockedFile):
    """A run's trials, verdicts, measures and maps, and the user's concepts, names, notes and dismissals."""

    _cached_measures: tuple[object, dict[tuple[str, int], pa.Scalar]] | None = None

    def trials(self, arm_ids: Sequence[str]) -> Iterator[tuple[str, int, str, np.ndarray]]:
        """(arm, text, edit, log-odds), in order of draw."""
        rows = self._query(
            "SELECT * FROM trials WHERE arm_id IN (SELECT unnest(?::JSON::VARCHAR[])) ORDER BY arm_id, text_id, draw",
            json.dumps(list(arm_ids)),
        )
        keys = (rows[column].to_pylist() for column in ("arm_id", "text_id", "edit"))
        return zip(*keys, rows["log_odds"].to_numpy(), strict=True)

    def answers_to(self, text_ids: Sequence[int], edits: Sequence[str]) -> Iterator[tuple[int, str, np.ndarray]]:
        """(text, edit, log-odds) for those of these edited texts that any test has stored. An edit is its JSON."""
        rows = self._query(
            "SELECT DISTINCT ON (text_id, edit) text_id, edit::VARCHAR AS edit, log_odds FROM trials SEMI JOIN "
            "(SELECT unnest(?::JSON::INTEGER[]) AS wanted_id, unnest(?::JSON::VARCHAR[]) AS wanted_edit) "
            "ON text_id = wanted_id AND edit::VARCHAR = wanted_edit",
            json.dumps(list(text_ids)),
            json.dumps(list(edits)),
        )
        return zip(rows["text_id"].to_pylist(), rows["edit"].to_pylist(), rows["log_odds"].to_numpy(), strict=True)

    def add_answers(self, text_ids: Sequence[int], edits: Sequence[str], log_odds: np.ndarray) -> None:
        """Store the model's (edited texts, classes) log-odds as trials that belong to no arm."""
        with self._transaction() as connection:
            insert(connection, "trials", {"text_id": text_ids, "edit": edits, "log_odds": to_lists(log_odds)})

    def all_answers(self) -> list[tuple[int, str, np.ndarray]]:
        """(text, edit, log-odds), once for each edited text of any test, in the order in which they were stored."""
        rows = self._query(
            "SELECT text_id, edit, arg_min(log_odds, rowid) AS log_odds FROM trials WHERE edit != '{}' "
            "GROUP BY text_id, edit ORDER BY min(rowid)"
        )
        return [*zip(rows["text_id"].to_pylist(), rows["edit"].to_pylist(), rows["log_odds"].to_numpy(), strict=True)]

    def add_trials(self, definitions: Mapping[str, str], trials: Mapping[str, Any]) -> None:
        """Store trials and the definitions of their arms. A trial that another process stored first is kept."""
        with self._transaction() as connection:
            connection.execute("CREATE TEMP TABLE new_arms AS FROM arms LIMIT 0")
            connection.execute("CREATE TEMP TABLE new_trials AS FROM trials LIMIT 0")
            insert(connection, "new_arms", {"arm_id": list(definitions), "definition": list(definitions.values())})
            insert(connection, "new_trials", trials)
            connection.execute("INSERT OR IGNORE INTO arms FROM new_arms")
            connection.execute("INSERT INTO trials FROM new_trials ANTI JOIN trials USING (arm_id, text_id, draw)")

    def verdicts(self) -> pd.DataFrame:
        return self._query("SELECT * FROM verdicts ORDER BY class_id, concept_id").to_pandas()

    def set_verdicts(self, rows: Sequence[Mapping[str, Any]]) -> None:
        with self._transaction() as connection:
            connection.register("incoming", pa.Table.from_pylist(list(rows)))
            connection.execute("INSERT OR REPLACE INTO verdicts BY NAME FROM incoming")

    def annotations(self) -> pd.DataFrame:
        return self._query("SELECT * FROM annotations").to_pandas()

    def annotate(self, concept_id: str, name: str | None, note: str | None) -> None:
        """Name or note a concept or a finding. None keeps the stored value; an empty name restores the first name."""
        with self._transaction() as connection:
            connection.execute(
                "INSERT INTO annotations VALUES ($id, nullif($name, ''), coalesce($note, '')) ON CONFLICT DO UPDATE "
                "SET name = nullif(coalesce($name, name), ''), note = coalesce($note, note)",
                {"id": concept_id, "name": name, "note": note},
            )

    def inherit_annotations(self, rows: Sequence[tuple[str, str | None, str]]) -> None:
        """Add (id, name, note) rows to what is stored. A second name or note for one id joins the note."""
        if not rows:
            return
        with self._transaction() as connection:
            for concept_id, name, note in rows:
                sql = "SELECT name, note FROM annotations WHERE concept_id = ?"
                kept_name, kept_note = connection.execute(sql, [concept_id]).fetchone() or (None, "")
                added = [name if kept_name not in (None, name) else None, note]
                lines = [kept_note, *(line for line in added if line and line not in kept_note)]
                merged = [concept_id, kept_name or name, "\n".join(filter(None, lines))]
                connection.execute("INSERT OR REPLACE INTO annotations VALUES (?, ?, ?)", merged)

    def dismissed(self) -> set[str]:
        return set(self._query("SELECT finding_id FROM dismissals")["finding_id"].to_pylist())

    def set_dismissed(self, finding_ids: Sequence[str], dismissed: bool) -> None:
        sql = (
            "INSERT OR IGNORE INTO dismissals VALUES (?)"
            if dismissed
            else "DELETE FROM dismissals WHERE finding_id = ?"
        )
        with self._transaction() as connection:
            connection.executemany(sql, [[finding_id] for finding_id in finding_ids])

    def concepts(self) -> pd.DataFrame:
        """The concepts that the user added, oldest first."""
        return self._query("SELECT * EXCLUDE (number) FROM concepts ORDER BY number").to_pandas()

    def members(self) -> pd.DataFrame:
        return self._query("SELECT * EXCLUDE (number, vector) FROM members ORDER BY concept_id, number").to_pandas()

    def activations(self, concept_id: str, width: int) -> np.ndarray:
        sql = "SELECT vector FROM members WHERE concept_id = ? ORDER BY number"
        return from_lists(self._query(sql, concept_id)["vector"], width)

    def cavs(self, method: str, width: int) -> dict[str, np.ndarray]:
        rows = self._query("SELECT concept_id, vector FROM cavs WHERE method = ?", method)
        return dict(zip(rows["concept_id"].to_pylist(), from_lists(rows["vector"], width), strict=True))

    def paper_cavs(self, width: int) -> np.ndarray:
        """The SVM normals of the discovered concepts, and then of the random sets. No rows until they are fitted."""
        return from_lists(self._query("SELECT vector FROM paper_cavs ORDER BY number")["vector"], width)

    def set_paper_cavs(self, vectors: np.ndarray) -> None:
        with self._transaction() as connection:
            connection.execute("DELETE FROM paper_cavs")
            insert(connection, "paper_cavs", {"number": range(len(vectors)), "vector": to_lists(vectors)})

    def add_concept(self, concept: Mapping[str, Any], members: Mapping[str, Any], cavs: Mapping[str, Any]) -> None:
        """Store a concept of the user's with its words and CAVs, unless another process has stored it first."""
        with self._transaction() as connection:
            if connection.execute("FROM concepts WHERE concept_id = ?", [concept["concept_id"]]).fetchall():
                return
            connection.execute(
                "INSERT INTO concepts SELECT $concept_id, coalesce(max(number), 0) + 1, $name, $listed, $texts, "
                "$related FROM concepts",
                dict(concept),
            )
            insert(connection, "members", members)
            insert(connection, "cavs", cavs)

    def copy_concepts(self, source: "ExtrasFile") -> None:
        """Add the user's concepts of another run of the same texts and layer."""
        tables = {table: source._query(f"FROM {table}") for table in ("members", "cavs", "concepts")}
        if not len(tables["concepts"]):
            return
        with self._transaction() as connection:
            for table, rows in tables.items():
                connection.register("incoming", rows)
                connection.execute(f"INSERT INTO {table} FROM incoming ANTI JOIN concepts USING (concept_id)")

    def remove_concept(self, concept_id: str) -> None:
        with self._transaction() as connection:
            for table in ("concepts", "members", "cavs", "verdicts", "annotations"):
                connection.execute(f"DELETE FROM {table} WHERE concept_id = ?", [concept_id])
            # Erasures and experiments name their concepts by id.
            connection.execute("DELETE FROM measures WHERE contains(value, ?)", [json.dumps(concept_id)])

    def read(self, measure: Measure[T]) -> T | None:
        stored = self._measures().get((measure.name, measure.class_id))
        return None if stored is None else measure.parse(stored.as_py())

    def read_all(self, measure: Measure[T]) -> list[T]:
        """Every value that was stored under `measure.keyed(...)`, for any class, oldest first."""
        rows = (stored for (name, _), stored in self._measures().items() if name.startswith(f"{measure.name} "))
        return [value for stored in rows if (value := measure.parse(stored.as_py())) is not None]

    def write(self, *rows: MeasureRow) -> None:
        """Store all of these measures or none, in place of their earlier values."""
        with self._transaction() as connection:
            connection.register("incoming", pa.Table.from_pylist([row._asdict() for row in rows]))
            connection.execute("INSERT OR REPLACE INTO measures BY NAME FROM incoming")

    def _measures(self) -> dict[tuple[str, int], pa.Scalar]:
        """Every measure's JSON, by name and class. All are cached until the next write, since opening costs most."""
        self._check_owner()
        stamp, cached = self.stamp(), self._cached_measures
        if cached is None or cached[0] != stamp:
            rows = self._query("SELECT * FROM measures ORDER BY rowid")
            keys = zip(rows["name"].to_pylist(), rows["class_id"].to_pylist(), strict=True)
            cached = self._cached_measures = stamp, dict(zip(keys, rows["value"], strict=True))
        return cached[1]

    def concept_points(self) -> pd.DataFrame:
        return self._query("SELECT * FROM concept_points ORDER BY concept_id").to_pandas()

    def word_points(self) -> pd.DataFrame:
        return self._query("SELECT * FROM word_points ORDER BY word_id").to_pandas()

    def set_points(self, concept_points: Mapping[str, Any], word_points: Mapping[str, Any]) -> None:
        with self._transaction() as connection:
            connection.execute("DELETE FROM concept_points; DELETE FROM word_points")
            insert(connection, "concept_points", concept_points)
            insert(connection, "word_points", word_points)
