"""A new kind of finding, whole: a sign-off that none of the texts has."""

from dataclasses import replace

from explainer.causal.interventions import inserting
from explainer.causal.operations import Insert
from explainer.findings.kinds.base import Kind


class SignOff(Kind):
    name = "sign-off"
    suspicion = "How a text signs off says nothing of its subject."

    def candidates(self, search):
        causes = (search.cause(self, class_id, "a sign-off") for class_id in search.class_ids)
        return [replace(cause, words={"Kind regards": 1}, place="end") for cause in causes]

    def intervention(self, cause, words=None):
        return inserting(Insert.of(words or cause.words, place="end"), cause.neutral, cause.host_words)
