"""Survey exports, whose header spans two or three rows. Each is known by the names of its own columns."""

from collections.abc import Sequence

from explainer.texts.reading.grid import Record, key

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


def survey_header(records: Sequence[Record]) -> tuple[str, int, list[str], set[str]] | None:
    """From filled records: the tool, the number of its header rows, the columns' names, and those that it added."""
    if len(records) < 2:
        return None
    (_, names), (_, second) = records[:2]
    # Qualtrics: short names such as Q1; then the questions; and in CSV then each column's ImportId.
    import_ids = [
        index for index, (_, cells) in enumerate(records[:3]) if cells[0][:11] in ('{"ImportId"', "{'ImportId'")
    ]
    if any(import_ids) or {"responseid", "startdate"} <= set(map(_bare, second)):
        added = {both[0].strip() for both in zip(names, second, strict=False) if _QUALTRICS & set(map(_bare, both))}
        return "Qualtrics", max([1, *import_ids]) + 1, names, added
    # SurveyMonkey: the questions; then, with no respondent's id, the kind of each answer or the part of its question.
    if [*map(_bare, names[:2])] == ["respondentid", "collectorid"] and not second[0].strip():
        names = [name.strip() or part for name, part in zip(names, second + [""] * len(names), strict=False)]
        return "SurveyMonkey", 2, names, {name for name in names if _bare(name) in _SURVEYMONKEY}
    return None


def _bare(name: str) -> str:
    return key(name).replace(" ", "")
