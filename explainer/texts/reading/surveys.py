"""Survey exports, whose header spans two or three rows. Each is known by the names of its own columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from explainer.texts.reading.grid import Grid, key

# The columns that each tool adds to the answers, without case and spaces.
_QUALTRICS = frozenset(
    "startdate enddate status ipaddress progress duration(inseconds) finished recordeddate responseid responseset "
    "recipientlastname recipientfirstname recipientemail externalreference externaldatareference locationlatitude "
    "locationlongitude locationaccuracy distributionchannel userlanguage".split()
)
_SURVEYMONKEY = frozenset(
    "respondentid collectorid startdate enddate datecreated datemodified ipaddress emailaddress firstname lastname "
    "customdata customdata1 custom1".split()
)


def from_survey(grid: Grid) -> Grid | None:
    """The grid has no blank records."""
    return (_qualtrics(grid) or _surveymonkey(grid)) if len(grid.records) > 1 else None


def _qualtrics(grid: Grid) -> Grid | None:
    """Short names such as Q1; then the questions; and in CSV then each column's `ImportId`."""
    names, second = grid.records[0][1], grid.records[1][1]
    ids = [at for at, (_, cells) in enumerate(grid.records[:3]) if cells[0][:11] in ('{"ImportId"', "{'ImportId'")]
    if not any(ids) and not ({"responseid", "startdate"} <= set(_bare(second))):
        return None
    own = [name for name, *both in zip(names, _bare(names), _bare(second), strict=False) if _QUALTRICS & set(both)]
    return _below(grid, "Qualtrics", max([1, *ids]) + 1, names, own) if own or ids else None


def _surveymonkey(grid: Grid) -> Grid | None:
    """The questions; then, with no respondent's id, the kind of each answer or the part of its question."""
    names, second = grid.records[0][1], grid.records[1][1]
    if _bare(names[:2]) != ["respondentid", "collectorid"] or second[0].strip():
        return None
    names = [name.strip() or part for name, part in zip(names, second + [""] * len(names), strict=False)]
    own = [name for name, bare in zip(names, _bare(names), strict=True) if bare in _SURVEYMONKEY]
    return _below(grid, "SurveyMonkey", 2, names, own)


def _bare(names: Sequence[str]) -> list[str]:
    return [key(name).replace(" ", "") for name in names]


def _below(grid: Grid, tool: str, header_rows: int, names: Sequence[str], own: Sequence[str]) -> Grid:
    return replace(
        grid,
        form=f"{tool}, {grid.form}",
        records=grid.records[header_rows:],
        names=[name.strip() or f"column {number}" for number, name in enumerate(names, 1)],
        skipped=Counter(grid.skipped) + Counter({"further header row": header_rows - 1}),
        aside={name.strip() for name in own},
    )
