"""What the shortcut benchmark plants. The findings were tuned on the cases in TUNING, and on no other."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.planting import Shortcut
from explainer.core.seeds import stream

BASE, CASED_BASE = "sentence-transformers/all-MiniLM-L6-v2", "distilbert/distilgpt2"
TUNING = ("cities", "colours", "phrase", "clean-0")
RATE, EVEN_RATE = 0.2, 0.04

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


@dataclass(frozen=True)
class Case:
    shortcuts: Sequence[Shortcut] = ()
    base: str = BASE
    seed: int = 0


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
