"""A run's stored findings, and what the user says of them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache

from explainer.core.errors import Cure, ExplainerError, listed
from explainer.findings.finding import Finding, Findings
from explainer.findings.kinds import KINDS
from explainer.runs.differences import DIFFERENCES, Differences
from explainer.runs.results import Results
from explainer.texts.identity_sets import IDENTITIES, IdentitySet
from explainer.texts.privacy import Redactor, made_up
from explainer.texts.words import is_english
from store.measures import Measure, reader

FINDINGS = Measure("findings", reader(Findings))


def store_findings(results: Results, findings: Findings, measured: Mapping[int, Differences | None]) -> None:
    """Replace the run's findings, and by class the concepts' changes in log-odds that the `measured` method ranks by.

    The user's names, notes and dismissals are stored apart, and stay as they are.
    """
    by_class = [DIFFERENCES.of_class(class_id).holding(differences) for class_id, differences in measured.items()]
    unannotated = [replace(finding, given_name=None, note="", dismissed=False) for finding in findings.all]
    results.extras.write(FINDINGS.holding(replace(findings, all=unannotated)), *by_class)


def stored_findings(results: Results) -> Findings | None:
    """The run's findings with the user's names, notes and dismissals; None if they have not been sought."""
    return _read(results, results.extras.stamp())


def findings_of(results: Results) -> list[Finding]:
    """The run's findings; none if they have not been sought."""
    return findings.all if (findings := stored_findings(results)) else []


@lru_cache(maxsize=4)
def _read(results: Results, _stamp: object) -> Findings | None:
    if (stored := results.extras.read(FINDINGS)) is None:
        return None
    annotations = {row.concept_id: row for row in results.extras.annotations().itertuples()}
    dismissed = results.extras.dismissed()

    def annotated(finding: Finding) -> Finding:
        if given := annotations.get(finding.id):
            finding = replace(finding, given_name=given.name if isinstance(given.name, str) else None, note=given.note)
        finding = replace(finding, dismissed=finding.id in dismissed)
        return redacted(finding, results.texts.redactor) if results.redacted else finding

    return replace(stored, all=[annotated(finding) for finding in stored.all], labelled=results.meta.labelled)


def identity_sets(results: Results) -> Mapping[str, IdentitySet]:
    """The sets of identities that the run's search has tried; without a search, ours if the texts are English."""
    if findings := stored_findings(results):
        return findings.identity_sets
    return IDENTITIES if is_english(results.texts.read) else {}


def redacted(finding: Finding, redactor: Redactor) -> Finding:
    """A copy that is safe to share: without examples or rare words, and with numbers, links and handles made up.

    If every neutral word is too rare to share, "the" stands in for them.
    """
    given_name, neutral = finding.given_name and made_up(finding.given_name), dict.fromkeys(finding.neutral, 1)
    public = replace(finding, examples=[], quoted=[], note=made_up(finding.note), given_name=given_name)
    if not finding.frames or KINDS[finding.kind].from_texts:  # an identity's fillers are our own
        public = replace(public, neutral=list(redactor.words(neutral)) or ["the"])
    if not KINDS[finding.kind].from_texts:
        return public
    words = redactor.words(finding.words)
    warnings = {word: warning for word, warning in finding.warnings.items() if word in words}
    return replace(
        public,
        name=finding.shape or redactor(finding.name),
        words=words,
        after=redactor(finding.after),
        also=list(redactor.words(dict.fromkeys(finding.also, 1))),
        warnings=warnings,
    )


def chosen_findings(results: Results, asked: Iterable[str]) -> list[Finding]:
    """The findings with these ids, in the run's order."""
    findings, wanted = stored_findings(results), [asked] if isinstance(asked, str) else list(asked)
    if findings is None:
        cure = Cure("findings", "`explainer findings RUN` seeks them.")
        raise ExplainerError(f"The run {results.folder.name!r} has no findings yet.", cure)
    known = {finding.id for finding in findings.all}
    unknown = [finding_id for finding_id in wanted if finding_id not in known]
    if unknown or not wanted:
        cause = f"The run {results.folder.name!r} has no finding {listed(unknown)}." if unknown else "Name a finding."
        raise ExplainerError(cause, Cure("finding", "`explainer findings RUN` lists the ids."))
    return [finding for finding in findings.all if finding.id in wanted]


def annotate(results: Results, asked: str, name: str | None, note: str | None, dismissed: bool | None) -> None:
    """Store what the user says of a finding or a concept. None leaves a value alone, and "" restores the name."""
    findings = stored_findings(results)
    is_finding = findings is not None and any(finding.id == asked for finding in findings.all)
    if not is_finding and asked not in results.concepts.table.index:
        raise ExplainerError(
            f"The run {results.folder.name!r} has no finding or concept {asked!r}.",
            Cure("finding", "`explainer findings RUN` lists the ids."),
        )
    if dismissed is not None and not is_finding:
        raise ExplainerError(f"{asked!r} is a concept, and only a finding can be dismissed. Give a finding's id.")
    if name is None and note is None and dismissed is None:
        raise ExplainerError("There is nothing to change. Give a name, a note, or whether it is dismissed.")
    if name is not None or note is not None:
        results.extras.annotate(asked, None if name is None else name.strip(), note)
    if dismissed is not None:
        results.extras.set_dismissed([asked], dismissed)
