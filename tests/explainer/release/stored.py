"""The questions whose answers are kept in format-1.zip, beside a run of the first release."""

import json

from explainer.display import exports
from explainer.display.report import report_html
from explainer.runs import maps


def first_word_map(results):
    """The stored answers know a point's concept by its row in the table of concepts."""
    ids = results.concepts.table.index
    found = maps.word_map(results, ids[0])
    return maps.Map(found.method, found.points.assign(concept=ids.get_indexer(found.points["concept"])))


def answers(run):
    """All of them are stored, so none needs the model."""
    quiet, results = {"progress": False}, run.results
    best = run.concepts("POSITIVE")["id"][0]
    found = {
        "facts": [run.classes, run.layer, results.meta.settings, results.meta.model],
        "verify": run.verify("POSITIVE", concepts=[best, "mine"], **quiet),
        "ablate": run.ablate("POSITIVE", top=[1], **quiet),
        "inject": run.inject("NEGATIVE", top=2, words=[2], **quiet),
        "word_effects": run.word_effects("mine", "POSITIVE", **quiet),
        "related": run.related_words("mine"),
        "erase": run.erase([best], **quiet),
        "errors": run.errors(**quiet),
        "texts": exports.texts_table(results),
        "texts by concepts": exports.texts_by_concepts(results).iloc[:, 2:].to_numpy().tolist(),
        "maps": [maps.concept_map(results), first_word_map(results)],
        "tree": results.tree(1).linkage.tolist(),
    }
    for method in ("pattern", "paper"):
        found[method] = [run.concepts(name, method=method, found_in="all") for name in run.classes]
        found[f"{method} gradients"] = run.gradients("POSITIVE", method=method).sum(axis=0).tolist()
    for concept in (best, "mine"):
        vectors = run.activations(concept).sum(axis=0), run.cav(concept), run.cav(concept, method="paper")
        found[concept] = [json.loads(run.occurrences(concept).to_json()), *(vector.tolist() for vector in vectors)]
    found["noted"] = "A note: &lt;b&gt;" in report_html(run.results, run.model, texts=True)
    return json.loads(json.dumps(exports.plain(found)))
