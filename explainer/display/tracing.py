"""A trace, for people."""

from explainer.audit.tracing import Trace

MEANING = (
    "Each text with the edit has a twin with neutral words in its place. To patch a unit is to give the twin that "
    "unit's activation, and “restores” is the share of the edit's effect that this brings back. Units were ranked by "
    "attribution on other texts. Layers count from 1, heads and neurons from 0."
)
HEADERS = ("Unit", "Attribution", "Restores alone", "Words that move it most")


def headline(found: Trace) -> str:
    counts = ((found.neurons, "neuron"), (found.heads, "attention head"))
    units = " and ".join(f"{count:,} {name}{'s' * (count > 1)}" for count, name in counts if count)
    carry = "carries" if found.neurons + found.heads == 1 else "carry"
    return f"{units} {carry} {found.restored:.0%} of it. As many random ones carry {max(found.random_restored, 0):.0%}."


def advice(found: Trace, layer: int) -> str:
    """`layer` is the run's."""
    if found.erase_layer is None:
        return "It does not stay in the edit's own words, so erasing a concept would miss it. Repair it instead."
    share = found.layers["in_words"][found.erase_layer - 1]
    here = "This run's layer will do." if layer <= found.erase_layer else f"This run's layer {layer} is too late."
    return (
        f"Up to layer {found.erase_layer}, {min(share, 1):.0%} of it is still in the words themselves, so erase "
        f"there or earlier. {here}"
    )


def cells(found: Trace) -> list[list[str]]:
    return [
        [f"layer {row['layer']}, {row['kind']} {row['index']}", f"{row['attribution']:.0%}", f"{row['restored']:.0%}"]
        + [", ".join(row["words"])]
        for row in found.units.to_dict("records")
    ]
