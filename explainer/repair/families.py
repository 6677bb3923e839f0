"""The words that a repair covers: a finding's own, and their relatives. Some relatives are kept back for the proof."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from explainer.causal.carriers import CARRIER_WORDS
from explainer.causal.trials import unstored_log_odds
from explainer.core.seeds import stream
from explainer.findings.arms import Arms
from explainer.findings.reliance import Reliance
from explainer.findings.screening import FRACTION
from explainer.findings.stored import stored_findings
from explainer.model.interface import Model, related_words
from explainer.runs.results import Results

RELATIVES = 48  # that are tried
TRIED_ON = 4  # texts
KEPT_BACK, EVERY = 6, 3  # at most so many relatives: one in every three, from the strongest down


@dataclass(frozen=True)
class Family:
    reliance: Reliance
    taught: list[str]  # relatives that the repair puts into texts, beside the finding's own words
    unseen: list[str]  # relatives that it never meets


def families_of(results: Results, model: Model, reliances: Sequence[Reliance]) -> list[Family]:
    """Families overlap, and a word is unseen only if none of them teaches it."""
    found = [_family(results, model, one) for one in reliances]
    own = {word for one in reliances for word in one.finding.words}
    unseen = {word for one in found for word in one.unseen} - own
    return [
        Family(one.reliance, [w for w in one.taught if w not in unseen], [w for w in one.unseen if w in unseen])
        for one in found
    ]


def _family(results: Results, model: Model, reliance: Reliance) -> Family:
    """Words are relatives only if they push as the finding does: the model's neighbours of a word include opposites."""
    finding, texts, seed = reliance.finding, results.texts, results.settings.seed
    order = stream(seed, "relatives").permutation(len(texts))
    text_ids = order[(texts.answered & ~texts.held_out & ~texts.predicted[:, finding.class_id])[order]][:TRIED_ON]
    others = [word for word in _candidates(results, model, reliance) if word not in finding.words]
    if not others or not len(text_ids):
        return Family(reliance, others, [])
    arms = Arms(texts.read, seed, CARRIER_WORDS)
    asked = [reliance.before(arms), reliance.edit(arms), *(reliance.edit(arms, {word: 1}) for word in others)]
    log_odds = unstored_log_odds(model, texts.read, asked, text_ids.tolist())[:, :, finding.class_id].mean(axis=0)
    own, *pushes = np.nan_to_num(log_odds[1:] - log_odds[0])
    least = 0 if reliance.identities else FRACTION * max(own, 0)
    pushing = [others[at] for at in np.argsort(pushes, kind="stable")[::-1] if pushes[at] > least]
    unseen = pushing[1::EVERY][:KEPT_BACK]
    every_one = reliance.identities or finding.shape
    return Family(reliance, [word for word in (others if every_one else pushing) if word not in unseen], unseen)


def _candidates(results: Results, model: Model, reliance: Reliance) -> list[str]:
    finding = reliance.finding
    if reliance.identities:
        return list(reliance.identities.members)
    if finding.shape:
        texts = compress(results.texts.read, ~results.texts.held_out)
        typed = Counter(text[start:end] for text in texts for start, end in reliance.places(text))
        return [word for word, _ in typed.most_common(len(finding.words) + RELATIVES)]
    if not finding.words or not all(word.isalpha() for word in finding.words):  # a sign, a phrase or a form
        return []
    found = stored_findings(results)
    evidence = {word for one in (found.all if found else ()) if not one.suspect for word in one.words}
    return [word for word in related_words(model, list(finding.words), RELATIVES) if word not in evidence]
