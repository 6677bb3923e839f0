import pandas as pd
import pytest

from tests import tiny


def test_each_class_is_led_by_its_planted_words(finished, cli):
    rows = cli("classes", finished.folder, "--top", 2, "--json").json
    assert [(row["class"], row["texts"], row["remark"]) for row in rows] == [
        ("NEGATIVE", 200, ""),
        ("POSITIVE", 200, ""),
    ]
    for row in rows:
        ranking = finished.concepts(row["class"])
        assert [concept["id"] for concept in row["leading"]] == list(ranking["id"][:2])
        assert row["leading"][0]["name"].split(", ")[0] in tiny.PLANTED[row["class"]]
        assert row["concepts"] == len(ranking)
        assert row["recall"] == pytest.approx(1, abs=0.1)


def test_a_class_with_too_few_words_or_no_texts_says_so(planted_three, tmp_path, cli):
    rare = pd.DataFrame({"text": [f"the film was {word}" for word in tiny.PLANTED["NEUTRAL"]], "label": "NEUTRAL"})
    texts = tiny.corpus(200)
    pd.concat([texts[texts["label"] == "POSITIVE"], rare]).to_csv(tmp_path / "few.csv", index=False)
    assert (
        "(too few words for a concept: "
        in cli("run", "--model", planted_three.model, "--data", tmp_path / "few.csv").out
    )
    absent, _, few = cli("classes", "few", "--json").json
    assert (absent["remark"], absent["recall"], absent["leading"]) == ("no texts in this run", None, [])
    assert (few["texts"], few["concepts"]) == (4, 0)
