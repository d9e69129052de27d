"""Each kind of image model as a backend. Images reach it as the bytes of their pixels."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from aaa.errors import AaaError
from aaa.models.backend import Backend, Call, Traits
from aaa.models.guard import explained
from aaa.models.neurons import Activations, by_image, per_neuron
from aaa.models.objects import adapt, guarded
from aaa.models.options import ModelOptions
from aaa.models.pixels import ACTIVATIONS, Form, NetworkOptions
from aaa.models.sources import find_python, find_sklearn
from aaa.protocol import GRADIENT

# Eight images at 224x224. Larger batches are no faster on a CPU, and their gradients fill the memory.
_BATCH_VALUES, _MOST_IMAGES = 1_250_000, 256


@dataclass(frozen=True)
class Loaders:
    form: Form
    network: NetworkOptions

    def python(self, name: str, target: str, options: ModelOptions) -> Backend:
        return self._adapt(name, find_python(name, target), options)

    def sklearn(self, name: str, target: str, options: ModelOptions) -> Backend:
        return self._adapt(name, find_sklearn(name, target), options)

    def onnx(self, name: str, target: str, options: ModelOptions) -> Backend:
        from aaa.models.image_onnx import Graph

        self.network.check_stated(self.form)
        graph = Graph(name, target, self.form, self.network, options)
        return self._backend(name, graph.predict, {ACTIVATIONS: graph.activations})

    def hf(self, name: str, target: str, options: ModelOptions) -> Backend:
        from aaa.models.image_hf import load_network

        network, traits = load_network(name, target, options, self.form, self.network)
        # Small images are enlarged inside the model.
        backend = self._backend(name, network.predict, network.services, traits)
        return replace(backend, traits=replace(traits, batch_size=min(8, backend.traits.batch_size)))

    def live(self, name: str, model: Any, options: ModelOptions) -> Backend:
        with explained(name, loading=True):
            return guarded(name, self._adapt(name, model, options), options)

    def _adapt(self, name: str, model: Any, options: ModelOptions) -> Backend:
        if is_module(model):
            from aaa.models.image_torch import Network

            self.network.check_stated(self.form)
            network = Network(model, self.form, self.network)
            low, high = self.network.model_range or (0, 1)
            fed = replace(
                self.form, dtype="floats", low=low, high=high, layout=self.network.model_layout or "chw"
            )
            return replace(self, form=fed)._backend(name, network.predict, network.services)
        self.network.refuse(name)
        plain = adapt(name, model, options)
        is_sklearn = type(model).__module__.startswith("sklearn.")
        form = replace(self.form, flat=True) if is_sklearn else self.form
        services: dict[str, Call] = {}
        if callable(getattr(model, "gradient", None)):
            services[GRADIENT] = partial(_gradients, name, model.gradient, form)
        if callable(getattr(model, "activations", None)):
            services[ACTIVATIONS] = partial(_activations, name, model.activations, form)
        predict: Any = plain.predict
        return self._backend(
            name, lambda images: predict(form.restore(form.unpack(images))), services, plain.traits
        )

    def _backend(
        self, name: str, predict: Call, services: Mapping[str, Call], traits: Traits | None = None
    ) -> Backend:
        advice = f"It must take a batch of images ({self.form.describe()}) and give an answer for each."

        def call(function: Call, items: list[Any]) -> Any:
            with explained(name, advice=advice):
                return function(items)

        size = min(_MOST_IMAGES, max(1, _BATCH_VALUES // prod(self.form.shape)))
        return Backend(
            partial(call, predict),
            replace(traits or Traits(), batch_size=size),
            {key: partial(call, function) for key, function in services.items()},
        )

    def load_activations(self, name: str, target: str, options: ModelOptions) -> Backend:
        return self._only_activations(name, find_python(name, target))

    def live_activations(self, name: str, function: Any, options: ModelOptions) -> Backend:
        return guarded(name, self._only_activations(name, function), options)

    def _only_activations(self, name: str, function: Any) -> Backend:
        return self._backend(name, list, {ACTIVATIONS: partial(_activations, name, function, self.form)})


def is_module(model: object) -> bool:
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)


def _gradients(name: str, function: Any, form: Form, items: list[tuple[bytes, int, bool]]) -> list[Any]:
    images, labels, _ = zip(*items, strict=True)
    batch = form.restore(form.unpack(images))
    slopes = _array(function(batch, np.array(labels)))
    if slopes.shape != batch.shape:
        raise AaaError(f"{name}: its gradient has shape {slopes.shape}. Give the images' own, {batch.shape}.")
    height, width, channels = form.shape
    if form.layout == "chw":
        slopes = slopes.reshape(-1, channels, height, width).transpose(0, 2, 3, 1)
    return list(slopes.reshape(-1, *form.shape))


def _activations(name: str, function: Any, form: Form, images: list[bytes]) -> list[Activations]:
    found = function(form.restore(form.unpack(images)))
    if not isinstance(found, Mapping):
        found = dict(enumerate(found if isinstance(found, list | tuple) else [found]))
    layers = {str(key): _array(values) for key, values in found.items()}
    if any(values.shape[:1] != (len(images),) for values in layers.values()):
        raise AaaError(f"{name}: must give an array for each layer, with a row for each image.")
    last = form.layout != "chw"
    return by_image({key: per_neuron(values, channels_last=last) for key, values in layers.items()})


def _array(values: Any) -> Any:
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values, np.float32)
