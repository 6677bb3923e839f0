"""The smallest deletion, similar texts and a text's own words, on a model whose every answer is known."""

import pytest

from explainer.display import prediction


@pytest.mark.parametrize(
    ("text", "deleted"),
    [
        ("The soup was great today", {"great"}),
        ("We saw the great film and a lovely room today", {"great", "lovely"}),
        ("Great and lovely and superb: we saw the film, the plot and the actor", {"Great", "lovely", "superb"}),
        ("The awful, nasty soup was great", {"awful"}),
    ],
)
def test_the_smallest_deletion_changes_the_answer_and_has_no_word_to_spare(flawed_run, text, deleted):
    explained = flawed_run.explain_text(text)
    edit = explained.smallest_edit
    assert set(edit.words) == deleted == {text[start:end] for start, end in edit.places}
    assert edit.predicted == flawed_run.explain_text(edit.text).predicted != explained.predicted


def test_it_says_so_when_no_word_explains_the_answer(flawed_run):
    explained = flawed_run.explain_text("We saw the film today")
    assert explained.smallest_edit is None
    assert prediction.smallest_edit(explained).startswith("No word explains this answer")


def test_similar_texts_are_others_of_the_run_with_their_labels(flawed_run):
    texts = flawed_run.results.texts
    similar = flawed_run.explain_text(f"{texts.read[1].upper()} ").similar
    assert similar.iloc[0][["row", "text", "label"]].tolist() == [1, texts.read[1], "POSITIVE"]
    assert similar["similarity"][0] == pytest.approx(1, abs=1e-3) and similar["similarity"].is_monotonic_decreasing
    assert texts.read[1] not in flawed_run.explain_text(texts.read[1]).similar["text"].tolist()


def test_a_word_goes_by_its_own_name_and_not_by_that_of_a_concept_that_lacks_it(flawed_run, monkeypatch):
    concepts = flawed_run.results.concepts
    soup = next(concept_id for concept_id, words in concepts.table["words"].items() if "soup" in words)
    monkeypatch.setattr(
        concepts, "in_text", lambda text, places, *_: [(tuple(place), soup) for place in places.tolist()]
    )
    stranger, member = (flawed_run.explain_text(word).concepts.iloc[0] for word in ("BernieBro", "Soup"))
    assert (stranger["name"], stranger["concept"], stranger["id"]) == ("berniebro", None, soup)
    assert (member["name"], member["concept"]) == ("soup", concepts.table["name"][soup])
