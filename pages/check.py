"""The Check page: try a rule on this run's model, and take it to a CI job."""

from typing import Any

import streamlit as st

from explainer.audit.judging import Check, judge_rules
from explainer.audit.rules import RULES_FILE, Rule, read_rules, rule_for, to_toml
from explainer.causal.evasion import stored_suite
from explainer.causal.word_effects import SWAP_COLUMNS
from explainer.core.errors import ExplainerError
from explainer.core.settings import CHECK_TEXTS, SEED
from explainer.display import checking, what_if, word_effects
from explainer.display.check_command import TEXTS_FILE, checked_texts, checking_command
from explainer.display.findings import name_of
from explainer.display.markup import table, tag
from explainer.display.overview import unit
from explainer.findings.stored import stored_findings
from explainer.texts.word_sets import READY
from pages.shell.frame import choose_class, page
from pages.state.access import read_only
from pages.state.view import View, parse_threshold
from pages.widgets.controls import menu_field, pressed, text_field, words_field
from pages.widgets.downloads import download_button
from pages.widgets.edits import EDIT, edit_fields, model_progress
from pages.widgets.markup import hint, notice, show

_TYPED = "typed"


def limit(label: str, name: str, default: str, about: str) -> dict[str, object]:
    """A field for one of a rule's limits. Gives {name: number}, or what was typed if that is no number, or nothing."""
    typed = text_field(label, name, default, placeholder="None", help=about, width=190).strip()
    return {name: typed if (number := parse_threshold(typed)) is None else number} if typed else {}


def rule_form(view: View) -> Rule:
    added, stored = view.results.concepts.table.loc[view.results.concepts.own.index], stored_findings(view.results)
    entries: dict[str, dict[str, Any]] = {
        concept.id: {"name": concept.name, "words": list(concept.words)} for concept in added.itertuples()
    }
    labels = {key: f"{entry['name']} (yours)" for key, entry in entries.items()} | {name: name for name in READY}
    entries |= {name: {"name": name, "word_set": name} for name in READY}
    findings = {finding.id: finding for finding in (stored.of_class(view.class_id) if stored else ())}
    labels |= {finding.id: f"{name_of(finding)} (finding {finding.id})" for finding in findings.values()}
    for tried in stored_suite(view.results) or ():
        entries[tried.name] = {"name": tried.name, "edit": tried.edit}
        labels[tried.name] = f"{what_if.name_of(tried.name)} (evasion)"
    with st.container(horizontal=True):
        typed_choices = {_TYPED: "Words that I type", EDIT: "An edit of my own"}
        chosen = menu_field("Words", "words_of", labels | typed_choices, width=300)
        limits = limit("Limit on the effect", "max_effect", "0.5", f"In {unit(view.results)}.")
        limits |= limit("Limit on the share flipped", "max_flipped", "", "Of the texts of other classes, such as 0.1.")
        limits |= limit("Limit on the share lost", "max_lost", "", "Of the texts that have this class, such as 0.1.")
    if chosen in findings:
        if (replay := rule_for(findings[chosen], view.results.texts.redactor)) is None:
            raise ExplainerError(
                "This finding's words are too rare or too personal to be passed on. Type those to test."
            )
        entries[chosen] = replay
    with st.container():
        entry = _typed_words() if chosen == _TYPED else {"edit": edit_fields()} if chosen == EDIT else entries[chosen]
    if not any(entry.values()):
        raise ExplainerError("Fill in the edit." if chosen == EDIT else "Type some words, or a pattern.")
    if not limits:
        raise ExplainerError("Set at least one limit.")
    if not isinstance(limits.get("max_effect", 0.0), float):
        raise ExplainerError("The limit on the effect is a number, such as 0.5.")
    for measure in ("flipped", "lost"):
        if not (isinstance(share := limits.get(f"max_{measure}", 0.5), float) and 0 < share < 1):
            raise ExplainerError(f"The limit on the share {measure} is a number above 0 and below 1, such as 0.1.")
    return read_rules([{**entry, "class": view.class_name, **limits}])[0]


def _typed_words() -> dict[str, Any]:
    words = words_field("words")
    about = "A regular expression, whose matches in the texts are tested."
    pattern = text_field("Or a pattern", "pattern", placeholder=r"\d{11}", help=about, width=240)
    return {"words": words, "patterns": [pattern] if pattern.strip() else []}


def try_rule(view: View, rule: Rule) -> Check:
    with model_progress(view) as report:
        texts = view.results.texts.table["text"].tolist()
        return judge_rules(view.run.model.loaded, texts, [rule], CHECK_TEXTS, SEED, report)


with page("check", "", one_class=False) as view:
    choose_class(view, "How do I keep it out?")
    answer = st.container()
    rule, mistake = None, None
    try:
        with st.container():
            rule = rule_form(view)
    except ExplainerError as error:
        mistake = error
    question, checks = (view.run.name, view.results.meta.created, repr(rule)), st.session_state.setdefault("checks", {})
    if read_only():
        notice("This dashboard is read-only and runs no model. You can still write a rule here, and take it along.")
    elif pressed("Check this run's model", type="primary") and rule and question not in checks:
        checks[question] = try_rule(view, rule)
    if mistake:
        notice(mistake, kind="error")
    check = checks.get(question)
    with answer:
        show(
            tag(
                "p.answer",
                checking.ANSWERS[check.outcome]
                if check
                else f"Limit how far a word or an edit may push a text towards {view.class_name}.",
            )
        )
        of_edit = bool(rule and (rule.edit or rule.finding))
        hint(checking.meaning(of_edit), " A rule passes if every 95% interval lies under its limit.")
    if check:
        rows = check.rules.to_dict("records")
        show(
            *(
                tag(
                    "p.statement",
                    tag(f"span.outcome.{row['outcome']}", row["outcome"].upper()),
                    " ",
                    checking.headline(row),
                )
                for row in rows
            )
        )
        words = check.words.sort_values("effect", ascending=False).reindex(columns=[*check.words, *SWAP_COLUMNS])
        show(table(word_effects.HEADERS[:3], [cells[:3] for cells in word_effects.cells(words)], long=True))
    if rule:
        show(tag("h2", "In a CI job"))
        hint(
            f"Download both files into one folder, and run the command there. {TEXTS_FILE} holds this run's texts, so "
            "the command gives the outcome that this page gives. It exits with 0 if the check passes, 1 if it fails, "
            "and 3 if it cannot tell. Add as many rules as you like, and give it each new model."
        )
        rules = to_toml([rule])
        with st.container(horizontal=True):
            download_button(RULES_FILE, rules.encode, RULES_FILE, "rules")
            download_button(TEXTS_FILE, lambda: checked_texts(view.results), TEXTS_FILE, "texts")
        st.code(rules, language="toml", wrap_lines=True)
        st.code(checking_command(view.results, paths=not read_only()), language=None, wrap_lines=True)
