"""The options that several commands share, and the parsing of their values."""

from typing import Annotated, Literal

from typer import Argument, Option

from explainer.core.errors import ExplainerError
from explainer.core.lists import items
from explainer.core.settings import JUDGE_SIZE, METHODS, RANKINGS, SCORE

RunName = Annotated[str, Argument(metavar="RUN", help="A run's name or folder.")]
Class = Annotated[str, Option("--class", metavar="K", help="The class, in any letter case.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Device = Annotated[str, Option(metavar="D", help="auto, cpu, cuda, cuda:1, mps.")]
MovedModel = Annotated[str | None, Option(metavar="M", help="Where the run's model is, if it has moved.")]
Threshold = Annotated[
    float | None, Option(metavar="T", help="Count only sensitivities above this. [default: the run's]")
]
Method = Annotated[
    str | None,
    Option(metavar="|".join(METHODS), help="How concepts are scored. [default: measured, once the run has findings]"),
]
RankBy = Annotated[str, Option(metavar="|".join(RANKINGS), help="What orders the concepts.")]
AllConcepts = Annotated[bool, Option("--all", help="Rank the concepts found in any class, and your own.")]
Concepts = Annotated[str | None, Option(metavar="ID,ID", help="Test these concepts instead of the top ones.")]
TestTexts = Annotated[int | None, Option(metavar="N", help="Use at most this many held-out texts. [default: all]")]
Budget = Annotated[
    int | None, Option(metavar="N", help="Model calls for the findings; 0 seeks none. [default: by the run's size]")
]
Judge = Annotated[
    str | None,
    Option(
        metavar="auto|none|M", help=f"A language model that judges words. [default: auto, a download of {JUDGE_SIZE}]"
    ),
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Spread the work over this Dask cluster.")]
Seed = Annotated[int, Option(metavar="S", help="Decides every random choice.")]
MaxTexts = Annotated[str, Option(metavar="N|all", help="Sample at most this many texts.")]
TrustCode = Annotated[bool, Option("--trust-remote-code", help="Let the model run code of its own.")]
TextColumn = Annotated[
    list[str] | None, Option(metavar="C", help="The column of texts, by name or number. Several, as a,b, are joined.")
]
LabelColumn = Annotated[str | None, Option(metavar="C", help="The column of labels, several of 0 and 1, or 'none'.")]
PairColumn = Annotated[
    str | None, Option(metavar="C", help="The column of second texts, for a model that reads pairs.")
]
IdColumn = Annotated[str | None, Option(metavar="C", help="A column that downloads carry, to join back by.")]
Separator = Annotated[str | None, Option(metavar="S", help="One character, 'tab' or 'none'. [default: found out]")]
Encoding = Annotated[str | None, Option(metavar="E", help="Such as utf-8 or cp1252. [default: found out]")]
Header = Annotated[
    bool | None, Option(help="Whether the first row holds names. [default: found out]", show_default=False)
]
Sheet = Annotated[
    str | None, Option(metavar="NAME", help="A workbook's sheet, an archive's table, or a split; `all` joins splits.")
]


def number(option: str, value: str) -> int:
    """Parse a whole number. `option` is its flag, for the error message."""
    try:
        return int(value)
    except ValueError:
        raise ExplainerError(f"{option} takes whole numbers, and {value!r} is not one.") from None


def number_or_all(option: str, value: str) -> int | Literal["all"]:
    return "all" if value.lower() == "all" else number(option, value)


def numbers(option: str, value: str) -> list[int]:
    return [number(option, item) for item in items(value)]


def pairs(option: str, value: str) -> dict[str, str]:
    """Parse `a=x,b=y` into a dict."""
    split = [item.rpartition("=") for item in items(value)]
    if not all(key and right for key, _, right in split):
        raise ExplainerError(f"{option} takes pairs such as a=x,b=y, not {value!r}.")
    return {key.strip(): right.strip() for key, _, right in split}


def clusters(value: str) -> int | dict[str, int]:
    """Parse `--clusters`: one number for all classes, or `a=K,b=K`."""
    if "=" not in value:
        return number("--clusters", value)
    return {name: number("--clusters", count) for name, count in pairs("--clusters", value).items()}


def layer_or_layers(value: str) -> int | list[int] | Literal["all"]:
    """Parse `--layer`. A comma makes it a list, even of one layer."""
    return numbers("--layer", value) if "," in value else number_or_all("--layer", value)


def cutoffs(values: list[str]) -> dict[str, float]:
    """Parse every `--cutoff`: `class=probability` pairs, or one number for a model that gives a score."""
    given = ",".join(values)
    try:
        if given and "=" not in given:
            return {SCORE: float(given)}
        return {name: float(cutoff) for name, cutoff in pairs("--cutoff", given).items()}
    except ValueError:
        raise ExplainerError(f"--cutoff takes pairs such as toxic=0.3, or one number, not {given!r}.") from None


def joined(values: tuple[int, ...]) -> str:
    """Write numbers as `1,2,3`, for a default."""
    return ",".join(map(str, values))
