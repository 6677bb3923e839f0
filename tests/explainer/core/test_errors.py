import ast
import pickle
import re
from pathlib import Path

from explainer.core.errors import Cure, ExplainerError

ROOT = Path(__file__).parents[3]


def test_the_message_has_the_cure_and_both_survive_a_journey_to_a_worker():
    error = pickle.loads(
        pickle.dumps(ExplainerError("Two sheets.", Cure("sheet", "Give --sheet.")).after("In a.xlsx:"))
    )
    assert (str(error), error.cause, error.cure.control) == (
        "In a.xlsx: Two sheets. Give --sheet.",
        "In a.xlsx: Two sheets.",
        "sheet",
    )


def test_no_cause_names_a_flag_or_a_command():
    """They belong into its Cure, which a page can put in its own terms. Errors of the command line alone are free."""
    offenders = []
    for path in [*(ROOT / "explainer").rglob("*.py"), *(ROOT / "store").rglob("*.py")]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))) if "cli" not in path.parts else ():
            builds_error = isinstance(node, ast.Call) and re.search(
                "Error$|^Unsettled|^NeedsOwnCode|^OtherModel", ast.unparse(node.func)
            )
            if (
                builds_error
                and node.args
                and re.search(r"(?<![\w-])--[a-z]|explainer [a-z]", ast.unparse(node.args[0]))
            ):
                offenders.append(f"{path.relative_to(ROOT)}:{node.lineno}")
    assert offenders == []
