"""The whole method, from a model and texts to stored runs: one for each layer that is asked for."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from explainer.concepts.extraction import extract, grow_trees
from explainer.concepts.model_pass import pass_options
from explainer.concepts.observations import log_layers, observe
from explainer.core.memory import releasing_memory
from explainer.core.notes import Note, Tell
from explainer.core.progress import Report, log
from explainer.core.workers import Workers
from explainer.evaluation.diagnostics import share_with_gradient, stop_word_losses
from explainer.findings.budget import FUNCTION_CALLS
from explainer.model.interface import PROBES, LoadedModel, announce_calls, examined, truncated
from explainer.model.labelling import check_class_order, score_labels, with_cutoffs
from explainer.model.record import training_notes
from explainer.pipeline import first_look
from explainer.pipeline.earlier import EarlierAttempt
from explainer.pipeline.request import Request
from explainer.pipeline.spreading import workers_for
from explainer.runs import workspace
from explainer.runs.drafts import drafting, free_name, note_tokenizer
from explainer.runs.metadata import DataFacts, Diagnostics, ModelFacts, Origin, StopWordLoss, inputs_digest
from explainer.runs.publishing import publish
from explainer.texts.labels import PROBE_TEXTS, label_texts
from explainer.texts.reading import Table
from explainer.texts.sampling import Corpus, draw_corpus, rows_by_role
from explainer.texts.words import default_stop_words


@dataclass(frozen=True)
class PreparedRuns:
    """The model, texts and settings that the runs of all the layers share, with every default filled in."""

    model: LoadedModel
    corpus: Corpus
    origin: Origin


def make_runs(
    request: Request, table: Table, report: Report, stem: str | None = None, tell: Tell | None = None
) -> tuple[list[Path], LoadedModel]:
    """Load and check the model, and make a run for each layer. Returns the runs' folders, and the model.

    A run without a name takes a free one after `stem` or the file. `tell`, if given, gets the first suspects early.
    """
    report("Loading the model", 0, 1)
    from explainer.model.loading import load_model
    from explainer.model.network.checks import check_behaviour

    model = load_model(replace(request.model, precision=request.settings.precision), table)
    lowest_layer = request.settings.layers_among(model.layers, request.layers)[0]
    text_count, budget = min(len(table.texts), request.settings.max_texts or len(table.texts)), request.measuring.budget
    later_calls = (
        f"and then about at most {FUNCTION_CALLS if budget is None else budget:,} edited ones for its findings"
    )
    announce_calls(
        model.source.task,
        text_count + PROBES + PROBE_TEXTS * (text_count < len(table.texts)),
        f"for the run, {later_calls}",
    )
    model, notes = examined(model, table.texts)
    table = replace(table, warnings=table.warnings + notes)
    check_behaviour(model, lowest_layer)
    if request.model.on_disk:
        request = replace(request, model=replace(request.model, location=model.source.location))
    prepared = prepare_runs(model, table, request)
    return compute_runs(prepared, request, report, stem or table.source, tell)


def prepare_runs(model: LoadedModel, table: Table, request: Request) -> PreparedRuns:
    """Label and sample the texts, and fill in every default, so that a wrong request fails before the slow work."""
    model = model.read_as(head=model.head.as_multi_label()) if request.multi_label else model
    label_map = request.label_map or score_labels(table, model.head, request.settings.cutoffs)
    labelling = label_texts(table, model.head, label_map, model.log_odds, open_head=model.open_head)
    model = with_cutoffs(model, labelling.head, request.settings.cutoffs, table.texts)
    if request.model.task.classes and not label_map:
        check_class_order(model, table)
    settings = replace(request.settings.with_classes(model.head.classes), cutoffs=model.head.cutoffs)
    settings = replace(settings, precision=model.source.precision)
    corpus = draw_corpus(table, labelling.matrix, settings)
    if settings.stop_words is None:
        settings = replace(settings, stop_words=default_stop_words(corpus.texts, settings.choices.usual_stop_list))
    facts = ModelFacts.of(model)
    data = DataFacts(
        source=table.source,
        format=table.form,
        rows=len(table.texts),
        text_column=table.text_column,
        label_columns=table.label_columns,
        id_column=table.id_column,
        class_of=labelling.class_of,
        skipped=table.skipped,
        reading=request.reading,
        label_map={str(label): str(name) for label, name in request.label_map.items()},
        notes=table.warnings + labelling.notes + training_notes(facts.source, table.texts, settings.seed),
        split_rows=rows_by_role(table, corpus),
    )
    return PreparedRuns(model, corpus, Origin(inputs_digest(facts, model.head, corpus), settings, facts, data))


def compute_runs(
    prepared: PreparedRuns, request: Request, report: Report, stem: str, tell: Tell | None = None
) -> tuple[list[Path], LoadedModel]:
    """Name the runs, and compute the unfinished ones. Returns the folders of all, and the model."""
    layers = request.settings.layers_among(prepared.model.layers, request.layers)
    keys = {layer: prepared.origin.with_settings(layer=layer).key for layer in layers}
    earlier = {layer: EarlierAttempt(prepared.model, prepared.corpus.texts, keys[layer], layer) for layer in layers}
    suffixes = {layer: "" if request.layers is None else f"-layer{layer}" for layer in layers}
    names = {
        layer: request.name + suffix
        if request.name
        else free_name(stem, keys[layer], (), suffix, earlier[layer].is_by_this_model)
        for layer, suffix in suffixes.items()
    }
    folders = {layer: workspace.run_folder(name) for layer, name in names.items()}
    stems = {name.removesuffix(suffixes[layer]) for layer, name in names.items()}
    # One command resumes all the layers; if they share no name, only the same call does.
    resuming_request = replace(request, name=min(stems), layers=None if request.layers is None else layers)
    resuming_arguments, drafts = resuming_request.arguments() if len(stems) == 1 else None, {}
    with ExitStack() as stack:
        for layer, name in names.items():
            drafts[layer] = stack.enter_context(
                drafting(name, keys[layer], resuming_arguments, earlier[layer].is_by_this_model)
            )
        for layer in layers:
            if not drafts[layer]:
                log.warning(f"The run {names[layer]!r} is finished already, with this model, data and settings.")
        if unfinished := {layer: draft for layer, draft in drafts.items() if draft}:
            for draft in unfinished.values():
                note_tokenizer(draft, prepared.origin.model.tokenizer_digest)
            if tell and _should_look_first(prepared, request):
                draft = next(iter(unfinished.values()))
                first_look.look_first(prepared.model, prepared.corpus, prepared.origin, draft, report)
                tell(Note("first_suspects", {"suspects": first_look.first_suspects(draft.parent) or []}))
            with workers_for(request.scheduler, prepared.model, request.model.device) as workers:
                _compute(prepared, unfinished, workers, releasing_memory(report))
    return list(folders.values()), prepared.model


def _should_look_first(prepared: PreparedRuns, request: Request) -> bool:
    """Whether to seek provisional suspects before the model pass.

    Not for a function, whose calls are all announced beforehand, nor with a cluster or CUDA, where the whole search
    is not far behind.
    """
    budget = request.measuring.budget
    is_free_and_local = not prepared.model.source.task.capabilities.costs_money and request.scheduler is None
    return (
        is_free_and_local
        and not prepared.model.source.device.startswith("cuda")
        and len(prepared.corpus.texts) >= first_look.FEWEST_TEXTS
        and (budget is None or budget >= first_look.CALLS)
    )


def _compute(prepared: PreparedRuns, drafts: Mapping[int, Path], workers: Workers, report: Report) -> None:
    """Run the model over the texts once, then cluster, fit CAVs and publish the run of each layer in `drafts`.

    This is the paper's figure 1, except for the TCAV scores, which are one matrix product away from what is stored.
    """
    model, head, corpus, settings = prepared.model, prepared.model.head, prepared.corpus, prepared.origin.settings
    options = replace(pass_options(settings, *drafts), gradients=model.source.task.capabilities.has_gradients)
    logged = log_layers(workers, head, corpus, options, settings.seed, drafts, report)
    losses: list[StopWordLoss] = []
    cut_at_start = np.flatnonzero(truncated(model, corpus.texts)).tolist() if model.source.task.cuts_start else []
    for layer, draft in drafts.items():
        layer_report = _of_layer(report, layer) if len(drafts) > 1 else report
        layer_report("Probing the model", 0, 1)
        observations = observe(logged, layer, head, corpus, settings.seed)
        probed_stop_words = (
            options.stop_words if options.gradients else ()
        )  # a function is asked nothing that was not announced
        losses = losses or stop_word_losses(model, corpus, observations, probed_stop_words, settings.seed)
        with_gradient = share_with_gradient(model, corpus, observations) if options.gradients else None
        diagnostics = Diagnostics(with_gradient, losses, cut_at_start)
        trees = grow_trees(workers, observations, corpus.held_out, settings, layer_report)
        extracted = extract(observations, corpus.held_out, trees, head.classes, settings, layer_report)
        layer_report("Saving the run", 0, 1)
        publish(
            draft.parent, prepared.origin.with_settings(layer=layer), diagnostics, head, corpus, observations, extracted
        )
        first_look.hand_on(draft)
        layer_report("Saving the run", 1, 1)
        del observations, extracted  # before the next layer's are read


def _of_layer(report: Report, layer: int) -> Report:
    """Wrap a progress report so that each stage names the layer."""
    return lambda stage, done, total: report(f"{stage}, layer {layer}", done, total)
