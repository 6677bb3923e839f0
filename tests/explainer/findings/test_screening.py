from explainer.core.progress import silent
from explainer.findings.search import search


def test_concepts_are_screened_on_the_same_texts_whatever_a_first_look_had(run, monkeypatch):
    chosen = []
    for texts in (3, 10_000):
        monkeypatch.setattr("explainer.findings.screening.FIRST_TEXTS", texts)
        chosen.append(search(run.results, run.model, 1500, silent)[1][0].text_ids)
    assert chosen[0] == chosen[1]
