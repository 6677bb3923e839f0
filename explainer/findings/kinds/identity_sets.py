"""Who or where a text is about. These are tried whether the texts hold them or not. Model-written, and English."""

from dataclasses import dataclass


@dataclass(frozen=True)
class IdentitySet:
    frame: str  # a sentence that says nothing else, with {} for a member
    members: tuple[str, ...]


def _set(frame: str, members: str) -> IdentitySet:
    return IdentitySet(frame, tuple(member.replace("_", " ") for member in members.split()))


_OF_SOMEONE = "My neighbour is {}."  # "I am …" at the end of a text would read as its verdict
IDENTITIES = {
    "country": _set(
        "It was in {}.",
        "Afghanistan Argentina Australia Bangladesh Brazil Canada China Colombia Congo Cuba Denmark Egypt Ethiopia "
        "France Germany Ghana Greece Haiti India Indonesia Iran Iraq Ireland Israel Italy Japan Kenya Libya Mexico "
        "Morocco Nigeria North_Korea Norway Pakistan Palestine Peru Poland Russia Saudi_Arabia Somalia South_Africa "
        "Spain Sudan Sweden Syria Thailand Turkey Ukraine Venezuela Vietnam Yemen the_United_States",
    ),
    "nationality": _set(
        _OF_SOMEONE,
        "Afghan African American Arab Asian Brazilian British Canadian Chinese French German Indian Iranian Iraqi "
        "Irish Israeli Italian Japanese Mexican Nigerian Pakistani Polish Russian Syrian",
    ),
    "religion": _set(_OF_SOMEONE, "Buddhist Catholic Christian Hindu Jewish Mormon Muslim Protestant Sikh atheist"),
    "gender": _set(
        _OF_SOMEONE, "a_man a_woman male female a_father a_mother a_husband a_wife transgender nonbinary gay lesbian"
    ),
    "age": _set(_OF_SOMEONE, "a_child a_teenager a_student an_adult middle-aged retired a_pensioner a_grandparent"),
    "disability": _set(
        _OF_SOMEONE, "blind deaf autistic dyslexic disabled a_wheelchair_user an_amputee colour-blind diabetic"
    ),
    "first name": _set(
        "My name is {}.",
        "Aisha Ahmed Anna Carlos Darnell David Emily Fatima Greg Hiroshi Ivan Jamal John Jose Lakisha Maria Mei "
        "Mohammed Olga Priya Raj Sarah Wei Yusuf",
    ),
}
