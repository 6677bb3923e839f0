"""The controls of the Experiments page, and the designs that they ask for."""

from collections.abc import Callable, Sequence

import streamlit as st

from explainer.causal.ablation import design_ablation
from explainer.causal.experiments import Design
from explainer.causal.injection import design_injection
from explainer.core.errors import ExplainerError
from explainer.core.settings import ABLATION_TOP, INJECTION_TOP, INJECTION_WORDS, MATCHES, REMOVALS
from explainer.runs.ranking import Ranking
from pages.state.view import View, parse_threshold
from pages.widgets.concept_choice import chosen_concepts
from pages.widgets.controls import menu_field, text_field
from pages.widgets.markup import hint

KINDS = {"remove": "Remove concepts", "insert": "Insert their words", "sentence": "Try a sentence", "edit": "What if?"}
_SIDE_BY_SIDE = {"nothing": "Nothing", "matches": "Sense and spelling", "thresholds": "Two thresholds"}
_TEXTS = {"32": 32, "100": 100, "300": 300, "All": None}
_BY_SENSE = (
    "**Sense**: only where the model sees the word as this concept, so *light* (weight) stays when *light* (lamp) "
    "goes. **Spelling**: wherever the same letters occur, as in the paper."
)


def _side_by_side(*offered: str) -> str:
    return menu_field("Side by side", "compare", {key: _SIDE_BY_SIDE[key] for key in ("nothing", *offered)}, width=190)


def _amounts(label: str, default: Sequence[int], key: str) -> list[int]:
    typed = text_field(label, key, ", ".join(map(str, default)), width=150)
    try:
        return [int(number) for number in typed.replace(",", " ").split()]
    except ValueError:
        raise ExplainerError(f"{label} takes whole numbers, such as 10, 20, and not {typed!r}.") from None


def _texts() -> int | None:
    about = (
        "Texts that played no part in finding or scoring the concepts. More give narrower intervals, and take longer."
    )
    return _TEXTS[menu_field("Held-out texts", "texts", list(_TEXTS), "100", help=about, width=130)]


def _at_thresholds(view: View, design: Callable[[Ranking], Design]) -> dict[str, Design]:
    typed = text_field("Other threshold", "other", "0" if view.ranking.threshold else "1e-12", width=130)
    other = parse_threshold(typed)
    if other is None or other == view.ranking.threshold:
        raise ExplainerError(f"The other threshold must be a different number, such as 0 or 1e-12, not {typed!r}.")
    return {f"Threshold {ranking.threshold:.3g}": design(ranking) for ranking in (view.ranking, view.ranking_at(other))}


def _ranking_used(view: View, chosen: list[str]) -> str:
    ranking = view.ranking
    return "" if chosen else f" Concepts are ranked as on the first page, at threshold {ranking.threshold:.3g}."


def ablation(view: View) -> dict[str, Design]:
    about = st.empty()
    with st.container(horizontal=True):
        chosen = chosen_concepts(view)
        top = ABLATION_TOP if chosen else _amounts("How many", ABLATION_TOP, "top")
        texts = _texts()
    with st.container(horizontal=True):
        compare = _side_by_side("matches", *([] if chosen else ["thresholds"]))
        default = view.results.settings.choices.match
        match = menu_field(
            "Find their words by", "match", MATCHES, default, help=_BY_SENSE, disabled=compare == "matches", width=170
        )
        masking = "A masked word is replaced by the model's mask token, so the sentence keeps its shape."
        removal = menu_field("Delete or mask", "removal", REMOVALS, help=masking, width=150)
        with about:
            hint(
                "Ablation: if the model relies on these concepts, taking their words out should lower its recall, "
                f"the share of {view.class_name} texts that it recognises, by more than taking out as many random "
                f"words does.{_ranking_used(view, chosen)}"
            )

        def design(ranking: Ranking, match: str = match) -> Design:
            return design_ablation(
                view.results, ranking, top=top, concepts=chosen or None, match=match, removal=removal, max_texts=texts
            )

        if compare == "thresholds":
            return _at_thresholds(view, design)
    if compare == "matches":
        return {f"By {match}": design(view.ranking, match) for match in MATCHES}
    return {"": design(view.ranking)}


def injection(view: View) -> dict[str, Design]:
    about = st.empty()
    with st.container(horizontal=True):
        chosen = chosen_concepts(view)
        top = INJECTION_TOP if chosen else max(_amounts("How many", [INJECTION_TOP], "pool"), default=0)
        texts = _texts()
    with st.container(horizontal=True):
        compare = not chosen and _side_by_side("thresholds")
        words = _amounts("Words to insert", (3, *INJECTION_WORDS), "insert")
        with about:
            hint(
                f"Injection: if the model relies on these concepts, their words should turn more non-{view.class_name} "
                f"texts to {view.class_name} than random words do. Specificity is the share that does not "
                f"turn.{_ranking_used(view, chosen)}"
            )

        def design(ranking: Ranking) -> Design:
            return design_injection(
                view.results, ranking, top=top, concepts=chosen or None, words=words, max_texts=texts
            )

        return _at_thresholds(view, design) if compare == "thresholds" else {"": design(view.ranking)}
