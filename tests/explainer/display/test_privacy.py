"""What leaves the workspace without the texts holds nothing that points to a few of them."""

import re

import numpy as np

from explainer.texts.privacy import Redactor, made_up
from tests import flawed, tiny


def test_a_report_without_texts_names_no_number_handle_or_rare_word(tmp_path, monkeypatch):
    table, rng = tiny.corpus(600), np.random.default_rng(0)
    positive = table.index[table["label"] == "POSITIVE"]
    numbers = [f"0{number}" for number in rng.integers(10**9, 10**10, 8)]  # each in many texts, as in a spam campaign
    handles = [f"zq{letter}name" for letter in "abcdef"]
    rare = [f"lantern{first}{second}" for first in "abcdefg" for second in "abcdefg"]
    for row, added in zip(
        positive, [*numbers * 12, *(f"@{handle}" for handle in handles * 12), *rare * 2], strict=False
    ):
        table.loc[row, "text"] += f" {added}"
    monkeypatch.setitem(flawed.FLAWS, "secret", (r"\d{7}|@zq|lantern", 8.0))
    run = flawed.make_run("spam", ("secret",), table, clusters=40)
    findings = run.findings(budget=flawed.BUDGET, progress=False)
    run.add_concept("phones", patterns=[r"\d{11}|lantern\w+"], progress=False)
    run.annotate(findings["id"][0], note=f"Call {numbers[0]}")

    whole, bare = (run.report(tmp_path / "r.html", texts=texts).read_text("utf-8") for texts in (True, False))
    for secrets in (numbers, rare):
        assert any(secret in whole for secret in secrets)
    assert [secret for secret in (*numbers, *handles, *rare) if secret in bare] == []
    assert "a long number" in bare and "superb" in bare


def test_made_up_examples_keep_the_format_and_nothing_else():
    real = ["08712-300220", "07123456789", "http://win.biz/a1", "ann@mail.org", "@ann_b", "AB12cd", "great"]
    made = [made_up(word, number) for number, word in enumerate(real, 1)]
    formats = [r"08\d{3}-\d{6}", r"07\d{9}", r"http://example\.com/\d", r"name\d@example\.com", r"@example\d"]
    formats += [r"[A-Z]{2}\d\d[a-z]{2}", "great"]
    assert all(map(re.fullmatch, formats, made))
    assert set(made) & set(real) == {"great"}
    assert made_up("08999-111111", 1) == made[0]


def test_a_word_is_hidden_unless_five_different_texts_hold_it():
    redactor = Redactor([*(f"soup {number}" for number in range(5)), *["Miller soup"] * 9, "bread"])
    assert redactor("soup, Miller, bread, unseen") == "soup, …, …, unseen"
    assert redactor.words({"soup": 14, "miller": 9}) == {"soup": 14}
