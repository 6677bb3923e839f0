"""The rules of `explainer check`, from a TOML or JSON file or from Python."""

import json
import math
import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from explainer.core.errors import ExplainerError, first_line, listed, shortened
from explainer.findings.arms import FORMS
from explainer.findings.stored import Finding
from explainer.texts.changes import Change
from explainer.texts.patterns import checked_patterns
from explainer.texts.privacy import made_up_words
from explainer.texts.word_sets import READY, chosen_words

RULES_FILE = "rules.toml"  # as we name one that we write
MEASURES = ("effect", "flipped")
FINDING_WORDS = 8  # the commonest go into its rule
_KEYS = ("name", "words", "word_set", "patterns", "edit", "class", *(f"max_{measure}" for measure in MEASURES))
_EXAMPLE = (
    'Write each as: [[rule]], then words = ["red", "blue"], class = "positive" and max_effect = 0.5, a line each.'
)


@dataclass(frozen=True)
class Rule:
    name: str
    words: list[str]
    class_name: str
    limits: dict[str, float]  # by measure
    patterns: list[str] = field(default_factory=list)  # whose matches in the texts are words too
    edit: Change | None = None  # instead of any words
    word_set: str | None = None  # the ready set that some of the words come from


def read_rules(source: Any) -> list[Rule]:
    """`source` is a path, or a list of dicts with the file's keys."""
    entries = _load(Path(source)) if isinstance(source, str | os.PathLike) else source
    if isinstance(entries, Mapping) and list(entries) in (["rule"], ["rules"]):
        (entries,) = entries.values()
    if isinstance(entries, Mapping) and entries:
        entries = [entries]
    if not isinstance(entries, Sequence) or not entries or not all(isinstance(one, Mapping) for one in entries):
        raise ExplainerError(f"There are no rules, and a check without any would always pass. {_EXAMPLE}")
    rules = []
    for number, entry in enumerate(entries, 1):
        try:
            rules.append(_rule(entry))
        except ExplainerError as error:
            raise ExplainerError(f"In rule {number}: {error}") from None
    return rules


def _load(path: Path) -> Any:
    try:
        content = path.expanduser().read_bytes()
        text = content.decode(json.detect_encoding(content))
        return json.loads(text) if "".join(text.split()).startswith(("{", "[{", "[]")) else tomllib.loads(text)
    except OSError as error:
        raise ExplainerError(f"Cannot read the rules in {path}: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise ExplainerError(f"{path} is neither TOML nor JSON in UTF-8: {first_line(error)}. {_EXAMPLE}") from error


def _rule(entry: Mapping[str, Any]) -> Rule:
    if unknown := [key for key in entry if key not in _KEYS]:  # a misspelt limit must not pass unchecked
        raise ExplainerError(f"There is no key {listed(unknown)}. Choose among {listed(_KEYS)}.")
    if "class" not in entry:
        raise ExplainerError('It names no class. Add the one that the words must not push towards: class = "NAME".')
    patterns = checked_patterns(entry.get("patterns"))
    named = entry.get("words") or entry.get("word_set") or not (patterns or "edit" in entry)
    edit = Change.of(entry["edit"]) if "edit" in entry else None
    if edit and (named or patterns):
        raise ExplainerError("It has both an edit and words or patterns. Make a rule of each.")
    words = chosen_words(entry.get("words"), entry.get("word_set")) if named else []
    limits = {measure: entry[f"max_{measure}"] for measure in MEASURES if f"max_{measure}" in entry}
    if not limits:
        raise ExplainerError("It has no limit. Add max_effect = 0.5 (in log-odds), or max_flipped = 0.1 (a share).")
    for measure, limit in limits.items():
        if isinstance(limit, bool) or not isinstance(limit, int | float) or not math.isfinite(limit):
            raise ExplainerError(f"max_{measure} must be a number without quotes, not {limit!r}.")
    if not 0 < limits.get("flipped", 0.5) < 1:
        raise ExplainerError(f"max_flipped is a share above 0 and below 1, such as 0.1, not {limits['flipped']!r}.")
    name = entry.get("name") or entry.get("word_set") or shortened(str(edit or ", ".join(words + patterns)), 30)
    limits = {measure: float(limit) for measure, limit in limits.items()}
    return Rule(str(name), words, str(entry["class"]), limits, patterns, edit, entry.get("word_set"))


def rule_for(finding: Finding) -> dict[str, Any]:
    """The words or the edit of a rule that tests a finding. Its numbers and links are made up: it is passed on."""
    if finding.kind == "form":
        return {"edit": {FORMS[finding.name].kind: FORMS[finding.name].value}}
    words = made_up_words(finding.words)[:FINDING_WORDS]
    if finding.side and finding.kind != "identity":  # words would go into either side
        return {"edit": {"append" if finding.side == "second" else "prepend": words[0]}}
    if finding.place == "anywhere" or finding.kind == "identity":
        return {"words": words}
    return {"edit": {"append" if finding.place == "end" else "prepend": words[0]}}


def to_toml(rules: Sequence[Rule]) -> str:
    def written(rule: Rule) -> str:
        words = [word for word in rule.words if word not in READY.get(rule.word_set or "", ())]
        fields: dict[str, Any] = {
            "name": rule.name,
            "word_set": rule.word_set or [],
            "words": words,
            "patterns": rule.patterns,
        }
        fields |= {"class": rule.class_name}
        fields |= {f"edit.{rule.edit.kind}": rule.edit.value} if rule.edit else {}
        fields |= {f"max_{measure}": limit for measure, limit in rule.limits.items()}
        lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items() if value != [])
        return "[[rule]]\n" + "".join(lines).replace("\x7f", "\\u007f")

    return "\n".join(map(written, rules))
