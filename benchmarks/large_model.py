"""What a 7B model in bfloat16 costs when it is handed over in Python, beside its weights and one plain pass."""

from pathlib import Path
from time import perf_counter
from typing import Any

import explainer
from benchmarks.harness import apart, gigabytes, print_table
from benchmarks.planting import labelled

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT, ANSWERS = "Review: {text}\nIs this review positive or negative? Answer in one word.", ["negative", "positive"]
PROMPTS, BATCH = 1000, 32
LLAMA = {"hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32}


def measure(data: Path, device: str) -> None:
    """`device` must be a CUDA device: a CPU would take days."""
    weights, peak, one_pass, run = apart(_run, data, device).result
    rows = [
        [f"peak memory, beside weights of {gigabytes(weights)}", gigabytes(peak), f"{peak / weights:.2f}"],
        [f"a run on {PROMPTS:,} prompts, beside a pass of {one_pass:.1f} s", f"{run:.0f} s", f"{run / one_pass:.1f}"],
    ]
    print_table("A Llama with random weights, in bfloat16", ["measure", "", "ratio"], rows)


def _run(data: Path, device: str) -> tuple[int, int, float, float]:
    """The bytes of the weights and of the peak; the seconds of a plain pass, and of a run without the judge."""
    import captum.attr  # noqa: F401 (so that its import is not timed)
    import torch

    network, tokenizer = _llama(device)
    reviews = labelled(data).sample(PROMPTS, random_state=0)
    turns = [[{"role": "user", "content": PROMPT.format(text=text)}] for text in reviews["text"]]
    prompts = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
    for _ in range(2):  # the first pass warms the device up
        start = perf_counter()
        for first in range(0, PROMPTS, BATCH):
            inputs = tokenizer(prompts[first : first + BATCH], padding=True, return_tensors="pt").to(device)
            with torch.no_grad():
                network(**inputs, logits_to_keep=1, use_cache=False).logits.cpu()
    middle = perf_counter()
    asked: dict[str, Any] = {"prompt": PROMPT, "answers": ANSWERS, "judge": "none"}
    explainer.explain((network, tokenizer), reviews, name="llama", progress=False, **asked)
    return network.get_memory_footprint(), torch.cuda.max_memory_allocated(), middle - start, perf_counter() - middle


def _llama(device: str) -> tuple[Any, Any]:
    """A random network and a tokenizer. A bias makes it reply with the answers, without which a run refuses it."""
    import torch
    import transformers

    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(TOKENIZER)
    config = transformers.LlamaConfig(**LLAMA, vocab_size=len(tokenizer), eos_token_id=tokenizer.eos_token_id)
    with torch.device(device):
        network = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
        bias = torch.zeros(len(tokenizer), dtype=torch.bfloat16)
    bias[[tokenizer.encode(answer)[0] for answer in ANSWERS]] = 15
    network.lm_head.bias = torch.nn.Parameter(bias)
    return network, tokenizer
