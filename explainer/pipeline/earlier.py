"""Check that a stored run was made by the loaded model. A run's key covers the weights, but not the tokenizer."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from explainer.concepts.chunks import load_chunk
from explainer.findings.stored import stored_findings
from explainer.model.interface import LoadedModel
from explainer.runs import workspace
from explainer.runs.drafts import draft_of, draft_tokenizer
from explainer.runs.results import Results
from explainer.runs.sameness import gives_stored_answers, is_same_model


@dataclass(frozen=True)
class EarlierAttempt:
    """One layer's run as it is asked for now, to compare with what an earlier attempt left in a folder."""

    model: LoadedModel
    texts: list[str]
    key: str
    layer: int

    def is_by_this_model(self, folder: Path) -> bool:
        """Whether all that is stored in the folder came from this model."""
        tokenizer = self.model.source.tokenizer_digest
        if workspace.is_finished(folder):
            results = Results(folder)
            # A run that has its findings would be handed back as it is, so all its answers must hold.
            thorough = stored_findings(results) is not None
            same_tokenizer = results.meta.model.tokenizer_digest in (None, tokenizer)
            return same_tokenizer and is_same_model(self.model, results, thorough=thorough)
        draft = draft_of(folder, self.key)
        if not (paths := sorted(draft.glob("*.npz"))):
            return True
        texts, log_odds = [], []
        for path in paths:  # each is named after its first text
            if chunk := load_chunk(path, self.layer):
                texts += self.texts[int(path.stem) :][: len(chunk.log_odds)]
                log_odds += list(chunk.log_odds)
        return draft_tokenizer(draft) == tokenizer and gives_stored_answers(self.model, texts, np.array(log_odds))
