"""Files in which users write settings, such as rules: TOML or JSON."""

import json
import tomllib
from pathlib import Path
from typing import Any

from explainer.core.errors import ExplainerError, first_line


def read_config(path: Path, what: str, example: str) -> Any:
    """A file's decoded content. `what` names that in an error, and `example` shows how it is written."""
    try:
        content = path.expanduser().read_bytes()
        text = content.decode(json.detect_encoding(content))
        return json.loads(text) if "".join(text.split()).startswith(("{", "[{", "[]")) else tomllib.loads(text)
    except OSError as error:
        raise ExplainerError(f"Cannot read the {what} in {path}: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise ExplainerError(f"{path} is neither TOML nor JSON in UTF-8: {first_line(error)}. {example}") from error
