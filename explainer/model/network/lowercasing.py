"""A tokenizer that lowercases WORDS IN CAPITALS. They fall into other tokens, which tuning hardly makes up for.

Other capitals stay. In lowercase, a name falls into pieces that sway the model: "Ireland" would begin with "ire".
"""

from collections.abc import Iterable, Iterator
from tempfile import TemporaryDirectory
from typing import Any

from tokenizers import Regex, Tokenizer, normalizers
from transformers import AutoTokenizer, TokenizersBackend

from explainer.model.files.hub import quiet

_SETTINGS = (
    "model_max_length",
    "model_input_names",
    "padding_side",
    "truncation_side",
    "split_special_tokens",
    "extra_special_tokens",
    "chat_template",
)
_PAIR, _LOWERED_PAIR = ("The Film was GREAT", "SO is Ireland"), ("The Film was great", "so is Ireland")
_LATIN_1 = frozenset(map(chr, range(256)))
_PRIVATE_PLANE = 0x100000  # Unicode gives its characters no meaning
_CAPITAL = r"[\p{Lu}\x{100000}-\x{10FFFD}]"


def lowercasing_tokenizer(tokenizer: Any, config: Any, texts: Iterable[str]) -> Any | None:
    """A copy of the tokenizer that lowercases words in capitals, also once it is loaded beside this model `config`.

    It knows the letters of Latin-1 and the `texts`. None if the tokenizer ignores case, or no such copy can be saved.
    """
    if not tokenizer.is_fast or tokenizer(*_PAIR) == (wanted := tokenizer(*_LOWERED_PAIR)):
        return None
    try:
        steps = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    except Exception:  # the library's only kind of error, here for a step that is written in Python
        return None
    own_normalizers = [] if steps.normalizer is None else [steps.normalizer]
    steps.normalizer = normalizers.Sequence([*_replacements(_LATIN_1.union(*texts)), *own_normalizers])
    # A family's own class rebuilds its steps on loading, without ours. For a few, transformers insists on that class.
    settings = {name: getattr(tokenizer, name) for name in _SETTINGS} | tokenizer.special_tokens_map
    with TemporaryDirectory() as folder, quiet():
        TokenizersBackend(tokenizer_object=steps, **settings).save_pretrained(folder)
        loaded = AutoTokenizer.from_pretrained(folder, config=config)
    return loaded if loaded(*_PAIR) == wanted else None


def _replacements(characters: Iterable[str]) -> Iterator[normalizers.Replace]:
    """Lowercase these letters beside another capital, and as a word of one letter beside a word in capitals.

    A replacement is a fixed string, so each letter needs its own. All first become stand-ins that still count as
    capitals, or the earlier replacements would hide what the later ones look for.
    """
    capitals = sorted({upper for upper in map(str.upper, characters) if len(upper) == 1 and upper.isupper()})
    stand_ins = {letter: chr(_PRIVATE_PLANE + number) for number, letter in enumerate(capitals)}
    for letter, stand_in in stand_ins.items():
        in_a_word = rf"(?<={_CAPITAL}){letter}|{letter}(?={_CAPITAL})"
        alone = rf"(?<={_CAPITAL}{{2}}\W){letter}(?!\p{{Ll}})|{letter}(?=\W{_CAPITAL}{{2}})"
        yield normalizers.Replace(Regex(f"{in_a_word}|{alone}"), stand_in)
    for letter, stand_in in stand_ins.items():
        yield normalizers.Replace(stand_in, letter.lower()[0])  # İ gains a second dot
