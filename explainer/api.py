"""The public functions. They turn their arguments into typed values, and delegate.

Each option of `explain`, `check` and `train` is stated here alone: `cli/signatures.py` makes its flag and its help from
the signature and the docstring. So that `--help` is instant, each function imports what it needs when it is called.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from explainer.core.errors import whole_number
from explainer.core.progress import reporting
from explainer.core.settings import AUTO_PRECISION, CHECK_TEXTS, MAX_TEXTS, SEED, Settings, cutoffs_of

if TYPE_CHECKING:
    from explainer.audit.comparison import Comparison
    from explainer.audit.judging import Check
    from explainer.model.record import TrainedModel
    from explainer.run import Run


def explain(
    model: Any,
    data: Any,
    *,
    name: str | None = None,
    pair_column: str | None = None,
    prompt: str | None = None,
    answers: Mapping[str, str] | Iterable[str] | Literal["auto"] | None = None,
    zero_shot: Iterable[str] | None = None,
    classes: Iterable[str] | None = None,
    encoder: str | os.PathLike[str] | None = None,
    layer: int | None = None,
    clusters: int | Mapping[str, int] | None = None,
    max_texts: int | Literal["all"] = MAX_TEXTS,
    max_tokens: int | None = None,
    preset: str = "default",
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    id_column: str | None = None,
    slice_column: str | Sequence[str] | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    label_map: Mapping[str, str] | None = None,
    cutoffs: Mapping[str, float] | float | None = None,
    multi_label: bool = False,
    stop_words: str | os.PathLike[str] | Iterable[str] | None = None,
    seed: int = SEED,
    device: str = "auto",
    precision: str = AUTO_PRECISION,
    scheduler: str | None = None,
    budget: int | None = None,
    judge: str | os.PathLike[str] | None = None,
    identities: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    trust_remote_code: bool = False,
    progress: bool = True,
) -> "Run":
    """Find the concepts of a model, measure what it relies on, and store all that as a run in the workspace.

    The same call again resumes an unfinished run, and opens a finished one.

    Args:
        model: A Hugging Face hub id, a folder, or file.py:function. In Python also a (model, tokenizer) pair, a
            pipeline, a SetFit model, an (encoder, head) pair, or a function from a list of texts to their
            probabilities. docs/models.md has each.
        data: A file of texts, with or without labels. In Python also a list of strings, a DataFrame or a Dataset.
        name: The run's name. By default it is named after the file.
        pair_column: The column of second texts, for a model that reads pairs.
        prompt: For a language model: what it is asked, with `{text}` where each text goes, and `{pair}` for a second.
        answers: To the prompt: each class's answer, only the answers, or "auto" for its commonest next words.
        zero_shot: For an NLI model: the classes to choose among.
        classes: Names for the classes of a function or a head, in its order.
        encoder: For a function: the model that finds its concepts. By default all-MiniLM-L6-v2.
        layer: The layer to explain, from 1; by default the middle one. Several make a run each. In Python, that is
            `explain_layers`.
        clusters: How many clusters each class is cut into, or a number for each class. By default one per 15 words.
        max_texts: At most so many texts are sampled, or "all".
        max_tokens: The model reads no more of a text. By default as many as it is served with.
        preset: "default", or "paper" for the method as it was published.
        text_column: The column of texts, by name or number; several are joined. By default it is found out.
        label_column: The column of labels, several of 0 and 1, or "none". By default it is found out.
        id_column: A column that downloads carry, to join back by.
        slice_column: Columns by whose values the errors are sliced, such as a text's source or language.
        separator: One character, "tab" or "none". By default it is found out.
        encoding: Such as "utf-8" or "cp1252". By default it is found out.
        header: Whether the first row holds names. By default it is found out.
        sheet: The sheet of a workbook, the table of an archive, or the one split to take; "all" joins the splits.
        label_map: The class that each label means, if that is neither its name nor its number.
        cutoffs: By class, the probability from which it is given, where that is not 0.5. For a model that gives a
            score, the number from which that counts as high.
        multi_label: A text can have several classes or none, though the model does not say so.
        stop_words: The words that join no concept: a file, or "none". By default a short list. In Python also a list.
        seed: Decides every random choice.
        device: "auto", "cpu", "cuda", "cuda:1" or "mps".
        precision: Of the model's weights: "float32", "bfloat16" or "float16". "auto" keeps the model's own, but on a
            CPU it loads a checkpoint in float32 if that fits.
        scheduler: The address of a Dask cluster to spread the work over.
        budget: At most so many model calls go into the findings; 0 seeks none. By default it follows the run's size.
        judge: A language model that says which words do not fit their class: "auto" (the default, a download of
            1 GB), a hub id, a folder, or "none".
        identities: A TOML or JSON file with your own sets of identities, in any language. docs/findings.md shows one.
        trust_remote_code: Let the model run code of its own.
        progress: Show progress on standard error.
    """
    return _explain(dict(locals()))[0]


def explain_layers(
    model: Any, data: Any, *, layers: Iterable[int] | Literal["all"] = "all", **options: Any
) -> list["Run"]:
    """Make a run for each of several layers, lowest first, from a single model pass.

    The runs are called NAME-layer2, NAME-layer4 and so on.

    Args:
        model: As in `explain`.
        data: As in `explain`.
        layers: Their numbers, from 1, or "all".
        **options: The options of `explain`, except `layer`.
    """
    defaults = explain.__kwdefaults__ or {}
    for unknown in options.keys() - (defaults.keys() - {"layer"}):
        raise TypeError(f"explain_layers() got an unexpected keyword argument {unknown!r}")
    return _explain({"model": model, "data": data, **defaults, **options}, layers)


def _explain(options: Mapping[str, Any], layers: Iterable[int] | str | None = None) -> list["Run"]:
    """Make or resume a run for each layer, and seek its findings. `options` has every argument of `explain`."""
    from explainer.core.memory import releasing_memory
    from explainer.display.notes import tell
    from explainer.findings.search import conclude
    from explainer.pipeline.request import Request
    from explainer.pipeline.spreading import on_cluster
    from explainer.pipeline.stages import make_runs
    from explainer.run import Run
    from explainer.runs.columns import store_slice_columns
    from explainer.texts.reading import read_table

    request, progress = Request.of(options, layers), options["progress"]
    table = read_table(request.data, request.reading)
    with reporting(progress) as report:
        folders, model = make_runs(request, table, report, tell=tell if progress else None)
        # A model that exists only in the caller's memory cannot be loaded again, so the runs keep it at hand.
        runs = [Run(folder, replace(request.model, location=None), at_hand=model) for folder in folders]
        for run in runs:
            store_slice_columns(run.results, table.rows, table.slice_columns)
            with on_cluster(run.model, request.scheduler):
                conclude(run.results, run.model, request.measuring, releasing_memory(report))
    return runs


def compare(
    before: "Run | str | os.PathLike[str]",
    after: "Run | str | os.PathLike[str]",
    *,
    baseline: "Run | str | os.PathLike[str] | None" = None,
    progress: bool = True,
) -> "Comparison":
    """Compare two runs: accuracy, the answers that changed, and the findings and concepts that rose or fell.

    Every finding, your own concepts and those that you erased are measured on both models. The rest needs no model.

    Args:
        before: The earlier model's run, or its name or folder.
        after: The later model's run.
        baseline: A run that differs from `before` only in a seed, such as that of training. Without one, the first
            run's concepts are found and scored again with another seed.
        progress: Show progress on standard error.
    """
    from explainer.audit.comparison import compare_results
    from explainer.display.notes import tell
    from explainer.run import Run, open_run

    def as_run(run: Run | str | os.PathLike[str]) -> Run:
        return run if isinstance(run, Run) else open_run(run)

    old, new, reseeded = as_run(before), as_run(after), None if baseline is None else as_run(baseline).results
    with reporting(progress) as report:
        return compare_results(old.results, new.results, reseeded, (old.model, new.model), report, tell)


def check(
    model: Any,
    data: Any,
    rules: Any,
    *,
    max_texts: int | Literal["all"] = CHECK_TEXTS,
    max_tokens: int | None = None,
    pair_column: str | None = None,
    prompt: str | None = None,
    answers: Mapping[str, str] | Iterable[str] | Literal["auto"] | None = None,
    zero_shot: Iterable[str] | None = None,
    classes: Iterable[str] | None = None,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    label_map: Mapping[str, object] | None = None,
    cutoffs: Mapping[str, float] | float | None = None,
    multi_label: bool = False,
    seed: int = SEED,
    device: str = "auto",
    trust_remote_code: bool = False,
    progress: bool = True,
) -> "Check":
    """Put each rule's words into a sample of the texts, and judge the worst word against the rule's limits.

    Args:
        model: As in `explain`.
        data: As in `explain`.
        rules: A TOML or JSON file, whose keys docs/check.md lists. In Python also a list of dicts.
        max_texts: At most so many texts are sampled, or "all". More give narrower intervals.
        max_tokens: As in `explain`.
        pair_column: As in `explain`.
        prompt: As in `explain`.
        answers: As in `explain`.
        zero_shot: As in `explain`.
        classes: As in `explain`.
        text_column: As in `explain`.
        label_column: As in `explain`.
        separator: As in `explain`.
        encoding: As in `explain`.
        header: As in `explain`.
        sheet: As in `explain`.
        label_map: The class that each label means, by which a model that names no classes gets their names.
        cutoffs: As in `explain`.
        multi_label: As in `explain`.
        seed: As in `explain`.
        device: As in `explain`.
        trust_remote_code: As in `explain`.
        progress: Show progress on standard error.
    """
    options = dict(locals())
    from explainer.audit.checking import check_model
    from explainer.audit.rules import read_rules
    from explainer.display.notes import tell
    from explainer.pipeline.request import model_source, read_options
    from explainer.texts.reading import read_table

    parsed_rules = read_rules(rules)
    sample_size = None if max_texts == "all" else whole_number("The number of texts", max_texts, least=2)
    settings = Settings(max_texts=sample_size, seed=seed, cutoffs=cutoffs_of(cutoffs))
    source = model_source(options)
    table = read_table(data, read_options(options))
    with reporting(progress) as report:
        return check_model(source, table, parsed_rules, label_map or {}, multi_label, settings, report, tell)


def train(
    base: str | os.PathLike[str],
    data: Any,
    out: str | os.PathLike[str],
    *,
    preset: str = "default",
    epochs: int | None = None,
    learning_rate: float | None = None,
    max_tokens: int | None = None,
    max_texts: int | Literal["all"] = "all",
    pair_column: str | None = None,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    seed: int = SEED,
    device: str = "auto",
    progress: bool = True,
) -> "TrainedModel":
    """Train a classifier on the texts that a run with this seed explores, test it on the rest, and save it in `out`.

    The same call again resumes an unfinished training, and leaves a finished one alone.

    Args:
        base: A pretrained model: a hub id or a folder.
        data: A file of labelled texts. In Python also a DataFrame or a Dataset.
        out: A new or empty folder.
        preset: "default", or "paper" for the paper's BERT.
        epochs: By default 3, and more for a small file; 10 with the paper preset.
        learning_rate: Of the pretrained weights. By default 5e-5 at a width of 768.
        max_tokens: The model reads no more of a text. By default 256; 512 with the paper preset.
        max_texts: At most so many texts are sampled, or "all".
        pair_column: The column of second texts, for a model that is to read pairs.
        text_column: As in `explain`.
        label_column: As in `explain`.
        separator: As in `explain`.
        encoding: As in `explain`.
        header: As in `explain`.
        sheet: As in `explain`.
        seed: As in `explain`.
        device: As in `explain`.
        progress: Show progress on standard error.
    """
    options = dict(locals())
    from explainer.core.outputs import output_folder
    from explainer.display.notes import tell
    from explainer.model.record import TrainedModel
    from explainer.pipeline.request import read_options
    from explainer.texts.reading import read_table
    from explainer.training.recipe import Recipe
    from explainer.training.trainer import train_table

    recipe = Recipe(preset, epochs, learning_rate, max_tokens, None if max_texts == "all" else max_texts, seed)
    folder = output_folder(out)
    table = read_table(data, read_options(options), "training")
    with reporting(progress) as report:
        record = train_table(base, table, folder, recipe, device, report, tell)
    return TrainedModel(folder, record["classes"], record["accuracy"], record["f1"])


def register_architecture() -> None:
    """Let transformers' Auto classes load a model that was trained with the paper preset, or saved by `erase`."""
    from explainer.model.network import architecture, erased  # noqa: F401
