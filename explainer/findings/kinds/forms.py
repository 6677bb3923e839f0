"""Findings in a text's form, with its words unchanged: capitals, the final stop, length."""

from collections.abc import Mapping

from explainer.causal.interventions import Intervention
from explainer.causal.operations import Insert, Rewrite, Unchanged
from explainer.causal.oracles import Request
from explainer.findings.budget import in_turns
from explainer.findings.finding import Cause
from explainer.findings.kinds.base import LEAST_PUSH, Kind, Search
from explainer.findings.screening import FEW_TEXTS, net_change
from explainer.texts.changes import Change

FORMS = {
    "all capitals": Change("case", "upper"),
    "no capitals": Change("case", "lower"),
    "no final stop": Change("replace", r"(?<=[^.。])[.。]+\s*$="),
    "a final stop": Change("replace", r"(\w)$=\1."),
    "twice the length": Change("replace", r"(?s)^.+$=\0 \0"),
}
_INVERSES = {
    "all capitals": FORMS["no capitals"],
    "no capitals": Change("function", lambda text: text[:1].upper() + text[1:]),
    "no final stop": FORMS["a final stop"],
    "a final stop": FORMS["no final stop"],
    "twice the length": Change("replace", r"(?s)^(.+) \1$=\1"),
}
MEASURED_FORMS = 2  # of each class
BUDGET_SHARE = 0.2  # of the remaining calls, at most, for screening them


class Form(Kind):
    name = "form"
    suspicion = "The words stay the same, yet the model changes its answer."

    def candidates(self, search: Search) -> list[Cause]:
        """For each class, the forms that push a few texts most towards it."""
        screening, least = search.screening, LEAST_PUSH * search.results.texts.effect_unit
        hosts = {
            class_id: screening.first_boundary + screening.outside(class_id)[:FEW_TEXTS]
            for class_id in search.class_ids
        }
        tried = [(class_id, name) for class_id in search.class_ids for name in FORMS]
        requests = [
            [
                Request(operation, search.host_words, hosts[class_id])
                for operation in (Rewrite(FORMS[name]), Unchanged())
            ]
            for class_id, name in tried
        ]
        answers = zip(tried, search.ask(self, requests, BUDGET_SHARE), strict=False)
        pushes = {(class_id, name): net_change(*log_odds)[:, class_id].mean() for (class_id, name), log_odds in answers}
        pushing = sorted((pair for pair in pushes if pushes[pair] > least), key=lambda pair: -pushes[pair])
        causes = [search.cause(self, *pair) for pair in pushing]
        by_class = ([cause for cause in causes if cause.class_id == class_id] for class_id in search.class_ids)
        return in_turns(strongest_first[:MEASURED_FORMS] for strongest_first in by_class)

    def intervention(self, cause: Cause, words: Mapping[str, int] | None = None) -> Intervention:
        """The control is a neutral word, as a change that means nothing."""
        form = FORMS[cause.name]

        def undo(text: str) -> str:
            (undone,) = _INVERSES[cause.name].apply([text])
            has_form = text in form.apply([text, undone])
            return undone if has_form else text

        control = Insert.of(cause.neutral).with_neutral(cause.neutral)
        return Intervention(Rewrite(form), control, Unchanged(), cause.host_words, undo)
