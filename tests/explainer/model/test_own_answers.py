"""However a model is handed over, a run stores the answers of that model's own library, or is refused."""

import shutil
from itertools import pairwise

import pytest
import torch
import transformers
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

import explainer
from explainer import ExplainerError
from explainer.display.overview import truncated
from explainer.display.provenance import repeating_command
from tests import kinds, tiny
from tests.explainer.model.own_answers import LONG, SHORT, by_label, edit_json, plainly, stored


def test_a_tokenizer_that_cuts_the_start_keeps_doing_so(run_of, tmp_path):
    network, tokenizer = tiny.random_model()
    tokenizer.truncation_side = "left"
    run = run_of((network, tokenizer), SHORT + LONG)
    assert_allclose(stored(run), plainly(network, tokenizer, SHORT + LONG).softmax(1), atol=1e-4)
    assert truncated(run.results) == len(LONG)
    run.model.loaded.for_tuning().save(tmp_path)
    assert transformers.AutoTokenizer.from_pretrained(tmp_path).truncation_side == "left"


def test_the_limit_in_a_folders_model_args_or_from_the_user_is_kept(run_of, tmp_path):
    folder = tiny.save(pair := tiny.random_model(), tmp_path / "model")
    (folder / "model_args.json").write_text('{"max_seq_length": 24}')
    assert_allclose(stored(run_of(folder, LONG)), plainly(*pair, LONG, 24).softmax(1), atol=1e-4)
    run = run_of(folder, LONG, max_tokens=40, name="forty")
    assert_allclose(stored(run), plainly(*pair, LONG, 40).softmax(1), atol=1e-4)
    assert explainer.open_run("forty").explain_text(LONG[0], class_name="POSITIVE").probability == pytest.approx(
        stored(run)[0, 1], abs=1e-4
    )
    assert "--max-tokens=40" in repeating_command(run.results)
    with pytest.raises(ExplainerError, match="at most 64 tokens"):
        run_of(folder, LONG, max_tokens=65)


@pytest.mark.parametrize(
    ("options", "native"),
    [
        ({"truncation": True, "max_length": 16}, True),
        ({"function_to_apply": "sigmoid", "truncation": True, "max_length": 64}, True),
        ({"add_special_tokens": False, "truncation": True, "max_length": 64}, False),  # which no code of ours knows
    ],
)
def test_a_pipelines_options_are_kept(run_of, options, native):
    network, tokenizer = tiny.random_model(classes=3)
    pipeline = transformers.pipeline("text-classification", network, tokenizer=tokenizer, top_k=None, **options)
    run = run_of(pipeline, SHORT + LONG)
    assert_allclose(stored(run), by_label(pipeline(SHORT + LONG), run.classes), atol=1e-4)
    assert run.results.task.capabilities.has_gradients == native


def test_a_pipeline_that_does_not_truncate_reads_past_its_tokenizers_limit(run_of):
    network, tokenizer = tiny.random_model()
    tokenizer.model_max_length = 8
    pipeline = transformers.pipeline("text-classification", network, tokenizer=tokenizer, top_k=None)
    assert_allclose(stored(run := run_of(pipeline)), by_label(pipeline(SHORT), run.classes), atol=1e-4)


def test_a_pipeline_of_the_users_own_class_answers_for_itself(run_of):
    class Cleaning(transformers.TextClassificationPipeline):
        def preprocess(self, inputs, **options):
            return super().preprocess(inputs.replace("the", "soup"), **options)

    network, tokenizer = tiny.random_model()
    pipeline = Cleaning(model=network, tokenizer=tokenizer, top_k=None)
    run = run_of(pipeline)
    assert_allclose(stored(run), by_label(pipeline(SHORT), run.classes), atol=1e-4)
    again = explainer.open_run(run.folder, model=pipeline).explain_text("the film", class_name="POSITIVE")
    assert again.probability == pytest.approx(by_label(pipeline(["the film"]), run.classes)[0][1], abs=1e-4)


def test_a_zero_shot_pipeline_brings_its_classes_and_its_template(run_of):
    network, tokenizer = kinds.pair_model("bert", kinds.NLI.values())
    options = {"candidate_labels": ["film", "soup"], "hypothesis_template": "we saw {}", "multi_label": True}
    pipeline = transformers.pipeline("zero-shot-classification", network, tokenizer=tokenizer, **options)
    run = run_of(pipeline)
    expected = [[reply["scores"][reply["labels"].index(name)] for name in run.classes] for reply in pipeline(SHORT)]
    assert (run.classes, run.results.task.capabilities.has_gradients) == (["film", "soup"], True)
    assert_allclose(stored(run), expected, atol=1e-4)


def test_texts_that_hold_the_models_separator_are_read_as_its_pipeline_reads_them(run_of):
    texts = [f"{first} [SEP] {second}" for first, second in pairwise(SHORT)] + SHORT[:5]
    for pair in (tiny.random_model(), kinds.pair_model("bart")):  # BART's head looks for that very token
        assert_allclose(stored(run_of(pair, texts)), plainly(*pair, texts).softmax(1), atol=1e-4)


def test_a_network_that_answers_otherwise_in_a_batch_is_refused(run_of):
    class Averaging(transformers.BertForSequenceClassification):
        def forward(self, input_ids, attention_mask, **_):
            hidden = self.bert(input_ids, attention_mask).last_hidden_state
            lengths = attention_mask.sum(dim=1, keepdim=True)
            shift = (lengths > 40) * len(input_ids) * torch.tensor([0, 1])  # seen only on the user's long texts
            return transformers.modeling_outputs.SequenceClassifierOutput(logits=self.classifier(hidden[:, 0]) + shift)

    network, tokenizer = tiny.random_model()
    with pytest.raises(ExplainerError, match="we would explain another model"):
        run_of((Averaging(network.config).eval(), tokenizer), SHORT + LONG)


def test_a_checkpoint_of_an_unknown_class_is_refused(run_of, tmp_path):
    edit_json(tiny.save(tiny.random_model(), tmp_path) / "config.json", architectures=["MeanPooledBert"])
    with pytest.raises(ExplainerError, match="saved as a MeanPooledBert"):
        run_of(tmp_path)


def test_names_for_the_classes_never_move_to_another_class(run_of, planted):
    plain = run_of(planted.model)
    for classes in (["POSITIVE", "NEGATIVE"], ["positive", "negative"]):
        run = run_of(planted.model, classes=classes)
        assert [name.upper() for name in run.classes] == plain.classes
        assert_allclose(stored(run), stored(plain))
    with pytest.raises(ExplainerError, match="'POSITIVE' already, in another place"):
        run_of(planted.model, classes=["POSITIVE", "bad"])
    counts = kinds.word_counts(tiny.corpus(100))
    run = run_of(counts, classes=["POSITIVE", "NEGATIVE"], encoder=planted.model)
    assert_allclose(stored(run)[:, run.classes.index("POSITIVE")], counts.predict_proba(SHORT)[:, 1], atol=1e-5)
    with pytest.raises(ExplainerError, match="100% in the order 'NEGATIVE', 'POSITIVE'"):
        run_of(
            lambda texts: counts.predict_proba(texts), planted.csv, classes=kinds.CLASSES[::-1], encoder=planted.model
        )


class TestAdapters:
    def test_one_whose_keys_fit_nothing_is_refused(self, run_of, planted, tmp_path):
        from safetensors.torch import load_file, save_file

        kinds.lora_model(planted.model).save_pretrained(tmp_path)
        weights = load_file(path := tmp_path / "adapter_model.safetensors")
        save_file({key.replace(".bert.", ".text_model."): weight.clone() for key, weight in weights.items()}, path)
        with pytest.raises(ExplainerError, match="does not fit"):
            run_of(tmp_path)

    def test_one_on_an_output_layer_that_shares_the_embeddings(self, run_of, tmp_path):
        from peft import LoraConfig, get_peft_model

        network, tokenizer = kinds.language_model("gpt2")
        base = transformers.AutoModelForCausalLM.from_pretrained(tiny.save((network, tokenizer), tmp_path / "base"))
        torch.manual_seed(0)
        config = LoraConfig(task_type="CAUSAL_LM", r=2, target_modules=["lm_head"], init_lora_weights=False)
        (adapted := get_peft_model(base, config).eval()).save_pretrained(tmp_path / "adapter")
        answers = [tokenizer(f" {word}")["input_ids"][0] for word in ("awful", "great")]
        with torch.no_grad():
            logits = [adapted(**tokenizer(text, return_tensors="pt")).logits[0, -1, answers] for text in SHORT]
        for given in (tmp_path / "adapter", (adapted, tokenizer)):
            run = run_of(given, prompt="{text}", answers=["awful", "great"])
            assert_allclose(stored(run), torch.stack(logits).softmax(1), atol=0.01)

    def test_one_with_added_tokens(self, run_of, planted, tmp_path):
        from peft import LoraConfig, get_peft_model

        network = transformers.AutoModelForSequenceClassification.from_pretrained(planted.model)
        (tokenizer := tiny.tokenizer()).add_tokens(["lantern"])
        network.resize_token_embeddings(len(tokenizer), mean_resizing=False)
        adapted = get_peft_model(network, LoraConfig(task_type="SEQ_CLS", r=2, init_lora_weights=False)).eval()
        texts = [f"{text} lantern" for text in SHORT]
        run = run_of(tiny.save((adapted, tokenizer), tmp_path), texts)
        assert_allclose(stored(run), plainly(adapted, tokenizer, texts).softmax(1), atol=1e-4)

    @pytest.mark.parametrize("loaded_by", ["peft", "transformers"])
    def test_one_that_is_handed_over_is_saved_whole_and_left_as_it_was(self, run_of, planted, tmp_path, loaded_by):
        adapted, tokenizer = kinds.lora_model(planted.model), tiny.tokenizer()
        if loaded_by == "transformers":
            adapted.save_pretrained(tmp_path / "adapter")
            adapted = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path / "adapter")
        expected = plainly(adapted, tokenizer, SHORT)
        run_of((adapted, tokenizer)).model.loaded.for_tuning().save(tmp_path / "saved")
        assert not (tmp_path / "saved" / "adapter_config.json").exists()
        saved = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path / "saved")
        assert_allclose(plainly(saved, tokenizer, SHORT), expected, atol=1e-3)
        assert torch.equal(plainly(adapted, tokenizer, SHORT), expected)


class TestCrossEncoders:
    PAIRS = kinds.pairs(40).drop(columns="label")
    COLUMNS = (("text_column", "premise"), ("pair_column", "claim"))

    def made(self, tmp_path, **options):
        from sentence_transformers import CrossEncoder

        network, tokenizer = kinds.pair_model("bert", ["relevant"])
        tokenizer.chat_template = options.pop("chat_template", None)
        return CrossEncoder(str(tiny.save((network, tokenizer), tmp_path / "plain")), device="cpu", **options)

    @pytest.mark.parametrize(
        "options",
        [
            {},
            {"prompts": {"ask": "we saw the soup "}, "default_prompt_name": "ask"},
            {"chat_template": "{% for turn in messages %}{{ turn.role }} was {{ turn.content }} {% endfor %}"},
        ],
        ids=["plain", "default prompt", "chat template"],
    )
    def test_it_answers_as_its_predict_does_as_an_object_and_as_a_folder(self, run_of, tmp_path, options):
        (encoder := self.made(tmp_path, **options)).save(str(tmp_path / "saved"), create_model_card=False)
        expected = encoder.predict(list(self.PAIRS.itertuples(index=False, name=None)))
        for given in (encoder, tmp_path / "saved"):
            run = run_of(given, self.PAIRS, **dict(self.COLUMNS))
            assert_allclose(stored(run)[:, 1], expected, atol=1e-4)
            assert run.results.task.capabilities.has_gradients == (not options)
        first, second = self.PAIRS.iloc[0]
        again = explainer.open_run(run.folder).explain_text(first, pair=second, class_name="relevant")
        assert again.probability == pytest.approx(expected[0], abs=1e-4)

    def test_a_model_that_is_made_from_one_keeps_its_files(self, run_of, tmp_path):
        from sentence_transformers import CrossEncoder

        self.made(tmp_path, activation_fn=torch.nn.Identity()).save(str(tmp_path / "saved"), create_model_card=False)
        model = run_of(tmp_path / "saved", self.PAIRS, **dict(self.COLUMNS)).model.loaded
        from explainer.training.distillation import Rounds, distil

        (tmp_path / "tuned").mkdir()
        texts = ["soup ‖\u2063 bread", "film ‖\u2063 plot"]
        one_round = Rounds(lambda _: (texts, model.log_odds(texts)), False, lambda _: [0.0], is_over=bool)
        distil(model, one_round, 0, tmp_path / "tuned", lambda *_: None)
        assert isinstance(CrossEncoder(str(tmp_path / "tuned")).activation_fn, torch.nn.Identity)


class TestEmbeddings:
    def test_a_head_that_may_be_fitted_on_normalised_embeddings_must_say_so(self, run_of, planted):
        body, table = kinds.embedding_model(planted), tiny.corpus(200).iloc[[*range(0, 200, 2), *range(1, 60, 2)]]
        texts = table["text"].tolist()
        head = LogisticRegression().fit(body.encode(texts, normalize_embeddings=True), table["label"].to_numpy(str))
        with pytest.raises(ExplainerError, match="normalize_embeddings"):
            run_of((body, head), texts)
        run = run_of((body, head, {"normalize_embeddings": True}), texts)
        assert_allclose(stored(run), head.predict_proba(body.encode(texts, normalize_embeddings=True)), atol=1e-4)

    def test_embeddings_that_are_cut_short(self, run_of, planted):
        body = kinds.embedding_model(planted)
        body.truncate_dim = 8
        head = kinds.fitted(LogisticRegression(), body)
        run = run_of((body, head, {"normalize_embeddings": False}))
        assert_allclose(stored(run), head.predict_proba(body.encode(SHORT)), atol=1e-4)
        assert run.results.task.capabilities.has_gradients


def test_the_layers_of_a_multimodal_model_are_those_that_read_the_text(run_of):
    tokenizer = kinds.random_language_model("llama")[1]
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    text = sizes | {"vocab_size": len(tokenizer), "num_key_value_heads": 1, "head_dim": 16}
    vision = sizes | {"image_size": 8, "patch_size": 4}
    config = transformers.Gemma3Config(text_config=text, vision_config=vision, mm_tokens_per_image=4)
    network = transformers.Gemma3ForConditionalGeneration(config).eval()
    assert len(run_of((network, tokenizer), prompt="{text}", answers=["awful", "great"]).results.concepts)


def test_an_onnx_folder_is_told_the_way_in(run_of, planted, tmp_path):
    folder = shutil.copytree(planted.model, tmp_path / "model")
    (folder / "model.safetensors").rename(folder / "model.onnx")
    with pytest.raises(ExplainerError, match=r"ONNX.*file\.py:function"):
        run_of(folder)


def test_no_kernels_are_fetched_unless_the_user_asks(run_of, planted, monkeypatch):
    asked = []
    monkeypatch.setattr(transformers.PreTrainedModel, "set_use_kernels", lambda _, use, *__: asked.append(use))
    monkeypatch.delenv("USE_HUB_KERNELS", raising=False)
    run_of(planted.model)
    assert asked == [False]
    monkeypatch.setenv("USE_HUB_KERNELS", "YES")
    run_of(planted.model)
    assert asked == [False, True]
