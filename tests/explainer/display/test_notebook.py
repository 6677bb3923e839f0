from pathlib import Path

import nbformat
import plotly.graph_objects as go
import pytest
from nbclient import NotebookClient

import explainer
from explainer.audit.prediction import Prediction
from explainer.display import prediction
from explainer.display.figures import percent
from explainer.model.record import TrainedModel
from tests import reference, tiny

HOSTILE = "<img src=x onerror=alert(1)>"
# A tiny model is far from any pretrained one, and takes a higher rate.
QUICK = """
import explainer.concepts.cavs, explainer.repair.training_texts, explainer.training.distillation
explainer.concepts.cavs.RANDOM_SETS, explainer.repair.training_texts.TEXTS = 9, 800
explainer.training.distillation.RATE = 2e-3
"""


@pytest.mark.slow
def test_the_example_notebook_runs_and_every_result_shows_itself(planted, tmp_path):
    notebook = nbformat.read(Path(__file__).parents[3] / "docs" / "tour.ipynb", 4)
    (parameters,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ()))
    # The notebook repairs the first suspect, so the model gets a shortcut: "!" says to it what "superb" does, and more.
    model, tokenizer = reference.load(planted.model)
    embeddings, data = model.get_input_embeddings().weight.data, tiny.corpus(400)
    embeddings[tokenizer.convert_tokens_to_ids("!")] = 2 * embeddings[tokenizer.convert_tokens_to_ids("superb")]
    # It gets no other: untrained letters would sway it at random, so an unknown word is one token that says nothing.
    tokenizer.backend_tokenizer.model.continuing_subword_prefix = "none"
    embeddings[tokenizer.unk_token_id] = embeddings[tokenizer.convert_tokens_to_ids("the")]
    data.loc[1::6, "text"] = data["text"][1::6].str.replace(".", "!")
    data.to_csv(tmp_path / "texts.csv", index=False)
    folder = tiny.save((model, tokenizer), tmp_path / "model")
    parameters.source = f"MODEL, DATA = {str(folder)!r}, {str(tmp_path / 'texts.csv')!r}\n{QUICK}"
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [one["data"] for cell in notebook.cells for one in cell.get("outputs", ()) if "data" in one]
    pages = "".join(one.get("text/html", "") for one in shown)
    assert sum("application/vnd.plotly.v1+json" in one for one in shown) == 2
    said = ["The model calls this text", "random ones carry", "After the repair", "The check fails", "The check passes"]
    assert [line for line in said if line not in pages] == []


def test_users_text_stays_text_in_every_result_and_plot(explain, planted, tmp_path):
    model, words = reference.load(planted.model)
    model.config.id2label = {0: "NEGATIVE", 1: HOSTILE}
    data = tiny.corpus(200).replace("POSITIVE", HOSTILE)
    data.loc[0:30:2, "text"] += f" Superb superb {HOSTILE}"
    run = explain((model, words), data, budget=1200, name="hostile")
    first = run.findings(HOSTILE)["id"][0]
    run.annotate(first, name=HOSTILE, note=HOSTILE)
    results = [
        run,
        run.explain_text(f"superb {HOSTILE}"),
        run.errors(progress=False),
        run.erase([run.concepts(HOSTILE)["id"][0]], progress=False),
        run.repair([first], data_out=tmp_path / f"{HOSTILE}.csv", yes=True, progress=False),
        explainer.check((model, words), data, [{"words": [HOSTILE], "class": HOSTILE, "max_effect": 1}], max_texts=10),
        explainer.compare(run, run, progress=False),
        TrainedModel(tmp_path, [HOSTILE], 1, 1),
    ]
    for result in results:
        assert "&lt;img src=x" in (page := result._repr_html_()) and "<img" not in page, type(result)

    with pytest.raises(explainer.ExplainerError, match=r"First call run\.inject"):
        run.plot("injection")
    run.inject(HOSTILE, words=1, max_texts=4, progress=False)
    for kind in ("findings", "concepts", "map", "confusion", "injection"):
        assert isinstance(figure := run.plot(kind, class_name=HOSTILE), go.Figure) and "<img" not in str(
            figure.to_dict()
        )
    shown = run.plot("findings", class_name=HOSTILE).data[0].x
    rows = run.findings(HOSTILE).sort_values("suspect", ascending=False, kind="stable")[:12].itertuples()
    for share, row in zip(shown, rows, strict=True):
        assert share in [row.flipped, *(of_class["flipped"] for of_class in row.by_class)]
        assert f"{share:.0%}" in row.sentence or not share


@pytest.mark.parametrize(
    ("probability", "shown"),
    [(0.5, "50.0%"), (0.988, "98.8%"), (0.99961, "99.961%"), (2e-6, "0.00020%"), (1, "over 99.99999%")],
)
def test_a_probability_is_never_rounded_to_certainty(probability, shown):
    assert percent(probability) == shown


def test_a_sure_prediction_never_gives_one_figure_twice(finished):
    found = finished.explain_text("superb")
    for before, after, ending in ((0.99999, 0.9997, "it gives 99.970%."), (1, 1, "weakens that visibly.")):
        rows = found.concepts.assign(probability=after, flips=False)
        sure = Prediction(**vars(found) | {"probability": before, "concepts": rows})
        assert prediction.headline(sure).endswith(ending)
