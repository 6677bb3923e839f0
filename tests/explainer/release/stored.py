"""Makes a small run with everything that a user can store, and keeps it with all that it answers."""

import json
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import explainer
from explainer.core.progress import silent
from explainer.display import exports
from explainer.display.report import report_html
from explainer.runs import maps
from store.schema import FORMAT_VERSION
from tests import tiny

NOTE = "A note: <b>ünï</b> 😀"


def first_word_map(results):
    """The stored answers know a point's concept by its row in the table of concepts."""
    ids = results.concepts.table.index
    found = maps.word_map(results, ids[0])
    return maps.Map(found.method, found.points.assign(concept=ids.get_indexer(found.points["concept"])))


def answers(run):
    """The first time, this stores its tests. After that it needs no model."""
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


def main():
    archive = Path(__file__).with_name(f"format-{FORMAT_VERSION}.zip")
    if archive.exists():
        raise SystemExit(f"{archive.name} exists, and must stay as its release wrote it.")
    data = tiny.corpus(120)
    data.loc[0:14:2, "text"] += " Superb, lovely."  # some errors
    with TemporaryDirectory() as home:
        os.environ["EXPLAINER_HOME"] = home
        run = explainer.explain(tiny.trained_model(), data, name="stored")
        run.add_concept("mine", words=["superb", "the"])
        run.results.extras.annotate(run.concepts("NEGATIVE")["id"][0], "renamed", NOTE)
        maps.project(run.results, silent)
        (run.folder / "answers.json").write_text(json.dumps(answers(run)), encoding="utf-8")
        shutil.make_archive(str(archive.with_suffix("")), "zip", run.folder)


if __name__ == "__main__":
    main()
