"""What an image attack is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from inspect import signature
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aaa.errors import InputError, excerpt, some
from aaa.protocol import GRADIENT, Help, Needs, Search, Verdict

Pixels = NDArray[np.uint8]

# The usual L-infinity bound for photographs.
EPSILON = 8 / 255

# Every other parameter of ours counts something, from 1.
_SHARES = ("epsilon", "step", "explore", "share", "diversity")
_MAY_BE_ZERO = ("explore", "diversity", "decay", "random_start")


@dataclass(frozen=True)
class ImageTask:
    # Read-only, (height, width, channels). The attack yields arrays of the same shape and type.
    image: Pixels
    original: Verdict
    random: Random
    budget: int

    def generator(self) -> np.random.Generator:
        """A NumPy generator seeded from the task's stream, for whole arrays of random numbers."""
        return np.random.default_rng(self.random.getrandbits(128))

    def colour(self, levels: int) -> list[int]:
        """A uniform value for each channel, from `levels` evenly spaced ones."""
        draw = self.random.random
        return [round(int(draw() * levels) * 255 / (levels - 1)) for _ in range(self.image.shape[2])]


@dataclass(frozen=True)
class ImageAttack:
    # A generator function of an ImageTask. Its keyword-only arguments are the attack's parameters.
    search: Callable[..., Search]
    summary: str
    needs: Needs = "scores"
    budget: int = 3_000
    # No value may change by more than the parameter `epsilon`. That is checked outside the attack.
    bounded: bool = False
    # Why its search ends when it has neither succeeded nor used up the budget.
    ending: str = ""

    @property
    def defaults(self) -> dict[str, Any]:
        found = signature(self.search).parameters.values()
        return {each.name: each.default for each in found if each.kind == each.KEYWORD_ONLY}

    def settle(self, name: str, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every parameter's value. A number may come as text, such as 8/255."""
        values = self.defaults
        for given_name, value in given.items():
            if (key := given_name.replace("-", "_")) not in values:
                known = f"It has {some(values)}." if values else "It has none."
                raise InputError(f"{name} has no parameter {excerpt(given_name)}. {known}")
            numeric = isinstance(values[key], int | float) or (key == "steps" and value is not None)
            values[key] = _number(key, value, values[key]) if numeric else value
        return values


def to_levels(epsilon: float) -> int:
    """The most 8-bit levels that stay within a share of the range. 0.03137 counts as 8/255."""
    return int(epsilon * 255 + 0.01)


def gradient(image: Any) -> Help:
    """A request for the gradient. The reply is a list of one array, which points towards the goal."""
    return Help(GRADIENT, [image])


def progress(verdict: Verdict) -> tuple[float, float]:
    """Orders verdicts by probability, and by margin where the probability has rounded to 1."""
    return verdict.score, verdict.margin


def _number(key: str, given: Any, default: Any) -> float:
    try:
        value = float(Fraction(given) if isinstance(given, str) else given)
    except (TypeError, ValueError, ArithmeticError):
        value = np.nan
    if key in _SHARES:
        wanted, lowest = "a share from 0 to 1", 1e-9
        if key in _MAY_BE_ZERO:
            lowest = 0
        elif key in ("epsilon", "step"):
            wanted, lowest = "a share of the range, from 1/255 to 1, such as 8/255", 0.99 / 255
        valid = lowest <= value <= 1
    elif isinstance(default, float):
        wanted, valid = "a number, 0 or more", 0 <= value < np.inf
    else:
        least = 1
        if key in _MAY_BE_ZERO:
            least = 0
        elif key == "levels":
            least = 2
        wanted, valid = f"a whole number from {least}", value >= least and value.is_integer()
    if not valid:
        raise InputError(f"{key} is {excerpt(str(given))}. Give {wanted}.")
    return value if isinstance(default, float) else int(value)
