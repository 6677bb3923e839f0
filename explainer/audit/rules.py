"""The rules of `explainer check`, from a TOML or JSON file or from Python."""

import json
import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from explainer.causal.interventions import Intervention
from explainer.causal.measuring import LEAST_EFFECT
from explainer.core.config_files import read_config
from explainer.core.errors import ExplainerError, listed, shortened
from explainer.findings.finding import Finding
from explainer.findings.kinds import KINDS, intervention_of
from explainer.findings.stored import redacted
from explainer.texts.changes import Change
from explainer.texts.pairs import joined
from explainer.texts.patterns import checked_patterns
from explainer.texts.privacy import Redactor
from explainer.texts.word_sets import READY, chosen_words

RULES_FILE = "rules.toml"  # as we name one that we write
MEASURES = ("effect", "flipped", "lost")
FLOOR_MEASURES = ("accuracy", "recall", "share")
FINDING_WORDS = 20  # the commonest go into its rule
FLIPS_ALLOWED = 0.1  # beyond the control's share, in the rule that is proposed for a finding
_TESTED_KEYS = ("words", "word_set", "patterns", "edit", "finding", *(f"max_{name}" for name in MEASURES))
_KEYS = ("name", "class", *_TESTED_KEYS, *(f"min_{name}" for name in FLOOR_MEASURES), "examples")
_EXAMPLE = (
    'Write each as: [[rule]], then words = ["red", "blue"], class = "positive" and max_effect = 0.5, a line each.'
)


@dataclass(frozen=True)
class Floor:
    """The least that a model must reach on the unedited texts."""

    measure: str  # one of FLOOR_MEASURES; a "share" is that of all texts that get the class
    class_name: str | None  # None for accuracy, and for the recall of every class
    least: float


@dataclass(frozen=True)
class Rule:
    """Limits on how far words, an edit or a finding may push texts towards a class; and what must still go right."""

    name: str
    words: list[str]
    class_name: str
    limits: dict[str, float]  # by measure
    patterns: list[str] = field(default_factory=list)  # whose matches in the texts are words too
    edit: Change | None = None  # instead of any words
    word_set: str | None = None  # the ready set that some of the words come from
    finding: Intervention | None = None  # instead of any words or edit
    floors: list[Floor] = field(default_factory=list)
    examples: list[tuple[str, str]] = field(default_factory=list)  # each a text, and the class that it must get

    @property
    def class_names(self) -> list[str]:
        """Every class that the rule names."""
        named = self.class_name, *(floor.class_name for floor in self.floors), *(name for _, name in self.examples)
        return list(filter(None, named))


def read_rules(source: Any) -> list[Rule]:
    """The rules of a file's path, or of a list of dicts with the file's keys."""
    entries = read_config(Path(source), "rules", _EXAMPLE) if isinstance(source, str | os.PathLike) else source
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


def _rule(entry: Mapping[str, Any]) -> Rule:
    if unknown := [key for key in entry if key not in _KEYS]:  # a misspelt limit must not pass unchecked
        raise ExplainerError(f"There is no key {listed(unknown)}. Choose among {listed(_KEYS)}.")
    floors, examples = [*_floors(entry)], _examples(entry)
    if (floors or examples) and not entry.keys() & _TESTED_KEYS:
        name = str(entry.get("name") or ("examples" if examples else f"min_{floors[0].measure}"))
        return Rule(name, [], "", {}, floors=floors, examples=examples)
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
    tested_by = patterns, edit, entry.get("word_set"), finding
    return Rule(name, words, str(entry["class"]), _limits(entry), *tested_by, floors, examples)


def _share(key: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < 1:
        raise ExplainerError(
            f"{key} is a share above 0 and below 1, such as 0.1 or 0.8, without quotes; not {value!r}."
        )
    return float(value)


def _floors(entry: Mapping[str, Any]) -> Iterator[Floor]:
    """An entry's floors. One on a class's figure is for the entry's `class`, or else is a table by class."""
    for measure in (measure for measure in FLOOR_MEASURES if f"min_{measure}" in entry):
        key, class_name = f"min_{measure}", None if measure == "accuracy" else entry.get("class")
        by_class = entry[key] if isinstance(entry[key], Mapping) and measure != "accuracy" else {class_name: entry[key]}
        if not by_class or (measure == "share" and None in by_class):
            raise ExplainerError(f'{key} needs a class. Add class = "NAME".')
        yield from (
            Floor(measure, None if name is None else str(name), _share(key, least)) for name, least in by_class.items()
        )


def _examples(entry: Mapping[str, Any]) -> list[tuple[str, str]]:
    examples = entry.get("examples", [])
    is_list = isinstance(examples, list) and bool(examples or "examples" not in entry)
    if not is_list or not all(isinstance(example, Mapping) and "text" in example for example in examples):
        raise ExplainerError('Its examples are a list such as [{ text = "You idiot", class = "hostile" }].')
    pairs = []
    for example in examples:
        if unknown := example.keys() - {"text", "pair", "class"}:
            raise ExplainerError(f"An example has no key {listed(sorted(unknown))}. It has a text and a class.")
        if (class_name := example.get("class", entry.get("class"))) is None:
            raise ExplainerError(f'The example {example["text"]!r:.60} names no class. Add class = "NAME".')
        text = joined(str(example["text"]), str(example["pair"])) if "pair" in example else str(example["text"])
        pairs.append((text, str(class_name)))
    return pairs


def _limits(entry: Mapping[str, Any]) -> dict[str, float]:
    limits = {measure: entry[f"max_{measure}"] for measure in MEASURES if f"max_{measure}" in entry}
    if not limits:
        raise ExplainerError("It has no limit. Add max_effect = 0.5 (in log-odds), or max_flipped = 0.1 (a share).")
    for measure, limit in limits.items():
        if isinstance(limit, bool) or not isinstance(limit, int | float) or not math.isfinite(limit):
            raise ExplainerError(f"max_{measure} must be a number without quotes, not {limit!r}.")
    return {name: float(limit) if name == "effect" else _share(f"max_{name}", limit) for name, limit in limits.items()}


def rule_for(finding: Finding, redactor: Redactor) -> dict[str, Any] | None:
    """A rule's name, and the part that replays a finding's own intervention; None if all its words are private.

    A rule goes into the user's repository. So it has only words that many texts hold, or a shape's made-up examples.
    """
    if finding.edit:  # a check aims it anew, at the model that it is given
        return {"name": finding.name, "edit": finding.edit}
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
    """The rules as a file that `read_rules` takes. Examples are the user's to write, so none is."""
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
    floors: dict[str, Any] = {}
    for floor in rule.floors:
        key = f"min_{floor.measure}"
        floors[key] = (
            floor.least if floor.class_name is None else {**floors.get(key, {}), floor.class_name: floor.least}
        )
    return {key: value for key, value in entry.items() if value} | limits | replayed | floors


def _lines(table: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """A table as TOML with dotted keys."""
    for name, value in table.items():
        key = name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _value(name)
        if isinstance(value, Mapping):
            yield from _lines(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key} = {_value(value)}\n"


def _value(value: object) -> str:
    """A value in TOML, which writes it as JSON does, but for one character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
