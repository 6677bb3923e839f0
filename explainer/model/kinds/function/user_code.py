"""A user's function, from `file.py:function` or from an object."""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from explainer.core.errors import ExplainerError, first_line, suggestion
from explainer.core.progress import waiting_for
from explainer.core.seeds import digest
from explainer.core.settings import NO_CODE_VARIABLE
from explainer.model.source import ModelSource, NeedsOwnCode, NotFound


def as_function(given: Any) -> Callable[..., Any] | None:
    """The callable that answers for an object: its `predict_proba`, itself, or its `predict`. None if it has none."""
    return next(filter(callable, (getattr(given, "predict_proba", None), given, getattr(given, "predict", None))), None)


def load_function(source: ModelSource, file: str, name: str) -> tuple[Callable[..., Any], ModelSource]:
    """Run a Python file, and return its function `name` with a source that holds the file's absolute path.

    The file may import its neighbours, as a script does.
    """
    if NO_CODE_VARIABLE in os.environ or not (source.named_by_user or source.trust_remote_code):
        raise NeedsOwnCode.of_function(source.location)
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise NotFound(f"Cannot load the function {name!r}: there is no file {path}. Check the path.")
    spec: Any = spec_from_file_location(f"model_{digest(str(path))}", path)
    module = sys.modules[spec.name] = module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        with waiting_for(f"{path} to load"):
            # From the source, since Python takes a file that was edited within the same second for its cached self.
            exec(compile(code := path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise ExplainerError(
            f"Cannot load {path}: it failed with {type(error).__name__}: {first_line(error)[:200]}. Mend the file."
        ) from error
    try:
        function = as_function(reduce(getattr, name.split("."), module))
    except AttributeError:
        function = None
    if function is None:
        raise ExplainerError(
            f"{path} has no function {name!r}.{suggestion(name, vars(module).keys() - {name})} Name one that takes a "
            "list of texts, and returns their probabilities."
        )
    task = replace(source.task, code_digest=digest(code.hex()))
    return function, replace(source, location=f"{path}:{name}", task=task)
