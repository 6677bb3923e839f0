"""`help()` explains every argument of what is public."""

import inspect
import re

import pytest

import explainer

FUNCTIONS = [name for name in explainer.__all__ if inspect.isfunction(getattr(explainer, name))]
METHODS = [name for name, one in vars(explainer.Run).items() if inspect.isfunction(one) and not name.startswith("_")]


def unexplained(function, shared=""):
    """The arguments that have no line of the form `name: meaning`."""
    assert function.__doc__
    explained = re.findall(r"^\s*\*{0,2}(\w+): \S", f"{function.__doc__}\n{shared}", re.MULTILINE)
    return set(inspect.signature(function).parameters) - {"self", *explained}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_explains_each_argument(name):
    assert unexplained(getattr(explainer, name)) == set()


@pytest.mark.parametrize("name", METHODS)
def test_a_method_or_its_class_explains_each_argument(name):
    assert unexplained(getattr(explainer.Run, name), explainer.Run.__doc__) == set()
