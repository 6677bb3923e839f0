"""Turning what format 1 stored into today's form. No other module knows how an older release stored anything.

Reading changes no file: `results.duckdb` is upgraded in memory, and `extras.duckdb` in temporary tables. So a run in
a read-only folder opens. `extras.duckdb` is upgraded for good by its next write, inside that write's transaction, so
a kill leaves it wholly old or wholly new.

Two releases wrote format 1, and the second also added to runs of the first. So each step looks at what is there.
"""

import json
from collections.abc import Callable
from typing import Any

from duckdb import DuckDBPyConnection as Connection

from store.schema import FORMAT_VERSION

Json = dict[str, Any]


def upgraded_meta(meta: Json) -> Json:
    """The `meta` table of a `results.duckdb` of format 1, in today's form. The run's key stays as it is."""
    upgraded = {"diagnostics" if key == "probes" else key: value for key, value in meta.items()}
    data = {"reading": {}, "label_map": {}, "notes": [], **meta.get("data", {})}
    # The first release stored its notes as finished sentences.
    data["notes"] = data["notes"] + [{"kind": "sentence", "facts": {"text": text}} for text in data.pop("remarks", [])]
    return upgraded | {"data": data, "model": {"task": {}, **meta.get("model", {})}}


def upgrade_extras(connection: Connection) -> None:
    """Upgrade an `extras.duckdb` of format 1, in the connection's open transaction."""
    connection.execute("CREATE TABLE IF NOT EXISTS dismissals (finding_id VARCHAR PRIMARY KEY)")
    connection.execute("CREATE TABLE IF NOT EXISTS paper_cavs (number INTEGER, vector FLOAT[])")
    _upgrade_measures(connection)
    connection.execute("UPDATE meta SET value = ? WHERE key = 'format_version'", [json.dumps(FORMAT_VERSION)])


def overlay_extras(connection: Connection, sql: str) -> None:
    """Let a query see an `extras.duckdb` of format 1 as upgraded: temporary tables hide the stored ones."""
    if "dismissals" in sql and ("dismissals",) not in connection.execute("SHOW TABLES").fetchall():
        connection.execute("CREATE TEMP TABLE dismissals (finding_id VARCHAR)")
    if "measures" in sql:
        connection.execute("CREATE TEMP TABLE measures AS FROM measures ORDER BY rowid")
        _upgrade_measures(connection)


def _upgrade_measures(connection: Connection) -> None:
    """Rows are updated in place, since their order tells which is the latest."""
    for kind, upgrade in _MEASURE_UPGRADES.items():
        of_kind = "SELECT name, class_id, value FROM measures WHERE name = $1 OR starts_with(name, $1 || ' ')"
        for name, class_id, stored in connection.execute(of_kind, [kind]).fetchall():
            upgraded = json.dumps(upgrade(json.loads(stored)))
            connection.execute(
                "UPDATE measures SET value = ? WHERE name = ? AND class_id = ?", [upgraded, name, class_id]
            )


def _upgraded_experiment(experiment: Json) -> Json:
    if not experiment.pop("centred", False):
        for row in experiment["rows"]:
            row["low"], row["high"] = _recentred(row["after"] - row["before"], row["low"], row["high"], row["texts"])
            if row["net"] is not None:
                row["net_low"], row["net_high"] = _recentred(row["net"], row["net_low"], row["net_high"], row["texts"])
    return experiment


def _upgraded_erasure(erasure: Json) -> Json:
    if not erasure.pop("centred", False):
        shares = (row for row in erasure["figures"] if not row["id"])  # the other rows are effects in log-odds
        for row in shares:
            row["low"], row["high"] = _recentred(row["after"] - row["before"], row["low"], row["high"], row["texts"])
    return {"flips": [], **erasure}  # the first release measured none


def _recentred(change: float, low: float, high: float, texts: int) -> tuple[float, float]:
    """Bonett and Price's interval for a change in a share, from the interval that the first release stored.

    That one had the right width, but was centred on the change itself, and not on change · texts / (texts + 2).
    """
    centre, margin = change * texts / (texts + 2), max(high - change, change - low)
    return max(centre - margin, -1), min(centre + margin, 1)


def _upgraded_findings(findings: Json) -> Json:
    upgraded = [_upgraded_finding(finding, findings["neutral"]) for finding in findings["all"]]
    worded = {finding["class_id"] for finding in upgraded if finding["kind"] in ("concept", "phrase")}
    notes = [*findings["notes"], {"kind": "no_vocabulary", "facts": {}}]
    return findings | {"all": upgraded, "notes": notes, "unjudged": sorted(worded - set(findings.get("judged", ())))}


def _upgraded_finding(old: Json, neutral: list[str]) -> Json:
    """Its flips are of all other classes together. It has no share hanging, since its deletion had no control."""
    figures = ("tested", "flipped", "flipped_low", "flipped_high", "random_flipped", "net_low")
    flips = dict(zip(("texts", "flipped", "low", "high", "control", "net_low"), map(old.get, figures), strict=True))
    finding = old | {"flips": {"source": None, **flips}, "neutral": neutral}
    if old.get("removal_effect") is not None:
        finding["removal"] = {"effect": old["removal_effect"], "lost": old.get("removal_flipped")}
    if old.get("sentences"):  # an identity had one frame, and another member as its control
        (typical, strongest), member = old["sentences"], next(iter(old["words"]))
        before, _, after = strongest.rpartition(member)
        filler = (old.get("control_sentence") or typical).removeprefix(before).removesuffix(after)
        finding |= {"frames": [f"{before}{{}}{after}"], "neutral": [filler]}
    finding["examples"] = [old["alone"], *old["examples"]] if old.get("alone") else old["examples"]
    gave_away = {
        "kind": "sentence",
        "facts": {"text": "It gives the label away: nearly all its texts have this class."},
    }
    finding["reasons"] = [gave_away if note["kind"] == "giveaway" else note for note in old.get("reasons", ())]
    return finding


# By the measure's name, without its key.
_MEASURE_UPGRADES: dict[str, Callable[[Any], Any]] = {
    "experiment": _upgraded_experiment,
    "erasure": _upgraded_erasure,
    "findings": _upgraded_findings,
    "repair": lambda repair: (
        repair | {"proof": {"recalls": [], "outcome": None, **repair["proof"]}}
    ),  # no harm was sought
    "first suspects": lambda _: None,  # they were provisional, and a finished run shows them no more
}
