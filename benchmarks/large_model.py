"""What a model in bfloat16 costs when it is handed over in Python: memory beside its weights, and time in passes."""

from pathlib import Path
from time import perf_counter
from typing import Any

import psutil

import explainer
from benchmarks.harness import apart, gigabytes, print_table
from benchmarks.planting import labelled

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "Review: {text}\nIs this review positive or negative? Answer in one word."
PROMPTS, BATCH = 1000, 32
LLAMA = {"hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32}  # 7B: it takes about 20 GB
LLAMA_TEXTS, LLAMA_CALLS = 60, 200  # few, since memory does not grow with them and a CPU is slow


def measure(data: Path, device: str) -> None:
    memory, passes = apart(_memory, data, device), apart(_passes, data, device).result
    weights, before, on_gpu = memory.result
    peak = on_gpu or memory.peak - before
    rows = [
        [f"memory for a Llama of {gigabytes(weights)}, with its weights", gigabytes(peak), f"{peak / weights:.2f}"],
        [f"a run on {PROMPTS:,} prompts, beside a plain pass", f"{passes[0]:.0f} s", f"{passes[0] / passes[1]:.1f}"],
    ]
    print_table("A model in bfloat16", ["measure", "", "ratio"], rows)


def _memory(data: Path, device: str) -> tuple[int, int, int]:
    """Run a random Llama. Returns the bytes of its weights, of the process before it was made, and a GPU's peak."""
    import captum.attr  # noqa: F401 (so that the libraries count as there before)
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(CHAT_MODEL)
    names = {"id2label": {0: "negative", 1: "positive"}, "pad_token_id": tokenizer.pad_token_id}
    config = transformers.LlamaConfig(**LLAMA, **names, vocab_size=len(tokenizer))
    before = psutil.Process().memory_info().rss
    with torch.device(device):
        network = transformers.AutoModelForSequenceClassification.from_config(config, dtype=torch.bfloat16)
    options: dict[str, Any] = {"max_texts": LLAMA_TEXTS, "budget": LLAMA_CALLS, "judge": "none", "progress": False}
    explainer.explain((network, tokenizer), labelled(data), name="llama", **options)
    return network.get_memory_footprint(), before, 0 if device == "cpu" else torch.cuda.max_memory_allocated()


def _passes(data: Path, device: str) -> tuple[float, float]:
    """The seconds of a run without the judge, and of one forward pass over its prompts in the file's order."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(CHAT_MODEL)
    network = transformers.AutoModelForCausalLM.from_pretrained(CHAT_MODEL, dtype=torch.bfloat16, device_map=device)
    reviews = labelled(data).sample(PROMPTS, random_state=0)
    turns = [[{"role": "user", "content": PROMPT.format(text=text)}] for text in reviews["text"]]
    prompts = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
    start = perf_counter()
    for first in range(0, PROMPTS, BATCH):
        inputs = tokenizer(prompts[first : first + BATCH], padding=True, return_tensors="pt").to(device)
        with torch.no_grad():
            network(**inputs, logits_to_keep=1).logits.cpu()
    middle = perf_counter()
    asked: dict[str, Any] = {"prompt": PROMPT, "answers": ["negative", "positive"], "judge": "none"}
    explainer.explain((network, tokenizer), reviews, name="chat", progress=False, **asked)
    return perf_counter() - middle, middle - start
