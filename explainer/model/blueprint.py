"""What a model's configuration alone tells of it."""

from dataclasses import dataclass, field
from pathlib import Path

from explainer.core.heads import Head
from explainer.model.source import ModelSource, NeedsOwnCode
from explainer.model.task import Task


@dataclass(frozen=True)
class Blueprint:
    """A model's type, classes and size, known before any weights are downloaded."""

    source: str
    kind: str
    head: Head
    layers: int
    width: int
    max_tokens: int
    task: Task = field(default_factory=Task)


def read_blueprint(model: str, task: Task | None = None) -> Blueprint:
    """Read a model's configuration, without downloading weights or running its code.

    A prompt whose answers are yet to be found has no classes.
    """
    from explainer.model.files.hub import fetch, locate_model
    from explainer.model.kinds.embedded import pickled_head
    from explainer.model.kinds.zero_shot import entailment_of
    from explainer.model.network.adapters import Adapter, is_adapter
    from explainer.model.network.checkpoints import DEFAULT_MAX_TOKENS, base_of, head_of, read_config

    if ModelSource(model).function:
        raise NeedsOwnCode.of_function(model)
    source, task = locate_model(model), task or Task()
    if head_file := pickled_head(Path(source)):
        raise NeedsOwnCode.of_pickle(head_file)
    adapter = Adapter.of(Path(source)) if is_adapter(Path(source)) else None
    writes = task.prompt is not None
    config = fetch(
        base_of(adapter) if adapter else source, read_config, writes=writes, adapter=adapter, trust_remote_code=False
    )
    if task.zero_shot:
        entailment_of(config)
    head = Head("softmax", task.zero_shot or tuple(task.answers)) if task.asks else head_of(config, task)
    text_config = config.get_text_config()
    positions = getattr(text_config, "max_position_embeddings", None) or DEFAULT_MAX_TOKENS
    return Blueprint(
        source, config.model_type, head, text_config.num_hidden_layers, text_config.hidden_size, positions, task
    )
