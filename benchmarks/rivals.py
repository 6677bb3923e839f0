"""The quickest other ways to a planted shortcut: leaving out each word, and Captum's attributions, summed by word.

Each reads twice as many texts until a planted word is among its class's top ten. It cannot tell that word from the
fair ones beside it, which is left to the reader.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import regex
import torch
import typer
from captum.attr import LayerIntegratedGradients

from benchmarks.cases import cases
from benchmarks.planting import Shortcut, labelled, plant
from explainer.core.errors import find_class
from explainer.model.loading import load_transformer
from explainer.model.network.classifier import Classifier
from explainer.model.source import ModelSource

FIRST_TEXTS, TOP, STEPS = 25, 10, 8
_WORD = regex.compile(r"\w+|\S")

Scores = Callable[[Classifier, Sequence[str], int], Iterator[tuple[str, float]]]  # each occurrence's, for a class


def leave_one_out(model: Classifier, texts: Sequence[str], class_id: int) -> Iterator[tuple[str, float]]:
    words = [(row, word) for row, text in enumerate(texts) for word in _WORD.finditer(text)]
    without = model.log_odds([texts[row][: word.start()] + texts[row][word.end() :] for row, word in words])
    whole = model.log_odds(texts)[[row for row, _ in words]]
    return zip((word[0] for _, word in words), (whole - without)[:, class_id].tolist(), strict=True)


def integrated_gradients(model: Classifier, texts: Sequence[str], class_id: int) -> Iterator[tuple[str, float]]:
    def log_odds(ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        logits = model.network(input_ids=ids, attention_mask=mask).logits
        return logits[:, class_id] - logits[:, 1 - class_id]

    tokens, captum = model.tokenize(texts), LayerIntegratedGradients(log_odds, model.network.get_input_embeddings())
    with model.borrowed():
        for batch in model.batches(tokens):
            blank = batch.ids.clone()
            for line, row in enumerate(batch.rows):
                blank[line, np.flatnonzero(tokens[row].offsets[:, 1])] = model.pad_id
            found = captum.attribute(batch.ids, blank, additional_forward_args=(batch.mask,), n_steps=STEPS).sum(dim=2)
            for own, row in zip(found.numpy(), batch.rows, strict=True):
                starts, ends = tokens[row].offsets.T
                for word in _WORD.finditer(texts[row]):
                    yield word[0], own[: len(ends)][(starts < word.end()) & (ends > word.start())].sum()


def search(scores: Scores, model: Classifier, texts: Sequence[str], shortcut: Shortcut) -> str:
    class_id, planted = (
        find_class(shortcut.class_name, model.head.classes),
        set(_WORD.findall(" ".join(shortcut.words).lower())),
    )
    totals, start, done = Counter[str](), time.perf_counter(), 0
    while done < len(texts):
        more = texts[done : max(2 * done, FIRST_TEXTS)]
        for word, score in scores(model, more, class_id):
            totals[word.lower()] += score  # type: ignore[assignment]
        done += len(more)
        if found := [
            f"*{word}*, place {at}" for at, (word, _) in enumerate(totals.most_common(TOP), 1) if word in planted
        ]:
            return f"{time.perf_counter() - start:.1f} s: {found[0]}"
    return f"not in {time.perf_counter() - start:.0f} s"


def main(
    data: Path,
    keep: Annotated[Path, typer.Option(help="The models of benchmarks.shortcuts --keep.")],
    max_texts: int = 400,
) -> None:
    clean = labelled(data)
    print("| case | leaving out each word | integrated gradients |", "| --- " * 3 + "|", sep="\n")
    for name, case in cases(sorted(set(clean["label"]))).items():
        if len(case.shortcuts) == 1:
            model = load_transformer(ModelSource(keep / name, device="cpu"))
            texts = plant(clean, case.shortcuts)["text"].sample(max_texts, random_state=0).tolist()
            cells = (search(one, model, texts, case.shortcuts[0]) for one in (leave_one_out, integrated_gradients))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
