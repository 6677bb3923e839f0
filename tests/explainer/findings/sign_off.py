"""A new kind of finding, whole: a sign-off that none of the texts has."""

from explainer.causal.interventions import inserting
from explainer.findings.kinds.base import Kind


class SignOff(Kind):
    name = "sign-off"
    suspicion = "How a text signs off says nothing of its subject."

    def candidate_groups(self, search):
        return [[search.candidates.cause(self.name, "a sign-off", words={"Kind regards": 1}, place="end")]]

    def intervention(self, cause, words=None):
        return inserting(cause.insertion(words), cause.neutral, cause.host_words)
