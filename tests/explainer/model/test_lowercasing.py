import json

import pytest
from transformers import AutoConfig, AutoTokenizer, ByT5Tokenizer, GPT2Tokenizer

from explainer.model.loading import load_model
from explainer.model.network.lowercasing import lowercasing_tokenizer
from explainer.model.source import ModelSource
from explainer.model.task import Task
from tests import kinds, tiny

PAIR, LOWERED = ("We saw a SUPERB Film.", "THE SOUP WAS NASTY"), ("We saw a superb Film.", "the soup was nasty")


def of_its_own_class():
    """As real checkpoints have it: a class that builds its steps anew whenever it is loaded."""
    model = json.loads(tiny.tokenizer("gpt2").backend_tokenizer.to_str())["model"]
    return GPT2Tokenizer(model["vocab"], [*map(tuple, model["merges"])], add_prefix_space=True)


@pytest.mark.parametrize("family", ["gpt2", "roberta", "xlm-roberta"])
def test_a_saved_tokenizer_reads_words_in_capitals_as_the_original_does_in_lowercase(family, tmp_path):
    original = of_its_own_class() if family == "gpt2" else tiny.tokenizer(family)
    original.model_max_length, original.truncation_side = 9, "left"
    config = AutoConfig.for_model(family)
    tiny.save((config, lowercasing_tokenizer(original, config, [])), tmp_path)
    loaded = AutoTokenizer.from_pretrained(tmp_path)
    for options in ({"return_offsets_mapping": True}, {"truncation": True}):
        assert loaded(*PAIR, **options) == original(*LOWERED, **options) != original(*PAIR, **options)
    assert (loaded.get_vocab(), loaded.special_tokens_map) == (original.get_vocab(), original.special_tokens_map)


def test_names_and_sentences_keep_their_capitals():
    tokenizer = lowercasing_tokenizer(tiny.tokenizer("gpt2"), AutoConfig.for_model("gpt2"), ["Москва, İzmir ß"])
    read = tokenizer.backend_tokenizer.normalizer.normalize_str
    for text in ("I Am O'Brien, of Ireland.", "A McDonald's iPhone, plan B", "Émile, Москва, Über"):
        assert read(text) == text
    assert read("I DON'T LIKE A ZEBRA, BAD Ireland") == "i don't like a zebra, bad Ireland"
    assert read("ÜBER МОСКВА İZMIR, two DVDs") == "über москва izmir, two dvds"


def test_there_is_none_where_it_is_needless_or_would_not_last():
    assert lowercasing_tokenizer(tiny.tokenizer("bert"), AutoConfig.for_model("bert"), []) is None
    assert lowercasing_tokenizer(ByT5Tokenizer(), AutoConfig.for_model("t5"), []) is None  # written in Python
    assert (
        lowercasing_tokenizer(of_its_own_class(), AutoConfig.for_model("qwen2"), []) is None
    )  # loaded by Qwen's class


def test_a_prompt_and_its_answers_keep_their_case():
    prompted = load_model(ModelSource(kinds.language_model("gpt2"), task=Task.of(kinds.PROMPT, kinds.ANSWERS)))
    assert lowercasing_tokenizer(prompted.tokenizer, prompted.network.config, []) is not None
    assert prompted.lowercasing([]) is None
