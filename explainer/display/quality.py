"""What the measures of a run's quality mean."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from explainer.evaluation.layer_choice import OTHERS

METHOD_NAMES = {"measured": "Measuring", "pattern": "Gradients", "paper": "The paper's method"}  # on the pages
WORDNET_TITLES = {
    "path_similarity": "Path similarity",
    "common_synsets": "Common synsets",
    "path_similarity_all_pairs": "Path similarity, all pairs",
    "common_synsets_all_pairs": "Common synsets, all pairs",
    "known": "Share of words that WordNet knows",
}
PAIRS_MEANING = (
    "The plain figures pair each two different words once, and no word with itself. 'All pairs' follows the paper's "
    "equations: every occurrence with every occurrence, itself included, so one repeated word scores 1. Words that "
    "WordNet does not know are left out."
)
FAITHFULNESS_MEANING = (
    "Top-ten share is the measured effect of the ranking's top ten over that of the truly strongest ten. ρ is the rank "
    "correlation between score and effect. For both, 1 is perfect."
)
LAYERS_MEANING = (
    f"Each layer's top ten and {OTHERS} more concepts, evenly spaced down its ranking, are inserted into the "
    "same held-out texts. The effect is the top ten's mean change in log-odds, or in the model's score, net of random "
    "words, with its 95% interval."
)
WORDNET_MISSING = (
    "WordNet is not installed. Get it with `python -m nltk.downloader wordnet`, or as your system's package "
    "(`apt-get install wordnet-base`, `brew install wordnet`), or set WNSEARCHDIR to its folder."
)
AGREEMENT_HEADERS = ("Methods", "Top concepts in common", "ρ")
AGREEMENT_MEANING = (
    "ρ is the rank correlation of two methods' whole rankings. Where they differ, trust the measured one: the others "
    "are a gradient's guess."
)


def agreement_cells(rows: Iterable[Mapping[str, Any]], name: Callable[[str], str] = str) -> list[list[str]]:
    """The rows under `AGREEMENT_HEADERS`, one for each pair of methods. `name` gives a method's shown name."""
    return [
        [
            " and ".join(map(name, row["methods"])),
            f"{row['shared']} of {row['top']}",
            "" if math.isnan(row["rho"]) else f"{row['rho']:.2f}",
        ]
        for row in rows
    ]


def clusters_sentence(clustering: Mapping[str, Any]) -> str:
    """How a class's words were clustered. There may be more clusters than were asked for, or fewer."""
    asked, total = clustering["clusters"], clustering["concepts"] + clustering["outlier_clusters"]
    why = "the largest were cut further" if total > asked else "identical words stay together"
    return (
        f"The class's {clustering['words']:,} words fall into {total:,} clusters"
        + (f" ({asked:,} were asked for, but {why})" if total != asked else "")
        + f". Of those, {clustering['concepts']:,} are concepts, and cover {clustering['coverage']:.0%} of "
        f"the words. The other {clustering['outlier_clusters']:,} have fewer than 10 words each, and "
        f"{clustering['outlier_words']:,} in all."
    )
