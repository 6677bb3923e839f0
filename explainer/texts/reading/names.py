"""The names that people give to their columns."""

import re

TEXT_WORDS = frozenset(
    "text texts sentence sentences review reviews comment comments content body message tweet post document question "
    "utterance query feedback phrase input satz kommentar texte texto commentaire comentario 文本 评论 内容".split()
)
LABEL_WORDS = frozenset(
    "label labels class classes target y gold truth sentiment category intent polarity topic emotion "
    "klasse kategorie classe catégorie clase categoría etiqueta 标签 类别".split()
)
PAIR_WORDS = frozenset("premise hypothesis claim evidence".split())
TITLE_WORDS = frozenset("title headline subject summary".split())
RATING_WORDS = frozenset("score rating stars star overall".split())
PREDICTION_WORDS = frozenset("pred predicted prediction prob proba probability confidence".split())
# A name with one of these describes something else: review_id, predicted_label.
OTHER_WORDS = PREDICTION_WORDS | frozenset(
    "id idx index unnamed number no nr length len count date time url score split fold lang language".split()
)


def words_of(name: str) -> set[str]:
    """The words of a name, in lower case: `reviewText` and `review_text` give review and text."""
    return set(re.findall(r"[^\W_\d]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def suggests(name: str, vocabulary: frozenset[str]) -> bool:
    words = words_of(name)
    return len(words) <= 3 and bool(words & vocabulary) and not words & OTHER_WORDS


def is_known_name(name: str) -> bool:
    """Whether a cell is surely a column's name. "Great review" is not, though it holds such a word."""
    words = words_of(name)
    known = words & (TEXT_WORDS | LABEL_WORDS)
    joined = not re.search(r"[\s.!?]|__", name.strip())
    return len(name) < 40 and bool(known) and (joined or (words == known and name.strip()[-1] not in ".!?"))
