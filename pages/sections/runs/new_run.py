"""Starting a run: a model, a file and how it was read, the classes that its labels mean, and a few settings."""

from contextlib import suppress
from dataclasses import replace

import streamlit as st

from explainer.core.errors import ExplainerError, shortened
from explainer.core.seeds import digest
from explainer.core.settings import MAX_TEXTS, PRESETS, SCORE, SEED, Measuring, Settings
from explainer.display.markup import tag
from explainer.jobs import queue
from explainer.model.blueprint import Blueprint
from explainer.model.labelling import score_labels
from explainer.model.source import ModelSource
from explainer.model.task import FEWEST_TOKENS
from explainer.pipeline.forecast import estimate_seconds
from explainer.pipeline.request import Request
from explainer.runs import drafts, workspace
from explainer.texts.identity_sets import read_identities
from explainer.texts.labels import is_unnamed, known_classes, label_texts
from explainer.texts.reading import Table
from pages.sections.runs.data_choice import choose_data
from pages.sections.runs.model_choice import choose_model
from pages.sections.runs.under_way import start_run
from pages.widgets.controls import pressed, typed_path
from pages.widgets.markup import errors_shown, hint, notice, show

MOST_LABEL_MENUS = 100
DEVICES = ("auto", "cpu", "cuda", "mps")


def new_run() -> None:
    with st.container(border=True):
        show(tag("h2", "1. Your texts"))
        data = choose_data()
    with st.container(border=True):
        show(tag("h2", "2. Your model"))
        model, multi_label = choose_model(data)
        cutoffs = _choose_cutoffs(model) if model else None
        label_map = _map_labels(data[2], model, cutoffs) if data and model and cutoffs is not None else None
    with st.container(border=True):
        show(tag("h2", "3. Start"))
        if not (data and model) or label_map is None:
            hint("Once the texts and the model are settled, you see here how long the run will take.")
            return
        path, reading, table = data
        with errors_shown():
            name, settings, layers, source = _choose_settings(table, model)
            settings = replace(settings, cutoffs=cutoffs or {})
            request = Request(source, path, settings, name, reading, label_map, layers, multi_label=multi_label)
            _start(replace(request, measuring=_choose_identities()), table, model)


def _start(request: Request, table: Table, model: Blueprint) -> None:
    arguments, settings = request.arguments() or [], request.settings
    for job in queue.all_jobs():  # a second click must not make it again, under the next free name
        if job.active and _unnamed(job.arguments) == _unnamed(arguments):
            notice("This run is being made, as ", tag("b", job.run_name), ". Its progress is at the top of the page.")
            return
    head = model.head.with_cutoffs(settings.cutoffs) if model.head.classes else model.head
    label_map = request.label_map or score_labels(table, head, settings.cutoffs)
    label_texts(table, head, label_map, open_head=True)  # refuses now what the run would
    layers = settings.layers_among(model.layers, request.layers)
    for name in [request.name or "", *(f"{request.name}-layer{layer}" for layer in layers if request.layers)]:
        if name in _queued() or any(workspace.run_folder(name).glob("*")):
            raise ExplainerError(f"A run called {name!r} exists. Choose another name, or delete it under All runs.")
    max_tokens = request.model.task.max_tokens or model.max_tokens
    seconds = estimate_seconds(replace(model, max_tokens=max_tokens), table, layers, settings.max_texts)
    texts = min(len(table.texts), settings.max_texts or len(table.texts))
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        if pressed("Start the run", type="primary"):
            start_run(request.name or "", arguments)
            st.rerun()
        hint(
            f"{texts:,} texts will take about {_duration(seconds)} on this machine's CPU, after any download "
            "of the model. The run goes on if you close this page."
        )


def _unnamed(arguments: list[str]) -> list[str]:
    return [argument for argument in arguments if not argument.startswith("--name=")]


def _duration(seconds: float) -> str:
    if seconds < 55:
        return f"{round(seconds, -1):.0f} seconds"
    if seconds < 90:
        return "a minute"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"


def _map_labels(table: Table, model: Blueprint, cutoffs: dict[str, float]) -> dict[str, str] | None:
    """Menus that give each label a class. Gives the label map: {} if none is needed, None while it is incomplete."""
    classes, labels = model.head.classes, list(table.label_counts)
    if not labels:
        return {}
    if score_labels(table, model.head, cutoffs):
        hint("The labels are scores too, and the same cutoff divides them.")
        return {}
    if not classes:
        notice("Answers that the model finds itself match no labels. Empty the label column above.", kind="error")
        return None
    matched: dict[str, int] = {}
    with suppress(ExplainerError):
        matched = known_classes(table, classes, {})
    by_model = is_unnamed(classes) and not matched and len(labels) <= len(classes)
    if model.head.kind == "multi-label" and len(table.label_columns) == 1:  # a lone 0/1 column names a class itself
        with suppress(ExplainerError):
            if set(label_texts(table, model.head, {}).class_of) != set(labels):
                return {}
    shown = (
        labels
        if len(labels) <= MOST_LABEL_MENUS
        else [label for label in labels if label not in matched][:MOST_LABEL_MENUS]
    )
    chosen = dict(matched)
    question = digest(model.source, table.source, table.label_columns, labels)  # another one starts afresh
    show(tag("h3", "Which class does each label mean?"))
    with st.container(horizontal=True):
        for number, label in enumerate(shown):
            with st.container(width=200, gap="xxsmall"):
                hint(tag("b", shortened(label, 40)), f" ({table.label_counts[label]:,} texts)")
                picked = st.selectbox(
                    f"Class of label {number + 1}",
                    classes,
                    matched.get(label),
                    key=f"class-{question}-{label}",
                    placeholder="From its predictions" if by_model else "Choose a class",
                    label_visibility="collapsed",
                )
            chosen |= {} if picked is None else {label: classes.index(picked)}
    if chosen == matched and (by_model or len(chosen) == len(labels)):
        return {}
    if len(chosen) < len(labels):
        notice("Choose a class for every label. To do without labels, empty the label column above.", kind="error")
        return None
    return {label: classes[class_id] for label, class_id in chosen.items()}


def _choose_settings(table: Table, model: Blueprint) -> tuple[str, Settings, str | None, ModelSource]:
    """Fields for the run. Gives its name, its settings, "all" if every layer gets a run, and how the model is run."""
    with st.container(horizontal=True):
        free = drafts.free_name(table.source, key="", taken=_queued())
        name = st.text_input("Name", placeholder=free, width=220, key="run-name").strip() or free
        preset = st.selectbox("Preset", list(PRESETS), help="*paper* is the method as first published.", width=130)
        settings = Settings(preset)
        about = "Middle layers show concepts best. At the last one, most classifiers no longer read the words."
        about += " *all* makes a run for each, from one pass through the model."
        layer = st.selectbox(
            "Layer",
            [*range(1, model.layers + 1), None],
            settings.layers_among(model.layers)[0] - 1,
            lambda layer: str(layer or "all"),
            help=about,
            width=110,
        )
        max_texts = st.number_input("Texts at most", 1, value=MAX_TEXTS, step=1000, width=150)
        about = "The model reads no more of a text. If you serve it with a limit, give that."
        max_tokens = st.number_input(
            "Tokens at most", FEWEST_TOKENS, value=None, placeholder="Its own", help=about, width=150
        )
        seed = st.number_input("Seed", 0, value=SEED, width=120)
        about = "*auto* takes a GPU if one can run the model, and otherwise the CPU."
        device = st.selectbox("Device", DEVICES, help=about, width=130, accept_new_options=True) or DEVICES[0]
    keep_all = st.checkbox("Let stop words such as *the* and *of* join concepts too")
    if layer == model.layers:
        notice(
            "At the last layer, words have no gradient of their own in most classifiers, and the ranking says little.",
            kind="warning",
        )
    settings = replace(settings, stop_words=() if keep_all else None, layer=layer, max_texts=max_texts, seed=seed)
    source = ModelSource(model.source, device=device, task=replace(model.task, max_tokens=max_tokens))
    return name, settings, None if layer else "all", source


def _choose_identities() -> Measuring:
    about = "A TOML or JSON file, in any language. The manual's page on findings shows one."
    typed = st.text_input("The path of your own sets of identities", placeholder="None", help=about, width=420).strip()
    if typed:
        read_identities(typed_path(typed))  # refuses now what the run would
    return Measuring.of(None, None, typed_path(typed) if typed else None)


def _queued() -> list[str]:
    return [job.run_name for job in queue.all_jobs() if job.active]


def _choose_cutoffs(model: Blueprint) -> dict[str, float] | None:
    """Fields for the cutoffs that this model can take. None while a score lacks the one that it needs."""
    if model.head.kind == "score":
        label = "Cutoff: the score from which a text counts as high"
        cutoff = st.number_input(label, value=None, format="%g", placeholder="such as 3.5", width=360)
        return None if cutoff is None else {SCORE: cutoff}
    if model.head.kind == "softmax" and not model.task.asks:
        return {}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        changed = st.multiselect(
            "Labels with a cutoff of their own", model.head.classes, placeholder="None: 0.5 for all", width=320
        )
        return {
            name: st.number_input(f"Cutoff {number}", 1e-6, 0.999999, 0.5, 0.05, "%g", key=f"cutoff-{name}", width=140)
            for number, name in enumerate(changed, 1)
        }
