"""The nine mutations that change values in place: blurs, noise and light. Values run from 0 to 255."""

from math import ceil, cos, radians, sin, sqrt
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from aaa.models.pixels import Pixels

_LUMA = (0.299, 0.587, 0.114)


def gaussian_blur(image: Pixels, _: Generator, *, ksize: int = 2, sigma: float | None = None) -> Any:
    """The kernel's side is 2 ksize + 1. Without `sigma`, it follows from that by OpenCV's rule."""
    sigma = 0.3 * (ksize - 1) + 0.8 if sigma is None else sigma
    return ndimage.gaussian_filter(image.astype(float), sigma, mode="mirror", radius=int(ksize), axes=(0, 1))


def motion_blur(image: Pixels, _: Generator, *, degree: float = 5, angle: float = 45) -> Any:
    """The mean along a line of `degree` pixels, turned counter-clockwise from the horizontal."""
    reach = ceil(degree / 2)
    along = ((np.arange(32 * reach) + 0.5) / (32 * reach) - 0.5) * degree
    edges = np.arange(-reach, reach + 2) - 0.5
    kernel = np.histogram2d(-along * sin(radians(angle)), along * cos(radians(angle)), (edges, edges))[0]
    return ndimage.correlate(image.astype(float), kernel[..., None] / kernel.sum(), mode="mirror")


def gradient_blur(
    image: Pixels,
    rng: Generator,
    *,
    point: Any,
    kernel_num: int = 3,
    center: bool = True,
    sigma: float | None = None,
) -> Any:
    """Rings round `point` (row, column), each more blurred than the last, up to `sigma`."""
    step = max(1, max(*point, *np.subtract(image.shape[:2], point)) // kernel_num)
    ring = np.minimum(_distance(image, point) // step, kernel_num)
    level = ring if center else kernel_num - ring
    result = image.astype(float)
    for ksize in range(1, int(kernel_num) + 1):
        own = None if sigma is None else sigma * sqrt(ksize / kernel_num)
        result[level == ksize] = gaussian_blur(image, rng, ksize=ksize, sigma=own)[level == ksize]
    return result


def uniform_noise(image: Pixels, rng: Generator, *, factor: float = 0.1) -> Any:
    return image + rng.uniform(-255 * factor, 255 * factor, image.shape)


def gaussian_noise(image: Pixels, rng: Generator, *, factor: float = 0.1) -> Any:
    """As wide as uniform noise of the same factor."""
    return image + rng.normal(0, 255 * factor / sqrt(3), image.shape)


def salt_and_pepper_noise(image: Pixels, rng: Generator, *, factor: float = 0) -> Any:
    draws = rng.random((*image.shape[:2], 1))
    return np.where(draws < factor / 2, 0, np.where(draws < factor, 255, image))


def natural_noise(
    image: Pixels, rng: Generator, *, ratio: float = 0.0002, k_x_range: Any = (1, 5), k_y_range: Any = (3, 25)
) -> Any:
    """Dark, ragged specks, `ratio` of them to a pixel and at least one. The ranges leave out their ends."""
    height, width, _ = image.shape
    result = image.copy()
    for _ in range(ceil(ratio * height * width)):
        down, across = (rng.integers(low, max(high, low + 1)) for low, high in (k_y_range, k_x_range))
        top, left = rng.integers(height), rng.integers(width)
        speck = result[top : top + down, left : left + across]
        ragged = rng.random(speck.shape[:2]) < 0.75
        ragged[0, 0] = True
        speck[ragged] = rng.integers(100)
    return result


def contrast(image: Pixels, _: Generator, *, alpha: float = 1, beta: float = 0) -> Any:
    return alpha * image.astype(float) + beta


def gradient_luminance(
    image: Pixels,
    _: Generator,
    *,
    color_start: Any = (0, 0, 0),
    color_end: Any = (255, 255, 255),
    start_point: Any = (10, 10),
    scope: float = 0.5,
    pattern: str = "light",
    bright_rate: float = 0.3,
    mode: str = "circle",
) -> Any:
    """A ramp of colour from `start_point` (row, column), which is added as light or blended in as shade."""
    rows, columns = np.indices(image.shape[:2])
    if mode == "circle":
        distance = _distance(image, start_point)
    else:
        distance = np.abs(columns - start_point[1] if mode == "horizontal" else rows - start_point[0])
    ramp = np.minimum(1, distance / max(1, distance.max() * (scope if mode == "circle" else 1)))[..., None]
    start, end = (
        np.array(colour, float) if image.shape[2] == len(_LUMA) else np.dot(colour, _LUMA)
        for colour in (color_start, color_end)
    )
    mask = start + ramp * (end - start)
    return (
        image + bright_rate * mask if pattern == "light" else bright_rate * image + (1 - bright_rate) * mask
    )


def _distance(image: Pixels, point: Any) -> Any:
    rows, columns = np.indices(image.shape[:2])
    return np.hypot(rows - point[0], columns - point[1])
