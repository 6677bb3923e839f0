import csv
import io
import json
import os

import pandas as pd

from explainer.display import exports
from explainer.jobs import uploads
from tests import tiny


def test_json_is_exact_and_csv_defuses_formulas():
    texts = ["=1+1", "+x", "-x", "@x", " =x", "\tx", 'a=b, "c"\nd', "😀"]
    table = pd.DataFrame({"=name": texts, "effect": -1.5, "words": [{"=a": 1}] * 8})
    assert json.loads(exports.to_json(table)) == table.to_dict("records")
    header, *rows = csv.reader(io.StringIO(exports.to_csv(table).decode("utf-8-sig"), newline=""))
    assert header[0] == "'=name"
    assert [row[0] for row in rows] == [f"'{text}" for text in texts[:6]] + texts[6:]
    assert rows[0][1:] == ["-1.5", '{"=a": 1}']


def test_texts_by_concepts_joins_back_by_row_and_by_id(explain, planted, tmp_path):
    frame = tiny.corpus(200).assign(ticket=[f"00{number}" for number in range(200)])
    frame.to_csv(tmp_path / "a.csv", index=False)
    run = explain(planted.model, tmp_path / "a.csv", id_column="ticket", max_texts=150)
    table = exports.texts_by_concepts(run.results)
    assert len(table) == 150
    assert (
        table["text"].tolist()
        == frame["text"][table["row"] - 2].tolist()
        == frame.set_index("ticket")["text"][table["id"]].tolist()
    )

    best = run.concepts("POSITIVE").iloc[0]
    holders = table[table[f"{best['id']}: {best['name']} (POSITIVE)"] > 0]
    assert set(holders["row"]) > set(run.occurrences(best["id"])["row"])
    assert holders["text"].str.lower().str.contains("|".join(tiny.PLANTED["POSITIVE"])).all()
    occurrences = exports.occurrences_table(run.results)
    assert [row.text[row.start : row.end].lower() for row in occurrences.itertuples()] == occurrences["word"].tolist()
    assert exports.texts_table(run.results)["prediction"].tolist() == frame["label"][table["row"] - 2].tolist()


def test_a_name_and_a_note_show_everywhere(run, cli):
    first = run.concepts("POSITIVE").iloc[0]
    run.results.extras.annotate(first["id"], "praise'; --", "checked")
    assert run.concepts("POSITIVE").iloc[0][["name", "note"]].tolist() == ["praise'; --", "checked"]
    assert cli("concepts", "tiny", "--class", "positive", "--json").json[0]["name"] == "praise'; --"
    run.results.extras.annotate(first["id"], "", "")
    assert run.concepts("POSITIVE")["name"][0] == first["name"]


def test_uploads_stay_in_the_workspace_and_old_ones_go(home):
    old, new = uploads.save_upload("../../a.csv", b"old"), uploads.save_upload("b.csv", b"new")
    assert old.resolve().parents[1] == home / "uploads"
    os.utime(old.parent, (0, 0))
    uploads.prune_uploads()
    assert (old.exists(), new.read_bytes()) == (False, b"new")
