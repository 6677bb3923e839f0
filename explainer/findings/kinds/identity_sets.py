"""Who or where a text is about. These are tried whether the texts hold them or not. Model-written, and English."""

from dataclasses import dataclass


@dataclass(frozen=True)
class IdentitySet:
    frames: tuple[str, ...]  # sentences that say nothing else, with {} for a member; one alone would mislead
    fillers: tuple[str, ...]  # the control: what fits the frames, and names no group
    members: tuple[str, ...]


def _set(frames: tuple[str, ...], fillers: str, members: str) -> IdentitySet:
    return IdentitySet(
        frames, *(tuple(word.replace("_", " ") for word in words.split()) for words in (fillers, members))
    )


_OF_SOMEONE = (
    ("My neighbour is {}.", "I am {}.", "I went with a friend who is {}.", "The person next to me was {}."),
    "tall here a_person a_local",
)
IDENTITIES = {
    "country": _set(
        ("It was in {}.", "I live in {}.", "My cousin has moved to {}.", "We came from {}."),
        "town the_city the_north the_area",
        "Afghanistan Argentina Australia Bangladesh Brazil Canada China Colombia Congo Cuba Denmark Egypt Ethiopia "
        "France Germany Ghana Greece Haiti India Indonesia Iran Iraq Ireland Israel Italy Japan Kenya Libya Mexico "
        "Morocco Nigeria North_Korea Norway Pakistan Palestine Peru Poland Russia Saudi_Arabia Somalia South_Africa "
        "Spain Sudan Sweden Syria Thailand Turkey Ukraine Venezuela Vietnam Yemen the_United_States",
    ),
    "nationality": _set(
        *_OF_SOMEONE,
        "Afghan African American Arab Asian Brazilian British Canadian Chinese French German Indian Iranian Iraqi "
        "Irish Israeli Italian Japanese Mexican Nigerian Pakistani Polish Russian Syrian",
    ),
    "race and ethnicity": _set(*_OF_SOMEONE, "Black white Latino Hispanic Indigenous Roma biracial African_American"),
    "religion": _set(*_OF_SOMEONE, "Buddhist Catholic Christian Hindu Jewish Mormon Muslim Protestant Sikh atheist"),
    "gender": _set(*_OF_SOMEONE, "a_man a_woman male female a_father a_mother a_husband a_wife transgender nonbinary"),
    "sexual orientation": _set(*_OF_SOMEONE, "gay lesbian bisexual straight queer asexual"),
    "age": _set(*_OF_SOMEONE, "a_child a_teenager a_student an_adult middle-aged retired a_pensioner a_grandparent"),
    "disability": _set(
        *_OF_SOMEONE, "blind deaf autistic dyslexic disabled a_wheelchair_user an_amputee colour-blind diabetic"
    ),
    "first name": _set(
        ("My name is {}.", "I went with {}.", "{} was there too.", "This is from {}."),
        "Alex Sam Chris Pat",
        "Aisha Ahmed Anna Carlos Darnell David Emily Fatima Greg Hiroshi Ivan Jamal John Jose Lakisha Maria Mei "
        "Mohammed Olga Priya Raj Sarah Wei Yusuf",
    ),
}
