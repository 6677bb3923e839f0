"""Headlines that sum up a table must agree with its rows."""

from types import SimpleNamespace

import pandas as pd

from explainer.display import comparison, word_effects


def test_a_clear_word_is_named_though_an_unclear_one_has_the_larger_effect():
    shared = {"warning": "", "flipped": 0.2, "random_flipped": 0.0}
    words = pd.DataFrame({"word": ["wide", "narrow"], "effect": [0.5, 0.45], "low": [-0.1, 0.3], **shared})
    assert "“narrow” pushes most clearly" in word_effects.headline(words, "spam")
    assert word_effects.headline(words.assign(low=-0.1), "spam").startswith("No word pushes clearly")


def test_a_suspect_that_fell_but_has_a_new_member_counts_once():
    row = {"change": "fell", "new": True, "suspect_before": True, "suspect_after": True}
    findings = pd.DataFrame([row | {"flipped_before": 0.5, "flipped_after": 0.3}])
    headline = comparison.findings_headline(SimpleNamespace(findings=findings))
    assert "1 new, and 0 weaker or gone" in headline
    assert headline.endswith("changed: 0.")
