"""Which mutations the fuzzer uses, and with what parameters: MindArmour's `mutate_config`."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from aaa.errors import InputError, excerpt, some
from aaa.files.decoding import read_json
from aaa.files.formats import is_path
from aaa.image.mutations import MUTATIONS, Params, find_method

# The gradient attacks' parameters, with MindArmour's defaults.
GRADIENT_METHODS: dict[str, Params] = {
    "FGSM": {"eps": 0.07, "alpha": None, "bounds": None},
    "PGD": {"eps": 0.3, "eps_iter": 0.1, "nb_iter": 5, "bounds": None},
    "MDIIM": {"eps": 0.3, "prob": 0.5, "norm_level": "l1", "bounds": None},
}
NORMS = {"1": 1, "l1": 1, "2": 2, "l2": 2, "inf": np.inf, "linf": np.inf, "np.inf": np.inf}
AUTO = "auto_param"

_METHODS = {name: each.defaults for name, each in MUTATIONS.items()} | GRADIENT_METHODS
Rule = tuple[str, Callable[[Any], bool]]


class Entry(NamedTuple):
    method: str
    # The candidates for each parameter.
    params: Mapping[str, Sequence[Any]]

    @property
    def moves(self) -> bool:
        return self.method in MUTATIONS and MUTATIONS[self.method].moves


def read_config(config: Any) -> list[Entry]:
    """From a JSON file or a list. Each item is a mutation's name, or a dict of `method` and `params`."""
    source = "mutate_config"
    if is_path(config) and Path(config).suffix.lower() == ".json":
        source = str(config)
        config = read_json(Path(config), "is not valid JSON", "Correct it. JSON has no comments.")
    config = [config] if isinstance(config, str) else config
    if not isinstance(config, list | tuple) or not config:
        raise InputError(
            f'{source}: must be a list such as [{{"method": "Rotate", "params": {{"angle": [10]}}}}].'
        )
    return [_entry(f"{source}, entry {number}", item) for number, item in enumerate(config, 1)]


def everything(*, gradients: bool) -> list[Entry]:
    return read_config(list(_METHODS if gradients else MUTATIONS))


def _entry(location: str, item: Any) -> Entry:
    if isinstance(item, str):
        return Entry(_method(location, item), {AUTO: [True]})
    if (
        not isinstance(item, Mapping)
        or set(item) != {"method", "params"}
        or not isinstance(item["params"], Mapping)
    ):
        raise InputError(f"{location}: must have a `method`, a dict of `params`, and nothing else.")
    method, params = _method(location, item["method"]), {}
    known = _METHODS[method]
    for name, given in item["params"].items():
        if name not in (*known, AUTO):
            raise InputError(
                f"{location}: {method} has no parameter {excerpt(str(name))}, only {some([*known, AUTO])}."
            )
        if not isinstance(given, list | tuple | np.ndarray) or not len(given):
            raise InputError(f"{location}: {name} must be a list of values to choose from.")
        params[name] = json.loads(
            json.dumps(list(given), default=lambda each: getattr(each, "tolist", each.__str__)())
        )
        wanted, holds = _rule(method, name)
        for value in params[name]:
            if not holds(value) and not (value is None and known.get(name, ...) is None):
                raise InputError(f"{location}: {method}'s {name} has {excerpt(str(value))}. Give {wanted}.")
    missing = [name for name, default in known.items() if default is ... and name not in params]
    if missing and not all(params.get(AUTO, [False])):
        raise InputError(f"{location}: {method} needs {' and '.join(missing)}, or else {AUTO}.")
    return Entry(method, params)


def _method(location: str, name: object) -> str:
    try:
        return find_method(name, _METHODS)
    except InputError as error:
        raise InputError(f"{location}: {error}") from None


def _numbers(wanted: str, shape: tuple[int, ...], low: float, high: float, *, whole: bool = False) -> Rule:
    def holds(value: Any) -> bool:
        items = np.array(value, object)
        return items.shape == shape and all(
            type(each) in (int, float) and low <= each <= high and not (whole and each % 1)
            for each in items.flat
        )

    return f"{wanted} from {low:g} to {high:g}", holds


def _one_of(*options: Any) -> Rule:
    return " or ".join(map(str, options)), lambda value: value in options


def _rule(method: str, name: str) -> Rule:
    match name:
        case "auto_param" | "center" | "fit":
            return _one_of(True, False)
        case "pattern":
            return _one_of("light", "dark")
        case "mode" | "direction":
            if method == "GradientLuminance":
                return _one_of("horizontal", "vertical", "circle")
            return _one_of("horizontal", "vertical")
        case "norm_level":
            return "1, 2 or 'inf'", lambda value: str(value) in NORMS
        case "ksize" | "kernel_num" | "nb_iter":
            return _numbers("a whole number", (), 1, 1_000, whole=True)
        case "k_x_range" | "k_y_range":
            return _numbers("two whole numbers", (2,), 1, 10_000, whole=True)
        case "color_start" | "color_end":
            return _numbers("three numbers", (3,), 0, 255)
        case "point" | "start_point" | "bounds":
            return _numbers("two numbers", (2,), -1e5, 1e5)
        case "ori_pos" | "dst_pos":
            return _numbers("four pairs of numbers", (4, 2), -1e5, 1e5)
        case "degree" | "sigma" | "factor_x" | "factor_y":
            return _numbers("a number", (), 0.01, 200)
        case "ratio" | "scope" | "bright_rate" | "eps" | "eps_iter" | "prob":
            return _numbers("a number", (), 0, 1)
    is_share = (name == "factor" and method != "Shear") or method == "FGSM"
    return _numbers("a number", (), *((0, 1) if is_share else (-1e4, 1e4)))
