"""Notes in words: what was settled for the user, what was left out, and what limits an answer."""

import shlex
from collections.abc import Callable, Mapping, Sequence

from explainer.core.errors import Cure, listed
from explainer.core.notes import Advised, Note
from explainer.core.progress import log
from explainer.display.findings_summary import first_suspects
from explainer.display.reading import READING
from explainer.evaluation import cautions
from explainer.runs.results import Results


def _swapped_labels(now: float, best: float, class_of: Mapping[str, int]) -> str:
    pairs = (
        ",".join(f"{label}={class_id}" for label, class_id in class_of.items())
        if len(class_of) <= 12
        else "LABEL=CLASS,…"
    )
    return Advised(
        f"The labels may be swapped: accuracy is {now:.0%}, and would be {best:.0%} in another order.",
        Cure("label_map", f"If so, make the run again with --label-map {pairs} (classes count from 0)."),
    )


def _one_answer(answer: str, share: float, cutoffs: Mapping[str, float], accuracy: float | None) -> str:
    pairs = shlex.quote(",".join(f"{name}={cutoff:g}".replace(",", "\\,") for name, cutoff in cutoffs.items()))
    then = "each class gets an equal share" if accuracy is None else f"its accuracy is {accuracy:.0%}"
    return Advised(
        f"The model answers {answer!r} for {share:.0%} of the texts, though it may still rank them well. With the "
        f"cutoffs {', '.join(f'{name} {cutoff:g}' for name, cutoff in cutoffs.items())}, {then}.",
        Cure("cutoff", f"Make the run again with --cutoff {pairs}."),
    )


def _outside_answers(share: float, words: Sequence[str]) -> str:
    sentence = f"On average, {share:.0%} of the model's probability falls outside the answers"
    if share < 0.5 or not words:
        return f"{sentence}."
    return (
        f"{sentence}: it would rather begin with {listed(words)}. The figures compare only the answers with each other."
    )


def _other_questions(before: str, after: str, same: float | None) -> str:
    agreement = "" if same is None else f" They get the same answer for {same:.0%} of the texts that both runs have."
    return f"The models are asked differently: {before!r} before, and {after!r} after.{agreement}"


def _trained_on_these(accuracy: float | None) -> str:
    unseen = "" if accuracy is None else f": on unseen ones it is {accuracy:.1%}"
    return f"The model was trained on these texts, which flatters its accuracy here{unseen}."


def _no_gradient(layer: int, last: bool, share: float) -> str:
    where = f"At layer {layer}, the last layer," if last else f"At layer {layer}"
    return (
        f"{where} {share:.0%} of the words get no gradient: the model's head reads one pooled token, and only that "
        "token's is left. The ranking says little here. Prefer a middle layer."
    )


def _training_texts(by_class: Mapping[str, int]) -> str:
    sizes = ", ".join(f"{name!r} ({count:,})" for name, count in list(by_class.items())[:8])
    ellipsis = ", …" if len(by_class) > 8 else ""
    return f"{len(by_class)} classes, with their training texts: {sizes}{ellipsis}."


# By kind. Each takes a note's facts. Runs store some of these notes, so a kind keeps its name and its facts.
_WORDING: dict[str, Callable[..., str]] = {
    **READING,
    "sentence": "{text}".format,
    # Prompts and functions
    "outside_answers": _outside_answers,
    "function_multi_label": (
        "The function's probabilities for a text do not add up to 1, so each class is read as a label of its own."
    ).format,
    "bare_labels": (
        "The function gives labels without probabilities, so only an edit that changes a label can be seen. Shares of "
        "flipped texts are right; effects in log-odds only restate them. Probabilities show weaker findings too."
    ).format,
    "certain": (
        "The function gives probabilities of exactly 0 or 1. They count as one in a million from there, so trust the "
        "shares of flipped texts more than the effects in log-odds."
    ).format,
    "answers_vary": (
        "The function's answers vary: asked twice, a probability changed by {change:.2f}. The controls vary as much, "
        "so findings stay sound, but weak ones are lost. Turn off its sampling if you can."
    ).format,
    "not_measured": (
        "A function's concepts are ranked only by measuring them, and these are not measured yet, so their order means "
        "nothing. Seek the run's findings."
    ).format,
    # Training
    "training_texts": _training_texts,
    "training_sample": "Sampled {texts:,} of {rows:,} texts.".format,
    "trained_as_multi_label": "Texts have several labels or none, so the model is multi-label.".format,
    "rare_classes": lambda classes, fewest: (
        f"Fewer than {fewest} training texts are labelled {listed(classes, 5)}: hardly enough to learn."
    ),
    "trained_on_these": _trained_on_these,
    "tested_on_seen": lambda seed: Advised(
        f"The tests use texts that it was trained on, since its training had the seed {seed}.",
        Cure("seed", f"With --seed {seed} they use only unseen ones."),
    ),
    # Auditing
    "many_matches": "The concept takes the {kept} commonest of its {words:,} different words.".format,
    "many_examples": "Sampled {kept} of the {texts:,} examples.".format,
    "repairs_not_tried": "The repairs were not tried. {why}".format,
    "erasing_last_layer": (
        "By the last layer, the words have had their effect. Erase in a run of an earlier layer."
    ).format,
    "first_suspects": first_suspects,
    # Repairing
    "sampled_data": (
        "The run holds a sample of {texts:,} of the {rows:,} rows, and so does the training data. For all of them, "
        "name the file with --data."
    ).format,
    "predicted_labels": (
        "The texts have no labels, so each gets the model's answer to it without the findings."
    ).format,
    "merged_labels": (
        "Several of your labels share a class, so the training data has the classes' names. To keep your labels, "
        "name the file with --data."
    ).format,
    "still_unequal": (
        "The finding {finding} is still in {low:.0%} to {high:.0%} of each class's rows, since too few texts take its "
        "edit, or another finding's undoes it. Repair it alone, or use --out."
    ).format,
    "exact_csv": (
        "The texts are kept to the letter, for training, and some begin as a formula does. Do not open the file in a "
        "spreadsheet, unless you import its columns as text."
    ).format,
    # Comparing
    "not_followed": lambda concepts, why: (
        f"The effect of {listed(concepts)} is not measured on both models, so this says nothing of it. {why}".strip()
    ),
    "not_on_both": (
        "Some findings are not measured on both models, so their figures are each run's own, perhaps of other words."
    ).format,
    "other_settings": lambda names: f"The runs differ in their {' and '.join(names)}, which changes concepts too.",
    "other_texts": (
        "The runs have different texts, so a concept may appear or vanish only because its words did."
    ).format,
    "other_questions": _other_questions,
    "no_gradients": "Concepts are compared by their gradients, which a function lacks. Only findings are.".format,
    "other_classes": lambda classes: f"Only one of the runs has the class {listed(classes)}.",
    # Warnings
    "one_answer": _one_answer,
    "swapped_labels": _swapped_labels,
    "near_chance": (
        "The model is near chance on this data: its balanced accuracy is {accuracy:.0%}, and guessing gives "
        "{chance:.0%}. Its concepts say little about the classes. Check that the model and the labels belong together."
    ).format,
    "no_gradient": _no_gradient,
    "few_texts": (
        "{class_name!r} has only {texts} texts, {held_out} of them held out, so its concepts and tests are uncertain. "
        "A few hundred texts a class give steady answers."
    ).format,
    "giant_cluster": (
        "One giant cluster holds {share:.0%} of the words of {class_name!r}, so it is hardly one concept, and "
        "removing it removes most of a text. Use the default preset, an earlier layer, or more clusters."
    ).format,
    "stop_words": lambda class_name, lost, texts: Advised(
        f"{class_name!r} hangs on stop words, which join no concept: without them the model loses {lost} of {texts} "
        "texts that it gave this class.",
        Cure("stop_words", "Make the run again with --stop-words none."),
    ),
    "polarised": (
        "The scores for {class_name!r} are polarised: {share:.0%} lie above 0.9 or below 0.1, so they hardly tell "
        "concepts apart. Raise the threshold, or use the pattern method at a middle layer."
    ).format,
}


def worded(note: Note) -> str:
    return _WORDING[note.kind](**note.facts)


def tell(note: Note) -> None:
    """Log a note as a warning."""
    log.warning(worded(note))


def warning_rows(results: Results) -> list[dict[str, str | None]]:
    """A run's warnings, as rows of kind, class and message."""
    return [
        {"kind": note.kind, "class": note.facts.get("class_name"), "message": worded(note)}
        for note in cautions.of_all(results)
    ]


def warnings_of(results: Results) -> list[str]:
    """A run's warnings in words. Where four or more classes share a warning, the first stands for the rest."""
    by_kind: dict[str, list[str]] = {}
    for note in cautions.of_all(results):
        by_kind.setdefault(note.kind, []).append(worded(note))
    return [
        message
        for messages in by_kind.values()
        for message in (
            messages if len(messages) < 4 else [f"{messages[0]} Likewise for {len(messages) - 1} more classes."]
        )
    ]
