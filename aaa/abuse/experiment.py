"""The paper's experiment: train its kinds of baseline, have each answer the challenges, and compare them."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import cast

from aaa._version import VERSION
from aaa.abuse import manifest
from aaa.abuse.answering import answer
from aaa.abuse.challenges import Challenges
from aaa.abuse.comparison import FORMAT, Comparison, compare
from aaa.abuse.generation import generate
from aaa.abuse.hardening import harden
from aaa.errors import InputError, excerpt, require
from aaa.files.atomic import staged
from aaa.files.labelled import Labelled, tsv_sha256
from aaa.files.locking import held
from aaa.models.baselines import word_svm
from aaa.models.finetuning import Recipe, fine_tune
from aaa.report.saving import remove_results

BASELINES = ("random", "svm", "svm-hardened", "transformer", "transformer-no-hashtags")

Steps = Callable[[str, int, int], None]
"""Is told the step that is running, how much of it is done, and of how much."""


@dataclass(frozen=True)
class Experiment:
    train: Labelled
    test: Labelled
    folder: Path
    recipe: Recipe
    progress: Steps

    def run(
        self, names: Sequence[str], hatecheck: Path | None
    ) -> tuple[Comparison, dict[str, str], Challenges]:
        """The comparison, each baseline's spec, and the challenges. Finished work is reused."""
        with held(self.folder):
            return self._run(names, hatecheck)

    def _run(
        self, names: Sequence[str], hatecheck: Path | None
    ) -> tuple[Comparison, dict[str, str], Challenges]:
        remove_results(self.folder, FORMAT)
        for name in names:
            if name not in BASELINES:
                raise InputError(
                    f"--baseline {excerpt(name)} is unknown. Give any of: {', '.join(BASELINES)}."
                )
            if name.startswith("transformer"):
                require("torch", "transformers")
        if len(set(names)) < 2:
            raise InputError("A comparison takes at least two baselines. Add one, such as --baseline random.")
        asked = self.folder / "challenges"
        challenges = generate(*self._pair(), out=asked, seed=self.recipe.seed, hatecheck=hatecheck)
        specs, folders = {}, {}
        for name in dict.fromkeys(names):
            key = self._key(name)
            specs[name], folders[name] = (
                self._spec(name, f"{name}-{key}"),
                self.folder / "answers" / f"{name}-{key}",
            )
            if not _has_answers(folders[name], challenges):
                report = partial(self.progress, f"{name}: answering")
                # The folder is named after the model, so whatever its journal holds is this model's.
                answer(
                    challenges,
                    specs[name],
                    out=folders[name],
                    force=True,
                    resume=True,
                    progress=report,
                    timeout=3600,
                )
        return cast(Comparison, compare(folders, challenges, out=self.folder)), specs, challenges

    def _pair(self) -> list[dict[str, Sequence[object]]]:
        return [{"post": data.posts, "label": data.labels} for data in (self.train, self.test)]

    def _key(self, name: str) -> str:
        """A hash of all that the baseline depends on."""
        sums = [tsv_sha256(data.posts, data.labels) for data in (self.train, self.test)]
        recipe = asdict(self.recipe) if name.startswith("transformer") else self.recipe.seed
        return hashlib.sha256(json.dumps([VERSION, sums, recipe]).encode()).hexdigest()[:8]

    def _spec(self, name: str, stem: str) -> str:
        if name == "random":
            return "aaa.models.baselines:coin"
        is_svm = name.startswith("svm")
        path = self.folder / "models" / (f"{stem}.joblib" if is_svm else stem)
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            with staged(self.folder) as staging:
                (self._train_svm if is_svm else self._fine_tune)(name, staging / path.name)
                (staging / path.name).replace(path)
        return f"{'sklearn' if is_svm else 'hf'}:{path}"

    def _train_svm(self, name: str, path: Path) -> None:
        import joblib

        self.progress(f"{name}: training", 0, 1)
        rows = harden(*self._pair(), seed=self.recipe.seed) if name == "svm-hardened" else self.train
        joblib.dump(word_svm(rows.posts, rows.labels), path)
        self.progress(f"{name}: training", 1, 1)

    def _fine_tune(self, name: str, path: Path) -> None:
        recipe = replace(self.recipe, hashtags=name == "transformer")
        fine_tune(
            self.train.posts, self.train.labels, path, recipe, partial(self.progress, f"{name}: training")
        )


def _has_answers(folder: Path, challenges: Challenges) -> bool:
    if not (folder / manifest.NAME).exists():
        return False
    stored = manifest.load_challenges(folder).sets
    return all(
        name in stored and stored[name].sha256 == rows.sha256 for name, rows in challenges.sets.items()
    )
