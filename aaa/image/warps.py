"""The six mutations that move pixels. Each reads the image bilinearly, and black beyond its edges."""

from math import cos, radians, sin, tau
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from aaa.models.pixels import Pixels


def translate(image: Pixels, _: Generator, *, x_bias: float = 0, y_bias: float = 0) -> Any:
    y, x = _grid(image)
    return _read(image, y - y_bias * image.shape[0], x - x_bias * image.shape[1])


def scale(image: Pixels, _: Generator, *, factor_x: float = 1, factor_y: float = 1) -> Any:
    """About the centre."""
    return _linear(image, np.diag([factor_x, factor_y]), fit=False)


def shear(
    image: Pixels, _: Generator, *, factor: float = 0.2, direction: str = "horizontal", fit: bool = True
) -> Any:
    matrix = np.array([[1, factor], [0, 1]])
    return _linear(image, matrix if direction == "horizontal" else matrix.T, fit=fit)


def rotate(image: Pixels, _: Generator, *, angle: float = 20, fit: bool = True) -> Any:
    """Counter-clockwise, in degrees."""
    c, s = cos(radians(angle)), sin(radians(angle))
    return _linear(image, np.array([[c, s], [-s, c]]), fit=fit)


def perspective(image: Pixels, _: Generator, *, ori_pos: Any, dst_pos: Any) -> Any:
    """Takes four points (x, y) to four others."""
    rows = [
        row
        for (u, v), (x, y) in zip(ori_pos, dst_pos, strict=True)
        for row in ([x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y])
    ]
    back = np.append(np.linalg.solve(np.array(rows, float), np.ravel(ori_pos)), 1).reshape(3, 3)
    y, x = _grid(image)
    u, v, w = np.tensordot(back, [x, y, np.ones_like(x)], 1)
    w = np.where(np.abs(w) < 1e-9, 1e-9, w)
    return _read(image, v / w, u / w)


def curve(
    image: Pixels, _: Generator, *, curves: float = 3, depth: float = 10, mode: str = "vertical"
) -> Any:
    """Lines that run in the direction of `mode` become waves, `depth` pixels high."""
    y, x = _grid(image)
    if mode == "horizontal":
        return _read(image, y + depth * np.sin(tau * curves * x / image.shape[1]), x)
    return _read(image, y, x + depth * np.sin(tau * curves * y / image.shape[0]))


def _linear(image: Pixels, matrix: Any, *, fit: bool) -> Any:
    """`matrix` moves (x, y) about the centre. With `fit`, the result is scaled so that no corner is lost."""
    size = np.array(image.shape[1::-1])
    if fit:
        matrix = (size / (np.abs(matrix) @ size))[:, None] * matrix
    centre = (size[:, None, None] - 1) / 2
    x, y = np.tensordot(np.linalg.inv(matrix), _grid(image)[::-1] - centre, 1) + centre
    return _read(image, y, x)


def _grid(image: Pixels) -> Any:
    return np.indices(image.shape[:2], float)


def _read(image: Pixels, y: Any, x: Any) -> Any:
    planes = image.transpose(2, 0, 1)
    return np.dstack(
        [ndimage.map_coordinates(each, [y, x], float, order=1, mode="grid-constant") for each in planes]
    )
