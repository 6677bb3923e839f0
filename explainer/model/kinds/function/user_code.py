"""A user's function, from `file.py:function` or from an object."""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from importlib import invalidate_caches
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from explainer.core.errors import ExplainerError, first_line, suggestion
from explainer.core.progress import waiting_for
from explainer.core.seeds import digest
from explainer.core.settings import NO_CODE_VARIABLE
from explainer.model.source import ModelSource, NeedsOwnCode, NotFound

_model_folders: list[str] = []  # on sys.path, the latest first
_neighbours: set[str] = set()  # the modules that models' files have imported from their own folders


def as_function(given: Any) -> Callable[..., Any] | None:
    """The callable that answers for an object: its `predict_proba`, itself, or its `predict`. None if it has none."""
    return next(filter(callable, (getattr(given, "predict_proba", None), given, getattr(given, "predict", None))), None)


def load_function(source: ModelSource, file: str, name: str) -> tuple[Callable[..., Any], ModelSource]:
    """Run a Python file, and return its function `name` with a source that holds the file's absolute path.

    The file may import its neighbours. They are read afresh, so that it never gets those of another model.
    """
    if NO_CODE_VARIABLE in os.environ or not (source.named_by_user or source.trust_remote_code):
        raise NeedsOwnCode.of_function(source.location)
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise NotFound(f"Cannot load the function {name!r}: there is no file {path}. Check the path.")
    spec: Any = spec_from_file_location(f"model_{digest(str(path))}", path)
    module = sys.modules[spec.name] = module_from_spec(spec)
    _make_importable(path.parent)
    known_packages = set(sys.modules)
    try:
        with waiting_for(f"{path} to load"):
            # From the source, since Python takes a file that was edited within the same second for its cached self.
            exec(compile(code := path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise ExplainerError(
            f"Cannot load {path}: it failed with {type(error).__name__}: {first_line(error)[:200]}. Mend the file."
        ) from error
    finally:
        neighbours = _imported_from(path.parent, known_packages)
        _neighbours.update(neighbours)
    try:
        function = as_function(reduce(getattr, name.split("."), module))
    except AttributeError:
        function = None
    if function is None:
        raise ExplainerError(
            f"{path} has no function {name!r}.{suggestion(name, vars(module).keys() - {name})} Name one that takes a "
            "list of texts, and returns their probabilities."
        )
    task = replace(
        source.task,
        code_digest=digest(code.hex(), *(neighbours[name].read_bytes().hex() for name in sorted(neighbours))),
    )
    return function, replace(source, location=f"{path}:{name}", task=task)


def _make_importable(folder: Path) -> None:
    """Forget earlier models' neighbours, and put a folder on sys.path: behind the libraries, before other models'."""
    while _neighbours:
        sys.modules.pop(_neighbours.pop(), None)
    if str(folder) in _model_folders or str(folder) not in sys.path:
        _model_folders[:] = dict.fromkeys([str(folder), *_model_folders])
        sys.path[:] = [entry for entry in sys.path if entry not in _model_folders] + _model_folders
    invalidate_caches()


def _imported_from(folder: Path, known_packages: set[str]) -> dict[str, Path]:
    """By name, the files of the imported modules and packages that lie directly in a folder, and are not known."""
    files = {}
    for name, module in list(sys.modules.items()):
        package, file = name.partition(".")[0], Path(getattr(module, "__dict__", {}).get("__file__") or "")
        if package not in known_packages and (
            file == folder / f"{package}.py" or file.is_relative_to(folder / package)
        ):
            files[name] = file
    return files
