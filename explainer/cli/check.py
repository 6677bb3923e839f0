"""`explainer check`."""

from typing import Annotated

from typer import Exit, Option

from explainer.cli import options
from explainer.cli.output import gate_status, print_json, say
from explainer.core.settings import CHECK_TEXTS, SEED


def check(
    model: options.Model,
    data: Annotated[str, Option(metavar="FILE", help="Texts to put the words into, with or without labels.")],
    rules: Annotated[str, Option(metavar="FILE", help="TOML or JSON: each rule's words, class and limit.")],
    max_texts: options.MaxTexts = str(CHECK_TEXTS),
    max_tokens: options.MaxTokens = None,
    pair_column: options.PairColumn = None,
    prompt: options.Prompt = None,
    answers: options.Answers = None,
    zero_shot: options.ZeroShot = None,
    classes: options.Classes = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    label_map: options.LabelMap = None,
    cutoffs: options.Cutoffs = None,
    multi_label: options.MultiLabel = False,
    seed: options.Seed = SEED,
    device: options.Device = "auto",
    trust_remote_code: options.TrustCode = False,
    as_json: options.AsJson = False,
) -> None:
    """Test a model against rules, in CI. It exits with 0 if they hold, 1 if one is broken, and 3 if it cannot tell."""
    arguments = options.python_arguments(locals())
    from explainer import api
    from explainer.audit.gate import EXIT_STATUS
    from explainer.display import checking

    with gate_status():
        checked = api.check(**arguments)
    if as_json:
        print_json(checked)
    else:
        for row in checked.rules.to_dict("records"):
            say(f"{row['outcome'].upper():7} {row['rule']}: {checking.headline(row)}")
        say(" ".join([*map(checking.meaning, checked.rules["edit"].unique()), "Intervals are 95%."]))
        say(checking.ANSWERS[checked.outcome])
        wants_texts = any(
            doubt["kind"] in ("holds_limit", "few_texts") for doubts in checked.rules["doubts"] for doubt in doubts
        )
        if wants_texts and checked.words["texts"].max() == arguments["max_texts"]:
            say("Raise --max-texts to use more texts.")
    raise Exit(EXIT_STATUS[checked.outcome])
