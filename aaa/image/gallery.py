"""Pictures for a page."""

import io
from base64 import b64encode
from typing import NamedTuple

import numpy as np

from aaa.errors import require
from aaa.models.pixels import Pixels, to_png

_LARGEST = 256


class Triptych(NamedTuple):
    original: str
    difference: str
    result: str
    # How many times the difference is amplified.
    gain: float


def triptych(original: Pixels, result: Pixels) -> Triptych:
    moved = result.astype(np.int16) - original
    gain = 255 / max(1, int(np.abs(moved).max()))
    difference = (127.5 + moved * gain / 2).round().astype(np.uint8)
    # Transparency would hide a change, so only the colours are shown.
    shown = (address(each[..., : 3 if each.shape[2] > 2 else 1]) for each in (original, difference, result))
    return Triptych(next(shown), next(shown), next(shown), gain)


def address(image: Pixels) -> str:
    """A data: address. A large image is scaled down, to keep the page small."""
    png = to_png(image)
    if max(image.shape[:2]) > _LARGEST:
        picture, file = require("PIL.Image", "images").open(io.BytesIO(png)), io.BytesIO()
        picture.thumbnail((_LARGEST, _LARGEST))
        picture.save(file, "PNG")
        png = file.getvalue()
    return "data:image/png;base64," + b64encode(png).decode()
