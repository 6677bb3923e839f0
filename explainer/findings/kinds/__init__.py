"""The kinds of finding: one class each. To add one, write it in a file here and list it in KINDS."""

from collections.abc import Mapping

from explainer.causal.interventions import Intervention
from explainer.findings.finding import Cause
from explainer.findings.kinds.base import Kind
from explainer.findings.kinds.evasions import Evasion
from explainer.findings.kinds.forms import Form
from explainer.findings.kinds.identities import Identity
from explainer.findings.kinds.signs import Sign
from explainer.findings.kinds.styles import Style
from explainer.findings.kinds.vocabulary import Word
from explainer.findings.kinds.words import Concept, Phrase

KINDS: dict[str, Kind] = {
    kind.name: kind for kind in (Concept(), Phrase(), Word(), Style(), Sign(), Form(), Identity(), Evasion())
}


def intervention_of(cause: Cause, words: Mapping[str, int] | None = None) -> Intervention:
    """How a cause or a finding is measured; with `words`, the same for those in place of its own."""
    return KINDS[cause.kind].intervention(cause, words)
