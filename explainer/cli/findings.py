"""`explainer findings` and `explainer annotate`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from explainer.cli import options
from explainer.cli.output import cell, gate_status, print_bars, print_json, print_table, remark, say
from explainer.core.errors import shortened, whole_number
from explainer.display.shell import command_line

if TYPE_CHECKING:
    from explainer.causal.examples import Example
    from explainer.findings.finding import Finding
    from explainer.run import Run

SHOWN = 10  # findings of a class, for people
_CONTEXT = 60  # characters


def findings(
    name: options.RunName,
    class_name: Annotated[str | None, Option("--class", metavar="K", help="[default: every class]")] = None,
    top: Annotated[int | None, Option(metavar="N", help=f"Findings a class. [default: {SHOWN}; all in JSON]")] = None,
    suspects: Annotated[bool, Option("--suspects", help="Show only the suspected shortcuts.")] = False,
    baseline: Annotated[
        str | None,
        Option(metavar="RUN", help="Exit with 1 if there is a suspect that this earlier run lacks, 3 if unclear."),
    ] = None,
    budget: options.Budget = None,
    judge: options.Judge = None,
    identities: Annotated[
        str | None, Option(metavar="FILE", help="Your own sets of identities, as TOML or JSON.")
    ] = None,
    scheduler: options.Scheduler = None,
    model: options.MovedModel = None,
    device: options.Device = "auto",
    trust_remote_code: options.TrustCode = False,
    as_json: options.AsJson = False,
) -> None:
    """Show what the model was measured to rely on, and what it should not. A run without findings gets them."""
    from explainer.audit.gate import EXIT_STATUS
    from explainer.display import findings_summary
    from explainer.display.summary import suspect_steps
    from explainer.findings.stored import stored_findings
    from explainer.run import open_run

    row_limit = None if top is None else whole_number("--top", top)
    with gate_status():
        run = open_run(name, model=model, device=device, trust_remote_code=trust_remote_code)
        table = run.findings(
            class_name, budget=budget, judge=judge, identities=identities, baseline=baseline, scheduler=scheduler
        )
    new_ids = set(table["id"][table["new"]]) if baseline is not None else set()
    if (stored := stored_findings(run.results)) is None:
        remark("This run has no findings, and --budget 0 seeks none.")
    elif suspects:
        places = {finding.id: place for place, finding in enumerate(stored.suspects)}
        table = table[table["suspect"]].sort_values("id", key=lambda ids: ids.map(places))
    leading = table.groupby("class", sort=False).head(row_limit or (len(table) if as_json else SHOWN))
    if as_json:
        print_json(leading)
    elif stored:
        shown_ids = set((leading if suspects and row_limit else table)["id"]) | new_ids
        say(findings_summary.answer(stored))
        shown_suspects = [finding for finding in stored.suspects if finding.id in shown_ids]
        for finding in sorted(shown_suspects, key=lambda finding: finding.id not in new_ids):
            lead = "NEW since the baseline." if finding.id in new_ids else ""
            print_finding(finding, run.classes, lead)
            _print_members(finding)
        say()
        for listed_class, rows in () if suspects else leading.groupby("class", sort=False):
            say(f"What it relies on for {listed_class}:")
            _print_rows([finding for finding in stored.all if finding.id in set(rows["id"])])
        say(findings_summary.MEANING)
    for line in findings_summary.basis(stored, run.classes) if stored else ():
        remark(line)
    for step in suspect_steps(run.results) if not as_json else ():
        say(f"{step.text} {step.command}".strip())
    _offer_judge(run)
    if baseline is not None:
        remark(f"Suspects that the run {baseline!r} lacks: {len(new_ids)}.")
        raise Exit(EXIT_STATUS["fail" if new_ids else "pass"])


def _print_rows(findings: Sequence["Finding"]) -> None:
    """Print findings as a table, one to a row."""
    from explainer.display.figures import spread
    from explainer.display.findings import name_of

    print_table(
        [
            "id",
            "name",
            "kind",
            ">flipped (95% interval)",
            ">tried",
            ">control",
            ">effect",
            ">hanging",
            ">texts",
            "verdict",
        ],
        [
            [finding.id, name_of(finding), finding.kind]
            + [spread(finding.worst.flipped, finding.worst.low, finding.worst.high, ".0%"), finding.worst.texts]
            + [f"{finding.worst.control:.0%}", f"{finding.effect:+.1f}"]
            + [cell(finding.removal and finding.removal.hanging, ".0%"), finding.texts]
            + [
                f"SUSPECT, {finding.severity}"
                if finding.suspect
                else "dismissed"
                if finding.dismissed
                else finding.verdict
            ]
            for finding in findings
        ],
    )


def _print_members(finding: "Finding") -> None:
    """Print the first rows of an identity's table of members, if it has one."""
    from explainer.display.groups import member_cells

    if finding.members:
        headers, rows = member_cells(finding)
        more = [[f"… and {len(rows) - SHOWN - 1} more in --json"]] if len(rows) > SHOWN + 1 else []
        print_table([headers[0], *(f">{header}" for header in headers[1:])], rows[: SHOWN + 1] + more)


def print_finding(finding: "Finding", classes: Sequence[str], lead: str = "") -> None:
    """Print one finding in full: its sentence, bars, an example and its reasons. `lead` follows its name."""
    from explainer.display import findings as wording
    from explainer.display.finding_cards import bars_of

    say()
    class_name, flag = classes[finding.class_id], f"SUSPECT, {finding.severity}  " if finding.suspect else ""
    say(f"{flag}{wording.name_of(finding)}  ({finding.id})  {lead}".rstrip())
    say(f"  {wording.sentence(finding, classes)}")
    print_bars(bars_of(finding))
    for example in finding.examples[:1]:
        print_example(example, class_name)
    for line in [*wording.reasons(finding, class_name), *filter(None, [finding.note])]:
        say(f"  {line}")


def print_example(example: "Example", class_name: str) -> None:
    """Print a text before and after an edit. A long text is cut to what surrounds the first change."""
    from explainer.display.finding_cards import differing
    from explainer.display.findings import output

    first_change = min((places[0][0] for places in differing(example.before, example.after) if places), default=0)
    start = first_change - _CONTEXT if first_change > 1.5 * _CONTEXT else 0
    sides = ("before", example.before, example.probability_before), ("after", example.after, example.probability_after)
    for when, text, probability in sides:
        shown = ("…" if start else "") + shortened(" ".join(text[start:].split()), 2 * _CONTEXT)
        say(f"    {when:6} {output(probability, class_name, example.of_score):>{len(class_name) + 5}}: {shown}")


def print_summary(run: "Run") -> None:
    """Print a run's one-page summary."""
    from explainer.display.summary import summary_of
    from explainer.display.summary_formats import summary_lines

    for line in summary_lines(summary_of(run.results)):
        say(line)


def _offer_judge(run: "Run") -> None:
    """Suggest `--judge auto`, if a judge could tell more about this run's findings."""
    from explainer.display import findings_summary
    from explainer.findings.stored import stored_findings

    if (stored := stored_findings(run.results)) and findings_summary.could_use_a_judge(stored, run.classes):
        remark(
            f"{findings_summary.JUDGE_OFFER} Ask it with: "
            f"{command_line('findings', run.name, options={'judge': 'auto'})}"
        )


def annotate(
    run_name: options.RunName,
    asked: Annotated[str, Argument(metavar="ID", help="A finding's id, or a concept's.")],
    name: Annotated[str | None, Option(metavar="N", help="A new name; an empty one restores the first.")] = None,
    note: Annotated[str | None, Option(metavar="T", help="A note.")] = None,
    dismissed: Annotated[
        bool | None, Option(help="Whether the finding is acceptable, and so no suspect.", show_default=False)
    ] = None,
) -> None:
    """Rename a finding, note something on it, or dismiss a suspect."""
    from explainer.run import open_run

    open_run(run_name).annotate(asked, name=name, note=note, dismissed=dismissed)
    say(f"Saved for {asked}.")
