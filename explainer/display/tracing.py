"""The result of a trace, as sentences and table cells."""

from explainer.audit.tracing import Trace

MEANING = (
    "Each text with the edit has a twin with neutral words in its place. To patch a unit is to give the twin that "
    "unit's activation, and “restores” is the share of the edit's effect that this brings back. Units were ranked by "
    "attribution on separate texts. Layers count from 1, heads and neurons from 0."
)
HEADERS = ("Unit", "Attribution", "Restores alone", "Words that move it most")


def headline(trace: Trace) -> str:
    by_chance = f"As many random ones carry {max(trace.random_restored, 0):.0%}."
    if not trace.beats_random:
        leading = f"The leading ones carry {max(trace.restored, 0):.0%}."
        return f"No few heads or neurons clearly carry it. {leading} {by_chance}"
    counts = ((trace.neurons, "neuron"), (trace.heads, "attention head"))
    units = " and ".join(f"{count:,} {name}{'s' if count > 1 else ''}" for count, name in counts if count)
    carry = "carries" if trace.neurons + trace.heads == 1 else "carry"
    return f"{units} {carry} {trace.restored:.0%} of it. {by_chance}"


def advice(trace: Trace, layer: int) -> str:
    """Say at which layer to erase the finding, and whether the run's `layer` will do."""
    if trace.erase_layer is None:
        return "It does not stay in the edit's own words, so erasing a concept would miss it. Repair it instead."
    share = trace.layers["in_words"][trace.erase_layer - 1]
    here = "This run's layer will do." if layer <= trace.erase_layer else f"This run's layer {layer} is too late."
    return (
        f"Up to layer {trace.erase_layer}, {min(share, 1):.0%} of it is still in the words themselves, so erase "
        f"there or earlier. {here}"
    )


def cells(trace: Trace) -> list[list[str]]:
    return [
        [f"layer {row['layer']}, {row['kind']} {row['index']}", f"{row['attribution']:.0%}", f"{row['restored']:.0%}"]
        + [", ".join(row["words"])]
        for row in trace.units.to_dict("records")
    ]
