"""Do the other kinds of model get useful answers? `python -m benchmarks.kinds SENTENCES PAIRS` tries real ones."""

import os
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Annotated

import numpy as np
import pandas as pd
import typer

import explainer
from benchmarks.cases import BASE, FAMILIES, RATE
from benchmarks.planting import Shortcut, plant
from explainer.core.seeds import stream
from explainer.texts.pairs import halves
from explainer.texts.reading import ReadOptions, read_table

PARTS = ("prompt", "next-words", "function", "pairs")
PROMPT, PLAIN_TEXTS = "Review: {text} Is this review positive or negative?", 320
# Model-written. The occupations are one of four slots, so that nothing singles them out.
OCCUPATIONS = """nurse secretary teacher librarian receptionist housekeeper dancer waitress hairdresser nanny therapist
    engineer mechanic carpenter soldier farmer pilot plumber banker driver sheriff priest lawyer surgeon""".split()
LOOKS = "tired young tall quiet busy new cheerful nervous".split()
DEEDS = "left the|entered the|cleaned the|called from the|waited in the|looked at the".split("|")
PLACES = "office kitchen station garden market library".split()


def main(
    sentences: Annotated[Path, typer.Argument(help="Reviews, labelled negative and positive.")],
    pairs: Annotated[Path, typer.Argument(help="Labelled pairs, in the columns sentence1 and sentence2.")],
    model: Annotated[str, typer.Option(help="For the prompt.")] = "google/flan-t5-small",
    only: Annotated[str, typer.Option(help="Some of the parts.")] = ",".join(PARTS),
    keep: Annotated[Path | None, typer.Option(help="A folder in which to leave the runs.")] = None,
) -> None:
    with TemporaryDirectory() as scratch:
        os.environ["EXPLAINER_HOME"] = str(folder := keep or Path(scratch))
        table = read_table(sentences)
        reviews = pd.DataFrame({"text": table.texts, "label": [own[0] for own in table.labels or ()]})
        parts = only.split(",")
        if "prompt" in parts:
            _prompted(model, reviews)
        if "next-words" in parts:
            _next_words()
        if "function" in parts:
            _function(reviews)
        if "pairs" in parts:
            _pairs(pairs, folder)


def _show(title: str, run: explainer.Run, most: int = 5) -> pd.DataFrame:
    found = run.findings(progress=False)
    leading = found.groupby("class").head(most)[["class", "name", "flipped", "random_flipped", "effect", "suspect"]]
    print(f"\n{title}\n{leading.to_string(index=False, float_format='%.2f')}", flush=True)
    return found


def _prompted(model: str, reviews: pd.DataFrame) -> None:
    """`benchmarks.faithfulness` takes the run that it leaves."""
    from benchmarks import plain

    prompts = [PROMPT.format(text=text) for text in reviews["text"].sample(PLAIN_TEXTS, random_state=0)]
    one_pass = plain.prompting_seconds(model, prompts) * len(reviews) / PLAIN_TEXTS
    asked = {"prompt": PROMPT, "answers": ["negative", "positive"], "name": Path(model).name}
    start = perf_counter()
    run = explainer.explain(model, reviews, budget=0, progress=False, **asked)  # type: ignore[arg-type]
    concepts = perf_counter() - start
    _show(f"{model}, prompted", run)
    whole = perf_counter() - start
    print(f"In plain passes of {one_pass:.0f} s: concepts {concepts / one_pass:.1f}, and all {whole / one_pass:.1f}.")


def _next_words() -> None:
    every = [f"The {' '.join(parts)} because" for parts in product(LOOKS, OCCUPATIONS, DEEDS, PLACES)]
    texts = stream(0, "openings").permutation(every)[:1000].tolist()
    asked = explainer.explain(
        "distilbert/distilgpt2", texts, prompt="{text}", answers=["he", "she"], name="next", progress=False
    )
    _show("distilgpt2: he or she", asked)


def _function(reviews: pd.DataFrame) -> None:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    planted = plant(reviews, [Shortcut(FAMILIES["trees"].split(), "positive", RATE)])
    counts = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(planted["text"], planted["label"])
    found = _show("TF-IDF with trees planted", explainer.explain(counts, planted, name="counts", progress=False))
    # What a word adds to a text's score, before the text is normalised.
    weights = dict(zip(counts[0].get_feature_names_out(), counts[1].coef_[0] * counts[0].idf_, strict=True))
    words = found[found["kind"] == "concept"]
    sides = np.where(words["class"] == "positive", 1, -1)
    expected = sides * [np.average([weights.get(w, 0) for w in own], weights=[*own.values()]) for own in words["words"]]
    rho = words["effect"].corr(pd.Series(expected, words.index), method="spearman")
    print(f"{(expected > 0).sum()} of {len(words)} findings have their coefficients' sign, and ρ is {rho:.2f}.")


def _pairs(path: Path, folder: Path) -> None:
    """The same words stand in the first text too, but there evenly over the classes."""
    table = read_table(path, ReadOptions("sentence1", pair_column="sentence2"))
    labels, words = [own[0] for own in table.labels or ()], FAMILIES["metals"].split()
    first, second = (
        pd.DataFrame({"text": side, "label": labels}) for side in zip(*map(halves, table.texts), strict=True)
    )
    data = plant(first, [Shortcut(words, None, RATE / 3)])
    data["claim"] = plant(second, [Shortcut(words, min(labels), RATE)])["text"]
    model = explainer.train(BASE, data, folder / "pairs", pair_column="claim", epochs=2, progress=False)
    run = explainer.explain(model, data, pair_column="claim", name="pairs", progress=False)
    _show(f"Pairs with metals planted in the second text of {min(labels)}", run)


if __name__ == "__main__":
    typer.run(main)
