"""Show my team: a run's results as one HTML file without scripts. It holds what is stored, and runs no model."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from explainer.audit.error_analysis import FALSE_DISCOVERIES, ErrorAnalysis, Errors
from explainer.audit.tracing import stored_trace
from explainer.causal.experiments import FinishedExperiment, finished_experiments
from explainer.causal.word_effects import WordTest
from explainer.causal.word_warnings import word_warnings
from explainer.core.errors import Cure, ExplainerError
from explainer.core.outputs import write_file
from explainer.display import erasure, error_analysis, finding_cards, findings, overview, repair, tracing, word_effects
from explainer.display.experiments import measure_of, outcome_cells
from explainer.display.figures import spread
from explainer.display.markup import Html, join, listing, marked, table, tag
from explainer.display.notes import warnings_of
from explainer.display.plots.cloud import word_cloud
from explainer.display.plots.style import class_colour
from explainer.display.provenance import facts, repeating_command
from explainer.evaluation.accuracy import accuracy, recall
from explainer.evaluation.faithfulness import TOP
from explainer.findings.stored import Finding, stored_findings
from explainer.model.interface import Model
from explainer.repair.erasure import Erasure, stored_erasures
from explainer.repair.stored import erased_flips, stored_repairs
from explainer.runs.ranking import Ranking, overlooked, rank
from explainer.runs.results import Results
from explainer.texts.privacy import FEWEST_HOLDERS

CARDS = 3  # concepts of a class that are shown with a cloud and sentences
SENTENCES = 2
MANY_CLASSES = 8  # beyond them, all classes share one table
_HEADERS = ("#", "Concept", "Score", "p", "Texts", "Verdict", "Effect (97.5% interval)")
_MARK = '<meta name="generator" content="Concept Explainer">'
_WITHOUT_TEXTS = (
    f" This report leaves out all source sentences, and every word that fewer than {FEWEST_HOLDERS} texts hold. Its "
    "links, addresses, @names, long numbers and codes are made up."
)
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def write_report(results: Results, model: Model, out: str | os.PathLike[str], texts: bool) -> Path:
    """Only an earlier report is overwritten."""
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
    """Without `paths`, a model's folder goes by its name alone.

    Without `texts`, it quotes no sentence, and names no word, number or address that only a few of the texts hold.
    """
    results = results if texts else Results(results.folder, redacted=True)
    with results.file.kept_open():
        rankings = [rank(results, class_id) for class_id in results.concepts.class_ids]
        diagnosis = ErrorAnalysis(results, model, CARDS).tables() if results.meta.labelled else None
        sections = {
            "Summary": [tag("ul", *(tag("li", line) for line in _summary(results, rankings, diagnosis)))],
            "Warnings": [tag("p", line) for line in [*warnings_of(results), *overview.notes(results)]],
            "Findings": _findings(results, texts),
            "Repairs": _repairs(results),
            "Top concepts": _top_concepts(results, rankings, texts),
            "Your concepts": _own_concepts(results, model),
            "Experiments": _experiments(results),
            "Erasures": _erasures(results),
            "Errors": _errors(diagnosis, texts),
            "Notes": _notes(results),
            "To repeat it": [
                table([], facts(results, paths).items()),
                tag("p", "In the data's folder:"),
                tag("pre", repeating_command(results, paths)),
            ],
        }
        body = [join([tag("h2", title), *parts]) for title, made in sections.items() if (parts := list(made))]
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


def _class(results: Results, class_id: int) -> Html:
    return tag("span.class-name", results.classes[class_id], style=f"--class: {class_colour(class_id)}")


def _erased(found: Erasure) -> Html:
    return listing([f"“{one}”" for one in found.figures["name"][found.figures["measure"] == "effect"]])


def _leaning(results: Results, ranking: Ranking) -> Html:
    name, leading = _class(results, ranking.class_id), [tag("b", f"“{one}”") for one in ranking.leading["name"][:3]]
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


def _summary(results: Results, rankings: list[Ranking], diagnosis: Errors | None) -> Iterator[object]:
    right, model = accuracy(results), Path(results.meta.model.source).name or "the model"
    if measured := stored_findings(results):
        yield tag("b", findings.answer(measured))
        for one in measured.suspects[:TOP] or findings.leading(measured, 1)[:MANY_CLASSES]:
            yield findings.sentence(one, results.classes[one.class_id])
    yield from (repair.headline(one.proof) for one in stored_repairs(results) if one.proof)
    yield (
        f"{len(results.concepts.discovered):,} concepts were found at layer {results.layer} of {model}, in "
        f"{len(results.texts):,} texts."
        + ("" if right is None else f" Its {overview.accuracy_name(results)} is {right:.1%}.")
    )
    if len(rankings) <= MANY_CLASSES and not (measured and measured.all):
        yield from (_leaning(results, ranking) for ranking in rankings)
    for (concept_id, class_id), row in results.verdicts.iterrows():
        if results.concepts.is_own(concept_id) and row["verdict"] == "confirmed":
            name, effect = (
                tag("b", f"“{results.concepts.table['name'][concept_id]}”"),
                f"{row['effect']:+.1f} {overview.unit(results)}.",
            )
            yield join(["Your concept ", name, " is confirmed: it moves ", _class(results, class_id), " by ", effect])
    if diagnosis:
        yield error_analysis.headline(diagnosis)
    for found in stored_erasures(results):
        yield join([_erased(found), ": ", erasure.headline(results, found)])


def _findings(results: Results, texts: bool) -> Iterator[Html]:
    if (found := stored_findings(results)) is None:
        return

    def traced(finding: Finding) -> Html:
        return tag("p", tracing.headline(own)) if (own := stored_trace(results, finding)) else Html()

    def cards(some: list[Finding]) -> Html:
        made = (
            finding_cards.card(one, results.classes[one.class_id], traced(one), examples=SENTENCES * texts)
            for one in some
        )
        return tag("div.finding-cards", *made)

    if found.suspects:
        yield from (tag("h3", "Suspected shortcuts"), tag("p.hint", findings.ADVICE), cards(found.suspects))
    others = replace(found, all=[one for one in found.all if not one.suspect])
    few = len(results.classes) <= MANY_CLASSES
    for class_id in dict.fromkeys(one.class_id for one in others.all):
        own, shown = others.of_class(class_id), 2 if few else 1
        yield from (tag("h3", "What it relies on for ", _class(results, class_id)), cards(own[:shown]))
        rest = [
            one for place, one in enumerate(own) if place >= shown and (place < TOP * few or one.dismissed or one.note)
        ]
        if rest:
            rows = (
                [join([findings.name_of(one), " ", finding_cards.status(one)])]
                + [f"{findings.sentence(one, results.classes[class_id])} {one.note}", finding_cards.bars(one)]
                for one in rest
            )
            yield tag("div.more-findings", table([], rows), style=f"--class: {class_colour(class_id)}")
    yield tag("p.hint", " ".join([findings.MEANING, *findings.basis(found, results.classes)]))


def _repairs(results: Results) -> Iterator[Html]:
    for one in stored_repairs(results):
        if one.proof:
            yield from (
                tag("p", tag("b", repair.headline(one.proof))),
                repair.details(one.proof, erased_flips(results, one)),
            )
        if one.proof and one.proof.rules:
            yield tag("p", "The original fails this rule of explainer check, and the repaired model passes it:")
            yield tag("pre", one.proof.rules)


def _verdict(results: Results, concept_id: str, class_id: int) -> list[object]:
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
    """The top of the ranking, and all that are confirmed."""
    ranked = ranking.table.assign(place=range(1, len(ranking.table) + 1))
    return [
        [row.place, row.name, f"{row.tcav:.2f}", f"{row.p_value:.3f}", f"{row.texts:,}"]
        + _verdict(results, row.Index, ranking.class_id)
        for row in ranked[(ranked["place"] <= top) | (ranked["verdict"] == "confirmed")].itertuples()
    ]


def _in_brief(results: Results, ranking: Ranking) -> Iterator[Html]:
    for _, name, score, _, _, verdict, effect in _concept_rows(results, ranking, CARDS):
        yield tag("div", name, ": ", score, *(" · ", verdict, " ", effect) * bool(effect))


def _class_heading(results: Results, class_id: int) -> Html:
    found = recall(results, class_id)
    return join([_class(results, class_id), "" if pd.isna(found) else tag("span.hint", f" recall {found:.0%}")])


def _top_concepts(results: Results, rankings: list[Ranking], texts: bool) -> Iterator[Html]:
    if len(rankings) > MANY_CLASSES:
        yield tag(
            "p.hint",
            "A concept's score (TCAV) is the share of texts in which it pushes the model towards the class by more "
            f"than the class's threshold. The table has each class's first {CARDS}, and all that are confirmed.",
        )
        rows = [[_class_heading(results, one.class_id), join(_in_brief(results, one))] for one in rankings]
        yield table(["Class", "Concepts, with their score and any verdict and effect"], rows)
    else:
        for ranking in rankings:
            extent = f" The table has the first {TOP} of {len(ranking.table)} concepts, and all that are confirmed."
            cards = (_card(results, concept_id, texts) for concept_id in ranking.leading.index[:CARDS])
            yield tag(
                "section",
                tag("h3", _class_heading(results, ranking.class_id)),
                tag("p.hint", overview.basis(results, ranking), extent * (len(ranking.table) > TOP)),
                tag("div.cards", *cards, style=f"--class: {class_colour(ranking.class_id)}"),
            )
            yield table(_HEADERS, _concept_rows(results, ranking, TOP))
    if rankings:
        yield tag("p.hint", overview.EFFECT_MEANING)


def _card(results: Results, concept_id: str, texts: bool) -> Html:
    concept, found = (
        results.concepts.table.loc[concept_id],
        results.concepts.occurrences(concept_id).drop_duplicates("text"),
    )
    shortest = found.loc[found["text"].str.len().sort_values(kind="stable").index[len(found) // 4 :][:SENTENCES]]
    quoted = (
        tag("p.hint", marked(one.text, [(one.start, one.end)]), f" (row {one.row})") for one in shortest.itertuples()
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
                k
                for k in class_ids
                if (concept_id, k) in results.verdicts.index or (test.words and test.done and k == test.pushed_class())
            ]
        rows = []
        for class_id in class_ids:
            ranked = rank(results, class_id, found_in="all").table
            figures = [f"{ranked.index.get_loc(concept_id) + 1} of {len(ranked)}", f"{ranked['tcav'][concept_id]:.2f}"]
            rows.append([_class(results, class_id), *figures, *_verdict(results, concept_id, class_id)])
        yield table(["Class", "Rank", "Score", "Verdict", "Effect (97.5% interval)"], rows)
        if test.words and test.done:
            words = test.table(class_id := test.pushed_class())
            yield tag("p", word_effects.headline(words, results.classes[class_id]))
            yield table(word_effects.HEADERS, word_effects.cells(words))
    if len(results.concepts.own):
        yield tag("p.hint", word_effects.MEANING, " ", word_effects.SWAP_MEANING)


def _experiments(results: Results) -> Iterator[Html]:
    experiments = finished_experiments(results)
    for one in experiments:
        yield from _experiment(results, one)
    if experiments:
        yield tag("p.hint", "Changes are in percentage points, with paired 95% intervals.")
    elif not stored_erasures(results):
        yield tag("p", "No ablation, injection or erasure has been run to its end.")


def _experiment(results: Results, stored: FinishedExperiment) -> Iterator[Html]:
    rows, first = pd.DataFrame(stored.rows).astype({"net": float}), stored.tested[0]
    name, measure = _class(results, stored.class_id), measure_of(results, stored.kind)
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
        f"{how}: {' · '.join(tested[:TOP])}{' …' * (len(tested) > TOP)}",
    )
    yield table(*outcome_cells(rows, measure))


def _erasures(results: Results) -> Iterator[Html]:
    stored = stored_erasures(results)
    for found in stored:
        yield tag("h3", _erased(found))
        yield repair.figure(repair.erasure_bars(found.flips.dropna()))
        yield table(erasure.HEADERS, erasure.cells(results, found))
    if stored:
        yield tag("p.hint", erasure.MEANING)


def _errors(found: Errors | None, texts: bool) -> Iterator[Html]:
    if found is None or found.confusions.empty:
        return
    shown = found.confusions[:TOP]
    rows = [
        [f"{row.label} → {row.predicted}", f"{row.errors:,}", *[marked(row.examples[0]["text"], [])] * texts]
        for row in shown.itertuples()
    ]
    yield table(["Label → prediction", "Errors", *["For example"] * texts], rows)
    if len(found.wrong_labels):
        yield tag(
            "p",
            f"In {len(found.wrong_labels):,} of the errors, the label may be what is wrong. ",
            error_analysis.WRONG_LABELS_MEANING,
        )
    clear = found.concepts[found.concepts["q_value"] < FALSE_DISCOVERIES][: 2 * TOP]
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
