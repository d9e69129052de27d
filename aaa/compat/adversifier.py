"""Adversifier's one-step interface."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from aaa.abuse.challenges import Challenges
from aaa.abuse.evaluation import evaluate
from aaa.abuse.generation import generate
from aaa.abuse.manifest import manifest_for, outdated
from aaa.abuse.results import FORMAT, Results
from aaa.errors import InputError
from aaa.files.formats import as_list
from aaa.files.lookup import ANSWER_DIR, CHALLENGE_DIR, find_input
from aaa.files.text import PathLike
from aaa.report.saving import remove_results


class AAAdversifier:
    """The AAA evaluation. `options` go to `aaa.generate`: `seed`, `attacks`, `templates` and the rest."""

    def __init__(self, dataset_name: str = "default", **options: Any) -> None:
        self.dataset_name = dataset_name
        self.options = options
        self.scores: dict[str, float] = {}
        self.results: Results | None = None

    def aaa(
        self,
        model_name: str,
        model: Callable[[list[list[Any]]], Any],
        train_data: Sequence[Any],
        test_data: Sequence[Any],
    ) -> float:
        """The AAA score, as a fraction. The results also go to output/answer_files.

        The data are `[posts, labels, extra lists...]`, and the model takes `[posts, extra lists...]`.
        A row's extras are those of the test post that it was made from: in flip_n_to_a, the non-abusive one.
        """
        self.scores, self.results = {}, None
        remove_results(ANSWER_DIR, FORMAT)
        train, test = _lists(train_data, "train"), _lists(test_data, "test")
        pair = ({"post": data[0], "label": data[1]} for data in (train, test))
        challenges = generate(*pair, dataset_name=self.dataset_name, **{"attacks": "none", **self.options})
        _warn(model_name, challenges.warnings)
        predictions = {}
        for name, rows in challenges.sets.items():
            extras = [[extra[challenges.rows[source]] for source in rows.sources] for extra in test[2:]]
            predictions[name] = model([list(rows.texts), *extras])
        return self._keep(model_name, evaluate(predictions, challenges, out=ANSWER_DIR))

    def generate_aaa_datafiles(
        self, train_tsv: PathLike, test_tsv: PathLike, outdir: PathLike = CHALLENGE_DIR
    ) -> Challenges:
        files = find_input(train_tsv), find_input(test_tsv)
        challenges = generate(*files, out=outdir, dataset_name=self.dataset_name, **self.options)
        _warn(self.dataset_name, challenges.warnings)
        return challenges

    def eval_aaa_answerfiles(self, indir: PathLike = ANSWER_DIR) -> float:
        self.scores, self.results = {}, None
        remove_results(Path(indir), FORMAT)
        _warn(self.dataset_name, outdated([Path(indir)], CHALLENGE_DIR))
        manifest, _ = manifest_for([Path(indir)], CHALLENGE_DIR, self.dataset_name)
        return self._keep(
            self.dataset_name, evaluate(indir, manifest, out=indir, dataset_name=self.dataset_name)
        )

    def _keep(self, name: str, results: Results) -> float:
        self.results = results
        self.scores = {column: score.value for column, score in results.scores.items()}
        shortcuts = [f"The score is unreliable. {text}" for text in results.shortcuts or ()]
        _warn(name, [*shortcuts, *results.warnings], depth=4)
        return results.aaa


def _lists(data: Sequence[Any], role: str) -> list[list[Any]]:
    shape = "Pass [posts, labels], and then any extra lists, each with one item for each post."
    if len(data) < 2 or any(isinstance(column, str) for column in data):
        raise InputError(f"{role}: is not a list of lists. {shape}")
    lists = list(map(as_list, data))
    if len(set(map(len, lists))) > 1:
        raise InputError(
            f"{role}: the lists have {', '.join(str(len(items)) for items in lists)} items. {shape}"
        )
    return lists


def _warn(name: str, messages: Iterable[str], depth: int = 3) -> None:
    for message in messages:
        warnings.warn(f"{name}: {message}", stacklevel=depth)
