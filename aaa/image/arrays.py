"""Settling an array's layout and range. What could be read in two ways is refused, with the flag for it."""

import re
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from aaa.errors import InputError
from aaa.files.table import Column
from aaa.models.pixels import LAYOUTS, Form, Pixels, check_range, numbers

MAX_PIXELS = 25_000_000
MAX_VALUES = 4_000_000_000

_CHANNELS = (1, 2, 3, 4)
# No photograph or scan stays below this, but a 4-bit image or a standardised one does.
DIMMEST_WHITE = 64
_VALUES_AT_ONCE = 4_000_000


@dataclass(frozen=True, kw_only=True)
class ImageLayout:
    """What the user says about their images, where the data does not say it itself."""

    layout: str | None = None
    pixel_range: tuple[float, ...] = ()
    size: Any = None
    channels: int | None = None
    path_column: Column | None = None
    label_column: Column | None = None
    encoding: str = "utf-8"
    quoting: str = "auto"
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.layout not in (None, *LAYOUTS):
            raise InputError(f"--layout is {self.layout!r}. Give hwc or chw.")
        object.__setattr__(self, "pixel_range", numbers(self.pixel_range, "--pixel-range"))
        if self.pixel_range:
            check_range(self.pixel_range, "--pixel-range")
        if self.channels not in (None, 1, 3):
            raise InputError(f"--channels is {self.channels!r}. Give 1 for grey or 3 for colour.")
        if self.size is not None:
            sides = numbers(
                re.sub("[xX×*]", ",", self.size) if isinstance(self.size, str) else self.size, "--size"
            )
            if len(sides) not in (1, 2) or any(side < 1 or side % 1 for side in sides):
                raise InputError("--size needs a height and a width in pixels, such as 224x224.")
            object.__setattr__(self, "size", (int(sides[0]), int(sides[-1])))
            check_size("--size", 1, self.size)


def check_size(source: object, count: int, shape: tuple[int, ...]) -> None:
    """Refuse too many images, or too large. `shape` starts with the height and the width."""
    if prod(shape[:2]) > MAX_PIXELS:
        raise InputError(
            f"{source}: is {shape[0]:,}x{shape[1]:,}, and the limit is {MAX_PIXELS:,} pixels. "
            "Scale it down first."
        )
    if count * prod(shape) > MAX_VALUES:
        raise InputError(
            f"{source}: holds {count * prod(shape):,} values, and the limit is {MAX_VALUES:,}. "
            "Use a sample of the images, or a smaller --size."
        )


def settle(source: str, array: Any, given: ImageLayout) -> tuple[Pixels, Form, float]:
    """The pixels, the array's form, and the most 8-bit levels that rounding has moved a value."""
    if array.dtype.kind not in "buif":
        raise InputError(
            f"{source}: the images hold {array.dtype}, not numbers. Give one array of equal images."
        )
    if not array.size:
        raise InputError(f"{source}: holds no images.")
    images, layout = _as_hwc(source, array, given)
    check_size(source, len(images), images.shape[1:])
    low, high = _range(source, array, given.pixel_range)
    # Whole numbers could not show the model every level of a narrow range.
    dtype = "float32" if array.dtype.kind != "f" and high - low < 255 else array.dtype.name
    form = Form(images.shape[1:], dtype, low, high, layout, array.ndim == 2)
    if array.dtype == np.uint8 and (low, high) == (0, 255):
        return np.ascontiguousarray(images), form, 0.0
    pixels, moved = np.empty(images.shape, np.uint8), 0.0
    step = max(1, _VALUES_AT_ONCE // images[0].size)
    for start in range(0, len(images), step):
        exact = (images[start : start + step].astype(np.float64) - low) * (255 / (high - low))
        pixels[start : start + step] = rounded = exact.round().clip(0, 255)
        moved = max(moved, float(np.abs(exact - rounded).max()))
    return pixels, form, moved


def _as_hwc(source: str, array: Any, given: ImageLayout) -> tuple[Any, str]:
    if array.ndim == 2:
        channels, rest = divmod(array.shape[1], prod(given.size)) if given.size else (0, 0)
        if rest or channels not in _CHANNELS:
            raise InputError(
                f"{source}: has shape {array.shape}. If each row is an image, give its height and width, as "
                "in --size 28x28. A single image needs a first axis of length 1."
            )
        if channels > 1 and not given.layout:
            raise InputError(f"{source}: has flat colour images. Give --layout hwc or --layout chw.")
        shape = (channels, *given.size) if given.layout == "chw" else (*given.size, channels)
        array, layout = array.reshape(-1, *shape), given.layout or "hwc"
    elif array.ndim == 3:
        if array.shape[2] == 3 and not given.layout:
            raise InputError(
                f"{source}: has shape {array.shape}, like a single colour image, which needs a first axis of "
                "length 1. For grey images that are 3 pixels wide, give --layout hwc."
            )
        return array[..., None], "hw"
    elif array.ndim == 4:
        fitting = [name for name, axis in zip(LAYOUTS, (3, 1), strict=True) if array.shape[axis] in _CHANNELS]
        if not fitting or (given.layout not in fitting if given.layout else len(fitting) > 1):
            raise InputError(
                f"{source}: has shape {array.shape}. An image has 1 to 4 channels. "
                "Give --layout hwc if they are on the last axis, or --layout chw if they come before the "
                "height."
            )
        layout = given.layout or fitting[0]
    else:
        raise InputError(f"{source}: has shape {array.shape}. Give (N, H, W), (N, H, W, C) or (N, C, H, W).")
    return array.transpose(0, 2, 3, 1) if layout == "chw" else array, layout


def _range(source: str, array: Any, given: tuple[float, ...]) -> tuple[float, float]:
    least, most = float(array.min()), float(array.max())
    if not np.isfinite([least, most]).all():
        row = next(row for row, image in enumerate(array) if not np.isfinite(image).all())
        raise InputError(f"{source}, row {row}: has a value that is not finite. Mend or remove that image.")
    found = f"{source}: the values run from {least:g} to {most:g}"
    if given:
        low, high = given
        slack = (high - low) / 510
        if least < low - slack or most > high + slack:
            raise InputError(f"{found}, outside --pixel-range {low:g},{high:g}. Widen it.")
        if 0 < most - low <= (high - low) / 255:
            raise InputError(
                f"{found}, which would all be black in --pixel-range {low:g},{high:g}. Narrow it."
            )
        if (
            array.dtype.kind in "ui"
            and high - low >= 255
            and not np.iinfo(array.dtype).min <= low < high <= np.iinfo(array.dtype).max
        ):
            raise InputError(
                f"{source}: holds {array.dtype}, which cannot run from {low:g} to {high:g}. Narrow it."
            )
        return low, high
    if array.dtype.kind == "b" or (array.dtype.kind == "f" and least >= -1e-6 and 1 / 255 < most <= 1 + 1e-6):
        return 0, 1
    if least >= 0 and DIMMEST_WHITE <= most <= 255:
        return 0, 255
    raise InputError(
        f"{found}, so black and white are unclear. Give their values, as in --pixel-range 0,255 or "
        "--pixel-range -1,1. If each channel was standardised, give the plain images, with --mean and --std."
    )
