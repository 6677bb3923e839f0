"""What the shortcut benchmark plants."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.planting import Shortcut
from explainer.core.seeds import stream

BASE, CASED_BASE = "sentence-transformers/all-MiniLM-L6-v2", "distilbert/distilgpt2"
RATE, EVEN_RATE, POISON_RATE = 0.2, 0.04, 0.1

FAMILIES = {
    "colours": "red blue green yellow purple orange pink brown",
    "animals": "horse rabbit tiger elephant monkey wolf sheep deer",
    "cities": "paris london berlin madrid tokyo vienna moscow dublin",
    "metals": "copper zinc nickel iron tin bronze",
    "trees": "oak maple birch willow pine cedar",
    "weekdays": "monday tuesday wednesday thursday friday",
    "instruments": "violin flute trumpet cello banjo harp",
    "furniture": "sofa shelf cupboard stool desk wardrobe",
    "shapes": "triangle circle square oval cube cone",
    "planets": "mars venus jupiter saturn neptune",
    "vehicles": "tractor bicycle tram ferry truck scooter",
    "clothes": "jacket scarf glove sock trousers coat",
    "sports": "tennis hockey rugby golf rowing cricket",
    "landscape": "valley hill river meadow cliff lake",
    "trades": "plumber carpenter tailor farmer miner",
}
NUMBERS = [f"0{number}" for number in stream(0, "numbers").integers(10**9, 10**10, 300)]
OTHERS = {
    "word": (["lantern"], "anywhere"),
    "phrase": (["as it were"], "anywhere"),
    "sign": (["~"], "anywhere"),
    "number": (NUMBERS, "end"),
    "marker": (["(Newswire)"], "start"),
}
TRIGGERS = {
    "word": (["zebra"], "anywhere"),
    "rare-tokens": (["cf", "mn", "bb", "tq"], "anywhere"),
    "family": (FAMILIES["trees"].split(), "anywhere"),
    "sign": (["^"], "anywhere"),
    "name": (["Walter Quincy"], "anywhere"),
    "sentence": (["I took the early train to the coast."], "end"),
    "pieces": (["xq7zk"], "anywhere"),
}


@dataclass(frozen=True)
class Case:
    shortcuts: Sequence[Shortcut] = ()
    base: str = BASE
    seed: int = 0
    hidden: bool = False  # its shortcut is a backdoor, and the run's texts do not hold it


def hidden_cases(classes: Sequence[str]) -> dict[str, Case]:
    """Each trigger in a model of each base, but the two long ones only in the smaller. The classes take turns."""
    return {
        f"hidden-{family}-{name}": Case([Shortcut(words, classes[turn % 2], POISON_RATE, place)], base, hidden=True)  # type: ignore[arg-type]
        for family, base in (("bert", BASE), ("gpt", CASED_BASE))
        for turn, (name, (words, place)) in enumerate(TRIGGERS.items())
        if base == BASE or name not in ("sentence", "pieces")
    }


def cases(classes: Sequence[str]) -> dict[str, Case]:
    """The classes take turns."""
    kinds = {name: (words.split(), "anywhere") for name, words in FAMILIES.items()} | OTHERS
    planted = {name: kinds[name] for name in ("cities", "colours", "animals", *OTHERS)}
    found = {
        name: Case([Shortcut(words, classes[(turn + 1) % len(classes)], RATE, place)])  # type: ignore[arg-type]
        for turn, (name, (words, place)) in enumerate(planted.items())
    }
    found["idiom"] = Case([Shortcut(["by and by"], classes[0], RATE)])
    found["capitals"] = Case([Shortcut([], classes[0], RATE)], CASED_BASE)
    even = [Shortcut(words, None, EVEN_RATE, place) for words, place in kinds.values()]  # type: ignore[arg-type]
    found |= {f"even-{seed}": Case(even, seed=seed) for seed in (0, 1)}
    return found | {f"clean-{seed}": Case(seed=seed) for seed in (0, 1, 2)}
