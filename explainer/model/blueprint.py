"""What a model's configuration alone tells of it."""

from dataclasses import dataclass

from explainer.core.heads import Head


@dataclass(frozen=True)
class Blueprint:
    source: str
    kind: str
    head: Head
    layers: int
    width: int
    max_tokens: int


def read_blueprint(model: str) -> Blueprint:
    """It downloads no weights, and runs no code of the model's."""
    from transformers import AutoConfig

    from explainer.model.hub import fetch, locate_model
    from explainer.model.loading import DEFAULT_MAX_TOKENS, check_saved_config, head_of

    source = locate_model(model)
    config = fetch(source, AutoConfig.from_pretrained, trust_remote_code=False)
    check_saved_config(config)
    text = config.get_text_config()
    positions = getattr(text, "max_position_embeddings", None) or DEFAULT_MAX_TOKENS
    return Blueprint(source, config.model_type, head_of(config), text.num_hidden_layers, text.hidden_size, positions)
