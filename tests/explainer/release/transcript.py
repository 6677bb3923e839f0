"""Prints what every command answers on a small run, for people and as JSON, and what it stores.

Run it in a release and in a later checkout with the same folder, and compare: a restructuring must change no line.
It is no test, since the last digits depend on the machine.

    python -m tests.explainer.release.transcript FOLDER > answers.txt
"""

import contextlib
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import duckdb

from explainer.cli import run_command
from tests import tiny

COMMANDS = """
    inspect texts.csv
    run --model two/model --data texts.csv --name a --clusters 28
    run --model three/model --data three/texts.csv --name b --layer 3,4 --max-texts 150
    run --model two/model --data plain.txt --name p --preset paper --cutoff positive=0.3 --stop-words none
    run --model unnamed --data swapped.csv --name u --max-texts 120
    run --model two/model --data swapped.csv --name s --max-texts 120 --label-map a=positive,b=negative
    run --model multi --data texts.csv --name m --max-texts 120
    runs
    recut a --clusters 9 --name c
    layers b-layer3 --class NEUTRAL
    classes b-layer3
    concepts a --class POSITIVE --method paper
    ablate a --class POSITIVE --top 1,3
    ablate p --class POSITIVE --top 2 --removal mask
    inject a --class POSITIVE --words 1,3
    add-concept a --name mine --words superb,soup,the,zq€
    add-concept a --name also --examples examples.txt --class negative
    inject a --class POSITIVE --concepts also,mine,c02 --words 2
    ablate a --class POSITIVE --concepts also,mine,c02
    verify a --class POSITIVE --all
    concepts a --class POSITIVE --all --rank-by effect
    quality a
    quality s
    quality p
    text a "We saw a superb film, and the soup was awful zq."
    text b-layer3 "plain soup" --class positive
    errors a
    errors m
    erase a --concepts mine,c02
    erase a --concepts mine --out erased
    run --model erased --data texts.csv --name e --clusters 28
    compare a e
    compare a p --baseline c
    report a --out a.html
    report m --out m.html --no-texts
    check --model two/model --data texts.csv --rules rules.json --max-texts 30
    check --model unnamed --data swapped.csv --rules named.json --max-texts 30
    train --base base --data texts.csv --out trained --max-texts 60 --epochs 1
    run --model trained --data texts.csv --name t --max-texts 60 --seed 1
    reproduce --base base --data texts.csv --out study --max-texts 200 --max-tokens 32 --test-texts 6
    verify a --model three/model --class NEGATIVE --top 1
    verify a --model nowhere/at/all --class NEGATIVE --top 1
    remove-concept a mine
    concepts a --class POSITIVE --all
    delete c
"""
# Times differ from run to run, and so may a float's last digits.
UNSTEADY = (
    r"\d{4}-\d\d-\d\d[ T][\d:]+|[\d,.]+ s\b|(?<=\.\d{4})\d+|^[^\n.]*: [\d,]+ of [\d,]+\n|C: the power[^}\n]*[^}]*"
)


def prepare():
    tiny.plant(Path("two"))
    tiny.plant(Path("three"), classes=3)
    model, tokenizer = tiny.trained_model()
    model.config.id2label, model.config.label2id = {0: "LABEL_0", 1: "LABEL_1"}, None
    tiny.save((model, tokenizer), Path("unnamed"))
    tiny.save(tiny.random_model(problem_type="multi_label_classification"), Path("multi"))
    model, tokenizer = tiny.random_model("bert", initializer_range=0.15)
    tiny.save((model.bert, tokenizer), Path("base"))
    data = tiny.corpus(500)
    data.replace({"NEGATIVE": "b", "POSITIVE": "a"}).assign(label=["a", "b"] * 250).to_csv("swapped.csv", index=False)
    data.loc[0:30:2, "text"] += " Superb superb."
    data.loc[32, "text"] = "Lovely, splendid"
    data.to_csv("texts.csv", index=False)
    Path("plain.txt").write_text("\n".join(data["text"][:200]))
    Path("examples.txt").write_text("\n".join(f"The {word} was horrid." for word in tiny.FILLERS))
    rule = '[{"words": ["soup", "superb", "€"], "class": "%s", "max_effect": 1, "max_flipped": 0.2}]'
    Path("rules.json").write_text(rule % "POSITIVE")
    Path("named.json").write_text(rule % "b")


def answers():
    for line in COMMANDS.strip().splitlines():
        arguments = shlex.split(line)
        once = arguments[0] in ("delete", "remove-concept") or "erased" in arguments[-1]
        for flags in [[]] if once else [[], ["--json"]]:
            print(f"$ {shlex.join(arguments + flags)}")
            print(f"status {run_command(arguments + flags)}")
    for report in ("a.html", "m.html"):
        print(Path(report).read_text(encoding="utf-8").replace("><", ">\n<"))
    for run in sorted(Path("home/runs").iterdir()):
        with duckdb.connect(run / "results.duckdb", read_only=True) as stored:
            print(run.name, stored.sql("FROM meta WHERE key IN ('key', 'inputs') ORDER BY key").fetchall())
        if (run / "extras.duckdb").exists():
            with duckdb.connect(run / "extras.duckdb", read_only=True) as stored:
                edits = "SELECT arm_id, count(*), md5(string_agg(edit, '' ORDER BY text_id, draw)) FROM trials"
                print(*stored.sql(f"{edits} GROUP BY ALL ORDER BY ALL").fetchall(), sep="\n")


def main(folder):
    folder.mkdir(exist_ok=True)
    os.chdir(folder)
    os.environ["EXPLAINER_HOME"] = str(folder / "home")
    for made in ("home", "erased", "trained", "study"):
        shutil.rmtree(made, ignore_errors=True)
    if not Path("named.json").exists():
        prepare()
    with (
        Path("raw.txt").open("w", encoding="utf-8") as raw,
        contextlib.redirect_stdout(raw),
        contextlib.redirect_stderr(raw),
    ):
        answers()
    print(re.sub(UNSTEADY, "", Path("raw.txt").read_text(encoding="utf-8"), flags=re.MULTILINE))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
