"""From findings to suspects: give each its reasons, and measure those that have any on more texts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from explainer.core.notes import Note
from explainer.findings.finding import MEDIUM, Finding, Findings, rank_key
from explainer.findings.fit import Fits
from explainer.findings.kinds import KINDS
from explainer.findings.measuring import Measurer
from explainer.findings.same_cause import one_for_each_cause, without_repeats
from explainer.findings.screening import Lead
from explainer.model.interface import Model

LOOKS = (64, 128, 320)  # texts, in each further look at what may be a suspect
LEADING = 2  # suspects that a reader surely reads; they and the high ones get most of the precision
WIDEST, WIDEST_LEADING = 0.22, 0.11  # of a share's interval, from which another look is taken
LIKELY = 0.15  # the share from which a finding that the budget left undecided is said to be so
STAGE = "Measuring the suspects"


def suspected(
    findings: Findings, fits: Fits | None, measurer: Measurer, model: Model | None, looks: Sequence[int]
) -> Findings:
    """The findings that are worth listing, each with its reasons if it is a suspect. `fits` is None without a judge."""

    def doubted(finding: Finding) -> Finding:
        reasons = KINDS[finding.kind].reasons(finding, fits.fits(finding) if fits else None)
        return replace(finding, reasons=list(reasons) if finding.may_matter else [])

    def is_listed(finding: Finding) -> bool:
        return KINDS[finding.kind].listed_if_fair or not (fits and fits.fits(finding))

    kept, joined = one_for_each_cause([doubted(finding) for finding in findings.all if is_listed(finding)], model)
    current = _measured_closer(kept, joined, measurer, looks, findings.measured)
    by_id = {finding.id: finding for finding in sorted(filter(_does_something, current), key=rank_key, reverse=True)}
    settled = [finding if finding.matters else replace(finding, reasons=[]) for finding in by_id.values()]
    worded = {
        finding.class_id for finding in settled if not KINDS[finding.kind].suspect_by_nature and finding.may_matter
    }
    undecided = sum(
        not finding.matters and finding.estimate > LIKELY and measurer.has_more_hosts(finding, LOOKS[0])
        for finding in current
        if finding.reasons and finding.may_matter
    )
    return replace(
        findings,
        all=sorted(
            without_repeats(settled, measurer.results.head), key=lambda finding: (finding.class_id, rank_key(finding))
        ),
        judge=fits.judge if fits else None,
        judged=fits.understood if fits else [],
        unjudged=sorted(worded - set(fits.understood if fits else ())),
        notes=findings.notes + ([Note("budget_spent", {"leaders": undecided})] if undecided else []),
    )


def _measured_closer(
    findings: Sequence[Finding], joined: Mapping[str, Finding], measurer: Measurer, looks: Sequence[int], among: int
) -> list[Finding]:
    """The findings after further looks at the open ones, the largest first, as far as the budget goes.

    `joined` has, by id, what takes a finding's place once it is measured. `among` is how many were measured at first.
    """
    current = list(findings)
    pending = {key: replace(finding, texts=measurer.texts_holding(finding)) for key, finding in joined.items()}
    for texts in looks:
        by_size = sorted(range(len(current)), key=lambda row: (not current[row].reasons, -current[row].estimate))
        open_rows = [row for place, row in enumerate(by_size) if _is_open(current[row], texts, place < LEADING)]
        rows = list(dict.fromkeys([row for row in by_size if current[row].id in pending] + open_rows))
        leads = [Lead(pending.get(current[row].id, current[row]), current[row].class_id) for row in rows]
        for row, closer in zip(rows, measurer.findings(leads, texts, STAGE, among), strict=False):
            pending.pop(current[row].id, None)
            if closer:
                current[row] = replace(closer, reasons=current[row].reasons, also=current[row].also)
    return current


def _is_open(finding: Finding, texts: int, is_leading: bool) -> bool:
    """Whether a finding may be a suspect, and a look at so many texts would make its figures more precise."""
    if not finding.reasons or not finding.may_matter or finding.flips.texts >= texts:
        return False
    removal, worst = finding.removal, finding.worst
    hanging_width = removal.hanging_high - removal.hanging_low if removal and finding.hanging >= MEDIUM else 0
    widest = WIDEST_LEADING if is_leading or finding.severity == "high" else WIDEST
    is_due = texts <= LOOKS[1 if is_leading else 0]  # so that no lower bound ranks low only for want of texts
    return is_due or not finding.matters or max(worst.high - worst.low, hanging_width) > widest


def _does_something(finding: Finding) -> bool:
    """Whether it clearly moves the model, and turns some text or is needed by some."""
    is_clear = finding.verdict == "confirmed" or (finding.verdict == "unclear" and finding.low > 0)
    return is_clear and (finding.may_matter if finding.absent else finding.estimate > 0)
