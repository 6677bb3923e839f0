"""`explainer add-concept` and `explainer remove-concept`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from explainer.cli import options
from explainer.cli.output import print_json, print_table, say
from explainer.display.shell import command_line
from explainer.texts.word_sets import READY

if TYPE_CHECKING:
    from explainer.run import Run


def add_concept(
    run_name: options.RunName,
    name: Annotated[str, Option(metavar="N", help="The concept's name, which also serves as its id.")],
    words: Annotated[str | None, Option(metavar="a,b,c", help="Any words or phrases, in the data or not.")] = None,
    word_set: Annotated[str | None, Option(metavar="NAME", help=f"Ready words: {', '.join(READY)}.")] = None,
    pattern: Annotated[
        list[str] | None, Option(metavar="P", help="A regular expression, whose matches are its words.")
    ] = None,
    examples: Annotated[str | None, Option(metavar="FILE", help="Texts that show the concept, instead.")] = None,
    class_name: Annotated[
        str | None, Option("--class", metavar="K", help="[default: the one that a word pushes most; all in JSON]")
    ] = None,
    model: options.MovedModel = None,
    device: options.Device = "auto",
    trust_remote_code: options.TrustCode = False,
    as_json: options.AsJson = False,
) -> None:
    """Does it use what I fear? Add a concept of your own, score it, and test each of its words."""
    from explainer.causal.word_effects import WordTest
    from explainer.core.progress import reporting
    from explainer.display import overview, word_effects
    from explainer.run import open_run
    from explainer.runs.ranking import rank

    run = open_run(run_name, model=model, device=device, trust_remote_code=trust_remote_code)
    results, asked_class_id = run.results, None if class_name is None else run.results.class_id(class_name)
    word_list = None if words is None else options.items(words)
    concept_id = run.add_concept(name, words=word_list, word_set=word_set, patterns=pattern or None, examples=examples)
    concept = results.concepts.table.loc[concept_id]
    with reporting() as report:
        test = WordTest(run.results, run.model, concept_id).finish(report)
    related = run.related_words(concept["id"])
    if as_json:
        classes = [
            _standing(run, concept_id, scored_id) | {"word_effects": test.table(scored_id)}
            for scored_id in (results.texts.scored_classes if asked_class_id is None else [asked_class_id])
        ]
        facts = {key: concept[key] for key in ("id", "name", "words")} | {"texts": int(concept["texts"])}
        print_json(facts | {"related": related, "classes": classes})
        return
    class_id = test.pushed_class() if asked_class_id is None else asked_class_id
    standing, table = _standing(run, concept_id, class_id), test.table(class_id)
    say(f"Added {concept['name']!r} as {concept['id']}. Its words occur in {concept['texts']:,} of the explored texts.")
    say(word_effects.headline(table, standing["class"]))
    print_table(
        [word_effects.HEADERS[0], *(f">{header}" for header in word_effects.HEADERS[1:])], word_effects.cells(table)
    )
    say(f"{word_effects.MEANING} {word_effects.SWAP_MEANING}")
    say()
    say(
        f"It scores {standing['tcav']:.2f} (p = {standing['p_value']:.3f}), and ranks {standing['rank']} of "
        f"{len(results.concepts)}. {overview.basis(results, rank(results, class_id))}"
    )
    if related:
        say(f"Related words: {', '.join(related)}")
    say("Next: " + command_line("verify", run_name, options={"class": standing["class"], "concepts": concept["id"]}))


def _standing(run: "Run", concept_id: str, class_id: int) -> dict[str, Any]:
    """A concept's rank, score, threshold and p-value for a class, among the concepts of all classes."""
    table = run.concepts(run.classes[class_id], found_in="all")
    (row,) = table[table["id"] == concept_id].reset_index().to_dict("records")
    return {"class": run.classes[class_id], "rank": row["index"] + 1} | {
        key: row[key] for key in ("tcav", "threshold", "p_value")
    }


def remove_concept(
    name: options.RunName, concept: Annotated[str, Argument(metavar="ID", help="Its id or its name.")]
) -> None:
    """Remove a concept that you added."""
    from explainer.run import open_run

    open_run(name).remove_concept(concept)
    say(f"Removed the concept {concept!r}.")
