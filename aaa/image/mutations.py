"""The 15 natural mutations, by MindArmour's names, and their automatic parameters.

Those follow from a strength between 0 and 1. At 1 a person still reads a digit as the same digit.
"""

from collections.abc import Callable, Mapping
from inspect import signature
from math import cos, sin, tau
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from aaa.errors import InputError, excerpt
from aaa.files.cells import name_key
from aaa.image import filters, warps
from aaa.models.pixels import Pixels

Params = dict[str, Any]


class Draw(NamedTuple):
    rng: Generator
    height: int
    width: int
    strength: float

    @property
    def side(self) -> int:
        return min(self.height, self.width)

    def signed(self, most: float) -> float:
        return most * self.strength * self.pick(-1, 1)  # type: ignore[no-any-return]

    def pick(self, *options: Any) -> Any:
        return options[self.rng.integers(len(options))]

    def point(self) -> list[int]:
        return [int(self.rng.integers(self.height)), int(self.rng.integers(self.width))]

    def offset(self, most: float) -> tuple[float, float]:
        angle = self.rng.uniform(0, tau)
        return most * self.strength * cos(angle), most * self.strength * sin(angle)

    def sigma(self) -> float:
        return 0.3 + self.strength * max(0.9, self.side / 75)


class Mutation(NamedTuple):
    function: Callable[..., Any]
    automatic: Callable[[Draw], Params]
    moves: bool = False

    @property
    def defaults(self) -> Params:
        """A mutation's parameters and their defaults. One that must be given has an ellipsis."""
        found = list(signature(self.function).parameters.values())[2:]
        return {each.name: ... if each.default is each.empty else each.default for each in found}


def _gaussian_blur(draw: Draw) -> Params:
    return {"ksize": int(3 * draw.sigma()) + 1, "sigma": draw.sigma()}


def _gradient_blur(draw: Draw) -> Params:
    rings = 3 + int(draw.sigma())
    return {
        "point": draw.point(),
        "kernel_num": rings,
        "center": draw.pick(True, False),
        "sigma": 1.2 * draw.sigma(),
    }


def _specks(draw: Draw) -> Params:
    longest = max(4, draw.side // 10)
    count = 1 + 9 * draw.strength * max(1, draw.side / 64)
    return {"ratio": count / (draw.height * draw.width), "k_x_range": [1, longest], "k_y_range": [1, longest]}


def _luminance(draw: Draw) -> Params:
    pattern, (start, end) = draw.pick("light", "dark"), draw.pick((0, 255), (255, 0))
    rate = 0.5 * draw.strength
    return {
        "color_start": [start] * 3,
        "color_end": [end] * 3,
        "start_point": draw.point(),
        "scope": draw.rng.uniform(0.5, 1),
        "pattern": pattern,
        "bright_rate": rate if pattern == "light" else 1 - 0.8 * rate,
        "mode": draw.pick("circle", "horizontal", "vertical"),
    }


def _scale(draw: Draw) -> Params:
    factor = 1 + draw.strength * draw.pick(-0.3, 0.25)
    other = 1 + (factor - 1) * draw.rng.uniform(0.3, 1)
    return dict(
        zip(draw.pick(("factor_x", "factor_y"), ("factor_y", "factor_x")), (factor, other), strict=True)
    )


def _perspective(draw: Draw) -> Params:
    corners = [[x * draw.width / 4, y * draw.height / 4] for y in (1, 3) for x in (1, 3)]
    moved = [np.add(corner, draw.offset(0.07 * draw.side)).round(3).tolist() for corner in corners]
    return {"ori_pos": corners, "dst_pos": moved}


def _curve(draw: Draw) -> Params:
    depth, mode = draw.signed(0.05 * draw.side), draw.pick("vertical", "horizontal")
    return {"curves": draw.rng.uniform(1, 2.5), "depth": depth, "mode": mode}


MUTATIONS = {
    "Contrast": Mutation(filters.contrast, lambda d: {"alpha": 2 ** d.signed(1), "beta": d.signed(20)}),
    "GradientLuminance": Mutation(filters.gradient_luminance, _luminance),
    "GaussianBlur": Mutation(filters.gaussian_blur, _gaussian_blur),
    "MotionBlur": Mutation(
        filters.motion_blur,
        lambda d: {
            "degree": 1.2 + d.strength * max(3.8, d.side / 16),
            "angle": d.pick(0, 90) + d.rng.uniform(-45, 45),
        },
    ),
    "GradientBlur": Mutation(filters.gradient_blur, _gradient_blur),
    "UniformNoise": Mutation(filters.uniform_noise, lambda d: {"factor": 0.2 * d.strength}),
    "GaussianNoise": Mutation(filters.gaussian_noise, lambda d: {"factor": 0.2 * d.strength}),
    "SaltAndPepperNoise": Mutation(filters.salt_and_pepper_noise, lambda d: {"factor": 0.08 * d.strength}),
    "NaturalNoise": Mutation(filters.natural_noise, _specks),
    "Translate": Mutation(
        warps.translate, lambda d: dict(zip(("x_bias", "y_bias"), d.offset(0.125), strict=True)), True
    ),
    "Scale": Mutation(warps.scale, _scale, True),
    # Fitting the corners in would shrink the image too, and a failure could then be due to either.
    "Shear": Mutation(
        warps.shear,
        lambda d: {"factor": d.signed(0.4), "direction": d.pick("horizontal", "vertical"), "fit": False},
        True,
    ),
    "Rotate": Mutation(warps.rotate, lambda d: {"angle": d.signed(25), "fit": False}, True),
    "Perspective": Mutation(warps.perspective, _perspective, True),
    "Curve": Mutation(warps.curve, _curve, True),
}


def find_method(name: object, known: Mapping[str, Any]) -> str:
    """The mutation's own name. GaussianBlur may be spelt gaussian-blur."""
    for method in known:
        if name_key(method) == name_key(str(name)):
            return method
    raise InputError(f"{excerpt(str(name))} is no mutation. They are: {', '.join(known)}.")


def automatic(method: str, shape: tuple[int, ...], strength: float, rng: Generator) -> Params:
    drawn = MUTATIONS[method].automatic(Draw(rng, shape[0], shape[1], strength))
    return {
        name: float(f"{value:.4g}") if isinstance(value, float) else value for name, value in drawn.items()
    }


def mutate(image: Pixels, method: str, params: Mapping[str, Any], seed: int = 0) -> Pixels:
    """Apply a mutation. The same arguments always give the same image."""
    result = MUTATIONS[method].function(image, np.random.default_rng(seed), **params)
    return np.asarray(np.rint(result).clip(0, 255), np.uint8)
