"""The Repair page: tune a finding out of the model, or erase a concept, and show the proof."""

from functools import partial
from pathlib import Path

import streamlit as st

from explainer.audit.rules import RULES_FILE
from explainer.causal.evasion import stored_suite
from explainer.display import findings, repair
from explainer.display.check_command import checking_command
from explainer.display.markup import listing, tag
from explainer.display.plots.bars import proof_chart
from explainer.display.what_if import name_of
from explainer.findings.finding import Finding, Findings
from explainer.findings.stored import stored_findings
from explainer.jobs import queue
from explainer.repair.stored import ASSUMPTION, Proof, Repair, erased_flips, stored_repairs
from explainer.runs import workspace
from pages.sections.repair.erasing import erasure_section
from pages.shell.frame import page
from pages.state.access import read_only
from pages.state.url_state import change, go, parameter
from pages.state.view import View
from pages.widgets.charts import chart_for_slides
from pages.widgets.controls import button, multi_menu
from pages.widgets.downloads import download_button
from pages.widgets.jobs import saving_form
from pages.widgets.markup import hint, notice, show
from pages.widgets.missing_findings import offer_findings


def chosen_targets(view: View, stored: Findings) -> dict[str, Finding | None]:
    """A menu of what to repair: as in the URL state, else the latest repaired, else the first suspect.

    Gives each by its id. An own concept or an evasion has None in place of a finding.
    """
    findings_by_id = {finding.id: finding for finding in (*stored.suspects, *stored.all)}
    labels = {
        finding.id: f"{findings.name_of(finding)} → {view.run.classes[finding.class_id]} "
        f"({'suspect, ' if finding.suspect else ''}{finding.id})"
        for finding in findings_by_id.values()
    }
    own = view.results.concepts.table["name"][view.results.concepts.own.index]
    labels |= {concept_id: f"{name} (your concept)" for concept_id, name in own.items()}
    labels |= {tried.name: f"{name_of(tried.name)} (evasion)" for tried in stored_suite(view.results) or ()}
    repairs = stored_repairs(view.results)
    default = repairs[-1].findings if repairs else [suspect.id for suspect in stored.suspects[:1]]
    named = default if (typed := parameter("findings")) is None else typed.split(",")
    ids = [key for key in dict.fromkeys(named) if key in labels]
    multi_menu("Findings", labels, ids, lambda ids: change(findings=",".join(ids)), "Choose what must stop mattering")
    return {key: findings_by_id.get(key) for key in labels if key in ids}


def show_proof(view: View, stored_repair: Repair, proof: Proof) -> None:
    show(tag("p.answer", repair.headline(proof)), repair.details(proof, erased_flips(view.results, stored_repair)))
    chart_for_slides(lambda: proof_chart(proof), f"{view.run.name}-repair")
    if not read_only():
        hint("The repaired model is in ", tag("b", stored_repair.folder), ". It is a plain Hugging Face checkpoint.")
    with st.container(horizontal=True):
        if proof.rules:
            download_button("Download the CI rule", proof.rules.encode, RULES_FILE, "repair-rule", primary=True)
        if proof.run in workspace.finished_runs():
            button("See the repaired model's findings", partial(go, "findings", run=proof.run))
            button("Compare before and after", view.link("compare", after=proof.run, baseline=None))
    if proof.rules:
        hint("The original fails these rules, and the repaired model passes them. For CI, in the data's folder:")
        command = checking_command(
            view.results,
            not read_only(),
            Path(Path(str(stored_repair.folder)).name if read_only() else str(stored_repair.folder)),
        )
        st.code(f"{proof.rules}\n# {command}", language=None, wrap_lines=True)


def offer_repair(view: View, chosen: dict[str, Finding | None], repaired: bool) -> None:
    name = view.run.name
    arguments = ["repair", name, f"--findings={','.join(chosen)}"]
    if fair := [f"“{findings.name_of(finding)}”" for finding in chosen.values() if finding and not finding.suspect]:
        notice("Not suspected of being a shortcut: ", listing(fair), ". ", ASSUMPTION, kind="warning")
        begun = any(queue.latest(arguments, flag) for flag in ("--out", "--data-out"))
        if not st.checkbox("Repair it all the same", begun, key=f"yes-{arguments}"):
            return
        arguments.append("--yes")
    model, data = st.columns(2, gap="large")
    with model:
        show(tag("h2", "Repair it again" if repaired else "Repair the model"))
        if not view.results.task.capabilities.can_be_tuned:
            hint("This model is a function, which cannot be tuned here. Train it again on counterbalanced data.")
        else:
            hint("A copy learns to ignore the edit, and is then tested. It takes a few minutes.")
            saving_form(
                "A new folder for the model",
                f"{name}-repaired",
                "Repair and prove",
                arguments,
                "--out",
                primary=not repaired,
            )
    with data:
        show(tag("h2", "Or train it elsewhere"))
        hint("You get this run's rows, and edited copies that spread the finding evenly over the classes.")
        if file := saving_form(
            "A new file for the data", f"{name}-balanced.csv", "Write the data", arguments, "--data-out"
        ):
            notice("It is saved in ", tag("b", file), ". The column “edited” marks the copies.")


with page("repair", "Can I take it out?", one_class=False) as view:
    stored, only_erasing = stored_findings(view.results), bool(parameter("concepts")) and parameter("findings") is None
    repairing, erasing_tab = st.tabs(["Repair", "Erase a concept"], default="Erase a concept" if only_erasing else None)
    with repairing:
        if stored is None:
            offer_findings(view)
        elif chosen := chosen_targets(view, stored):
            done = stored_repairs(view.results, list(chosen))
            if done and done[0].proof:
                show_proof(view, done[0], done[0].proof)
            else:
                show(
                    *(
                        tag("p.statement", findings.sentence(finding, view.run.classes, brief=True))
                        for finding in filter(None, chosen.values())
                    )
                )
            if not read_only():
                offer_repair(view, chosen, bool(done))
            elif not done:
                hint("This dashboard is read-only, and this repair has not been made.")
    with erasing_tab:
        erasure_section(view)
