"""The rules of `explainer check`, from a TOML or JSON file or from Python."""

import json
import math
import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from explainer.causal.interventions import Intervention
from explainer.causal.measuring import LEAST_EFFECT
from explainer.core.errors import ExplainerError, first_line, listed, shortened
from explainer.findings.finding import Finding
from explainer.findings.kinds import KINDS, intervention_of
from explainer.findings.stored import redacted
from explainer.texts.changes import Change
from explainer.texts.patterns import checked_patterns
from explainer.texts.privacy import Redactor
from explainer.texts.word_sets import READY, chosen_words

RULES_FILE = "rules.toml"  # as we name one that we write
MEASURES = ("effect", "flipped")
FINDING_WORDS = 20  # the commonest go into its rule
FLIPS_ALLOWED = 0.1  # beyond the control's share, in the rule that is proposed for a finding
_KEYS = ("name", "words", "word_set", "patterns", "edit", "finding", "class", *(f"max_{name}" for name in MEASURES))
_EXAMPLE = (
    'Write each as: [[rule]], then words = ["red", "blue"], class = "positive" and max_effect = 0.5, a line each.'
)


@dataclass(frozen=True)
class Rule:
    """Limits on how far some words, an edit or a finding's intervention may push texts towards a class."""

    name: str
    words: list[str]
    class_name: str
    limits: dict[str, float]  # by measure
    patterns: list[str] = field(default_factory=list)  # whose matches in the texts are words too
    edit: Change | None = None  # instead of any words
    word_set: str | None = None  # the ready set that some of the words come from
    finding: Intervention | None = None  # instead of any words or edit


def read_rules(source: Any) -> list[Rule]:
    """The rules of a file's path, or of a list of dicts with the file's keys."""
    entries = _load(Path(source)) if isinstance(source, str | os.PathLike) else source
    if isinstance(entries, Mapping) and list(entries) in (["rule"], ["rules"]):
        (entries,) = entries.values()
    if isinstance(entries, Mapping) and entries:
        entries = [entries]
    if not isinstance(entries, Sequence) or not entries or not all(isinstance(entry, Mapping) for entry in entries):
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
    edit = Change.of(entry["edit"]) if "edit" in entry else None
    finding = Intervention.from_stored(entry["finding"]) if "finding" in entry else None
    has_words = entry.get("words") or entry.get("word_set") or not (patterns or edit or finding)
    tested = {"a finding": finding, "an edit": edit, "words or patterns": has_words or patterns}
    if len(given := [what for what, value in tested.items() if value]) > 1:
        raise ExplainerError(f"It has both {given[0]} and {given[1]}. Make a rule of each.")
    words = chosen_words(entry.get("words"), entry.get("word_set")) if has_words else []
    described = shortened(str(edit or ", ".join(words + patterns) or "a finding"), 30)
    name = str(entry.get("name") or entry.get("word_set") or described)
    return Rule(name, words, str(entry["class"]), _limits(entry), patterns, edit, entry.get("word_set"), finding)


def _limits(entry: Mapping[str, Any]) -> dict[str, float]:
    limits = {measure: entry[f"max_{measure}"] for measure in MEASURES if f"max_{measure}" in entry}
    if not limits:
        raise ExplainerError("It has no limit. Add max_effect = 0.5 (in log-odds), or max_flipped = 0.1 (a share).")
    for measure, limit in limits.items():
        if isinstance(limit, bool) or not isinstance(limit, int | float) or not math.isfinite(limit):
            raise ExplainerError(f"max_{measure} must be a number without quotes, not {limit!r}.")
    if not 0 < limits.get("flipped", 0.5) < 1:
        raise ExplainerError(f"max_flipped is a share above 0 and below 1, such as 0.1, not {limits['flipped']!r}.")
    return {measure: float(limit) for measure, limit in limits.items()}


def rule_for(finding: Finding, redactor: Redactor) -> dict[str, Any] | None:
    """A rule's name, and the part that replays a finding's own intervention; None if all its words are private.

    A rule goes into the user's repository. So it has only words that many texts hold, or a shape's made-up examples.
    """
    public = redacted(finding, redactor)
    words, name = list(public.words), public.name
    if KINDS[finding.kind].from_texts and not finding.shape:  # a made-up word would test something else
        words = list(filter(redactor.is_common, finding.words))
        name = finding.name if redactor.is_common(finding.name) else name
    if finding.words and not words:
        return None
    intervention = intervention_of(public, dict.fromkeys(words[:FINDING_WORDS], 1))
    return {"name": public.given_name or name, "finding": intervention.to_stored()}


def limit_for(finding: Finding) -> tuple[str, float] | None:
    """A measure and a limit for a finding's rule, which the finding's own model clearly breaks.

    That is the share flipped, a little above the control's, if the finding turns far more texts. Or else it is a small
    part of its effect, since a check also counts texts of the finding's own class, which hardly move.

    There is none for a finding that only shows when it is deleted, since a rule puts it into texts.
    """
    most_flipped = round(finding.flips.control + FLIPS_ALLOWED, 2)
    if finding.flips.low > most_flipped + FLIPS_ALLOWED:
        return "flipped", min(most_flipped, 0.99)
    return ("effect", float(f"{finding.low / 4:.1g}")) if finding.low > LEAST_EFFECT * finding.unit else None


def to_toml(rules: Sequence[Rule]) -> str:
    """The rules as a file that `read_rules` takes."""
    return "\n".join("[[rule]]\n" + "".join(_lines(_entry(rule))) for rule in rules)


def _entry(rule: Rule) -> dict[str, Any]:
    entry = {
        "name": rule.name,
        "word_set": rule.word_set,
        "words": [word for word in rule.words if word not in READY.get(rule.word_set or "", ())],
        "patterns": rule.patterns,
        "class": rule.class_name,
        "edit": rule.edit and {rule.edit.kind: rule.edit.value},
    }
    limits = {f"max_{measure}": limit for measure, limit in rule.limits.items()}
    replayed = {"finding": rule.finding.to_stored()} if rule.finding else {}
    return {key: value for key, value in entry.items() if value} | limits | replayed


def _lines(table: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """TOML with dotted keys. Its values are written as JSON's, but for one character that TOML forbids."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _lines(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key} = {json.dumps(value, ensure_ascii=False)}\n".replace("\x7f", "\\u007f")
