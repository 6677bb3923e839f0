"""The report's sections on what is wrong: findings, evasion, the user's edits, repairs and errors."""

from collections.abc import Iterator
from dataclasses import replace

from explainer.audit.error_analysis import FALSE_DISCOVERIES, Errors
from explainer.audit.tracing import stored_trace
from explainer.causal.evasion import stored_suite, weaknesses
from explainer.causal.what_if import stored_what_ifs
from explainer.display import (
    error_analysis,
    finding_cards,
    findings,
    findings_summary,
    groups,
    repair,
    tracing,
    what_if,
)
from explainer.display.markup import Html, join, marked, table, tag
from explainer.display.plots.style import class_colour
from explainer.display.report_concepts import MANY_CLASSES, SENTENCES, coloured_class
from explainer.evaluation.faithfulness import TOP
from explainer.findings.finding import Finding
from explainer.findings.stored import stored_findings
from explainer.repair.stored import erased_flips, stored_repairs
from explainer.runs.results import Results


def findings_section(results: Results, texts: bool) -> Iterator[Html]:
    """Yield the Findings section: the suspects, and then each class's other findings. `texts` allows examples."""
    if (stored := stored_findings(results)) is None:
        return

    def traced(finding: Finding) -> Html:
        trace = stored_trace(results, finding)
        return tag("p", tracing.headline(trace)) if trace else Html()

    def cells(finding: Finding) -> list[object]:
        name = join([findings.name_of(finding), " ", finding_cards.status(finding)])
        sentence = findings.sentence(finding, results.classes)
        return [name, f"{sentence} {finding.note}", finding_cards.bars(finding)]

    def cards(chosen: list[Finding]) -> Html:
        examples = SENTENCES if texts else 0
        rendered = (
            finding_cards.card(finding, results.classes, traced(finding), examples=examples) for finding in chosen
        )
        return tag("div.finding-cards", *rendered)

    if stored.suspects:
        yield from (tag("h3", "Suspected shortcuts"), tag("p.hint", findings_summary.ADVICE), cards(stored.suspects))
    others = replace(stored, all=[finding for finding in stored.all if not finding.suspect])
    # Of a class's findings, the first get cards, and the next get rows, as do all that the user marked.
    shown, last_row = (2, TOP) if len(results.classes) <= MANY_CLASSES else (1, 0)
    for class_id in dict.fromkeys(finding.class_id for finding in others.all):
        of_class = others.of_class(class_id)
        yield from (tag("h3", "What it relies on for ", coloured_class(results, class_id)), cards(of_class[:shown]))
        rest = [
            finding
            for place, finding in enumerate(of_class)
            if place >= shown and (place < last_row or finding.dismissed or finding.note)
        ]
        if rest:
            yield tag("div.more-findings", table([], map(cells, rest)), style=f"--class: {class_colour(class_id)}")
    yield tag("p.hint", " ".join([findings_summary.MEANING, *findings_summary.basis(stored, results.classes)]))


def evasion_section(results: Results, texts: bool) -> Iterator[Html]:
    if suite := stored_suite(results):
        cards = (what_if.weakness_card(weak, results.classes, examples=1 if texts else 0) for weak in weaknesses(suite))
        yield from (tag("p", what_if.suite_answer(suite, results.classes)), tag("div.finding-cards", *cards))
        yield what_if.suite_table(suite, results.classes)


def own_edits_section(results: Results, texts: bool) -> Iterator[Html]:
    for tried in stored_what_ifs(results):
        best = what_if.by_flips(tried)[0]
        yield tag("h3", tried.name if texts else results.texts.redactor(tried.name))
        yield tag("p", " ".join([what_if.headline(tried, results.classes), *what_if.caveats(tried)]))
        yield table(what_if.HEADERS, what_if.cells(tried, results.classes))
        yield finding_cards.before_and_after(best.examples[: SENTENCES if texts else 0], results.classes[best.class_id])


def repairs_section(results: Results) -> Iterator[Html]:
    for repaired in stored_repairs(results):
        if repaired.proof:
            yield from (
                tag("p", tag("b", repair.headline(repaired.proof))),
                repair.details(repaired.proof, erased_flips(results, repaired)),
            )
        if repaired.proof and repaired.proof.rules:
            yield tag("p", "The original fails these rules of explainer check, and the repaired model passes:")
            yield tag("pre", repaired.proof.rules)


def errors_section(errors: Errors | None, texts: bool) -> Iterator[Html]:
    if errors is None or errors.confusions.empty:
        return
    yield error_analysis.slices_html(errors, TOP) or tag("p", error_analysis.NO_SLICE)
    if by_group := groups.rate_cells(errors.groups, 3 * TOP):
        yield from (table(groups.RATE_HEADERS, by_group), tag("p.hint", groups.RATES_MEANING))
    yield tag("p", error_analysis.headline(errors))
    shown = errors.confusions[:TOP]
    headers = ["Label → prediction", "Errors"]
    rows = [[f"{row.label} → {row.predicted}", f"{row.errors:,}"] for row in shown.itertuples()]
    if texts:
        headers.append("For example")
        for cells, examples in zip(rows, shown["examples"], strict=True):
            cells.append(tag("span.quoted", marked(examples[0]["text"], [])))
    yield table(headers, rows)
    if len(errors.wrong_labels):
        yield tag(
            "p",
            f"In {len(errors.wrong_labels):,} of the errors, the label may be what is wrong. ",
            error_analysis.WRONG_LABELS_MEANING,
        )
    clear = errors.concepts[errors.concepts["q_value"] < FALSE_DISCOVERIES][: 2 * TOP]
    if len(clear):
        yield tag("h3", "Concepts that are commoner in errors than chance explains")
        for (label, predicted), leads in clear.groupby(["label", "predicted"], sort=False):
            yield tag("p", f"{label} → {predicted}")
            yield table(
                ["Id", *error_analysis.HEADERS],
                ([row["id"], *error_analysis.cells(row)] for row in leads.to_dict("records")),
            )
        yield tag("p.hint", error_analysis.MEANING)
