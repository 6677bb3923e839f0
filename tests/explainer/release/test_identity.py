"""What the first release stored is still known by its key, and whatever changes a result changes that key."""

import json
import shutil
import sys
from dataclasses import dataclass, fields, replace
from pathlib import Path

import duckdb
import pytest

import explainer
from explainer.audit import error_analysis
from explainer.causal.ablation import design_ablation
from explainer.causal.injection import design_injection
from explainer.causal.trials import Arm, Trials
from explainer.core.settings import Settings
from explainer.reproduction import study
from explainer.runs import metadata
from explainer.runs.ranking import rank
from explainer.training import recipe


@dataclass(frozen=True)
class LaterSettings(Settings):
    novelty: int = 7


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path / "stored")
    return explainer.open_run(tmp_path / "stored").results


def test_a_stored_run_keeps_its_key(stored):
    assert stored.meta.key == stored.file.meta["key"]


def test_every_stored_arm_keeps_its_id(stored):
    with duckdb.connect(stored.extras.path, read_only=True) as connection:
        rows = connection.sql("SELECT arm_id, definition FROM arms").fetchall()
    kinds = {"ablation", "injection", "repair"}  # the other tests' answers are found by their text and edit
    definitions = {arm_id: parsed for arm_id, definition in rows if (parsed := json.loads(definition))["test"] in kinds}
    assert {definition["test"] for definition in definitions.values()} == kinds
    assert [Arm(definition, None).id for definition in definitions.values()] == list(definitions)


def test_a_new_setting_changes_the_key_only_away_from_its_default(stored, monkeypatch):
    def key(**new):
        return replace(stored.meta, settings=LaterSettings(**vars(stored.settings), **new)).key

    with pytest.raises(TypeError, match="novelty"):
        key()
    identity = metadata.RUN_IDENTITY
    monkeypatch.setattr(metadata, "RUN_IDENTITY", replace(identity, unless={**identity.unless, "novelty": 7}))
    assert key() == stored.file.meta["key"]
    assert len({key(), key(novelty=8), key(novelty=9)}) == 3


@pytest.mark.parametrize(
    ("kind", "identity"),
    [(Settings, metadata.RUN_IDENTITY), (recipe.Recipe, recipe.IDENTITY), (study.Plan, study._IDENTITY)],
)
def test_every_field_is_stated_in_its_identity_once(kind, identity):
    assert sorted([*identity.always, *identity.unless, *identity.never]) == sorted(one.name for one in fields(kind))


def every_arm(results):
    """By name: an arm of each kind, and some texts that it can edit."""
    ranking = rank(results, 1)
    holdings = results.concepts.holdings(concept_id := ranking.table.index[0])
    places = dict(list(holdings.items())[: error_analysis.FEWEST_ERRORS])  # so few that each gets all the draws
    repair, random_repair = error_analysis._removal_and_control(results, concept_id, (1, 0), places)
    arms = {"repair": (repair, list(places)), "random repair": (random_repair, list(places))}
    for design in (design_ablation(results, ranking, top=1), design_injection(results, ranking, words=1)):
        arms |= {f"{one.name} {design.kind}": (one.arm, design.text_ids) for one in design.conditions}
    return {name: (arm, texts[:4]) for name, (arm, texts) in arms.items()}


def test_a_changed_number_of_draws_gives_new_ids_to_just_the_arms_that_it_shapes(run, monkeypatch):
    constant, shaped = "RANDOM_DRAWS", {"random repair", "random ablation", "random injection"}
    old = every_arm(run.results)
    old_edits = {name: [arm.edits(one) for one in texts] for name, (arm, texts) in old.items()}
    list(Trials(run.results, run.model, [arm for arm, _ in old.values()]).run([list(old.values())]))

    for name, module in list(sys.modules.items()):
        if name.startswith("explainer.") and constant in vars(module):
            monkeypatch.setattr(module, constant, 4)
    new = every_arm(run.results)
    kept = Trials(run.results, run.model, [arm for arm, _ in new.values()])

    assert {
        name for name, (arm, texts) in new.items() if [arm.edits(one) for one in texts] != old_edits[name]
    } == shaped
    assert {name for name, (arm, _) in new.items() if arm.id != old[name][0].id} == shaped
    assert {name for name, (arm, _) in new.items() if not kept[arm]} == shaped
