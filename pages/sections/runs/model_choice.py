"""Choosing a model, and what it is asked."""

from dataclasses import replace
from pathlib import Path

import streamlit as st

from explainer.core.errors import ExplainerError, shortened
from explainer.core.lists import items, read_answers
from explainer.model.blueprint import Blueprint, read_blueprint
from explainer.model.task import Task
from explainer.pipeline import demo
from explainer.texts.reading import ReadOptions, Table
from pages.sections.runs.training import trained_model
from pages.state.url_state import parameter
from pages.widgets.controls import setting, text_field, tracked, typed_path
from pages.widgets.markup import hint, notice

_HEAD, _PROMPT, _ZERO_SHOT = "Its own classes", "A prompt", "Zero-shot"
_NONE = "I have none: train one"
_EXAMPLES = {_HEAD: demo.MODEL, _PROMPT: "google/flan-t5-small", _ZERO_SHOT: "facebook/bart-large-mnli"}


def choose_model(data: tuple[Path, ReadOptions, Table] | None) -> tuple[Blueprint | None, bool]:
    """Draw the fields for the model. `data` is the chosen file, the options that read it, and its table.

    Gives the model's description (None while the fields are incomplete), and whether the user calls it multi-label.
    """
    kinds, pairs = [*_EXAMPLES, _NONE], bool(data and data[2].pair_column)
    kind = chosen if (chosen := parameter("model_kind") or "") in kinds else _HEAD
    tracking = tracked("model_kind", kind, setting("model_kind", _HEAD))
    st.radio("How it decides", kinds, kinds.index(kind), horizontal=True, **tracking)
    if kind != _NONE:
        label, example = "Hugging Face hub id, or a folder on this machine", f"such as {_EXAMPLES[kind]}"
        typed = text_field(label, "model", placeholder=example).strip()
    elif not (typed := trained_model(data)):
        return None, False
    try:
        task = _choose_task(kind, pairs)
        if not typed or task is None:
            other_models = "A function, a SetFit model or a pickled head runs code, so it starts from the command line."
            hint(
                f"Fill in the {'classes' if kind == _ZERO_SHOT else 'prompt and its answers'}."
                if typed
                else other_models
            )
            return None, False
        typed = str(typed_path(typed)) if typed.startswith("~") else typed
        with st.spinner("Looking at the model…"):
            model = _blueprint(typed, repr(task), task)
        about = "Such as stars or a reward, from a model that does not say so. Otherwise it is taken for a logit."
        if model.head.kind == "single" and st.checkbox("Its one output is a score", help=about):
            model = _blueprint(typed, repr(task := replace(task, score=True)), task)
    except ExplainerError as error:
        notice(error, kind="error")
        return None, False
    if model.head.kind == "score":
        hint(f"A {model.kind} model with {model.layers} layers, which gives each text a score.")
        return model, False
    named = "labels, of which a text may have several" if model.head.kind == "multi-label" else "classes"
    classes = f"{len(model.head.classes)} {named}: {shortened(', '.join(model.head.classes), 200)}"
    hint(f"A {model.kind} model with {model.layers} layers and {classes if model.head.classes else 'its own answers'}.")
    about = "For a model that was trained so, but does not say it. Each label is then given or not by itself."
    if model.head.kind == "softmax" and kind != _PROMPT and st.checkbox("A text can have several labels", help=about):
        return replace(model, head=model.head.as_multi_label()), True
    return model, False


@st.cache_resource(ttl=300, show_spinner=False)
def _blueprint(model: str, cache_key: str, _task: Task) -> Blueprint:
    """`read_blueprint`, cached. Streamlit does not hash `_task`, so its repr is passed as `cache_key`."""
    return read_blueprint(model, _task)


def _choose_task(kind: str, pairs: bool) -> Task | None:
    """Fields for a prompt or for zero-shot classes. None while one of them is empty."""
    if kind == _ZERO_SHOT:
        classes = st.text_input("Classes, with commas between", placeholder="such as sport, politics, travel")
        return Task.of(zero_shot=items(classes), pairs=pairs) if classes.strip() else None
    if kind == _PROMPT:
        example = "such as: {text} Does that imply: {pair}" if pairs else "such as: Is this review good? {text}"
        prompt = st.text_area("Prompt", placeholder=example, height="content", help="Each text goes where `{text}` is.")
        about = (
            "Each class with its answer. Plain words are their own classes, and *auto* takes the commonest next words."
        )
        answers = st.text_input("Answers", placeholder="such as positive=yes, negative=no", help=about)
        return Task.of(prompt, read_answers(answers), pairs=pairs) if prompt.strip() and answers.strip() else None
    return Task(pairs=pairs)
