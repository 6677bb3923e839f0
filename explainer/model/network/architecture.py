"""The paper's model (its section 4.1): BERT with four dense layers on its first token.

Importing this module registers it with transformers' Auto classes, so that a saved one needs no remote code.
"""

from itertools import pairwise
from typing import Any

import torch
from torch.nn import functional
from transformers import AutoConfig, AutoModelForSequenceClassification, BertConfig, BertModel, BertPreTrainedModel
from transformers.modeling_outputs import SequenceClassifierOutput


class DenseBertConfig(BertConfig):
    model_type = "concept-explainer-dense-bert"

    dense_widths: tuple[int, ...] | list[int] = (512, 256, 128)  # of the first three layers; the paper gives none


class DenseBertForSequenceClassification(BertPreTrainedModel):
    config_class = DenseBertConfig

    def __init__(self, config: DenseBertConfig) -> None:
        super().__init__(config)
        self.bert = BertModel(config, add_pooling_layer=False)
        widths = (config.hidden_size, *config.dense_widths, config.num_labels)
        self.head = torch.nn.ModuleDict(
            {f"dense{number}": torch.nn.Linear(*pair) for number, pair in enumerate(pairwise(widths), 1)}
        )
        self.post_init()

    def classify(self, first_token: torch.Tensor) -> torch.Tensor:
        """(texts, width) to (texts, classes): the logits of a sigmoid for each class."""
        *hidden, last = self.head.values()
        for dense in hidden:
            first_token = dense(first_token).relu()
        return last(first_token)

    def forward(
        self,
        input_ids: torch.Tensor | None = None,
        attention_mask: torch.Tensor | None = None,
        token_type_ids: torch.Tensor | None = None,
        labels: torch.Tensor | None = None,
        **options: Any,
    ) -> SequenceClassifierOutput:
        output = self.bert(input_ids, attention_mask, token_type_ids, **{**options, "return_dict": True})
        logits = self.classify(output.last_hidden_state[:, 0])
        loss = None
        if labels is not None:
            one_hot = labels if labels.ndim == 2 else functional.one_hot(labels, self.config.num_labels)
            loss = functional.binary_cross_entropy_with_logits(logits, one_hot.to(logits.dtype))
        if self.config.problem_type != "multi_label_classification":
            # Callers take a softmax. Each sigmoid learns the whole margin, which their difference would count twice.
            logits = logits / 2
        return SequenceClassifierOutput(loss, logits, output.hidden_states, output.attentions)


AutoConfig.register(DenseBertConfig.model_type, DenseBertConfig, exist_ok=True)
AutoModelForSequenceClassification.register(DenseBertConfig, DenseBertForSequenceClassification, exist_ok=True)
