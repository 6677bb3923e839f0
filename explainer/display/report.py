"""A run's results as one HTML file without scripts. It holds what is stored, and runs no model."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from explainer.audit.error_analysis import FALSE_DISCOVERIES, ErrorAnalysis, Errors
from explainer.audit.tracing import stored_trace
from explainer.causal.evasion import stored_suite, weaknesses
from explainer.causal.experiments import FinishedExperiment, finished_experiments
from explainer.causal.what_if import stored_what_ifs
from explainer.causal.word_effects import WordTest
from explainer.causal.word_warnings import word_warnings
from explainer.core.errors import Cure, ExplainerError
from explainer.core.outputs import write_file
from explainer.display import (
    erasure,
    error_analysis,
    finding_cards,
    findings,
    findings_summary,
    groups,
    overview,
    repair,
    tracing,
    what_if,
    word_effects,
)
from explainer.display.experiments import measure_of, outcome_cells
from explainer.display.figures import spread
from explainer.display.markup import Html, join, listing, marked, table, tag
from explainer.display.notes import warnings_of
from explainer.display.plots.cloud import word_cloud
from explainer.display.plots.style import class_colour
from explainer.display.provenance import facts, repeating_command
from explainer.evaluation.accuracy import accuracy, recall
from explainer.evaluation.faithfulness import TOP
from explainer.findings.finding import Finding
from explainer.findings.stored import stored_findings
from explainer.model.interface import Model
from explainer.repair.erasure import Erasure, stored_erasures
from explainer.repair.stored import erased_flips, stored_repairs
from explainer.runs.ranking import Ranking, overlooked, rank
from explainer.runs.results import Results
from explainer.texts.privacy import FEWEST_HOLDERS

CARDS = 3  # concepts of a class that are shown with a cloud and sentences
SENTENCES = 2
MANY_CLASSES = 8  # beyond them, all classes share one table
_HEADERS = ("#", "Concept", "Score", "p", "Texts", "Verdict", "Effect (95% interval)")
_MARK = '<meta name="generator" content="Concept Explainer">'
_WITHOUT_TEXTS = (
    f" This report leaves out all source sentences, and every word that fewer than {FEWEST_HOLDERS} texts hold. Its "
    "links, addresses, @names, long numbers and codes are made up."
)
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def write_report(results: Results, model: Model, out: str | os.PathLike[str], texts: bool) -> Path:
    """Write the report to `out`, and return its path. An existing file is overwritten only if it is a report."""
    path = Path(out).expanduser().absolute()
    if path.suffix.lower() not in ("", ".html", ".htm"):
        raise ExplainerError(
            "A report is HTML, which a browser prints as a PDF.", Cure("out", "Give --out a name that ends in .html.")
        )
    with suppress(FileNotFoundError, IsADirectoryError, NotADirectoryError), path.open("rb") as file:
        if (start := file.read(500)) and _MARK.encode() not in start:
            raise ExplainerError(f"{path} exists, and is no report.", Cure("out", "Give --out the path of a new file."))
    content = report_html(results, model, texts=texts).encode()
    write_file(path, content, Cure("out", "Give --out a file such as report.html."))
    return path


def report_html(results: Results, model: Model, *, texts: bool, paths: bool = True) -> str:
    """The whole report. Without `paths`, a model's folder goes by its name alone.

    Without `texts`, it quotes no sentence, and names no word, number or address that only a few of the texts hold.
    """
    results = results if texts else Results(results.folder, redacted=True)
    with results.file.kept_open():
        rankings = [rank(results, class_id) for class_id in results.concepts.class_ids]
        errors = ErrorAnalysis(results, model, CARDS).tables() if results.meta.labelled else None
        sections = {
            "Summary": [tag("ul", *(tag("li", line) for line in _summary(results, rankings, errors)))],
            "Warnings": [tag("p", line) for line in [*warnings_of(results), *overview.notes(results)]],
            "Findings": _findings(results, texts),
            "Evasion": _evasion(results, texts),
            "Your edits": _own_edits(results, texts),
            "Repairs": _repairs(results),
            "Top concepts": _top_concepts(results, rankings, texts),
            "Your concepts": _own_concepts(results, model),
            "Experiments": _experiments(results),
            "Erasures": _erasures(results),
            "Errors": _errors(errors, texts),
            "Notes": _notes(results),
            "To repeat it": [
                table([], facts(results, paths).items()),
                tag("p", "In the data's folder:"),
                tag("pre", repeating_command(results, paths)),
            ],
        }
        contents = {title: list(parts) for title, parts in sections.items()}
        body = [join([tag("h2", title), *parts]) for title, parts in contents.items() if parts]
    title = f"What the model relies on: {results.folder.name}"
    about = "A concept is a group of words that the model sees alike. A score ranks it, and only a verdict tests it."
    head = [
        Html(f'<meta charset="utf-8">{_MARK}<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'),
        Html('<meta name="viewport" content="width=device-width">'),
        tag("title", title),
        tag("style", Html(Path(__file__).with_suffix(".css").read_text(encoding="utf-8") + finding_cards.STYLE)),
    ]
    opening = [tag("h1", title), tag("p.hint", about, "" if texts else _WITHOUT_TEXTS)]
    return "<!doctype html>" + tag("html", tag("head", *head), tag("body", *opening, *body), lang="en")


def _class_name(results: Results, class_id: int) -> Html:
    """A class's name in its colour."""
    return tag("span.class-name", results.classes[class_id], style=f"--class: {class_colour(class_id)}")


def _erased_names(erased: Erasure) -> Html:
    return listing([f"“{name}”" for name in erased.figures["name"][erased.figures["measure"] == "effect"]])


def _leaning_sentence(results: Results, ranking: Ranking) -> Html:
    """Which concepts the model leans on most for one class, and how far tests confirm them."""
    name = _class_name(results, ranking.class_id)
    leading = [tag("b", f"“{concept}”") for concept in ranking.leading["name"][:3]]
    if not leading:
        return join(["No concept for ", name, " stands out from random words."])
    verdicts = ranking.table["verdict"][:TOP]
    confirmed = (verdicts == "confirmed").sum()
    tested = f" Tests on the model confirm {confirmed} of the {verdicts.count()} tested in the top ten."
    parts = ["To call a text ", name, ", the model leans most on ", listing(leading), "."]
    parts.append(tested if verdicts.count() else " None of this has been verified on the model.")
    if (best := overlooked(ranking)) is not None:
        parts += [" Tested on the model, ", tag("b", f"“{best['name']}”"), " is stronger than any of the top ten."]
    return join(parts)


def _summary(results: Results, rankings: list[Ranking], errors: Errors | None) -> Iterator[object]:
    """Yield the summary's bullet points: findings, repairs, concepts, errors and erasures."""
    share_right = accuracy(results)
    model = Path(results.meta.model.source).name or "the model"
    if measured := stored_findings(results):
        yield tag("b", findings_summary.answer(measured))
        for finding in measured.suspects[:TOP] or findings_summary.leading(measured, 1)[:MANY_CLASSES]:
            yield findings.sentence(finding, results.classes)
    yield from (repair.headline(repaired.proof) for repaired in stored_repairs(results) if repaired.proof)
    yield (
        f"{len(results.concepts.discovered):,} concepts were found at layer {results.layer} of {model}, in "
        f"{len(results.texts):,} texts."
        + ("" if share_right is None else f" Its {overview.accuracy_name(results)} is {share_right:.1%}.")
    )
    if len(rankings) <= MANY_CLASSES and not (measured and measured.all):
        yield from (_leaning_sentence(results, ranking) for ranking in rankings)
    for (concept_id, class_id), row in results.verdicts.iterrows():
        if results.concepts.is_own(concept_id) and row["verdict"] == "confirmed":
            name = tag("b", f"“{results.concepts.table['name'][concept_id]}”")
            effect = f"{row['effect']:+.1f} {overview.unit(results)}."
            yield join(
                ["Your concept ", name, " is confirmed: it moves ", _class_name(results, class_id), " by ", effect]
            )
    if errors:
        yield error_analysis.headline(errors)
    for erased in stored_erasures(results):
        yield join([_erased_names(erased), ": ", erasure.headline(results, erased)])


def _findings(results: Results, texts: bool) -> Iterator[Html]:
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
        yield from (tag("h3", "What it relies on for ", _class_name(results, class_id)), cards(of_class[:shown]))
        rest = [
            finding
            for place, finding in enumerate(of_class)
            if place >= shown and (place < last_row or finding.dismissed or finding.note)
        ]
        if rest:
            yield tag("div.more-findings", table([], map(cells, rest)), style=f"--class: {class_colour(class_id)}")
    yield tag("p.hint", " ".join([findings_summary.MEANING, *findings_summary.basis(stored, results.classes)]))


def _evasion(results: Results, texts: bool) -> Iterator[Html]:
    if suite := stored_suite(results):
        cards = (what_if.weakness_card(weak, results.classes, examples=1 if texts else 0) for weak in weaknesses(suite))
        yield from (tag("p", what_if.suite_answer(suite, results.classes)), tag("div.finding-cards", *cards))
        yield what_if.suite_table(suite, results.classes)


def _own_edits(results: Results, texts: bool) -> Iterator[Html]:
    for tried in stored_what_ifs(results):
        best = what_if.by_flips(tried)[0]
        yield tag("h3", tried.name if texts else results.texts.redactor(tried.name))
        yield tag("p", " ".join([what_if.headline(tried, results.classes), *what_if.caveats(tried)]))
        yield table(what_if.HEADERS, what_if.cells(tried, results.classes))
        yield finding_cards.before_and_after(best.examples[: SENTENCES if texts else 0], results.classes[best.class_id])


def _repairs(results: Results) -> Iterator[Html]:
    for repaired in stored_repairs(results):
        if repaired.proof:
            yield from (
                tag("p", tag("b", repair.headline(repaired.proof))),
                repair.details(repaired.proof, erased_flips(results, repaired)),
            )
        if repaired.proof and repaired.proof.rules:
            yield tag("p", "The original fails these rules of explainer check, and the repaired model passes:")
            yield tag("pre", repaired.proof.rules)


def _verdict_cells(results: Results, concept_id: str, class_id: int) -> list[object]:
    """Two cells: the verdict, and the effect with its interval."""
    if (concept_id, class_id) not in results.verdicts.index:
        return ["untested", ""]
    row = results.verdicts.loc[(concept_id, class_id)]
    verdict = row["verdict"] if isinstance(row["verdict"], str) else "close call"
    caveats = word_effects.caveats(word_warnings(results, [concept_id])[0])
    known = verdict in ("confirmed", "opposite")
    return [
        tag(f"span.{verdict}", verdict) if known else verdict,
        " ".join([spread(row["effect"], row["low"], row["high"], "+.2f", row["texts"]), *caveats]),
    ]


def _concept_rows(results: Results, ranking: Ranking, top: int) -> list[list[object]]:
    """Rows under `_HEADERS` for the ranking's `top` concepts, and for all that are confirmed."""
    ranked = ranking.table.assign(place=range(1, len(ranking.table) + 1))
    return [
        [row.place, row.name, f"{row.tcav:.2f}", f"{row.p_value:.3f}", f"{row.texts:,}"]
        + _verdict_cells(results, row.Index, ranking.class_id)
        for row in ranked[(ranked["place"] <= top) | (ranked["verdict"] == "confirmed")].itertuples()
    ]


def _brief_concepts(results: Results, ranking: Ranking) -> Iterator[Html]:
    """A line for each of a class's top concepts, with its score and any verdict."""
    for _, name, score, _, _, verdict, effect in _concept_rows(results, ranking, CARDS):
        tested = (" · ", verdict, " ", effect) if effect else ()
        yield tag("div", name, ": ", score, *tested)


def _class_heading(results: Results, class_id: int) -> Html:
    class_recall = recall(results, class_id)
    hint = "" if pd.isna(class_recall) else tag("span.hint", f" recall {class_recall:.0%}")
    return join([_class_name(results, class_id), hint])


def _top_concepts(results: Results, rankings: list[Ranking], texts: bool) -> Iterator[Html]:
    if len(rankings) > MANY_CLASSES:
        yield tag(
            "p.hint",
            "A concept's score (TCAV) is the share of texts in which it pushes the model towards the class by more "
            f"than the class's threshold. The table has each class's first {CARDS}, and all that are confirmed.",
        )
        rows = [
            [_class_heading(results, ranking.class_id), join(_brief_concepts(results, ranking))] for ranking in rankings
        ]
        yield table(["Class", "Concepts, with their score and any verdict and effect"], rows)
    else:
        for ranking in rankings:
            extent = f" The table has the first {TOP} of {len(ranking.table)} concepts, and all that are confirmed."
            cards = (_concept_card(results, concept_id, texts) for concept_id in ranking.leading.index[:CARDS])
            yield tag(
                "section",
                tag("h3", _class_heading(results, ranking.class_id)),
                tag("p.hint", overview.basis(results, ranking), extent if len(ranking.table) > TOP else ""),
                tag("div.cards", *cards, style=f"--class: {class_colour(ranking.class_id)}"),
            )
            yield table(_HEADERS, _concept_rows(results, ranking, TOP))
    if rankings:
        yield tag("p.hint", overview.EFFECT_MEANING)


def _concept_card(results: Results, concept_id: str, texts: bool) -> Html:
    """A concept's word cloud and, with `texts`, a few short texts that hold it, from beyond the shortest quarter."""
    concept = results.concepts.table.loc[concept_id]
    occurrences = results.concepts.occurrences(concept_id).drop_duplicates("text")
    by_length = occurrences["text"].str.len().sort_values(kind="stable").index
    examples = occurrences.loc[by_length[len(occurrences) // 4 :][:SENTENCES]]
    quoted = (
        tag("p.hint", marked(example.text, [(example.start, example.end)]), f" (row {example.row})")
        for example in examples.itertuples()
    )
    cloud = Html(word_cloud(concept["words"], 14) if concept["words"] else "")
    return tag("figure", tag("figcaption", concept["name"]), cloud, *(quoted if texts else ()))


def _own_concepts(results: Results, model: Model) -> Iterator[Html]:
    for concept_id in results.concepts.own.index:
        concept, test = results.concepts.table.loc[concept_id], WordTest(results, model, concept_id)
        yield tag("h3", concept["name"])
        yield tag("p", ", ".join(test.words))
        class_ids = results.concepts.class_ids
        if len(class_ids) > MANY_CLASSES:
            class_ids = [
                class_id
                for class_id in class_ids
                if (concept_id, class_id) in results.verdicts.index
                or (test.words and test.done and class_id == test.pushed_class())
            ]
        rows = []
        for class_id in class_ids:
            ranked = rank(results, class_id, found_in="all").table
            figures = [f"{ranked.index.get_loc(concept_id) + 1} of {len(ranked)}", f"{ranked['tcav'][concept_id]:.2f}"]
            rows.append([_class_name(results, class_id), *figures, *_verdict_cells(results, concept_id, class_id)])
        yield table(["Class", "Rank", "Score", "Verdict", "Effect (95% interval)"], rows)
        if test.words and test.done:
            words = test.table(class_id := test.pushed_class())
            yield tag("p", word_effects.headline(words, results.classes[class_id]))
            yield table(word_effects.HEADERS, word_effects.cells(words))
    if len(results.concepts.own):
        yield tag("p.hint", word_effects.MEANING, " ", word_effects.SWAP_MEANING)


def _experiments(results: Results) -> Iterator[Html]:
    experiments = finished_experiments(results)
    for experiment in experiments:
        yield from _experiment(results, experiment)
    if experiments:
        yield tag("p.hint", "Changes are in percentage points, with paired 95% intervals.")
    elif not stored_erasures(results):
        yield tag("p", "No ablation, injection or erasure has been run to its end.")


def _experiment(results: Results, stored: FinishedExperiment) -> Iterator[Html]:
    rows, first = pd.DataFrame(stored.rows).astype({"net": float}), stored.tested[0]
    name, measure = _class_name(results, stored.class_id), measure_of(results, stored.kind)
    if stored.kind == "ablation":
        yield tag("h3", "Removing concepts from ", name, " texts")
        how = f"Words are found by {first['match']}, and {first['removal'].rstrip('e')}ed. The first concepts"
    else:
        yield tag("h3", "Inserting concepts into texts that are not ", name)
        how = "The concepts"
    names = dict(zip(results.concepts.table["id"], results.concepts.table["name"], strict=True))
    tested = [names.get(key, key) for key in first["concepts"]]
    yield tag(
        "p.hint",
        f"{measure.capitalize()} on {rows['texts'][0]:,} held-out texts is {rows['before'][0]:.1%} before. ",
        f"{how}: {' · '.join(tested[:TOP])}{' …' if len(tested) > TOP else ''}",
    )
    yield table(*outcome_cells(rows, measure))


def _erasures(results: Results) -> Iterator[Html]:
    stored = stored_erasures(results)
    for erased in stored:
        yield tag("h3", _erased_names(erased))
        yield repair.figure(repair.erasure_bars(erased.turned))
        yield table(erasure.HEADERS, erasure.cells(results, erased))
    if stored:
        yield tag("p.hint", erasure.MEANING)


def _errors(errors: Errors | None, texts: bool) -> Iterator[Html]:
    if errors is None or errors.confusions.empty:
        return
    yield error_analysis.slices_html(errors, TOP) or tag("p", error_analysis.NO_SLICE)
    if by_group := groups.rate_cells(errors.groups, 3 * TOP):
        yield from (table(groups.RATE_HEADERS, by_group), tag("p.hint", groups.RATES_MEANING))
    shown = errors.confusions[:TOP]
    headers = ["Label → prediction", "Errors"]
    rows = [[f"{row.label} → {row.predicted}", f"{row.errors:,}"] for row in shown.itertuples()]
    if texts:
        headers.append("For example")
        for cells, examples in zip(rows, shown["examples"], strict=True):
            cells.append(marked(examples[0]["text"], []))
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


def _notes(results: Results) -> Iterator[Html]:
    for row in results.concepts.table[results.concepts.table["note"] != ""].itertuples():
        yield tag("p", tag("b", row.name), f" ({row.id}): ", tag("span.typed", row.note))
