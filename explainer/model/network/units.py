"""Activation patching of a transformer's units: its attention heads and its neurons.

A head's activation is its part of what enters the attention's last linear map. A neuron's is one number of what enters
the block's last linear map.

Twins are an edited text and a text of as many tokens without the edit. Patching runs the twin with some units'
activations taken from the edited text.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import count
from typing import Any

import numpy as np
import torch
from torch.nn import Linear, Module
from transformers.pytorch_utils import Conv1D

from explainer.core.errors import ExplainerError
from explainer.model.interface import LoadedModel
from explainer.model.network.batch import Batch
from explainer.model.network.classifier import Classifier
from explainer.model.network.hooks import block_of, tapped
from explainer.model.network.tokens import Ids

Change = Callable[[int, torch.Tensor], torch.Tensor]  # a site's number and activations, to those that go on
Twins = tuple[Ids, Ids]  # an edited text, and as many tokens without the edit


@dataclass(frozen=True)
class Site:
    """The heads or the neurons of one layer."""

    layer: int
    kind: str
    module: Module  # whose input they are
    call: int  # at which of its calls: ALBERT runs one block many times
    units: int
    size: int  # numbers a unit


def _sites(model: Classifier) -> Iterator[Site]:
    """Yield each layer's site of heads and its site of neurons.

    They are found by the order in which a block calls its linear maps, so that no family needs a list of names.
    """
    config = model.network.config.get_text_config()
    for layer in range(1, model.layers + 1):
        block, call = block_of(model.network, layer)
        widths: dict[Module, int] = {}

        def note_width(module: Module, inputs: tuple[torch.Tensor, ...], widths: dict[Module, int] = widths) -> None:
            widths.setdefault(module, inputs[0].shape[-1] if inputs[0].ndim == 3 else 0)

        with ExitStack() as stack, model.borrowed(whole=True), torch.no_grad():
            for module in block.modules():
                if isinstance(module, Linear | Conv1D):
                    stack.enter_context(module.register_forward_pre_hook(note_width))
            model.forward(next(model.batches(model.token_ids(["we saw a film"]))))
        parts = {type(part).__name__: set(part.modules()) for part in block.modules()}
        in_attention = {module for name, modules in parts.items() if "Attention" in name for module in modules}
        attention = [module for module in widths if module in in_attention]
        heads = getattr(config, "num_attention_heads", None)
        last = [*widths][-1:]
        experts = any("expert" in name.lower() or "moe" in name.lower() for name in parts)
        if experts or not (attention and heads) or last == attention[-1:] or not widths[last[0]]:
            raise ExplainerError(
                f"The blocks of a {model.family} model are not made of attention heads and one layer of neurons, so "
                "a finding cannot be traced in it. Trace a BERT-style or GPT-style model."
            )
        yield Site(layer, "head", attention[-1], call, heads, widths[attention[-1]] // heads)
        yield Site(layer, "neuron", last[0], call, widths[last[0]], 1)


def _align_twin(edited: Ids, other: Ids, filler: int) -> Twins:
    """Pair `edited` with a version of `other` that has as many tokens, so that their positions match.

    Where the two differ, the tokens of `other` are thinned or repeated. Where it has none, `filler` stands in.
    """
    ids = edited.ids.copy()
    steps = SequenceMatcher(None, ids.tolist(), other.ids.tolist(), autojunk=False).get_opcodes()
    for kind, start, end, first, last in steps:
        if kind == "replace":
            ids[start:end] = other.ids[np.linspace(first, last, end - start, endpoint=False).astype(int)]
        elif kind == "delete":
            ids[start:end] = filler
    return edited, Ids(ids, segments=edited.segments)


class Units:
    """All heads and neurons of a model, numbered through its sites. An effect is a change in one class's log-odds."""

    def __init__(self, model: LoadedModel, class_id: int) -> None:
        if not isinstance(model, Classifier):
            raise ExplainerError("This model is a function, which has no heads or neurons to trace a finding through.")
        if model.source.task.no_gradients:
            raise ExplainerError(
                "This quantised model has no gradients to trace by. Trace a run of the unquantised one."
            )
        self._model, self._class_id, self.sites = model, class_id, list(_sites(model))
        self._starts = np.cumsum([0, *(site.units for site in self.sites)])
        self.site_of = np.repeat(np.arange(len(self.sites)), np.diff(self._starts))
        self.index_of = np.arange(self._starts[-1]) - self._starts[self.site_of]  # within its site
        self.is_head = np.array([site.kind == "head" for site in self.sites])[self.site_of]
        self._directions: list[Any] = [0] * len(self.sites)  # (units, size) each: what the edit does to a unit

    def twins(self, edited: Sequence[str], others: Sequence[str], filler: str) -> list[Twins]:
        """Tokenize and align each edited text with its other, and drop equal pairs. `filler` is a neutral word."""
        model = self._model
        (filler_tokens,) = model.tokenize([f"a {filler}"])
        filler_id = int(filler_tokens.ids[filler_tokens.offsets[:, 1].argmax()])
        unaligned = zip(model.token_ids(edited), model.token_ids(others), strict=True)
        pairs = (_align_twin(*pair, filler_id) for pair in unaligned)
        return [pair for pair in pairs if (pair[0].ids != pair[1].ids).any()]

    @contextmanager
    def _intervening(self, change: Change) -> Iterator[None]:
        """Pass every site's activations through `change`, for one forward pass."""

        def hook(number: int) -> Callable[[Module, tuple[Any, ...]], tuple[Any, ...] | None]:
            calls, site = count(), self.sites[number]

            def changed(values: torch.Tensor) -> torch.Tensor:
                return change(number, values.to(self._model.device)).to(values.device)  # a layer may lie elsewhere

            return lambda _, inputs: (changed(inputs[0]), *inputs[1:]) if next(calls) == site.call else None

        with ExitStack() as stack:
            for number, site in enumerate(self.sites):
                stack.enter_context(site.module.register_forward_pre_hook(hook(number)))
            yield

    def _batches(self, twins: Sequence[Twins]) -> Iterator[tuple[Batch, Batch]]:
        """Yield matching batches of edited texts and their twins, with the model borrowed meanwhile."""
        model, (edited, others) = self._model, zip(*twins, strict=True)
        with model.borrowed(whole=True), torch.inference_mode(False), torch.no_grad():
            for batch in model.batches(edited, alike=0.6):
                yield batch, Batch.of(others, batch.rows, model.pad_id, model.device)

    def _log_odds(self, batch: Batch) -> np.ndarray:
        return self._model.forward(batch)[:, self._class_id].cpu().numpy()

    def _record(self, batch: Batch) -> tuple[np.ndarray, dict[int, torch.Tensor]]:
        """The class's (texts,) log-odds, and the activations by site number."""
        activations: dict[int, torch.Tensor] = {}
        with self._intervening(activations.setdefault):
            return self._log_odds(batch), activations

    def attributions(self, twins: Sequence[Twins]) -> np.ndarray:
        """(units,) attribution patching: gradient at the twin × change in activation, summed over the texts.

        This estimates the effect of patching each unit. It also adds up the directions that `responses` needs.
        """
        totals = np.zeros(self._starts[-1])
        for edited, twin in self._batches(twins):
            _, edited_activations = self._record(edited)
            twin_activations, gradients = self._gradients(twin)
            for number, site in enumerate(self.sites):
                difference = edited_activations[number].float() - twin_activations[number]
                change = difference.reshape(-1, site.units, site.size)
                pushes = (change * gradients[number].reshape(change.shape)).sum(dim=2)
                totals[self.site_of == number] += pushes.sum(dim=0).cpu().numpy()
                self._directions[number] += (change * pushes[:, :, None].clamp(min=0)).sum(dim=0)
        return totals

    def _gradients(self, batch: Batch) -> tuple[dict[int, torch.Tensor], list[torch.Tensor]]:
        """The activations by site number, and the gradient of the class's log-odds at each site."""
        from captum.attr import LayerGradientXActivation

        taps, activations = [torch.nn.Identity() for _ in self.sites], dict[int, torch.Tensor]()

        def tap(number: int, values: torch.Tensor) -> torch.Tensor:
            """Record a site's activations, and pass them through an Identity at which Captum takes the gradient."""
            activations[number] = values.detach()
            return taps[number](values if values.requires_grad else values.detach().requires_grad_())

        captum = LayerGradientXActivation(lambda _: self._model.forward(batch), taps, multiply_by_inputs=False)
        with self._intervening(tap), torch.enable_grad():
            return activations, list(captum.attribute(batch.ids, target=self._class_id))

    def patched(
        self, twins: Sequence[Twins], sets: Sequence[np.ndarray], advance: Callable[[int], None] = lambda done: None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The (texts,) effects of the whole edit, and the (sets, texts) effects of patching each set of units."""
        edit_effects, patch_effects, done = np.zeros(len(twins)), np.zeros((len(sets), len(twins))), 0
        for edited, twin in self._batches(twins):
            after, source = self._record(edited)
            before = self._log_odds(twin)
            edit_effects[edited.rows] = after - before
            for row, units in enumerate(sets):

                def patch(number: int, values: torch.Tensor, units: Any = units, source: Any = source) -> torch.Tensor:
                    site = self.sites[number]
                    indices = self.index_of[units[self.site_of[units] == number]]
                    if not len(indices):
                        return values
                    chosen = torch.as_tensor(np.isin(np.arange(site.units), indices).repeat(site.size))
                    return torch.where(chosen.to(values.device), source[number], values)

                with self._intervening(patch):
                    patch_effects[row, edited.rows] = self._log_odds(twin) - before
            done += len(edited.rows)
            advance(done)
        return edit_effects, patch_effects

    def still_in_the_words(self, twins: Sequence[Twins]) -> np.ndarray:
        """(layers,): how much of the effect still sits in the edit's own tokens after each layer, summed over texts.

        That is the fall in log-odds when those tokens get the twin's activations there.
        """
        network, lost = self._model.network, np.zeros(self._model.layers)
        for edited, twin in self._batches(twins):
            after, is_edit = self._log_odds(edited), (edited.ids != twin.ids)[:, :, None]
            for layer in range(1, len(lost) + 1):
                passes: list[torch.Tensor] = []

                def swap(
                    _module: Module, _inputs: Any, hidden: torch.Tensor, is_edit: Any = is_edit, passes: Any = passes
                ) -> Any:
                    passes.append(hidden)  # the twin's pass comes first, and is left as it is
                    return torch.where(_expand_mask(is_edit, hidden), passes[0], hidden)

                for batch in (twin, edited):
                    with tapped(network, layer) as tap, tap.register_forward_hook(swap):
                        answers = self._log_odds(batch)
                lost[layer - 1] += (after - answers).sum()
        return lost

    def responses(self, units: np.ndarray, texts: Sequence[str]) -> np.ndarray:
        """(texts, units): how strongly each text moves each unit in the direction in which the edit moved it.

        The directions come from `attributions`, which must run first. A unit is read at the first token, at the last,
        and at its peak after the first. Its response is the most by which one of those exceeds the texts' median.
        """
        model, projections = self._model, np.zeros((len(texts), 3, len(units)))
        with model.borrowed(whole=True), torch.no_grad():
            for batch in model.batches(model.token_ids(texts), alike=0):
                _, activations = self._record(batch)
                places, lengths = torch.arange(batch.ids.shape[1], device=model.device), batch.lengths[:, None]
                for column, (number, index) in enumerate(zip(self.site_of[units], self.index_of[units], strict=True)):
                    site = self.sites[number]
                    values = activations[number].float().unflatten(0, (len(lengths), -1))[:, 0]
                    along = (
                        values[:, : len(places), index * site.size :][..., : site.size]
                        @ self._directions[number][index]
                    )
                    inner = along.masked_fill((places == 0) | (places >= lengths), -torch.inf).amax(dim=1)
                    by_place = torch.stack([along[:, 0], along.gather(1, lengths - 1)[:, 0], inner], dim=1)
                    projections[batch.rows, :, column] = by_place.cpu().numpy()
        return np.nan_to_num(projections - np.median(projections, axis=0)).max(axis=1)


def _expand_mask(mask: torch.Tensor, hidden: torch.Tensor) -> torch.Tensor:
    """Repeat and pad a (texts, tokens, 1) mask to fit `hidden`: a prompted model reads each text once per answer."""
    copies = mask.repeat_interleave(len(hidden) // len(mask), dim=0)
    return torch.nn.functional.pad(copies, (0, 0, 0, hidden.shape[1] - mask.shape[1]))
