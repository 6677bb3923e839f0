"""`explainer reproduce`."""

from dataclasses import asdict, astuple
from typing import Annotated

from typer import Option

from explainer.cli import options
from explainer.cli.output import print_json, print_table, remark, say
from explainer.core.settings import SEED
from explainer.training.recipe import DEFAULTS, PAPER_BASE

_PAPER = DEFAULTS["paper"]


def reproduce(
    data: Annotated[str, Option(metavar="FILE", help="Labelled texts of two classes.")],
    out: Annotated[str, Option(metavar="FOLDER", help="For the model, the tables and the figures.")] = "reproduction",
    positive: Annotated[
        str | None, Option(metavar="K", help="The class to detect. [default: the one not named as a negation]")
    ] = None,
    base: Annotated[str, Option(metavar="M", help="A pretrained BERT.")] = PAPER_BASE,
    max_texts: options.MaxTexts = "all",
    max_tokens: Annotated[int, Option(metavar="N", help="The model reads no more of a text.")] = _PAPER.max_tokens,
    test_texts: Annotated[
        str, Option(metavar="N|all", help="Held-out texts per class in ablation and injection.")
    ] = "all",
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    seed: options.Seed = SEED,
    device: options.Device = "auto",
    as_json: options.AsJson = False,
) -> None:
    """Repeat the paper's study, as written and with our defaults, and compare. It resumes where it stopped."""
    from explainer.core.outputs import output_folder
    from explainer.core.progress import reporting
    from explainer.display.quality import WORDNET_MISSING
    from explainer.pipeline.request import read_options
    from explainer.reproduction.claims import HEADERS
    from explainer.reproduction.report import write_report
    from explainer.reproduction.study import Plan, conduct
    from explainer.texts.reading import read_table

    sample_size, test_size = (
        None if (count := options.number_or_all(flag, value)) == "all" else count
        for flag, value in (("--max-texts", max_texts), ("--test-texts", test_texts))
    )
    folder = output_folder(out)
    reading = read_options(locals())
    table = read_table(data, reading, "training")
    with reporting() as report:
        study = conduct(table, Plan(base, positive, sample_size, max_tokens, test_size, seed), folder, device, report)
    sections = write_report(study, folder)
    if not study["paper positive quality"]["wordnet"]:
        remark(WORDNET_MISSING)
    if as_json:
        print_json([{"section": section.title, **asdict(claim)} for section in sections for claim in section.claims])
        return
    for section in sections:
        say(section.title)
        print_table(HEADERS, [astuple(claim) for claim in section.claims])
    say(f"The tables and figures are in {folder / 'report.html'}. `explainer app` shows the two runs.")
