import pytest

from tests.explainer.model.own_answers import SHORT


@pytest.fixture
def run_of(explain):
    return lambda model, texts=SHORT, **options: explain(model, texts, **{"layer": 1, "clusters": 2} | options)
