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
    """What the runs of all the layers share, with nothing left open."""

    model: LoadedModel
    corpus: Corpus
    origin: Origin


def make_runs(
    request: Request, table: Table, report: Report, stem: str | None = None, tell: Tell | None = None
) -> tuple[list[Path], LoadedModel]:
    """The runs' folders, and their model. A run without a name takes a free one after `stem` or the file.

    Whoever waits to be told gets the first suspects early.
    """
    report("Loading the model", 0, 1)
    from explainer.model.loading import load_model
    from explainer.model.network.checks import check_behaviour, check_precision

    model = load_model(request.model, table)
    lowest = request.settings.layers_among(model.layers, request.layers)[0]
    texts, budget = min(len(table.texts), request.settings.max_texts or len(table.texts)), request.measuring.budget
    later = f"and then about at most {FUNCTION_CALLS if budget is None else budget:,} edited ones for its findings"
    announce_calls(
        model.source.task, texts + PROBES + PROBE_TEXTS * (texts < len(table.texts)), f"for the run, {later}"
    )
    model, notes = examined(model, table.texts)
    table = replace(table, warnings=table.warnings + notes)
    check_behaviour(model, lowest)
    check_precision(model.read_as(precision=request.settings.precision), lowest)
    if request.model.on_disk:
        request = replace(request, model=replace(request.model, location=model.source.location))
    plan = prepare_runs(model, table, request)
    return compute_runs(plan, request, report, stem or table.source, tell)


def prepare_runs(model: LoadedModel, table: Table, request: Request) -> PreparedRuns:
    """Decide all that was left open, the model's head too, so that whatever is refused is refused now."""
    model = model.read_as(head=model.head.as_multi_label()) if request.multi_label else model
    label_map = request.label_map or score_labels(table, model.head, request.settings.cutoffs)
    labelling = label_texts(table, model.head, label_map, model.log_odds, open_head=model.open_head)
    model = with_cutoffs(model, labelling.head, request.settings.cutoffs, table.texts)
    if request.model.task.classes and not label_map:
        check_class_order(model, table)
    settings = replace(request.settings.with_classes(model.head.classes), cutoffs=model.head.cutoffs)
    model = model.read_as(precision=settings.precision)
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
    plan: PreparedRuns, request: Request, report: Report, stem: str, tell: Tell | None = None
) -> tuple[list[Path], LoadedModel]:
    """Name the runs, and compute those that are not finished already."""
    layers = request.settings.layers_among(plan.model.layers, request.layers)
    keys = {layer: plan.origin.with_settings(layer=layer).key for layer in layers}
    earlier = {layer: EarlierAttempt(plan.model, plan.corpus.texts, keys[layer], layer) for layer in layers}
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
    again = replace(request, name=min(stems), layers=None if request.layers is None else layers)
    resuming, drafts = again.arguments() if len(stems) == 1 else None, {}
    with ExitStack() as stack:
        for layer, name in names.items():
            drafts[layer] = stack.enter_context(drafting(name, keys[layer], resuming, earlier[layer].is_by_this_model))
        for layer in layers:
            if not drafts[layer]:
                log.warning(f"The run {names[layer]!r} is finished already, with this model, data and settings.")
        if waiting := {layer: draft for layer, draft in drafts.items() if draft}:
            for draft in waiting.values():
                note_tokenizer(draft, plan.origin.model.tokenizer_digest)
            if tell and _looks_first(plan, request):
                draft = next(iter(waiting.values()))
                first_look.look_first(plan.model, plan.corpus, plan.origin, draft, report)
                tell(Note("first_suspects", {"suspects": first_look.first_suspects(draft.parent) or []}))
            with workers_for(request.scheduler, plan.model, request.model.device) as workers:
                _compute(plan, waiting, workers, releasing_memory(report))
    return list(folders.values()), plan.model


def _looks_first(plan: PreparedRuns, request: Request) -> bool:
    """A function is asked nothing that was not announced, and a cluster may outrun this machine."""
    budget, local = (
        request.measuring.budget,
        not plan.model.source.task.capabilities.costs_money and request.scheduler is None,
    )
    return (
        local and len(plan.corpus.texts) >= first_look.FEWEST_TEXTS and (budget is None or budget >= first_look.CALLS)
    )


def _compute(plan: PreparedRuns, drafts: Mapping[int, Path], workers: Workers, report: Report) -> None:
    """The paper's figure 1. Its last step, the TCAV scores, is one product away from what is stored."""
    model, head, corpus, settings = plan.model, plan.model.head, plan.corpus, plan.origin.settings
    options = replace(pass_options(settings, *drafts), gradients=model.source.task.capabilities.has_gradients)
    logged = log_layers(workers, head, corpus, options, settings.seed, drafts, report)
    losses: list[StopWordLoss] = []
    cut_at_start = np.flatnonzero(truncated(model, corpus.texts)).tolist() if model.source.task.cuts_start else []
    for layer, draft in drafts.items():
        told = _of_layer(report, layer) if len(drafts) > 1 else report
        told("Probing the model", 0, 1)
        seen = observe(logged, layer, head, corpus, settings.seed)
        probed = options.stop_words if options.gradients else ()  # a function is asked nothing that was not announced
        losses = losses or stop_word_losses(model, corpus, seen, probed, settings.seed)
        with_gradient = share_with_gradient(model, corpus, seen) if options.gradients else None
        diagnostics = Diagnostics(with_gradient, losses, cut_at_start)
        trees = grow_trees(workers, seen, corpus.held_out, settings, told)
        found = extract(seen, corpus.held_out, trees, head.classes, settings, told)
        told("Saving the run", 0, 1)
        publish(draft.parent, plan.origin.with_settings(layer=layer), diagnostics, head, corpus, seen, found)
        first_look.hand_on(draft)
        told("Saving the run", 1, 1)
        del seen, found  # before the next layer's are read


def _of_layer(report: Report, layer: int) -> Report:
    return lambda stage, done, total: report(f"{stage}, layer {layer}", done, total)
