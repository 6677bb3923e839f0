import math
from dataclasses import dataclass

import pytest

from store.errors import ExplainerError
from store.extras import ExtrasFile
from store.measures import Measure, MeasureRow, reader


@dataclass(frozen=True)
class Point:
    x: float
    label: str | None = None


@dataclass(frozen=True)
class Curve:
    points: dict[int, list[Point]]
    span: tuple[int, int]


CURVE = Measure("curve", reader(Curve))
POINT = Measure("point", reader(Point))


@pytest.fixture
def extras(tmp_path):
    return ExtrasFile(tmp_path)


def test_a_value_comes_back_with_its_nested_types_and_only_for_its_class(extras):
    curve = Curve({3: [Point(0.1, "ünï"), Point(math.inf)]}, (1, 2))
    extras.write(CURVE.of_class(1).holding(curve))
    assert extras.read(CURVE.of_class(1)) == curve
    assert [extras.read(CURVE), extras.read(CURVE.of_class(0))] == [None, None]


def test_keyed_values_are_listed_oldest_first_and_none_takes_one_away(extras):
    for key, x in (("b", 1), ("a", 2), ("c", 3)):
        extras.write(POINT.keyed(key).holding(Point(x)))
    extras.write(POINT.holding(Point(4)), Measure("points", reader(int)).keyed("a").holding(5))
    assert extras.read_all(POINT) == [Point(1), Point(2), Point(3)]
    extras.write(POINT.keyed("a").holding(None))
    assert extras.read_all(POINT) == [Point(1), Point(3)]


def test_a_kind_may_bring_its_own_conversions(extras):
    words = Measure("words", frozenset, sorted)
    assert words.holding(frozenset("ba")).value == '["a", "b"]'
    extras.write(words.holding(frozenset("ba")))
    assert extras.read(words) == frozenset("ab")


@pytest.mark.parametrize("stored", ['{"x": "far"}', "{}", "[1]"])
def test_a_value_of_another_form_is_refused_by_name(extras, stored):
    extras.write(MeasureRow(POINT.name, POINT.class_id, stored))
    with pytest.raises(ExplainerError, match="stores its 'point' in a form"):
        extras.read(POINT)
