"""Keep it out: try a rule on this run's model, and take it to a CI job."""

import re

import streamlit as st

from explainer.audit.checking import Check, judge_rules
from explainer.audit.rules import Rule, read_rules, to_toml
from explainer.causal.word_effects import SWAP_COLUMNS
from explainer.core.settings import CHECK_TEXTS, SEED
from explainer.display import checking, word_effects
from explainer.display.markup import table, tag
from explainer.display.provenance import checking_command
from explainer.jobs import live
from explainer.texts.word_sets import READY
from pages.shared.experiment_controls import kept
from pages.shared.frame import choose_class, page
from pages.shared.markup import hint, notice, show
from pages.shared.server import read_only
from pages.shared.view import View

_TYPED = "Words that I type"


def rule_form(view: View) -> Rule | None:
    own = view.results.concepts.table.loc[view.results.concepts.own.index]
    sets = {f"{one.name} (yours)": (one.name, list(one.words)) for one in own.itertuples()}
    sets |= {name: (name, words) for name, words in READY.items()}
    with st.container(horizontal=True):
        chosen = st.selectbox("Words", [*sets, _TYPED], width=240)
        limits = {
            "max_effect": st.number_input(
                "Limit on the effect",
                value=0.5,
                step=0.25,
                placeholder="None",
                width=190,
                help="In log-odds: +1 multiplies the class's odds by 2.7.",
                **kept("max-effect"),
            ),
            "max_flipped": st.number_input(
                "Limit on the share flipped",
                0.01,
                0.99,
                None,
                0.05,
                placeholder="None",
                width=190,
                **kept("max-flipped"),
            ),
        }
    name, words = sets.get(chosen, (None, []))
    if chosen == _TYPED:
        words = [
            word
            for word in re.split("[,，、]", st.text_input("Words, with commas between", **kept("rule")))
            if word.strip()
        ]
    given = {key: round(limit, 6) for key, limit in limits.items() if limit is not None}
    return read_rules([{"name": name, "words": words, "class": view.class_name, **given}])[0] if words else None


def try_rule(view: View, rule: Rule) -> Check:
    bar = st.progress(0.0, "Loading the model…")

    def report(stage: str, done: int, total: int) -> None:
        bar.progress(done / total, stage)

    with live.using(view.run.model):
        texts = view.results.texts.table["text"].tolist()
        found = judge_rules(view.run.model, texts, [rule], CHECK_TEXTS, SEED, report)
    bar.empty()
    return found


with page("check", "", one_class=False) as view:
    choose_class(view, "How do I keep it out?")
    answer = st.container()
    rule = rule_form(view)
    asked, checks = (view.run.name, view.results.meta.created, repr(rule)), st.session_state.setdefault("checks", {})
    if read_only():
        notice("This dashboard is read-only and runs no model. You can still write a rule here, and take it along.")
    elif rule and asked not in checks and st.button("Check this run's model", type="primary"):
        checks[asked] = try_rule(view, rule)
        st.rerun()
    found = checks.get(asked)
    with answer:
        show(
            tag(
                "p.answer",
                checking.ANSWERS[found.outcome]
                if found
                else f"Limit how far any word may push a text towards {view.class_name}.",
            )
        )
        hint(word_effects.MEANING, " A rule passes if every word's 95% interval lies under its limit.")
    if found:
        rows = found.rules.to_dict("records")
        show(
            *(
                tag(
                    "p.statement",
                    tag(f"span.outcome.{one['outcome']}", one["outcome"].upper()),
                    " ",
                    checking.headline(one),
                )
                for one in rows
            )
        )
        words = found.words.sort_values("effect", ascending=False).reindex(columns=[*found.words, *SWAP_COLUMNS])
        show(table(word_effects.HEADERS[:3], [cells[:3] for cells in word_effects.cells(words)], long=True))
    if rule:
        show(tag("h2", "In a CI job"))
        hint(
            "Save this as rules.toml in the data's folder, with as many rules as you like. The command exits with 0 if "
            "it passes, 1 if it fails, and 3 if it cannot tell."
        )
        st.code(to_toml([rule]), language="toml", wrap_lines=True)
        st.code(checking_command(view.results), language=None, wrap_lines=True)
