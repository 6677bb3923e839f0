import io
import sys

import numpy as np
import pytest

import explainer
from explainer.audit import prediction
from explainer.display.prediction import headline, pieces
from explainer.texts.edits import Edit
from tests import reference, tiny

TEXT = "We saw a superb film today, and the soup was lovely."


def log_odds(run, texts):
    return reference.log_odds(reference.load(run.results.meta.model.source), texts)


def test_each_effect_is_what_the_model_says_without_those_words(run):
    found = run.explain_text(TEXT)
    assert (found.predicted, found.class_name) == (["POSITIVE"], "POSITIVE")
    assert found.log_odds == pytest.approx(log_odds(run, [TEXT])[0, 1], abs=1e-4)
    for row in found.concepts.itertuples():
        assert [TEXT[start:end] for start, end in row.places] == row.words
        without = "".join(c for at, c in enumerate(TEXT) if not any(start <= at < end for start, end in row.places))
        assert row.removal_effect == pytest.approx(log_odds(run, [without])[0, 1] - found.log_odds, abs=1e-3)
    assert set(found.concepts["words"][0]) <= {"superb", "lovely"}
    assert found.concepts["removal_effect"][0] < 0


def test_the_other_class_has_the_same_concepts_and_the_opposite_effects(run):
    given, other = run.explain_text(TEXT), run.explain_text(TEXT, class_name="negative")
    assert other.concepts["id"].tolist() == given.concepts["id"].tolist()
    np.testing.assert_allclose(other.concepts["removal_effect"], -given.concepts["removal_effect"], atol=1e-5)
    assert "It leans most on" in headline(given)
    assert "What speaks most against NEGATIVE is" in headline(other)


def test_a_mistyped_class_or_concept_gets_the_nearest_name(run):
    run.add_concept("praise", words=["superb"], progress=False)
    with pytest.raises(explainer.ExplainerError, match="Did you mean 'POSITIVE'"):
        run.explain_text(TEXT, class_name="postive")
    with pytest.raises(explainer.ExplainerError, match="Did you mean 'praise'"):
        run.erase(["prase"])


def test_nothing_is_fitted_or_stored(run, monkeypatch):
    for name, module in list(sys.modules.items()):
        for fitting in {"svm_normal", "link"} & vars(module).keys() if name.startswith("explainer.") else ():
            monkeypatch.setattr(module, fitting, None)
    before = {path.name: path.read_bytes() for path in run.folder.iterdir()}
    assert run.explain_text(TEXT).concepts["id"].notna().any()
    assert {path.name: path.read_bytes() for path in run.folder.iterdir()} == before


def test_a_new_text_is_read_and_edited_with_the_stored_concepts(finished):
    results = finished.results
    text_id = np.flatnonzero(results.texts.held_out & results.texts.labels[:, 1])[0]
    text = prediction.read_text(results, finished.model, results.texts.read[text_id])
    places, concepts = zip(*text.concepts(results, [1]), strict=True)
    assert list(concepts) == results.concepts.of_held_out_words(1)[results.words.text_of == text_id].tolist()
    assert text.log_odds == pytest.approx(log_odds(finished, [text.read])[0], abs=1e-3)

    held, other = max(concepts), finished.concepts("NEGATIVE").iloc[0]
    assert held in results.concepts.table.index
    edit = prediction.concept_edit(results, text, 1, [held], [other["id"]])
    assert edit.deleted == tuple(place for place, one in zip(places, concepts, strict=True) if one == held)
    assert [word for _, word in edit.inserted] == [next(iter(other["words"]))]
    wordless = prediction.read_text(results, finished.model, "the")
    assert prediction.concept_edit(results, wordless, 1, [held], []) == Edit()


def test_a_stored_text_gets_the_same_concepts_without_the_model(run):
    stored = prediction.stored_text(run.results, 1, None)
    fresh = run.explain_text(stored.text)
    assert sorted(stored.concepts["places"]) == sorted(fresh.concepts["places"])
    assert stored.concepts["removal_effect"].isna().all()


@pytest.mark.parametrize("text", ["the of and", "[SEP] <s> =1+1 😀 Café", "film " * 200, "好电影", "a\x00b \udcff"])
def test_the_pieces_are_the_text_as_far_as_it_was_read(run, text):
    found = run.explain_text(text)
    assert "".join(piece for piece, _ in pieces(found)) == found.text[: found.read_to]
    assert (found.read_to < len(text)) == (len(text) > 10 * tiny.MAX_TOKENS)
    assert headline(found).startswith("The model calls this text")


def test_the_users_own_concept_takes_its_words_even_stop_words(run):
    own = run.add_concept("little", words=["the", "and"], progress=False)
    assert run.explain_text(TEXT).concepts.set_index("id")["words"][own] == ["and", "the"]


@pytest.mark.parametrize("text", ["", "  ", None])
def test_an_empty_text_is_refused(run, text):
    with pytest.raises(explainer.ExplainerError, match="Give a text"):
        run.explain_text(text)


def test_the_command_reads_an_argument_or_standard_input(cli, run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{TEXT}\n"))
    printed = cli("text", "tiny", "-", "--json").json
    assert printed == cli("text", "tiny", TEXT, "--json").json
    assert [row["removal_effect"] for row in printed["concepts"]] == run.explain_text(TEXT).concepts[
        "removal_effect"
    ].tolist()
    assert "The model calls this text POSITIVE" in cli("text", "tiny", TEXT).out
