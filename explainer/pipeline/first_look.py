"""The first suspects, before the model pass: signs, form and identities need no concepts.

It is the ordinary search, on a small run in which the model has answered only a few hundred of the texts. They keep
their ids, so the full search asks many of the same questions, and finds them answered.
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from explainer.concepts.discovery import Tree
from explainer.concepts.extraction import Extraction
from explainer.concepts.model_pass import pass_options, run_shard
from explainer.concepts.observations import Observations
from explainer.core.errors import ExplainerError
from explainer.core.progress import Report
from explainer.findings.budget import Budget
from explainer.findings.causes import measured_causes
from explainer.findings.finding import Finding
from explainer.findings.kinds import KINDS
from explainer.findings.measuring import Measurer, measuring_order
from explainer.findings.screening import screening_order
from explainer.findings.suspects import suspected
from explainer.model.interface import LoadedModel
from explainer.runs.metadata import Diagnostics, Origin
from explainer.runs.publishing import publish
from explainer.runs.results import Results
from explainer.texts.sampling import Corpus
from explainer.texts.words import spelling
from store.extras import ExtrasFile
from store.measures import Measure, reader

FEWEST_TEXTS = 1000  # a smaller run is soon finished anyway
FIRST_TEXTS, HELD_OUT_TEXTS = 200, 128  # that the model answers for it
CALLS = 3000  # at most; a run with a smaller budget has no first look
STAGE = "Taking a first look"
FIRST_SUSPECTS = Measure("first suspects", reader(list[tuple[list[str], Finding]]))  # each with the run's classes
_FOLDER = "first-look"


def look_first(model: LoadedModel, corpus: Corpus, origin: Origin, draft: Path, report: Report) -> None:
    """Save the provisional suspects in the unfinished run, once."""
    if first_suspects(draft.parent) is None:
        report(STAGE, 0, 1)
        (folder := draft / _FOLDER).mkdir(exist_ok=True)
        observations, no_ids = _glance(model, corpus, origin), np.empty(0, dtype=int)
        trees = [Tree(no_ids, observations.activations.mean(no_ids), np.empty((0, 4)))] * len(model.head.classes)
        publish(folder, origin, Diagnostics(None, []), model.head, corpus, observations, Extraction(trees, [], [], {}))
        results = Results(folder)
        budget = Budget(results, model, CALLS, lambda *_: report(STAGE, 0, 1))
        kinds = [kind for kind in KINDS.values() if kind.suspect_by_nature]
        with budget.asking_often():
            findings, _ = measured_causes(results, model, budget, kinds, {})
        findings = suspected(findings, None, Measurer(results, budget), model, looks=())
        uncounted = (replace(finding, texts=0) for finding in findings.suspects)  # most texts are yet unread
        suspects = [(list(results.classes), finding) for finding in uncounted]
        results.extras.write(FIRST_SUSPECTS.holding(suspects))


def _glance(model: LoadedModel, corpus: Corpus, origin: Origin) -> Observations:
    """Run the model on the texts that the search uses first. The other texts count as unread and unanswered."""
    count, seed, classes = len(corpus.texts), origin.settings.seed, len(model.head.classes)
    screened, measured = screening_order(count, seed), measuring_order(count, seed)
    chosen = np.union1d(
        screened[~corpus.held_out[screened]][:FIRST_TEXTS], measured[corpus.held_out[measured]][:HELD_OUT_TEXTS]
    )
    options = replace(pass_options(origin.settings, 1), gradients=False)
    chunk = run_shard(model, [corpus.texts[text_id] for text_id in chosen], None, options)
    log_odds, read_to = np.full((count, classes), np.nan, dtype=np.float32), np.zeros(count, dtype=int)
    log_odds[chosen], read_to[chosen] = chunk.log_odds, chunk.read_to
    words = np.column_stack([chosen[chunk.words[:, 0]], chunk.words[:, 1:]])
    spellings = [spelling(corpus.texts[text][start:end]) for text, start, end in words.tolist()]
    labels, layer = model.head.decide(log_odds) if corpus.labels is None else corpus.labels, chunk.layers[1]
    return Observations(
        1, log_odds, labels, read_to, words, spellings, layer.activations, 0, np.empty((0, 2), int), layer.gradients
    )


def hand_on(draft: Path) -> None:
    """Move the first look's stored measurements to the run that has just been published."""
    source, target = ExtrasFile(draft / _FOLDER).path, ExtrasFile(draft.parent).path
    if source.exists() and not target.exists():
        source.replace(target)


def first_suspects(run_folder: Path) -> list[tuple[list[str], Finding]] | None:
    """Return the first look's (classes, suspect) pairs, even of an unfinished run; None without a first look."""
    for folder in (run_folder, *run_folder.glob(f"*/{_FOLDER}")):
        with suppress(ExplainerError):  # it may be published or deleted at this moment
            if (suspects := ExtrasFile(folder).read(FIRST_SUSPECTS)) is not None:
                return suspects
    return None
