"""A run's accuracy, and its confusion matrix."""

from explainer.display.markup import table, tag
from explainer.display.plots.confusion import confusion_chart
from explainer.evaluation.accuracy import accuracy, confusion
from explainer.runs.results import Results
from pages.shared.markup import chart, hint, show

MOST_MATRIX_CLASSES = 20  # a larger matrix cannot be read


def accuracy_section(results: Results) -> None:
    right = accuracy(results)
    if right is None:
        show(tag("h2", "Accuracy"))
        hint("Without labels, there is nothing to compare the predictions with.")
        return
    counts = confusion(results)
    show(tag("h2", f"Accuracy: {right:.1%}"))
    if results.head.kind == "multi-label":
        hint("A text counts as right if all its labels are. Counts are for the whole file.")
        show(table(["Label", *counts.columns], counts.reset_index().to_numpy().tolist()))
    elif len(counts) > MOST_MATRIX_CLASSES:
        hint("The commonest mistakes in the whole file. The downloads have the full confusion matrix.")
        cells = counts.stack()
        wrong = cells[[label != predicted and count > 0 for (label, predicted), count in cells.items()]].nlargest(10)
        show(table(["Label", "Prediction", "Texts"], [[*pair, f"{count:,}"] for pair, count in wrong.items()]))
    else:
        hint("The confusion matrix: how many texts of each label got each prediction, in the whole file.")
        chart(confusion_chart(counts), "confusion")
