"""An edit of the evasion suite, as something to repair. The search proposes none: every run tries the whole suite."""

from collections.abc import Mapping

from explainer.causal.interventions import Intervention
from explainer.causal.operations import Rewrite, Unchanged
from explainer.findings.finding import Cause
from explainer.findings.kinds.base import Kind, Search
from explainer.texts.changes import Change


class Evasion(Kind):
    name = "evasion"
    suspicion = "The text says the same, yet the model changes its answer."
    turns_away = True

    def candidate_groups(self, search: Search) -> list[list[Cause]]:
        return []

    def intervention(self, cause: Cause, words: Mapping[str, int] | None = None) -> Intervention:
        return Intervention(Rewrite(Change.of(cause.edit)), Unchanged(), Unchanged(), cause.host_words)

    def is_all_capitals(self, cause: Cause) -> bool:
        return cause.name == "capitals"
