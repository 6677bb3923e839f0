"""A run's accuracy, and its confusion matrix."""

from explainer.display.markup import table, tag
from explainer.display.overview import accuracy_name
from explainer.display.plots.confusion import confusion_chart
from explainer.evaluation.accuracy import accuracy, confusion, is_estimated
from explainer.runs.results import Results
from pages.widgets.charts import chart
from pages.widgets.markup import hint, show

MOST_MATRIX_CLASSES = 20  # a larger matrix cannot be read


def accuracy_section(results: Results) -> None:
    right = accuracy(results)
    if right is None:
        show(tag("h2", "Accuracy"))
        lacking = "a text of the test split in the sample" if results.meta.labelled else "labels"
        hint(f"Without {lacking}, there is nothing to compare the predictions with.")
        return
    counts = confusion(results)
    show(tag("h2", f"{accuracy_name(results).capitalize()}: {right:.1%}"))
    if is_estimated(results):
        hint(
            f"The run took {len(results.texts):,} of the file's {results.meta.data.rows:,} texts, with an equal "
            "share for each class. The accuracy weights them back to their shares there; the counts below do not."
        )
    if results.head.kind == "multi-label":
        hint("A text counts as right if all its labels are.")
        show(table(["Label", *counts.columns], counts.reset_index().to_numpy().tolist()))
    elif len(counts) > MOST_MATRIX_CLASSES:
        hint("The commonest mistakes. The downloads have the full confusion matrix.")
        cells = counts.stack()
        wrong = cells[[label != predicted and count > 0 for (label, predicted), count in cells.items()]].nlargest(10)
        show(table(["Label", "Prediction", "Texts"], [[*pair, f"{count:,}"] for pair, count in wrong.items()]))
    else:
        hint("The confusion matrix: how many texts of each label got each prediction.")
        chart(confusion_chart(counts), "confusion")
