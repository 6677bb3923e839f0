"""Which findings move the model although they have no business to, and why we think so."""

from collections.abc import Iterator
from dataclasses import replace

from explainer.core.intervals import share_interval
from explainer.core.notes import Note
from explainer.findings.fit import Fits
from explainer.findings.stored import DOUBLING, Finding, Findings

CLEARLY = 0.02  # the lower bound of the net share flipped; above 0, since many candidates are tried
STRONG = 1.0  # in log-odds: an effect that is surely larger counts, even if too few texts flipped to be sure of that
MISFIT = 0.4  # of the usual fit of its class's findings
# A giveaway: nearly all of many texts that hold it have the class, it turns many others, and its own hardly need it.
GIVEAWAY_TEXTS, GIVEAWAY_SHARE, GIVEAWAY_FLIPS, GIVEAWAY_NEEDED = 50, 0.85, 0.3, 0.3


def suspected(found: Findings, fits: Fits | None) -> Findings:
    with_reasons = [replace(one, reasons=[*_reasons(one, fits)]) for one in found.all]
    return replace(
        found, all=with_reasons, judge=fits.judge if fits else None, judged=sorted(fits.usual if fits else ())
    )


def _reasons(finding: Finding, fits: Fits | None) -> Iterator[Note]:
    if finding.verdict != "confirmed":
        return
    unit = finding.score_unit or 1
    if finding.kind == "identity":
        decides = finding.alone and finding.effect > DOUBLING * unit and finding.flipped > finding.random_flipped
        if decides or finding.net_low > CLEARLY:
            yield Note("identity")
    elif finding.net_low <= CLEARLY and not (finding.low > STRONG * unit and finding.flipped > finding.random_flipped):
        return
    elif finding.kind in ("sign", "form"):
        yield Note(finding.kind)
        yield from _misleads(finding)
    elif fits and finding.class_id in fits.usual:
        fit, usual = fits.of_finding[finding.id], fits.usual[finding.class_id]
        if fit < MISFIT * usual:
            yield Note("misfit", {"fit": fit, "usual": usual})
            yield from _gives_away(finding)
        yield from _misleads(finding)
    else:
        yield from _gives_away(finding)
        yield from _misleads(finding)


def _misleads(finding: Finding) -> Iterator[Note]:
    """Where it disagrees with the label, the model clearly gets most texts wrong; where it agrees, most right."""
    held = finding.holders
    telling = held and held.countering and held.agreeing_right > held.agreeing / 2
    if held and telling and share_interval(held.countering_right / held.countering, held.countering)[1] < 0.5:
        yield Note("misleads")


def _gives_away(finding: Finding) -> Iterator[Note]:
    if (held := finding.holders) and held.agreeing >= GIVEAWAY_TEXTS and finding.net_low >= GIVEAWAY_FLIPS:
        lost = finding.removal_flipped
        needed = lost is None or lost >= max(GIVEAWAY_NEEDED, finding.flipped / 2)
        if held.agreeing >= GIVEAWAY_SHARE * (held.agreeing + held.countering) and not needed:
            yield Note("giveaway")
