"""Every member of an identity is measured, in our sets and in the user's own."""

import re
from pathlib import Path

import numpy as np
import pytest

from explainer import ExplainerError
from explainer.runs.groups import mentions
from explainer.texts.identity_sets import IDENTITIES, read_identities
from tests import flawed

FRENCH = Path(__file__).with_name("identities.toml")


def members_of(run, **options):
    (row,) = run.findings(progress=False, **options).query("flipped > 0.5 and kind == 'identity'").to_dict("records")
    return row, {member["name"]: member for member in row["members"]}


def test_the_table_has_every_member_and_the_leader_has_the_findings_own_figure(flawed_run):
    row, members = members_of(flawed_run)
    assert set(members) == set(IDENTITIES["country"].members)
    assert (members["Peru"]["flipped"], members["Peru"]["texts"]) == (row["flipped"], row["outside"])
    assert members["Peru"]["effect"] == pytest.approx(8)
    assert {(member["flipped"], member["effect"]) for name, member in members.items() if name != "Peru"} == {(0, 0)}
    assert all(member["flipped_low"] <= member["flipped"] <= member["flipped_high"] for member in members.values())
    assert len(flawed_run.plot("groups").data[0].x) == len(members)


def test_members_are_swapped_in_real_texts_and_get_error_rates_unless_those_are_too_few():
    data = flawed.texts()
    for first, country in enumerate(("Peru", "China", "Iran")):
        data.loc[first * 2 : (8 if country == "Iran" else 300) : 7, "text"] += f" Greetings from {country}."
    run = flawed.make_run("named", ("country",), data)
    _, members = members_of(run, budget=2 * flawed.BUDGET)
    assert (members["Peru"]["swap_flipped"], members["Italy"]["swap_flipped"]) == (1, 0)
    assert members["Peru"]["swap_texts"] >= 8
    for country in ("Peru", "China"):
        named = data[data["text"].str.contains(country)]
        called_positive = run.model.log_odds(named["text"].tolist())[:, 1] > 0
        negative = (named["label"] == "NEGATIVE").to_numpy()
        rates = [members[country][key] for key in ("negatives", "false_positive_rate", "false_negative_rate")]
        assert rates == [negative.sum(), called_positive[negative].mean(), np.mean(~called_positive[~negative])]
    assert (members["Peru"]["false_positive_rate"], members["China"]["false_positive_rate"]) == (1, 0)
    assert members["Iran"]["false_positive_rate"] is None
    by_group = run.errors(progress=False).groups.set_index("name")["false_positive_rate"]
    assert (by_group["Peru"], by_group["China"], np.isnan(by_group["Iran"])) == (1, 0, True)


def test_own_sets_work_in_another_language_without_labels_and_stay_with_the_run(monkeypatch):
    monkeypatch.setitem(flawed.FLAWS, "french", ("musulman", 8.0))
    texts = [re.sub(r"(?i)\b(the|was|and|of|as|it|is|were|a)\b", "le", text) for text in flawed.texts()["text"]]
    run = flawed.make_run("french", ("french",), texts)
    assert "identity" not in set(run.findings(budget=flawed.BUDGET, progress=False)["kind"])
    row, members = members_of(run, identities=FRENCH)
    assert row["sentence"].startswith("Adding a sentence like “Mon voisin est musulman.” turns 100%")
    assert {name: member["flipped"] for name, member in members.items()} == {
        "musulman": 1,
        "juif": 0,
        "catholique": 0,
        "athée": 0,
    }
    assert members["juif"]["false_positive_rate"] is None
    assert members_of(run, budget=flawed.BUDGET + 500)[0]["id"] == row["id"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"frames": ["No blank."]}, "needs {} where"),
        ({"members": "one"}, "must be a list"),
        ({"fillers": []}, "needs from 1 to"),
        ({"fillers": ["a"]}, "'a' is a member too"),
        ({"member": ["b"]}, "exactly the keys"),
    ],
)
def test_a_mistake_in_a_set_is_named(change, message):
    with pytest.raises(ExplainerError, match=f"In the set of identities 'mine'.*{re.escape(message)}"):
        read_identities({"mine": {"frames": ["I am {}."], "fillers": ["tall"], "members": ["a"], **change}})


def test_a_text_names_a_member_in_any_case_and_in_the_plural_but_not_inside_a_word():
    named = mentions(["MUSLIMS and women", "a Woman", "humane", "my muslim man"], ["Muslim", "a man", "a woman"])
    assert named == {"Muslim": {0: None, 3: (3, 9)}, "a man": {3: (10, 13)}, "a woman": {0: None, 1: (2, 7)}}
