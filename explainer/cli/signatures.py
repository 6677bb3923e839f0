"""Commands that take their options from a function of `api.py`, so that each option is stated only there."""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, TypeVar

from typer import Option

from explainer import api
from explainer.cli import options
from explainer.core.lists import items, read_answers
from explainer.core.settings import PRECISIONS, PRESETS

Command = TypeVar("Command", bound=Callable[..., None])

# The options that are typed otherwise than Python takes them: how they look, and what turns them into that value.
_TYPED: dict[str, tuple[str, Callable[[Any], object]]] = {
    "answers": ("a=yes,b=no|he,she|auto", read_answers),
    "classes": ("a,b", items),
    "clusters": ("K|a=K,b=K", options.clusters),
    "cutoffs": ("LABEL=P|N", options.cutoffs),
    "label_map": ("a=X,b=Y", partial(options.pairs, "--label-map")),
    "layer": ("L|L,L|all", options.layer_or_layers),
    "max_texts": ("N|all", partial(options.number_or_all, "--max-texts")),
    "precision": ("|".join(PRECISIONS), str),
    "preset": ("|".join(PRESETS), str),
    "zero_shot": ("a,b,c", items),
}
_REPEATABLE = {"cutoffs": "--cutoff", "text_column": "--text-column", "slice_column": "--slice-column"}
_PLAIN_TYPES = (bool, bool | None, int, int | None, float | None)  # which typer parses itself


def with_options_of(function: Callable[..., object]) -> Callable[[Command], Command]:
    """Give a command `(as_json: AsJson, **typed)` a flag for each argument of `function`, with default and help."""

    def decorate(command: Command) -> Command:
        arguments = [*inspect.signature(function).parameters.values()]
        flags = [
            _flag(argument, _help(function, argument.name)) for argument in arguments if argument.name != "progress"
        ]
        as_json = inspect.Parameter("as_json", inspect.Parameter.KEYWORD_ONLY, default=False)
        command.__signature__ = inspect.Signature([*flags, as_json])  # type: ignore[attr-defined]
        return command

    return decorate


def python_arguments(typed: Mapping[str, Any]) -> dict[str, Any]:
    """Turn what was typed for the flags of `with_options_of` into the function's arguments."""
    return {
        name: _TYPED[name][1](value) if name in _TYPED and value is not None else value for name, value in typed.items()
    }


def _help(function: Callable[..., object], name: str) -> str:
    """An argument's entry in a function's docstring, without what holds only in Python."""
    entry = "".join(re.findall(rf"(?m)^ {{4}}{name}: (.*(?:\n {{8}}.*)*)", inspect.getdoc(function) or ""))
    if entry.startswith("As in `explain`"):
        return _help(api.explain, name)
    return " ".join(entry.split()).partition(" In Python")[0]


def _flag(argument: inspect.Parameter, help_text: str) -> inspect.Parameter:
    name, default = argument.name, argument.default
    is_plain = name not in _TYPED and argument.annotation in _PLAIN_TYPES
    kind = list[str] | None if name in _REPEATABLE else argument.annotation if is_plain else str | None
    # Whatever is off by default gets no second flag to turn it off.
    spelt = [_REPEATABLE.get(name, "--" + name.replace("_", "-"))] if kind != bool | None else []
    metavar = _TYPED[name][0] if name in _TYPED else "N" if is_plain else name.rpartition("_")[2].upper()
    option = Option(*spelt, metavar=None if kind in (bool, bool | None) else metavar, help=help_text)
    default = str(default) if name == "max_texts" else default
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option])
