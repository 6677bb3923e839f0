"""Whether a run with the right key was made by this very model: a key holds the weights, but not the tokenizer."""

from dataclasses import dataclass
from pathlib import Path

from explainer.concepts.chunks import load_chunk
from explainer.findings.stored import stored_findings
from explainer.model.interface import LoadedModel
from explainer.runs import workspace
from explainer.runs.drafts import draft_of, draft_tokenizer
from explainer.runs.model import COMPARED_CALLS, answers_alike
from explainer.runs.results import Results


@dataclass(frozen=True)
class Earlier:
    """What an earlier attempt at one layer's run may have left in a run's folder."""

    model: LoadedModel
    texts: list[str]
    key: str
    layer: int

    def tokenizer_digest(self, folder: Path) -> str | None:
        """The fingerprint in that attempt, or the model's if there was none. The first release recorded none."""
        if workspace.is_finished(folder):
            return Results(folder).meta.model.tokenizer_digest
        draft = draft_of(folder, self.key)
        return draft_tokenizer(draft) if any(draft.glob("*.npz")) else self.model.source.tokenizer_digest

    def fits(self, folder: Path) -> bool:
        tokenizer = self.tokenizer_digest(folder)
        if tokenizer not in (None, self.model.source.tokenizer_digest):
            return False
        model = self.model.read_as(split_own_tokens=tokenizer is None)
        if workspace.is_finished(folder):
            # Nothing else tells a changed function, which would get the old one's findings. One that resumes is spared.
            results = Results(folder)
            calls = len(self.texts) if stored_findings(results) else COMPARED_CALLS
            return answers_alike(model, self.texts, results.texts.log_odds, calls)
        for path in sorted(draft_of(folder, self.key).glob("*.npz")):  # each is named after its first text
            if chunk := load_chunk(path, self.layer):
                return answers_alike(model, self.texts[int(path.stem) :], chunk.log_odds)
        return True
