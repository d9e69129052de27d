"""A torch module as an image classifier, with gradients and activations. The module is left as it was."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np

from aaa.errors import InputError, require
from aaa.models.backend import Call
from aaa.models.neurons import Activations, by_image, chosen, per_neuron
from aaa.models.pixels import ACTIVATIONS, Form, NetworkOptions
from aaa.models.shapes import logits_of
from aaa.protocol import GRADIENT

# They pass on what another layer has already given.
_IDLE = ("Dropout", "Identity")


class Network:
    def __init__(
        self,
        module: Any,
        form: Form,
        options: NetworkOptions,
        *,
        default: NetworkOptions | None = None,
        channels: int | None = None,
        resize: Callable[[Any], Any] = lambda batch: batch,
    ) -> None:
        torch = self._torch = require("torch", "transformers")
        self._module, self._form, self._options, self._resize = module, form, options, resize
        # Convolution and pooling are quicker on pixels that are stored with their channels last.
        self._channels_last = options.model_layout != "hwc" and not form.flat
        self._parts = list(module.modules())
        like = next((each for each in module.parameters() if each.is_floating_point()), torch.zeros(0))
        self._place = {"device": like.device, "dtype": like.dtype}
        scaling = torch.tensor(options.scaling(channels or form.shape[2], default), **self._place)
        self._factor, self._offset = scaling[:, :, None, None]

    @property
    def services(self) -> dict[str, Call]:
        return {GRADIENT: self.gradients, ACTIVATIONS: self.activations}

    def predict(self, images: list[bytes]) -> Any:
        with self._torch.no_grad():
            if self._channels_last:
                try:
                    return self._forward(self._tensor(images), channels_last=True)
                except RuntimeError:  # such as from view(). Any other fault will show again below.
                    self._channels_last = False
            return self._forward(self._tensor(images))

    def gradients(self, items: list[tuple[bytes, int, bool]]) -> list[Any]:
        """For each image, class, and whether the model gives probabilities: the way that the loss rises."""
        torch = self._torch
        images, labels, are_probabilities = zip(*items, strict=True)
        with torch.enable_grad():
            batch = self._tensor(images).requires_grad_()
            scores = self._forward(batch).reshape(len(images), -1).float()
            if not scores.requires_grad:
                raise InputError(
                    "The model's output has no gradient. Choose an attack that needs only scores."
                )
            if scores.shape[1] == 1:
                scores = torch.cat([1 - scores if are_probabilities[0] else 0 * scores, scores], 1)
            if are_probabilities[0]:
                scores = (scores + 1e-30).log()
            own = torch.nn.functional.one_hot(torch.tensor(labels), scores.shape[1]).bool().to(scores.device)
            # Cross-entropy is the softplus of this. It points the same way, but rounds to 0 when the model
            # is sure, and the model would then look robust.
            loss = scores.masked_fill(own, -np.inf).logsumexp(1) - scores[own]
            (slopes,) = torch.autograd.grad(loss.sum(), batch)
        return list(slopes.permute(0, 2, 3, 1).float().cpu().numpy())

    def activations(self, images: list[bytes]) -> list[Activations]:
        found: dict[str, Any] = {}

        def record(name: str, layer: Any, _inputs: Any, output: Any) -> None:
            output = output[0] if isinstance(output, tuple) and output else output
            if not self._torch.is_tensor(output) or not output.is_floating_point():
                return
            if output.shape[:1] == (len(images),):
                while name in found:  # a layer that is called twice gives two sets of neurons
                    name += "'"
                values = per_neuron(output.float(), channels_last=isinstance(layer, self._torch.nn.Linear))
                found[name] = values.cpu().numpy().copy()  # the next layer may work in place

        with ExitStack() as hooks:
            for name, layer in self._layers().items():
                hooks.callback(layer.register_forward_hook(partial(record, name)).remove)
            with self._torch.no_grad():
                self._forward(self._tensor(images))
        return by_image(found)

    def _layers(self) -> dict[str, Any]:
        named = {name or "output": layer for name, layer in self._module.named_modules()}
        if self._options.layers:
            return {name: named[name] for name in chosen(named, self._options.layers)}
        return {
            name: layer
            for name, layer in named.items()
            if not list(layer.children()) and not type(layer).__name__.startswith(_IDLE)
        }

    def _tensor(self, images: Any) -> Any:
        pixels = self._form.unpack(images).transpose(0, 3, 1, 2).astype(np.float32, order="C")
        return self._torch.from_numpy(pixels).to(**self._place)

    def _forward(self, batch: Any, *, channels_last: bool = False) -> Any:
        batch = self._torch.addcmul(self._offset, self._resize(batch), self._factor)
        if channels_last:
            batch = self._torch.empty_like(batch, memory_format=self._torch.channels_last).copy_(batch)
        elif self._options.model_layout == "hwc":
            batch = batch.permute(0, 2, 3, 1).contiguous()
        with self._evaluating():
            output = self._module(batch.flatten(1) if self._form.flat else batch)
        scores = logits_of(output)
        if not self._torch.is_tensor(scores):
            raise InputError(
                f"The module returns a {type(output).__name__} in which no logits were found. Have it return "
                'them alone, first in a tuple, or in a dict under "logits".'
            )
        return scores

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        """Hold the module in evaluation mode, so that dropout and batch norm stand still."""
        training = [part for part in self._parts if part.training]
        for part in training:
            part.training = False
        try:
            yield
        finally:
            for part in training:
                part.training = True
