"""onnx:FILE, a graph that takes one tensor of images."""

from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from aaa.errors import InputError, require
from aaa.models.neurons import Activations, by_image, chosen, per_neuron
from aaa.models.onnx import Reader, element_type, fixed_size, start_session
from aaa.models.options import ModelOptions
from aaa.models.pixels import Form, NetworkOptions
from aaa.models.sources import model_file

_TYPES = ("float32", "float64", "float16", "uint8")
# They only move or relabel what another node has given.
_IDLE = ("Cast", "Dropout", "Identity", "Squeeze", "Transpose", "Unsqueeze")


class Graph:
    def __init__(
        self, name: str, target: str, form: Form, options: NetworkOptions, calling: ModelOptions | None = None
    ) -> None:
        self._path, self._form, self._options = model_file(target), form, options
        self._session = start_session(str(self._path))
        self._input, *others = self._session.get_inputs()
        self._dtype = element_type(self._input)
        if others or self._dtype not in _TYPES:
            raise InputError(
                f"{name}: does not take one tensor of pixels. Prepare its input in a function, and give "
                "FILE.py:NAME."
            )
        self._layout, self._shape = self._arrangement(name)
        whole = NetworkOptions(model_range=(0, 255)) if self._dtype == "uint8" else None
        self._scaling = options.scaling(form.shape[2], whole).astype(np.float32)
        ends = (np.array([[0], [255]]) * self._scaling[0] + self._scaling[1]).round()
        if self._dtype == "uint8" and not 0 <= ends.min() <= ends.max() <= 255:  # they would wrap round
            raise InputError(f"{name}: takes bytes from 0 to 255. Leave out --model-range, --mean and --std.")
        self._fixed_batch = fixed_size(self._input, 0)
        self._reader = Reader(name, self._session, calling or ModelOptions())

    def predict(self, images: list[bytes]) -> list[Any]:
        return [row for count, feed in self._feeds(images) for row in self._reader.run(feed)[:count]]

    def activations(self, images: list[bytes]) -> list[Activations]:
        session, names = self._tapped
        found = []
        for count, feed in self._feeds(images):
            size = len(feed[self._input.name])
            layers = {
                name: per_neuron(tensor)[:count]
                for name, tensor in zip(names, session.run(names, feed), strict=True)
                if isinstance(tensor, np.ndarray) and tensor.dtype.kind == "f" and tensor.shape[:1] == (size,)
            }
            found += by_image(layers)
        return found

    @cached_property
    def _tapped(self) -> tuple[Any, list[str]]:
        """A second session, whose outputs are the tensors that depend on the image."""
        onnx = require("onnx", "onnx")
        model = onnx.load(self._path)
        reached, idle = {self._input.name: None}, {self._input.name}
        for node in model.graph.node:
            if node.op_type != "Shape" and any(each in reached for each in node.input):
                reached.update(dict.fromkeys(filter(None, node.output)))
                idle.update(node.output if node.op_type in _IDLE else node.output[1:])
        patterns = self._options.layers
        names = chosen(list(reached)[1:], patterns) if patterns else [n for n in reached if n not in idle]
        present = {output.name for output in model.graph.output}
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name not in present)
        return start_session(model.SerializeToString()), names

    def _feeds(self, images: list[bytes]) -> Any:
        size = self._fixed_batch or len(images)
        for start in range(0, len(images), size):
            part = images[start : start + size]
            values = (
                self._form.unpack(part + part[:1] * (size - len(part))) * self._scaling[0] + self._scaling[1]
            )
            values = values.transpose(0, 3, 1, 2) if self._layout == "chw" else values
            values = values.round() if self._dtype == "uint8" else values
            batch = np.ascontiguousarray(values, self._dtype).reshape(size, *self._shape)
            yield len(part), {self._input.name: batch}

    def _arrangement(self, name: str) -> tuple[str, tuple[int, ...]]:
        """The layout and shape that fit the graph's input."""
        height, width, channels = self._form.shape
        wanted, given = self._input.shape[1:], self._options.model_layout
        shapes: list[tuple[str, tuple[int, ...]]] = [
            ("chw", (channels, height, width)),
            ("hwc", (height, width, channels)),
            ("chw", (prod(self._form.shape),)),
            ("hwc", (height, width) if channels == 1 else (prod(self._form.shape),)),
        ]
        fitting = [
            (layout, shape)
            for layout, shape in shapes
            if (given in (None, layout) or (channels == 1 and len(shape) < 3))
            and len(shape) == len(wanted)
            and all(
                not isinstance(want, int) or want in (have, -1)
                for want, have in zip(wanted, shape, strict=True)
            )
        ]
        if len(fitting) > 1:
            raise InputError(f"{name}: takes {wanted}, which could be either layout. Give --model-layout.")
        if not fitting:
            raise InputError(
                f"{name}: takes images of shape {wanted}, but these are {height}x{width} with {channels} "
                "channel(s). Prepare them as the model was trained, or use --size or --channels."
            )
        return fitting[0]
