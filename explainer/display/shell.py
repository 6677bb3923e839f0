"""Commands that a user can paste into a shell."""

import re
import shlex
import sys
from collections.abc import Mapping

CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def command_line(command: str, *arguments: str, options: Mapping[str, object] | None = None) -> str:
    """Write `explainer COMMAND …` for pasting into a shell. A list repeats its option, and None leaves it out."""
    flags = []
    for option, given in (options or {}).items():
        for value in given if isinstance(given, list | tuple) else [given]:
            if isinstance(value, bool):
                flags.append(f"--{'' if value else 'no-'}{option}")
            elif value is not None:
                flags.append(f"--{option}{'=' if str(value).startswith('-') else ' '}{_quoted(str(value))}")
    quoted = [_quoted(argument) for argument in arguments]
    if any(argument.startswith("-") for argument in arguments):
        return " ".join(["explainer", command, *flags, "--", *quoted])
    return " ".join(["explainer", command, *quoted, *flags])


def _quoted(word: str) -> str:
    """Quote one word for this platform's shell."""
    if sys.platform == "win32":  # cmd.exe knows no single quotes
        return word if re.fullmatch(r"[\w.:/\\-]+", word) else '"' + word.replace('"', '""') + '"'
    if CONTROL_CHARACTER.search(word):  # these are printed as escapes, which a shell reads only within $'…'
        escaped = word.replace("\\", "\\\\").replace("'", "\\'")
        return (
            "$'"
            + CONTROL_CHARACTER.sub(lambda match: "".join(f"\\{byte:03o}" for byte in match[0].encode()), escaped)
            + "'"
        )
    return shlex.quote(word)
