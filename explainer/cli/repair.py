"""`explainer repair`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, confirm

from explainer.cli import options
from explainer.cli.output import print_bars, print_json, print_table, remark, say
from explainer.display.shell import command_line

if TYPE_CHECKING:
    from explainer.repair.stored import Proof, Repair
    from explainer.run import Run


def repair(
    name: options.RunName,
    findings: Annotated[
        str,
        Option(metavar="ID,ID", help="What must stop mattering: findings, your own concepts, or edits such as typos."),
    ],
    out: Annotated[str | None, Option(metavar="FOLDER", help="A new folder for the repaired model.")] = None,
    data_out: Annotated[
        str | None, Option(metavar="FILE", help="A new .csv, .tsv, .jsonl or .parquet file for training data.")
    ] = None,
    data: Annotated[
        str | None,
        Option(
            metavar="FILE", help="The training file, to learn from or to counterbalance. [default: the run's texts]"
        ),
    ] = None,
    yes: Annotated[bool, Option("--yes", help="Repair even a finding that is no suspect.")] = False,
    model: options.MovedModel = None,
    device: options.Device = "auto",
    trust_remote_code: options.TrustCode = False,
    as_json: options.AsJson = False,
) -> None:
    """Take shortcuts out of a copy of the model and prove it, or write training data without them."""
    from explainer.display import repair as wording
    from explainer.pipeline.repairing import NoSuspect
    from explainer.run import open_run

    run = open_run(name, model=model, device=device, trust_remote_code=trust_remote_code)
    try:
        repaired = run.repair(options.items(findings), out=out, data_out=data_out, data=data, yes=yes)
    except NoSuspect as refusal:
        if not sys.stdin.isatty():
            raise
        remark(refusal.cause)
        if not confirm("Repair it all the same?", err=True):
            raise
        repaired = run.repair(options.items(findings), out=out, data_out=data_out, data=data, yes=True)
    if as_json:
        print_json(repaired)
        return
    if repaired.proof:
        _print_proof(run, repaired, repaired.proof)
    if repaired.data:
        say(wording.data_sentence(repaired.data))


def _print_proof(run: "Run", repaired: "Repair", proof: "Proof") -> None:
    """Print the flip rates and accuracy before and after a repair, and the commands to go on with."""
    from explainer.audit.rules import RULES_FILE
    from explainer.display import repair as wording
    from explainer.display.check_command import checking_command
    from explainer.repair.stored import erased_flips

    say(wording.headline(proof))
    for title, bars in wording.bars(proof, erased_flips(run.results, repaired)):
        say()
        say(f"  {title}")
        print_bars(bars)
    print_table([wording.HEADERS[0], *(f">{header}" for header in wording.HEADERS[1:])], wording.cells(proof))
    print_table(
        [wording.RECALL_HEADERS[0], *(f">{header}" for header in wording.RECALL_HEADERS[1:])],
        wording.recall_cells(proof),
    )
    for line in (*wording.cautions(proof), wording.MEANING):
        say(line)
    say()
    say(f"The repaired model is in {repaired.folder}. To see what it relies on: {command_line('findings', proof.run)}")
    if proof.rules:
        say(f"The original fails the rules in its {RULES_FILE}, and this one passes. For CI, in the data's folder:")
        say(checking_command(run.results, repaired=Path(str(repaired.folder))))
