"""Images are held as 8-bit pixels, (height, width, channels). This turns them into what a model takes."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite, prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aaa.errors import InputError, require

Pixels = NDArray[np.uint8]
Shape = tuple[int, int, int]

LAYOUTS = ("hwc", "chw")
ACTIVATIONS = "activations"


@dataclass(frozen=True)
class Form:
    """How an array holds images."""

    shape: Shape
    dtype: str = "uint8"
    low: float = 0
    high: float = 255
    # hwc, chw, or hw for grey images without an axis for the channel.
    layout: str = "hwc"
    # Each image is one row of values.
    flat: bool = False

    def unpack(self, images: Sequence[bytes]) -> Pixels:
        return np.frombuffer(b"".join(images), np.uint8).reshape(len(images), *self.shape)

    def restore(self, pixels: Pixels) -> NDArray[Any]:
        """A batch of pixels as a new array in this form."""
        if self.layout == "chw":
            pixels = pixels.transpose(0, 3, 1, 2)
        pixels = pixels[..., 0] if self.layout == "hw" else pixels
        values: NDArray[Any]
        if self.low == 0 and self.high in (1, 255):  # the usual ranges are quicker without the table
            values = pixels.astype(self.dtype, order="C")
            if self.high == 1:
                values /= 255
        else:
            values = self._levels.take(pixels)
        return values.reshape(len(values), prod(self.shape)) if self.flat else values

    def describe(self) -> str:
        height, width, channels = self.shape
        colour = {1: "grey", 3: "colour"}.get(channels, f"{channels} channels")
        layout = self.layout.upper() + (" in flat rows" if self.flat else "")
        return f"{height}x{width}, {colour}, {layout}, {self.dtype} from {self.low:g} to {self.high:g}"

    @cached_property
    def _levels(self) -> NDArray[Any]:
        levels = self.low + np.arange(256) * (self.high - self.low) / 255
        return (levels if np.dtype(self.dtype).kind == "f" else levels.round()).astype(self.dtype)


@dataclass(frozen=True, kw_only=True)
class NetworkOptions:
    """What a torch, onnx: or hf: model expects. Its input is (pixel in `model_range` - mean) / std."""

    model_range: tuple[float, ...] = ()
    model_layout: str | None = None
    mean: tuple[float, ...] = ()
    std: tuple[float, ...] = ()
    layers: tuple[str, ...] = ()
    """Patterns for the names of the layers whose coverage counts."""

    def __post_init__(self) -> None:
        for name in ("model_range", "mean", "std"):
            object.__setattr__(self, name, numbers(getattr(self, name), "--" + name.replace("_", "-")))
        object.__setattr__(
            self, "layers", (self.layers,) if isinstance(self.layers, str) else tuple(self.layers)
        )
        if self.model_range:
            check_range(self.model_range, "--model-range")
        if self.model_layout not in (None, *LAYOUTS):
            raise InputError(f"--model-layout is {self.model_layout!r}. Give hwc or chw.")
        if min(self.std, default=1) <= 0:
            raise InputError("--std must be above 0.")

    def scaling(self, channels: int, default: "NetworkOptions | None" = None) -> NDArray[np.float64]:
        """Two rows: each channel's factor and offset, from an 8-bit value to the model's."""
        default = default or self
        low, high = self.model_range or default.model_range or (0, 1)
        mean, std = np.array(self.mean or default.mean or [0]), np.array(self.std or default.std or [1])
        if {len(mean), len(std)} - {1, channels}:
            raise InputError(f"--mean and --std need one number, or one for each of {channels} channels.")
        return np.array(
            [(high - low) / 255 / std * np.ones(channels), (low - mean) / std * np.ones(channels)]
        )

    def check_stated(self, form: Form) -> None:
        """Refuse values below 0 without a stated range, since the default of 0 to 1 would be a guess."""
        if form.low < 0 and not (self.model_range or self.mean or self.std):
            raise InputError(
                f"The images run from {form.low:g} to {form.high:g}. Say what the model takes for black and "
                f"white: --model-range {form.low:g},{form.high:g} if it takes them as they are."
            )

    def refuse(self, name: str) -> None:
        if given := [key for key, value in vars(self).items() if value]:
            raise InputError(
                f"--{given[0].replace('_', '-')}: is only for torch, onnx: and hf: "
                f"models, and {name} is none of those. Leave it out."
            )


def numbers(given: Any, flag: str) -> tuple[float, ...]:
    """From 0.5, (0.5, 0.4) or '0.5,0.4'."""
    if given is None:
        return ()
    try:
        parts = given.split(",") if isinstance(given, str) else np.ravel(given)
        values = tuple(map(float, parts))
    except (TypeError, ValueError):
        values = (np.nan,)
    if not all(map(isfinite, values)):
        raise InputError(f"{flag} is {given!r}. Give numbers with commas between them.")
    return values


def check_range(values: Sequence[float], flag: str) -> None:
    if len(values) != 2 or values[0] >= values[1]:
        raise InputError(f"{flag} needs the value of black and that of white, such as 0,1 or -1,1.")


def to_png(image: Pixels) -> bytes:
    file = io.BytesIO()
    require("PIL.Image", "images").fromarray(image[..., 0] if image.shape[2] == 1 else image).save(
        file, "PNG"
    )
    return file.getvalue()


def from_png(data: bytes) -> Pixels:
    pixels: Pixels = np.atleast_3d(np.array(require("PIL.Image", "images").open(io.BytesIO(data))))
    return pixels
