"""MindArmour's Fuzzer. docs/fuzzing.md lists what it corrects."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from aaa._run.checkup import blinding
from aaa.compat.coverage import CoverageMetrics, as_given
from aaa.errors import InputError, some
from aaa.image.arrays import MAX_VALUES
from aaa.image.config import GRADIENT_METHODS, read_config
from aaa.image.fuzzer import Loop, Setup
from aaa.image.fuzzing import MASKED, find_seeds, usable
from aaa.image.lineage import Limits


class Fuzzer:
    """Fuzzes an image classifier, guided by coverage.

    The keywords are our additions. `options` say how to call the model, as those of aaa.fuzz do.
    """

    def __init__(
        self,
        target_model: Any,
        *,
        seed: int = 0,
        max_changed: float = 0.02,
        max_change: float = 0.2,
        **options: Any,
    ) -> None:
        self._model, self._seed, self._options = target_model, seed, options
        self._limits = Limits(max_changed, max_change)
        # For each sample of the last run: the index of its seed, and the steps that made it.
        self.ancestry: list[tuple[int, list[dict[str, Any]]]] = []

    def fuzzing(
        self,
        mutate_config: Sequence[Any],
        initial_seeds: Sequence[Any],
        coverage: CoverageMetrics,
        evaluate: bool = True,
        max_iters: int = 10_000,
        mutate_num_per_seed: int = 20,
    ) -> tuple[list[Any], list[Any], list[Any], list[str], dict[str, float | None] | None]:
        """The samples, their labels, the model's outputs, their last mutations, and a report."""
        entries = read_config(mutate_config)
        if not len(initial_seeds) or any(len(seed) != 2 for seed in initial_seeds):
            raise InputError("initial_seeds must be a list of [image, label] pairs.")
        if not isinstance(coverage, CoverageMetrics):
            raise InputError("coverage must be one of the coverage classes in aaa.compat.")
        if max_iters < 1 or mutate_num_per_seed < 1:
            raise InputError("max_iters and mutate_num_per_seed must be 1 or more.")
        images = coverage.read(*map(list, zip(*initial_seeds, strict=True)))
        budget = min(
            max_iters * mutate_num_per_seed, MAX_VALUES // images.form.restore(images.pixels[:1]).nbytes
        )
        with as_given(self._model, images, self._options).open() as model, coverage.open(images) as watched:
            seeds = find_seeds(model, images, None)
            setup = Setup(
                model=model,
                activations=watched.activations,
                form=images.form,
                seeds=seeds.images,
                entries=usable(entries, model, []),
                limits=self._limits,
                metric=coverage.metric,
                budget=budget,
                seed=self._seed,
            )
            # MindArmour ends when its queue is empty, which its default max_iters relies on.
            run = Loop(setup, coverage.measure(watched, images.pixels), guided=True).run(
                stale=mutate_num_per_seed * len(setup.seeds)
            )
            mutants = [each.mutant for each in run.tested]
            pixels = [each.image.tobytes() for each in mutants]
            outputs = list(map(np.array, model.scorer.raw(pixels)))
            covered = run.coverage
            if evaluate and mutants and not coverage.incremental:
                covered = coverage.measure(watched, images.form.unpack(pixels))
        methods = [each.steps[-1].method for each in mutants]
        if untested := {name for name, _ in run.dropped} - set(methods):
            warnings.warn(
                f"Every mutant of {some(sorted(untested), 18)} was blank, unchanged or too far from its "
                "seed, so the model is untested on that. Choose other parameters, or raise the Fuzzer's "
                "max_change.",
                stacklevel=2,
            )
        if model.zero_gradients:
            warnings.warn(MASKED, stacklevel=2)
        self.ancestry = [(each.row, [step._asdict() for step in each.steps]) for each in mutants]
        attacks = [
            each.failed for each, name in zip(run.tested, methods, strict=True) if name in GRADIENT_METHODS
        ]
        report = {
            "Accuracy": _mean([not each.failed for each in run.tested]),
            "Attack_success_rate": _mean(attacks),
            "Coverage_metrics": covered.values[coverage.metric] if mutants or coverage.incremental else 0.0,
        }
        for fault in blinding(seeds.survey.fault, "image"):
            warnings.warn(fault, stacklevel=2)
            report["Accuracy"] = report["Attack_success_rate"] = np.nan
        labels = [np.array(initial_seeds[each.row][1]) for each in mutants]
        samples = list(images.form.restore(images.form.unpack(pixels)))
        return samples, labels, outputs, methods, report if evaluate else None


def _mean(flags: Sequence[bool]) -> float | None:
    return sum(flags) / len(flags) if flags else None
