"""The units of a transformer's blocks, attention heads and neurons: reading them, and patching them between twins.

A head's activation is its part of what enters the attention's last linear map. A neuron's is one number of what enters
the block's last linear map.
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
    """They are found by the order in which a block calls its linear maps, so that no family needs a list of names."""
    config = model.network.config.get_text_config()
    for layer in range(1, model.layers + 1):
        block, call = block_of(model.network, layer)
        widths: dict[Module, int] = {}

        def note(module: Module, inputs: tuple[torch.Tensor, ...], widths: dict[Module, int] = widths) -> None:
            widths.setdefault(module, inputs[0].shape[-1] * (inputs[0].ndim == 3))

        with ExitStack() as stack, model.borrowed(whole=True), torch.no_grad():
            for module in block.modules():
                if isinstance(module, Linear | Conv1D):
                    stack.enter_context(module.register_forward_pre_hook(note))
            model.forward(next(model.batches(model.token_ids(["we saw a film"]))))
        parts = {type(one).__name__: set(one.modules()) for one in block.modules()}
        attention = [one for one in widths if any("Attention" in name and one in own for name, own in parts.items())]
        heads, last = getattr(config, "num_attention_heads", None), [*widths][-1:]
        experts = any("expert" in name.lower() or "moe" in name.lower() for name in parts)
        if experts or not (attention and heads) or last == attention[-1:] or not widths[last[0]]:
            raise ExplainerError(
                f"The blocks of a {model.family} model are not made of attention heads and one layer of neurons, so "
                "a finding cannot be traced in it. Trace a BERT-style or GPT-style model."
            )
        yield Site(layer, "head", attention[-1], call, heads, widths[attention[-1]] // heads)
        yield Site(layer, "neuron", last[0], call, widths[last[0]], 1)


def _twins(edited: Ids, other: Ids, filler: int) -> Twins:
    """Where `other` has more or fewer tokens, they are thinned or repeated; where it has none, the filler stands."""
    ids = edited.ids.copy()
    steps = SequenceMatcher(None, ids.tolist(), other.ids.tolist(), autojunk=False).get_opcodes()
    for kind, start, end, first, last in steps:
        if kind == "replace":
            ids[start:end] = other.ids[np.linspace(first, last, end - start, endpoint=False).astype(int)]
        elif kind == "delete":
            ids[start:end] = filler
    return edited, Ids(ids, segments=edited.segments)


class Units:
    """Units are numbered through all the sites. Effects are changes in one class's log-odds, summed over the texts."""

    def __init__(self, model: LoadedModel, class_id: int) -> None:
        if not isinstance(model, Classifier):
            raise ExplainerError("This model is a function, which has no heads or neurons to trace a finding through.")
        self._model, self._class_id, self.sites = model, class_id, list(_sites(model))
        self._starts = np.cumsum([0, *(site.units for site in self.sites)])
        self.site_of = np.repeat(np.arange(len(self.sites)), np.diff(self._starts))
        self.index_of = np.arange(self._starts[-1]) - self._starts[self.site_of]  # within its site
        self.is_head = np.array([site.kind == "head" for site in self.sites])[self.site_of]
        self._directions: list[Any] = [0] * len(self.sites)  # (units, size) each: what the edit does to a unit

    def twins(self, edited: Sequence[str], others: Sequence[str], filler: str) -> list[Twins]:
        """Those that differ. `filler` is a neutral word."""
        model = self._model
        (read,) = model.tokenize([f"a {filler}"])
        token = int(read.ids[read.offsets[:, 1].argmax()])
        pairs = (_twins(*pair, token) for pair in zip(model.token_ids(edited), model.token_ids(others), strict=True))
        return [pair for pair in pairs if (pair[0].ids != pair[1].ids).any()]

    @contextmanager
    def _changing(self, change: Change) -> Iterator[None]:
        """For one forward pass."""

        def hook(number: int) -> Callable[[Module, tuple[Any, ...]], tuple[Any, ...] | None]:
            calls, site = count(), self.sites[number]
            return lambda _, given: (change(number, given[0]), *given[1:]) if next(calls) == site.call else None

        with ExitStack() as stack:
            for number, site in enumerate(self.sites):
                stack.enter_context(site.module.register_forward_pre_hook(hook(number)))
            yield

    def _batches(self, twins: Sequence[Twins]) -> Iterator[tuple[Batch, Batch]]:
        model, (edited, others) = self._model, zip(*twins, strict=True)
        with model.borrowed(whole=True), torch.inference_mode(False), torch.no_grad():
            for batch in model.batches(edited, alike=0.6):
                yield batch, Batch.of(others, batch.rows, model.pad_id, model.device)

    def _answer(self, batch: Batch) -> np.ndarray:
        return self._model.forward(batch)[:, self._class_id].cpu().numpy()

    def _read(self, batch: Batch) -> tuple[np.ndarray, dict[int, torch.Tensor]]:
        seen: dict[int, torch.Tensor] = {}
        with self._changing(seen.setdefault):
            return self._answer(batch), seen

    def attributions(self, twins: Sequence[Twins]) -> np.ndarray:
        """(units,): the gradient at the twin × the change in activation. It estimates the effect of patching each."""
        found = np.zeros(self._starts[-1])
        for edited, twin in self._batches(twins):
            _, wanted = self._read(edited)
            seen, gradients = self._gradients(twin)
            for number, site in enumerate(self.sites):
                change = (wanted[number] - seen[number]).float().reshape(-1, site.units, site.size)
                pushes = (change * gradients[number].reshape(change.shape)).sum(dim=2)
                found[self.site_of == number] += pushes.sum(dim=0).cpu().numpy()
                self._directions[number] += (change * pushes[:, :, None].clamp(min=0)).sum(dim=0)
        return found

    def _gradients(self, batch: Batch) -> tuple[dict[int, torch.Tensor], list[torch.Tensor]]:
        from captum.attr import LayerGradientXActivation

        taps, seen = [torch.nn.Identity() for _ in self.sites], dict[int, torch.Tensor]()

        def tap(number: int, values: torch.Tensor) -> torch.Tensor:
            seen[number] = values.detach()
            return taps[number](values if values.requires_grad else values.detach().requires_grad_())

        captum = LayerGradientXActivation(lambda _: self._model.forward(batch), taps, multiply_by_inputs=False)
        with self._changing(tap), torch.enable_grad():
            return seen, list(captum.attribute(batch.ids, target=self._class_id))

    def patched(
        self, twins: Sequence[Twins], sets: Sequence[np.ndarray], advance: Callable[[int], None] = lambda done: None
    ) -> tuple[np.ndarray, np.ndarray]:
        """(texts,) effects of the edit; and (sets, texts), of giving each twin these units of its edited text."""
        whole, found, done = np.zeros(len(twins)), np.zeros((len(sets), len(twins))), 0
        for edited, twin in self._batches(twins):
            (after, wanted), before = self._read(edited), self._answer(twin)
            whole[edited.rows] = after - before
            for row, units in enumerate(sets):

                def patch(number: int, values: torch.Tensor, units: Any = units, wanted: Any = wanted) -> torch.Tensor:
                    site, own = self.sites[number], self.index_of[units[self.site_of[units] == number]]
                    chosen = torch.as_tensor(np.isin(np.arange(site.units), own).repeat(site.size))
                    return torch.where(chosen.to(values.device), wanted[number], values) if len(own) else values

                with self._changing(patch):
                    found[row, edited.rows] = self._answer(twin) - before
            advance(done := done + len(edited.rows))
        return whole, found

    def still_in_the_words(self, twins: Sequence[Twins]) -> np.ndarray:
        """(layers,): the effect that is lost if, after a layer, the edit's own tokens become the twin's."""
        network, found = self._model.network, np.zeros(self._model.layers)
        for edited, twin in self._batches(twins):
            after, own = self._answer(edited), (edited.ids != twin.ids)[:, :, None]
            for layer in range(1, len(found) + 1):
                seen: list[torch.Tensor] = []

                def swap(_module: Module, _inputs: Any, hidden: torch.Tensor, own: Any = own, seen: Any = seen) -> Any:
                    seen.append(hidden)  # the twin's pass comes first, and is left as it is
                    return torch.where(_spread(own, hidden), seen[0], hidden)

                for batch in (twin, edited):
                    with tapped(network, layer) as tap, tap.register_forward_hook(swap):
                        answers = self._answer(batch)
                found[layer - 1] += (after - answers).sum()
        return found

    def responses(self, units: np.ndarray, texts: Sequence[str]) -> np.ndarray:
        """(texts, units): how far texts that differ in their last word move each unit as the edit did.

        A unit may answer at the first token, the last or any other, so each is compared with its like in all texts.
        """
        model, found = self._model, np.zeros((len(texts), 3, len(units)))
        with model.borrowed(whole=True), torch.no_grad():
            for batch in model.batches(model.token_ids(texts), alike=0):
                _, seen = self._read(batch)
                places, lengths = torch.arange(batch.ids.shape[1], device=model.device), batch.lengths[:, None]
                for column, (number, index) in enumerate(zip(self.site_of[units], self.index_of[units], strict=True)):
                    site, values = self.sites[number], seen[number].float().unflatten(0, (len(lengths), -1))[:, 0]
                    along = (
                        values[:, : len(places), index * site.size :][..., : site.size]
                        @ self._directions[number][index]
                    )
                    inner = along.masked_fill((places == 0) | (places >= lengths), -torch.inf).amax(dim=1)
                    three = torch.stack([along[:, 0], along.gather(1, lengths - 1)[:, 0], inner], dim=1)
                    found[batch.rows, :, column] = three.cpu().numpy()
        return np.nan_to_num(found - np.median(found, axis=0)).max(axis=1)


def _spread(own: torch.Tensor, hidden: torch.Tensor) -> torch.Tensor:
    """A pass may read each text several times, with different endings."""
    copies = own.repeat_interleave(len(hidden) // len(own), dim=0)
    return torch.nn.functional.pad(copies, (0, 0, 0, hidden.shape[1] - own.shape[1]))
