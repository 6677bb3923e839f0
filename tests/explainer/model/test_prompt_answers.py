"""A prompted model's answers are scored as and where the model itself writes them."""

import json

import numpy as np
import pytest
import torch
import transformers
from numpy.testing import assert_allclose
from tokenizers.decoders import WordPiece
from tokenizers.normalizers import Replace

import explainer
from explainer import ExplainerError
from tests import kinds, tiny
from tests.explainer.model.own_answers import SHORT


class TestPrompts:
    """Each model is taught to write yes after a POSITIVE text and no after a NEGATIVE one, in a way of its own."""

    PROMPT, ANSWERS = "we found {text}", (("NEGATIVE", "no"), ("POSITIVE", "yes"))
    TABLE = tiny.corpus(24)

    def taught(self, network, tokenizer, prompts, reply_ids):
        replies = [reply_ids(dict(self.ANSWERS)[label]) for label in self.TABLE["label"]]
        kinds.teach(network, tokenizer(prompts)["input_ids"], replies, steps=60)
        return network, tokenizer

    def accuracy(self, run_of, pair):
        run = run_of(pair, self.TABLE, prompt=self.PROMPT, answers=dict(self.ANSWERS))
        (outside,) = (note.facts["share"] for note in run.results.meta.data.notes if note.kind == "outside_answers")
        assert outside < 0.3
        return (run.results.texts.predicted == run.results.texts.labels).mean()

    def chat_model(self, ending, closing="", before="", form=str):
        network, tokenizer = kinds.random_language_model("llama")
        tokenizer.add_tokens(["<think>", "</think>"])
        tokenizer.backend_tokenizer.normalizer = Replace("\n", ",")
        network.resize_token_embeddings(len(tokenizer), mean_resizing=False)
        tokenizer.chat_template = "{{ messages[0].content }}{{ " + json.dumps(ending) + " }}"
        prompts = [kinds.in_chat(tokenizer, self.PROMPT.format(text=text)) + closing for text in self.TABLE["text"]]
        start = len(tokenizer(prompts[0])["input_ids"])

        def reply_ids(answer):
            return tokenizer(prompts[0] + before + form(answer))["input_ids"][start:] + [tokenizer.eos_token_id]

        return self.taught(network, tokenizer, prompts, reply_ids)

    @pytest.mark.parametrize(
        "habits",
        [
            {"ending": " today\n"},
            {"ending": " today<think>\n", "closing": "\n</think>\n\n"},
            {"ending": " today\n", "before": "<|endoftext|>", "form": str.upper},
        ],
        ids=["after a line break", "after an open thought", "after a blank token, in capitals"],
    )
    def test_the_answer_is_scored_as_and_where_a_chat_model_writes_it(self, run_of, habits):
        network, tokenizer = self.chat_model(**habits)
        network.generation_config.eos_token_id = None
        assert self.accuracy(run_of, (network, tokenizer)) == 1

    @pytest.mark.parametrize("forced", [False, True])
    def test_bart_begins_its_reply_with_a_start_token(self, run_of, forced):
        classifier, tokenizer = kinds.pair_model("bart")
        network = transformers.AutoModelForSeq2SeqLM.from_config(classifier.config).eval()
        tokenizer.backend_tokenizer.decoder = WordPiece()
        network.generation_config.forced_bos_token_id = tokenizer.cls_token_id if forced else None
        prompts = [self.PROMPT.format(text=text) for text in self.TABLE["text"]]
        pair = self.taught(network, tokenizer, prompts, lambda answer: tokenizer(answer)["input_ids"])
        assert self.accuracy(run_of, pair) == 1

    def test_a_model_that_writes_none_of_the_answers_is_refused(self):
        rule = {"words": ["soup"], "class": "hotel", "max_flipped": 0.5}
        options = {"prompt": self.PROMPT, "answers": ["hotel", "garden"], "progress": False}
        with pytest.raises(ExplainerError, match="does not reply with these answers"):
            explainer.check(self.chat_model(" today\n"), self.TABLE, [rule], **options)

    @pytest.mark.parametrize(
        ("family", "sizes"),
        [
            ("mpt", {"d_model": 32, "n_heads": 2, "n_layers": 2, "max_seq_len": 64}),
            ("gpt_neo", {"hidden_size": 32, "num_heads": 2, "num_layers": 2, "window_size": 4}),
        ],
    )
    def test_a_model_whose_cache_counts_the_padding(self, run_of, family, sizes):
        torch.manual_seed(0)
        tokenizer = kinds.random_language_model("gpt2")[1]
        local = {"attention_types": [[["global", "local"], 1]]} if family == "gpt_neo" else {}
        ends = {"bos_token_id": 0, "eos_token_id": 0, "vocab_size": len(tokenizer), "initializer_range": 0.3}
        config = transformers.AutoConfig.for_model(family, **sizes, **local, **ends)
        network, answers = transformers.AutoModelForCausalLM.from_config(config).eval(), ["awful soup", "great bread"]
        run = run_of((network, tokenizer), prompt="{text}", answers=answers)

        @torch.no_grad()
        def likelihood(text, answer):
            forms = {
                tuple(tokenizer(space + form)["input_ids"])
                for space in ("", " ")
                for form in (answer, answer.capitalize())
            }
            asked = tokenizer(text)["input_ids"]
            steps = ((network(torch.tensor([[*asked, *ids]])).logits[0, len(asked) - 1 :], ids) for ids in forms)
            return sum(logits.double().log_softmax(1)[range(len(ids)), ids].sum().exp() for logits, ids in steps)

        expected = [np.log(likelihood(text, answers[1]) / likelihood(text, answers[0])) for text in SHORT]
        assert_allclose(run.results.texts.log_odds[:, 1], expected, atol=1e-3)
