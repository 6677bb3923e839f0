"""Concepts' verdicts, and the buttons that verify concepts."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from explainer.causal.word_warnings import word_warnings
from explainer.core.heads import probability
from explainer.display.figures import few, spread, times
from explainer.display.markup import Html, tag
from explainer.display.overview import unit
from explainer.display.word_effects import caveats
from explainer.evaluation.faithfulness import TOP
from explainer.runs.differences import Differences
from explainer.runs.ranking import overlooked
from pages.state.access import read_only
from pages.state.view import View
from pages.widgets.jobs import job_button
from pages.widgets.markup import hint

_BADGES = {
    "confirmed": ("✓ confirmed", "On the real model, it pushes towards the class more than neutral words do"),
    "opposite": ("✕ opposite", "On the real model, it pushes away from the class more than neutral words do"),
    "unclear": ("≈ unclear", "On the real model, it could not be told from neutral words"),
    "close": ("… close call", "It needs more texts, which verifying goes on to give it"),
    "untested": ("untested", "Verifying tests it on the real model"),
}


def badge(verdict: object, effect: float) -> Html:
    """A verdict's badge. Without a verdict (NaN), a concept is untested, or a close call if it has an effect."""
    kind = verdict if isinstance(verdict, str) else "untested" if pd.isna(effect) else "close"
    return tag(f"span.verdict.{kind}", _BADGES[kind][0], title=_BADGES[kind][1])


def screening_badge(view: View, differences: Differences | None, concept_id: str) -> Html:
    """What adding a concept did to the real model in the screening; empty if it was not screened."""
    before, after = differences.before_and_after(concept_id) if differences else (np.empty(0), np.empty(0))
    if not len(before):
        return Html()
    figure, what = f"{probability(before).mean():.0%} → {probability(after).mean():.0%}", "The mean probability of"
    if view.results.head.kind == "score":
        figure, what = f"{(after - before).mean():+.2f}", "The score's mean move towards"
    texts = "1 text" if len(before) == 1 else f"{len(before)} texts"
    title = f"{what} {view.class_name} in {texts}, when its words take the place of neutral ones"
    return tag("span.verdict.screened", figure, title=title)


def confirmed_count(view: View) -> Html:
    """A sentence on how many of the top ten concepts are confirmed; empty until all ten are verified."""
    verdicts = view.ranking.table["verdict"][:TOP]
    if verdicts.isna().any():
        return Html()
    return tag(
        "span.proof", f"Tests on the model confirm {(verdicts == 'confirmed').sum()} of the top {len(verdicts)}."
    )


def overlooked_concept(view: View) -> Html:
    if (best := overlooked(view.ranking)) is None:
        return Html()
    chip = tag("button.chip", best["name"], data_pick=best["id"])
    return tag(
        "p.statement",
        "Tested on the model, ",
        chip,
        f" is stronger than any of the top ten, though it ranks {best['place']}.",
    )


def verdict_sentence(view: View, concept_id: str) -> Html:
    """A concept's verdict, and the figures behind it."""
    verdicts = view.results.verdicts_for(view.class_id)
    if concept_id not in verdicts.index:
        return Html()
    row = verdicts.loc[concept_id]
    size: Callable[[float], str] = times
    inserting, deleting = f"multiplies the odds of {view.class_name}", "multiplies them"
    if view.results.head.kind == "score":
        size, inserting, deleting = "{:+.2f}".format, f"moves the score towards {view.class_name}", "moves it"
    return tag(
        "p.measured",
        badge(row["verdict"], row["effect"]),
        f" Inserting it {inserting} by {size(row['effect'])} ({size(row['low'])} to {size(row['high'])}, on "
        f"{row['texts']} texts{few(row['texts'])}); neutral words by {size(row['random_low'])} to "
        f"{size(row['random_high'])}.",
        "" if pd.isna(row["removal_effect"]) else f" Deleting it {deleting} by {size(row['removal_effect'])}.",
        *(f" {caveat}" for caveat in caveats(word_warnings(view.results, [concept_id])[0])),
        title=f"In {unit(view.results)}: {spread(row['effect'], row['low'], row['high'], '+.2f')}",
    )


def _verify_command(view: View) -> list[str]:
    """The `verify` command for the viewed class; with --all, if the view has the other classes' concepts too."""
    return ["verify", view.run.name, f"--class={view.class_name}", *(["--all"] if view.found_in else [])]


def verify_top_button(view: View) -> None:
    if view.ranking.table["verdict"][:TOP].isna().any():
        ranking = [f"--method={view.method}", f"--threshold={view.ranking.threshold!r}", f"--rank-by={view.rank_by}"]
        job_button("Verify the top ten", [*_verify_command(view), f"--top={TOP}", *ranking], icon=":material/verified:")


def verify_all_button(view: View) -> None:
    verdicts = view.ranking.table["verdict"]
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.value_counts().items())
    if not verdicts.isna().any():
        hint(tag("b", f"All {len(verdicts)} concepts are verified: {counts}."))
        return
    if read_only():
        hint(f"So far: {counts}." if counts else "None has been verified.")
        return
    job_button(f"Verify all {len(verdicts)} concepts", _verify_command(view), icon=":material/verified:")
    hint(
        f"So far: {counts}. " if counts else "",
        "A shortcut can rank low and still have the largest effect, so verify all before you rule one out. "
        "It runs in the background, best first, and resumes if it is cancelled. On a CPU, allow some minutes.",
    )
