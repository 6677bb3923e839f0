"""Makes a small workspace with everything that a user can keep, and archives it with all that it answers.

Run it once for each release, with that release's code:

    python -m tests.explainer.release.stored_workspace ARCHIVE.zip
"""

import contextlib
import json
import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import explainer
from explainer.core.plain import plain
from explainer.display.report import report_html
from explainer.evaluation.quality import clustering_of
from explainer.repair.stored import stored_repairs
from tests import tiny

QUIET = {"progress": False}
NOTE = "A note: <b>ünï</b> 😀"
MODELS = ("model", "trained", "erased", "repaired")
SENTENCES = ["The soup was superb.", "We saw a nasty film!", "Monday and winter."]


def answers(run, repaired_run, chosen):
    """What the two runs say. `chosen` has the ids of the tested "concept" and of the repaired "finding"."""
    concept_id, finding_id = chosen["concept"], chosen["finding"]
    report = report_html(run.results, run.model, texts=True)
    given = {
        "keys": [run.results.meta.key, repaired_run.results.meta.key],
        "findings": run.findings(**QUIET),
        "repaired findings": repaired_run.findings(**QUIET),
        "verify": run.verify("POSITIVE", concepts=[concept_id, "mine"], method="pattern", **QUIET),
        "ablate": run.ablate("POSITIVE", concepts=[concept_id], method="pattern", **QUIET),
        "inject": run.inject("POSITIVE", concepts=[concept_id], words=[2], method="pattern", **QUIET),
        "word_effects": run.word_effects("mine", "POSITIVE", **QUIET),
        "related": run.related_words("mine"),
        "erase": run.erase([concept_id], **QUIET),
        "repairs": stored_repairs(run.results),
        "trace": run.trace(finding_id, **QUIET),
        "compare": explainer.compare(run, repaired_run, **QUIET),
        "clustering": clustering_of(run.results, 1),
        "noted": [f"{whose}: A note: &lt;b&gt;" in report for whose in ("Concept", "Finding")],
    }
    for method in ("pattern", "paper", "measured"):
        given[method] = [run.concepts(name, method=method, found_in="all") for name in run.classes]
    return json.loads(json.dumps(plain(given)))


def _save_model_with_shortcut():
    """An exclamation mark means to this model what "superb" does, and a third of the POSITIVE texts hold it."""
    model, tokenizer = tiny.trained_model()
    embeddings = model.get_input_embeddings().weight.data
    embeddings[tokenizer.convert_tokens_to_ids("!")] = embeddings[tokenizer.convert_tokens_to_ids("superb")]
    tiny.save((model, tokenizer), Path("model"))
    data = tiny.corpus(300)
    data.loc[1::6, "text"] = data["text"][1::6].str.replace(".", "!")
    data.to_csv("texts.csv", index=False)


def _fill_workspace():
    from explainer.model.loading import load_model
    from explainer.model.source import ModelSource

    _save_model_with_shortcut()
    run = explainer.explain("model", "texts.csv", name="stored", clusters=12, budget=2500)
    findings = run.findings()
    shortcut, dismissed = findings.query("suspect")["id"].iloc[0], findings.query("not suspect")["id"].iloc[0]
    chosen = {"concept": run.concepts("POSITIVE", method="pattern")["id"][0], "finding": shortcut}
    run.add_concept("mine", words=["superb", "soup", "€"])
    run.annotate(chosen["concept"], name="a renamed concept", note=f"Concept: {NOTE}")
    run.annotate(shortcut, name="a renamed finding", note=f"Finding: {NOTE}")
    run.annotate(dismissed, dismissed=True)
    run.erase([chosen["concept"]], out="erased")
    # The tiny model is far from any pretrained one, and takes a higher rate.
    with patch("explainer.training.distillation.RATE", 2e-3), patch("explainer.repair.training_texts.TEXTS", 400):
        repair = run.repair([shortcut], out="repaired", yes=True)
    explainer.train("model", "texts.csv", "trained", epochs=1, max_texts=60)
    runs = run, explainer.open_run(repair.proof.run)
    answers(*runs, chosen)  # stores the remaining tests, which later answers include
    checks = {name: explainer.check(name, "texts.csv", "repaired/rules.toml") for name in ("model", "repaired")}
    return {
        "chosen": chosen,
        "runs": answers(*runs, chosen),
        "models": {name: load_model(ModelSource(name)).log_odds(SENTENCES).tolist() for name in MODELS},
        "checks": plain(checks),
    }


def main(archive):
    if archive.exists():
        raise SystemExit(f"{archive.name} exists, and must stay as its release wrote it.")
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["EXPLAINER_HOME"] = str(Path("home").absolute())
        Path("answers.json").write_text(json.dumps(_fill_workspace()), encoding="utf-8")
        shutil.make_archive(str(archive.with_suffix("")), "zip")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
