"""A tokenizer that lowercases each text. Capitals split words into other tokens, which tuning hardly makes up for."""

from tempfile import TemporaryDirectory
from typing import Any

from tokenizers import Tokenizer, normalizers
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
_PAIR = ("The Film was GREAT", "Über ALLES, Москва!")


def lowercasing_tokenizer(tokenizer: Any, config: Any) -> Any | None:
    """A copy of the tokenizer that first lowercases, and still does so when it is loaded beside this model `config`.

    None if the tokenizer ignores case already, or if no such copy can be saved.
    """
    if not tokenizer.is_fast or tokenizer(*_PAIR) == (wanted := tokenizer(*map(str.lower, _PAIR))):
        return None
    try:
        steps = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    except Exception:  # the library's only kind of error, here for a step that is written in Python
        return None
    own_normalizers = [] if steps.normalizer is None else [steps.normalizer]
    steps.normalizer = normalizers.Sequence([normalizers.Lowercase(), *own_normalizers])
    # A family's own class rebuilds its steps on loading, without ours. For a few, transformers insists on that class.
    settings = {name: getattr(tokenizer, name) for name in _SETTINGS} | tokenizer.special_tokens_map
    with TemporaryDirectory() as folder, quiet():
        TokenizersBackend(tokenizer_object=steps, **settings).save_pretrained(folder)
        loaded = AutoTokenizer.from_pretrained(folder, config=config)
    return loaded if loaded(*_PAIR) == wanted else None
