"""RobustCheck's RobustnessCheck. docs/images.md lists what it corrects."""

import inspect
import sys
import warnings
from collections.abc import Callable, Mapping
from enum import Enum
from functools import partial
from typing import Any

import numpy as np

from aaa._run.checkup import blinding
from aaa._run.survey import survey
from aaa.engine.trial import ERROR, FOOLED
from aaa.errors import AaaError, InputError, some
from aaa.image.arrays import ImageLayout
from aaa.image.attacks import ATTACKS
from aaa.image.data import Images, read_images, to_array
from aaa.image.distances import distances
from aaa.image.job import Job, Row, is_blind, plan, won_blindly
from aaa.models.classifier import ImageModel
from aaa.models.pixels import Pixels
from aaa.protocol import Goal


class AttackType(Enum):
    EVOBA = 1
    EPSGREEDY = 2
    SIMBA = 3


_UNIT = {"pixel_space_min": 0.0, "pixel_space_max": 1.0, "verbose": False}
DEFAULT_PARAMS: dict[AttackType, dict[str, Any]] = {
    AttackType.EVOBA: {
        "generation_size": 30,
        "one_step_perturbation_pixel_count": 1,
        "steps": 100,
        "pixel_space_int_flag": False,
        "clean_memory": True,
        "reshape_flag": False,
        "reshape_dims": (28, 28),
        **_UNIT,
    },
    AttackType.EPSGREEDY: {
        "pixel_groups": None,
        "epsilon": 0.1,
        "steps": 1000,
        "pixel_space_int_flag": True,
        "pixel_space_min": 0,
        "pixel_space_max": 255,
        "verbose": False,
    },
    AttackType.SIMBA: {"epsilon": 0.1, "steps": 100, **_UNIT},
}
# Our attack, and our names for its parameters.
_OURS = {
    AttackType.EVOBA: (
        "evoba",
        {"generation_size": "generation", "one_step_perturbation_pixel_count": "pixels"},
    ),
    AttackType.EPSGREEDY: ("epsilon-greedy", {"pixel_groups": "groups", "epsilon": "explore"}),
    AttackType.SIMBA: ("simba", {"epsilon": "epsilon"}),
}
_NO_STATS = "There are no statistics yet. Call run_robustness_check() first."


class RobustnessCheck:
    """Attacks the images that `model.predict` gets right. `seed` and `layout` are our additions."""

    def __init__(
        self,
        model: Any,
        x_test: Any,
        y_test: Any,
        attack: AttackType,
        attack_params: Mapping[str, Any],
        *,
        seed: int = 0,
        layout: str | None = None,
    ) -> None:
        # By name, so that RobustCheck's own enum works too.
        if getattr(attack, "name", None) not in AttackType.__members__:
            raise InputError(f"attack is {attack!r}. Give AttackType.EVOBA, EPSGREEDY or SIMBA.")
        self.model, self.x_test, self.y_test, self.attack = model, x_test, y_test, AttackType[attack.name]
        if not isinstance(attack_params, Mapping):
            raise InputError(f"attack_params is {attack_params!r}. Give a dict, or {{}} for the defaults.")
        defaults = DEFAULT_PARAMS[self.attack]
        if unknown := sorted(attack_params.keys() - defaults.keys()):
            _warn(f"{self.attack.name} has no use for {some(unknown)}. It takes {', '.join(defaults)}.")
        self.attack_params = defaults | dict(attack_params)
        self.images = _read(x_test, y_test, self.attack_params, attack_params, layout)
        self._job = _job(self.attack, self.attack_params, self.images, seed)
        self._model = ImageModel(_predictor(model), self.images.form, labels=self.images.classes)
        with self._model.open() as classifier:
            self._faults = blinding(survey(classifier, *self.images.examples().sample()).fault, "image")
            rows = range(len(self.images.pixels))
            answers = classifier(
                [self.images.pixels[row].tobytes() for row in rows], list(map(self.images.name, rows))
            )
        for fault in self._faults:
            _warn(fault)
        self._golds = self.images.golds(answers.classes)
        self._correct: list[int] = np.flatnonzero(answers.predicted == self._golds).tolist()
        self._stats: dict[str, Any] = {}
        # For each attacked image: whether it was fooled, and the success or else the nearest miss.
        self.found: dict[int, tuple[bool, Pixels]] = {}
        _print(f"Accuracy:  {len(self._correct) / len(rows)}")

    def run_robustness_check(self) -> dict[str, Any]:
        images, queries, blind, blind_successes = self.images, {}, 0, 0
        self._stats, self.found = {}, {}
        with self._model.open() as classifier:
            for shard in plan(len(self._correct), images.form.shape):
                numbers = self._correct[shard.start : shard.stop]
                rows = [Row(n, images.pixels[n], images.labels[n], Goal(self._golds[n])) for n in numbers]
                for row, outcome in zip(rows, self._job.run(classifier, rows), strict=True):
                    if outcome.status == ERROR:
                        raise AaaError(f"Image {row.number}: {outcome.reason}")
                    best = images.form.unpack([outcome.best])[0] if outcome.best else row.image
                    # An image that the model now gets wrong as it is has not withstood anything.
                    fooled = outcome.status == FOOLED or bool(outcome.original and outcome.original.fooled)
                    self.found[row.number] = fooled, best
                    queries[row.number] = 1 + outcome.queries
                    blind += is_blind(outcome)
                    blind_successes += won_blindly(outcome)
        self._stats = self._summarise(queries)
        if blind:
            _warn(
                f"The scores are flat, or only labels, on {blind} of the images that were not fooled. "
                "This does not show that the model is robust. Have predict() give unrounded probabilities "
                "or logits."
            )
        elif blind_successes:
            _warn(
                f"The scores are flat, or only labels, on {blind_successes} of the fooled images, "
                "so the queries and distances are too high. "
                "Have predict() give unrounded probabilities or logits."
            )
        defaults = DEFAULT_PARAMS[AttackType.SIMBA]
        untuned = all(self.attack_params.get(key) == defaults[key] for key in ("epsilon", "steps"))
        if self.attack is AttackType.SIMBA and untuned and self._stats["count_fail"] and not blind:
            _warn(
                "SimBA's default, 100 steps of 0.1, is too weak to show that a model is robust. "
                "Try an epsilon of 1 and 1,000 steps."
            )
        if self._faults or blind > self._stats["count_fail"] / 10:
            self._stats["adversarial_accuracy"] = np.nan
        return self.get_stats()

    def get_stats(self) -> dict[str, Any]:
        if not self._stats:
            raise AaaError(_NO_STATS)
        return dict(self._stats)

    def print_robustness_stats(self) -> None:
        stats = self.get_stats()
        lines = [
            f"\n{self.attack.name} statistics",
            f"Perturbed successfully {stats['count_succ']}/{len(self.found)} images",
            f"Adversarial accuracy: {100 * stats['adversarial_accuracy']:g} %",
        ]
        if stats["count_succ"]:
            for title, measure in (("Average", np.mean), ("Median", np.median), ("Max", np.max)):
                lines.append(f"{title} query count: {measure(stats['queries_succ']):g}")
                lines.append(f"{title} l0 distance: {measure(stats['l0_dists_succ']):g}")
            lines.append(f"Average l2 distance per pixel: {stats['l2_dists_succ_mean_pp']:g}")
        else:
            lines.append("No attack succeeded with these settings. Try more steps or a larger epsilon.")
        _print("\n".join(lines))

    def get_adversarial_strategy_indices(self) -> list[int]:
        return list(self.found)

    def get_adversarial_strategy_perturbed_flag(self, index: int) -> bool:
        return self.found[index][0]

    def get_adversarial_strategy_perturbed_image(self, index: int) -> Any:
        return self.images.form.restore(self.found[index][1][None])[0]

    def _summarise(self, queries: Mapping[int, int]) -> dict[str, Any]:
        images, form = self.images, self.images.form
        succeeded, failed = (
            [n for n, (fooled, _) in self.found.items() if fooled == side] for side in (True, False)
        )
        moved = [distances(images.pixels[n], self.found[n][1]) for n in succeeded]
        lists: dict[str, Any] = {
            "queries_succ": [queries[n] for n in succeeded],
            "l0_dists_succ": [each["l0"] for each in moved],
            "l2_dists_succ": [each["l2"] * (form.high - form.low) for each in moved],
        }
        means = {f"{name}_mean": float(np.mean(values or np.nan)) for name, values in lists.items()}
        means["l2_dists_succ_mean"] /= form.high or 1
        return {
            "count_succ": len(succeeded),
            "count_fail": len(failed),
            "indices_succ": succeeded,
            "indices_fail": failed,
            **lists,
            "adversarial_accuracy": len(failed) / len(images.pixels),
            **means,
            "l2_dists_succ_mean_pp": means["l2_dists_succ_mean"] / images.pixels[0].size,
        }


def _read(x: Any, y: Any, params: Mapping[str, Any], given: Mapping[str, Any], layout: str | None) -> Images:
    """Read the test images. The attacks' default ranges differ, so the data's own overrules a wrong one."""
    x, (low, high) = to_array("x_test", x), (params["pixel_space_min"], params["pixel_space_max"])
    bounds: tuple[float, ...] = (low, high)
    if x.size and not given.keys() & {"pixel_space_min", "pixel_space_max"}:
        fits = x.min() >= low and high / 255 < x.max() <= high
        if not fits:
            bounds = ()
    try:
        images = read_images((x, y), ImageLayout(layout=layout, pixel_range=bounds), role="x_test")
    except InputError as error:
        raise InputError(
            f"{error} Here, the range is pixel_space_min and pixel_space_max, and the layout is layout=."
        ) from None
    if not bounds:
        _warn(f"The images run from 0 to {images.form.high}, so that range replaces the default one.")
    for note in images.notes[1:]:
        _warn(note)
    return images


def _job(attack: AttackType, params: Mapping[str, Any], images: Images, seed: int) -> Job:
    name, renamed = _OURS[attack]
    ours = {"steps": params["steps"]} | {new: params[old] for old, new in renamed.items()}
    form = images.form
    if params.get("pixel_space_int_flag") and (form.low, form.high) == (
        params["pixel_space_min"],
        params["pixel_space_max"],
    ):
        ours["levels"] = min(256, max(2, int(form.high - form.low) + 1))
    if attack is AttackType.SIMBA:  # its step is a share of the maximum, not of the range
        ours["epsilon"] = min(1, ours["epsilon"] * form.high / (form.high - form.low))
    if attack is AttackType.EPSGREEDY:
        given = () if ours["groups"] is None else ours["groups"]
        groups = ours["groups"] = [[tuple(map(int, p)) for p in group] for group in given if len(group)]
        points = [point for group in groups for point in group]
        if not points or any(
            len(p) != 2 or not (0 <= p[0] < form.shape[0] and 0 <= p[1] < form.shape[1]) for p in points
        ):
            raise InputError(
                "EPSGREEDY needs pixel_groups: lists of (row, column) inside the image. "
                "See get_grid_pixel_groups."
            )
    settled = ATTACKS[name].settle(name, ours)
    budget = settled["steps"] * settled.get("generation", 2)
    return Job(name=name, attack=ATTACKS[name], params=settled, budget=budget, seed=seed)


def _predictor(model: Any) -> Callable[[Any], Any]:
    if not callable(predict := getattr(model, "predict", None)):
        raise InputError(f"The model, a {type(model).__name__}, has no predict method. Give it one.")
    # Keras would draw a progress bar for each call.
    quiet = inspect.isroutine(predict) and "verbose" in inspect.signature(predict).parameters
    call = partial(predict, verbose=False) if quiet else predict

    def model_predict(images: Any) -> Any:
        return call(images)

    return model_predict


def _print(text: str) -> None:
    sys.stdout.write(text + "\n")


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=3)
