"""The tutorial's own files and commands, with a tiny model in the place of the real one."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import explainer
from tests import tiny

TUTORIAL = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")
REAL_BASE = "sentence-transformers/all-MiniLM-L6-v2"
KNOWN = dict(zip(["red", "blue", "green", "yellow"], tiny.PLANTED["NEUTRAL"], strict=True))  # to the tiny tokenizer


def pretrained(folder):
    """As to a real model, the colours look alike to this one, and it reads them only above the middle layer."""
    model, tokenizer = tiny.random_model("modernbert", initializer_range=0.05, num_hidden_layers=2)
    embeddings = model.get_input_embeddings().weight.detach()
    ids = tokenizer.convert_tokens_to_ids(list(KNOWN.values()))
    embeddings[ids] = embeddings[ids[0]] + embeddings[ids] / 4
    for weight in model.model.layers[0].attn.parameters():
        weight.detach().zero_()  # and so their gradients are zero too
    return tiny.save((model, tokenizer), folder)


@pytest.mark.slow
def test_every_command_ends_as_the_tutorial_says(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("explainer.causal.verdicts.LOOKS", (16, 32))
    monkeypatch.setattr("explainer.causal.chance.TAIL", 25)  # with so few words, many random sets are planted ones
    (tmp_path / "data").mkdir()
    # The labels are noise, so that the planted words are all that a model can learn.
    texts = [" ".join(words) for words in np.random.default_rng(0).choice(tiny.FILLERS, (600, 8))]
    pd.DataFrame({"text": texts, "label": ["negative", "positive"] * 300}).to_csv("data/reviews.csv", index=False)
    base = pretrained(tmp_path / "base")
    tutorial = re.sub(rf"\b({'|'.join(KNOWN)})\b", lambda colour: KNOWN[colour[0]], TUTORIAL)
    for name, content in re.findall(r"as `([\w.]+)`:\n\n```\w+\n(.*?)```", tutorial, re.DOTALL):
        Path(name).write_text(content.replace('files("explainer")', f"Path({str(tmp_path)!r})"), encoding="utf-8")

    statuses = []
    for line in "".join(re.findall(r"```sh\n(.*?)```", tutorial, re.DOTALL)).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "python":
            runpy.run_path(*arguments, init_globals={"Path": Path})
            continue
        ended = cli(*(base if one == REAL_BASE else one for one in arguments))
        assert ended.status == int(line.partition("# exits with ")[2] or 0), f"{line}\n{ended.out}{ended.err}"
        statuses += [ended.status] * (arguments[0] == "check")

    assert statuses == [1, 0, 0]
    changes = explainer.compare("planted", "retrained", progress=False).concepts
    fell = changes[(changes["change"] == "fell") & (changes["class"] == "negative")]
    assert fell.iloc[0][["name_before", "verdict_before"]].tolist() == ["colours", "confirmed"]
    assert "“colours”" in Path("planted.html").read_text(encoding="utf-8")
