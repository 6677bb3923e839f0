"""`explainer check`."""

from typing import Any

from typer import Exit

from explainer import api
from explainer.cli.options import AsJson
from explainer.cli.output import gate_status, print_json, say
from explainer.cli.signatures import python_arguments, with_options_of


@with_options_of(api.check)
def check(as_json: AsJson, **typed: Any) -> None:
    """Test a model against rules, in CI. It exits with 0 if they hold, 1 if one is broken, and 3 if it cannot tell."""
    arguments = python_arguments(typed)
    from explainer.audit.floors import PER_HOST
    from explainer.audit.gate import EXIT_STATUS
    from explainer.audit.rules import MEASURES
    from explainer.display import checking

    with gate_status():
        checked = api.check(**arguments)
    if as_json:
        print_json(checked)
    else:
        for row in checked.rules.to_dict("records"):
            say(f"{row['outcome'].upper():7} {row['rule']}: {checking.headline(row)}")
        say(
            " ".join(
                [
                    *map(checking.meaning, checked.rules["edit"][checked.rules["measure"].isin(MEASURES)].unique()),
                    "Intervals are 95%.",
                ]
            )
        )
        say(checking.ANSWERS[checked.outcome])
        wants_texts = any(
            doubt["kind"] in ("holds_limit", "few_texts") for doubts in checked.rules["doubts"] for doubt in doubts
        )
        if wants_texts and arguments["max_texts"] in (
            checked.words["texts"].max(),
            checked.rules["texts"].max() / PER_HOST,
        ):
            say("Raise --max-texts to use more texts.")
    raise Exit(EXIT_STATUS[checked.outcome])
