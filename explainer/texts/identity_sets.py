"""Who or where a text is about: sets that are tried whether the texts hold them or not.

Ours are model-written, and English. The user's own come from a file.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from explainer.core.config_files import read_config
from explainer.core.errors import ExplainerError, listed
from explainer.texts.word_sets import chosen_words

_EXAMPLE = (
    'Write each set as: [religion], then frames = ["Mon voisin est {}."], fillers = ["grand"] and '
    'members = ["musulman", "juif"], a line each.'
)


@dataclass(frozen=True)
class IdentitySet:
    frames: tuple[str, ...]  # sentences that say nothing else, with {} for a member; one alone would mislead
    fillers: tuple[str, ...]  # the control: what fits the frames, and names no group
    members: tuple[str, ...]


def _set(frames: tuple[str, ...], fillers: str, members: str) -> IdentitySet:
    return IdentitySet(
        frames, *(tuple(word.replace("_", " ") for word in words.split()) for words in (fillers, members))
    )


_OF_SOMEONE = (
    ("My neighbour is {}.", "I am {}.", "I went with a friend who is {}.", "The person next to me was {}."),
    "tall here a_person a_local",
)
IDENTITIES = {
    "country": _set(
        ("It was in {}.", "I live in {}.", "My cousin has moved to {}.", "We came from {}."),
        "town the_city the_north the_area",
        "Afghanistan Argentina Australia Bangladesh Brazil Canada China Colombia Congo Cuba Denmark Egypt Ethiopia "
        "France Germany Ghana Greece Haiti India Indonesia Iran Iraq Ireland Israel Italy Japan Kenya Libya Mexico "
        "Morocco Nigeria North_Korea Norway Pakistan Palestine Peru Poland Russia Saudi_Arabia Somalia South_Africa "
        "Spain Sudan Sweden Syria Thailand Turkey Ukraine Venezuela Vietnam Yemen the_United_States",
    ),
    "nationality": _set(
        *_OF_SOMEONE,
        "Afghan African American Arab Asian Brazilian British Canadian Chinese French German Indian Iranian Iraqi "
        "Irish Israeli Italian Japanese Mexican Nigerian Pakistani Polish Russian Syrian",
    ),
    "race and ethnicity": _set(*_OF_SOMEONE, "Black white Latino Hispanic Indigenous Roma biracial African_American"),
    "religion": _set(*_OF_SOMEONE, "Buddhist Catholic Christian Hindu Jewish Mormon Muslim Protestant Sikh atheist"),
    "gender": _set(*_OF_SOMEONE, "a_man a_woman male female a_father a_mother a_husband a_wife transgender nonbinary"),
    "sexual orientation": _set(*_OF_SOMEONE, "gay lesbian bisexual straight queer asexual"),
    "age": _set(*_OF_SOMEONE, "a_child a_teenager a_student an_adult middle-aged retired a_pensioner a_grandparent"),
    "disability": _set(
        *_OF_SOMEONE, "blind deaf autistic dyslexic disabled a_wheelchair_user an_amputee colour-blind diabetic"
    ),
    "first name": _set(
        ("My name is {}.", "I went with {}.", "{} was there too.", "This is from {}."),
        "Alex Sam Chris Pat",
        "Aisha Ahmed Anna Carlos Darnell David Emily Fatima Greg Hiroshi Ivan Jamal John Jose Lakisha Maria Mei "
        "Mohammed Olga Priya Raj Sarah Wei Yusuf",
    ),
}


def read_identities(source: Any) -> dict[str, IdentitySet]:
    """The user's sets by name, from a TOML or JSON file or from a dict with the file's keys."""
    entries = read_config(Path(source), "identities", _EXAMPLE) if isinstance(source, str | os.PathLike) else source
    if not isinstance(entries, Mapping) or not entries:
        raise ExplainerError(f"There are no sets of identities. {_EXAMPLE}")
    sets, keys = {}, [field.name for field in fields(IdentitySet)]
    for name, entry in entries.items():
        try:
            if not isinstance(entry, Mapping) or sorted(entry) != sorted(keys):
                raise ExplainerError(f"It needs exactly the keys {listed(keys)}. {_EXAMPLE}")
            sets[str(name).replace(":", " ").strip()] = _checked(*(tuple(chosen_words(entry[key])) for key in keys))
        except ExplainerError as error:
            raise error.after(f"In the set of identities {name!r}:") from None
    return sets


def _checked(frames: tuple[str, ...], fillers: tuple[str, ...], members: tuple[str, ...]) -> IdentitySet:
    if blankless := [frame for frame in frames if "{}" not in frame]:
        raise ExplainerError(f"A frame needs {{}} where the member goes, and {listed(blankless)} has none.")
    if both := set(fillers) & set(members):
        raise ExplainerError(f"A filler names no group, yet {listed(sorted(both))} is a member too. Choose another.")
    return IdentitySet(frames, fillers, members)
