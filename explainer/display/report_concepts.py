"""The report's sections on concepts: their ranking, the user's own, experiments, erasures and notes."""

from collections.abc import Iterator

import pandas as pd

from explainer.causal.experiments import FinishedExperiment, finished_experiments
from explainer.causal.word_effects import WordTest
from explainer.causal.word_warnings import word_warnings
from explainer.display import (
    erasure,
    overview,
    repair,
    word_effects,
)
from explainer.display.experiments import measure_of, outcome_cells
from explainer.display.figures import spread
from explainer.display.markup import Html, join, listing, marked, table, tag
from explainer.display.plots.cloud import word_cloud
from explainer.display.plots.style import class_colour
from explainer.evaluation.accuracy import recall
from explainer.evaluation.faithfulness import TOP
from explainer.model.interface import Model
from explainer.repair.erasure import Erasure, stored_erasures
from explainer.runs.ranking import Ranking, overlooked, rank
from explainer.runs.results import Results

CARDS = 3  # concepts of a class that are shown with a cloud and sentences
SENTENCES = 2
MANY_CLASSES = 8  # beyond them, all classes share one table
_HEADERS = ("#", "Concept", "Score", "p", "Texts", "Verdict", "Effect (95% interval)")


def coloured_class(results: Results, class_id: int) -> Html:
    """A class's name in its colour."""
    return tag("span.class-name", results.classes[class_id], style=f"--class: {class_colour(class_id)}")


def _erased_names(erased: Erasure) -> Html:
    return listing([f"“{name}”" for name in erased.figures["name"][erased.figures["measure"] == "effect"]])


def _leaning_sentence(results: Results, ranking: Ranking) -> Html:
    """Which concepts score highest for one class, and how far tests confirm them."""
    name = coloured_class(results, ranking.class_id)
    leading = [tag("b", f"“{concept}”") for concept in ranking.leading["name"][:3]]
    if not leading:
        return join(["No concept for ", name, " stands out from random words."])
    verdicts = ranking.table["verdict"][:TOP]
    confirmed = (verdicts == "confirmed").sum()
    tested = f" Tests on the model confirm {confirmed} of the {verdicts.count()} tested in the top ten."
    parts = ["The highest scores for ", name, " go to ", listing(leading), "."]
    parts.append(tested if verdicts.count() else " None of this has been verified on the model.")
    if (best := overlooked(ranking)) is not None:
        parts += [" Tested on the model, ", tag("b", f"“{best['name']}”"), " is stronger than any of the top ten."]
    return join(parts)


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
    return join([coloured_class(results, class_id), hint])


def top_concepts_section(results: Results, rankings: list[Ranking], texts: bool) -> Iterator[Html]:
    yield tag(
        "p",
        f"A concept is a group of words that the model sees alike. {len(results.concepts.discovered):,} concepts were "
        f"found at layer {results.layer}.",
    )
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
                tag("p", _leaning_sentence(results, ranking)),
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
        tag("p.hint.quoted", marked(example.text, [(example.start, example.end)]), f" (row {example.row})")
        for example in examples.itertuples()
    )
    cloud = Html(word_cloud(concept["words"], 14) if concept["words"] else "")
    return tag("figure", tag("figcaption", concept["name"]), cloud, *(quoted if texts else ()))


def own_concepts_section(results: Results, model: Model) -> Iterator[Html]:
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
            rows.append([coloured_class(results, class_id), *figures, *_verdict_cells(results, concept_id, class_id)])
        yield table(["Class", "Rank", "Score", "Verdict", "Effect (95% interval)"], rows)
        if test.words and test.done:
            words = test.table(class_id := test.pushed_class())
            yield tag("p", word_effects.headline(words, results.classes[class_id]))
            yield table(word_effects.HEADERS, word_effects.cells(words))
    if len(results.concepts.own):
        yield tag("p.hint", word_effects.MEANING, " ", word_effects.SWAP_MEANING)


def experiments_section(results: Results) -> Iterator[Html]:
    experiments = finished_experiments(results)
    for experiment in experiments:
        yield from _experiment(results, experiment)
    if experiments:
        yield tag("p.hint", "Changes are in percentage points, with paired 95% intervals.")


def _experiment(results: Results, stored: FinishedExperiment) -> Iterator[Html]:
    rows, first = pd.DataFrame(stored.rows).astype({"net": float}), stored.tested[0]
    name, measure = coloured_class(results, stored.class_id), measure_of(results, stored.kind)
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


def erasures_section(results: Results) -> Iterator[Html]:
    stored = stored_erasures(results)
    for erased in stored:
        yield from (tag("h3", _erased_names(erased)), tag("p", erasure.headline(results, erased)))
        yield repair.figure(repair.erasure_bars(erased.turned))
        yield table(erasure.HEADERS, erasure.cells(results, erased))
    if stored:
        yield tag("p.hint", erasure.MEANING)


def notes_section(results: Results) -> Iterator[Html]:
    for row in results.concepts.table[results.concepts.table["note"] != ""].itertuples():
        yield tag("p", tag("b", row.name), f" ({row.id}): ", tag("span.typed", row.note))
