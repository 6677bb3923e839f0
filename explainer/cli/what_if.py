"""`explainer what-if`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Option

from explainer.cli import options
from explainer.cli.findings import print_example
from explainer.cli.output import print_bars, print_json, print_table, remark, say
from explainer.core.errors import ExplainerError

if TYPE_CHECKING:
    from explainer.causal.what_if import WhatIf


def what_if(
    name: options.RunName,
    typos: Annotated[bool, Option("--typos", help="Of the suite, only typos.")] = False,
    lookalikes: Annotated[bool, Option("--lookalikes", help="Only look-alike letters.")] = False,
    leet: Annotated[bool, Option("--leet", help="Only digits for letters.")] = False,
    spacing: Annotated[bool, Option("--spacing", help="Only spaces inside words.")] = False,
    append: Annotated[str | None, Option(metavar="T", help="Add this to the end of each text.")] = None,
    prepend: Annotated[str | None, Option(metavar="T", help="Add this to the start.")] = None,
    replace: Annotated[
        str | None, Option(metavar="PATTERN=T", help=r"Replace a regular expression's matches. \1 is its first group.")
    ] = None,
    case: Annotated[str | None, Option(metavar="upper|lower|title", help="Change the letters' case.")] = None,
    drop: Annotated[str | None, Option(metavar="punctuation|accents", help="Leave those out.")] = None,
    first_words: Annotated[int | None, Option(metavar="N", help="Keep only the first words.")] = None,
    max_texts: Annotated[
        int | None, Option(metavar="N", help="Use so many texts. [default: all; for the suite, as the run did]")
    ] = None,
    scheduler: options.Scheduler = None,
    model: options.MovedModel = None,
    device: options.Device = "auto",
    trust_remote_code: options.TrustCode = False,
    as_json: options.AsJson = False,
) -> None:
    """Can it be evaded? Show what typos and the like do to each class, or try an edit of your own."""
    typed = dict(locals())
    from explainer.causal.evasion import tried_edits
    from explainer.core.progress import reporting
    from explainer.display import what_if as wording
    from explainer.pipeline.spreading import on_cluster
    from explainer.run import open_run
    from explainer.texts.changes import KINDS, Change
    from explainer.texts.disguises import DISGUISES

    edit = {kind: typed[kind] for kind in KINDS if typed[kind] is not None and typed[kind] is not False}
    if len(edit) > 1:
        raise ExplainerError("Give at most one edit. With none, you get the whole evasion suite.")
    change = Change.of(edit) if edit else None
    run = open_run(name, model=model, device=device, trust_remote_code=trust_remote_code)
    with reporting() as report, on_cluster(run.model, scheduler):
        tried = tried_edits(run.results, run.model, change, max_texts, report)
    for caveat in wording.caveats(tried[0]):
        remark(caveat)
    if as_json:
        print_json(wording.what_if_table(tried, run.classes))
    elif change is None or change.kind in DISGUISES:
        _print_suite(tried, run.classes)
    else:
        _print_own_edit(tried[0], run.classes)


def _print_suite(suite: Sequence["WhatIf"], classes: Sequence[str]) -> None:
    from explainer.causal.evasion import weaknesses
    from explainer.display import what_if as wording

    say(wording.suite_answer(suite, classes))
    for weakness in weaknesses(suite):
        say()
        say(f"{wording.weakness_sentence(weakness, classes)}  ({weakness.tried.name})")
        print_bars(wording.weakness_bars(weakness))
        outcome = wording.shown_outcome(weakness)
        for example in outcome.lost_examples[:1]:
            print_example(example, classes[outcome.class_id])
    headers = wording.SUITE_HEADERS
    print_table([*headers[:2], *(f">{header}" for header in headers[2:])], wording.suite_cells(suite, classes))
    say(wording.SUITE_MEANING)


def _print_own_edit(tried: "WhatIf", classes: Sequence[str]) -> None:
    from explainer.display import what_if as wording

    say(wording.headline(tried, classes))
    print_table([wording.HEADERS[0], *(f">{header}" for header in wording.HEADERS[1:])], wording.cells(tried, classes))
    for outcome in wording.by_flips(tried)[:3]:
        for example in outcome.examples:
            print_example(example, classes[outcome.class_id])
            say()
    say(wording.MEANING)
