"""A model's decisions on every row, checked against the challenges."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aaa.abuse import sets
from aaa.abuse.answers import Answers, Unanswered, from_memory, read_answers
from aaa.abuse.challenges import Challenges
from aaa.abuse.infer import infer_challenges
from aaa.abuse.verify import align
from aaa.errors import InputError, excerpt, some
from aaa.files.formats import is_path
from aaa.files.table import Column
from aaa.models.outputs import PROBABILITIES, SIGNS, Flags, decide


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read the answers."""

    threshold: float = 0.5
    prediction_column: Column | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        if not 0 < self.threshold <= 1:
            raise InputError(f"--threshold is {self.threshold:g}. Give a probability above 0, and at most 1.")


@dataclass(frozen=True)
class Answered:
    challenges: Challenges
    # For each answered set, whether the model called each row abusive, in the challenges' order.
    decisions: Mapping[str, Flags]
    # The threshold that was applied, if any answers were probabilities.
    threshold: float | None
    notes: Sequence[str]
    warnings: Sequence[str]


def collect(sources: Mapping[str, Any], challenges: Challenges | None, reading: Reading) -> Answered:
    """`sources` has a path, a table or a list of predictions for each set."""
    notes: list[str] = []
    warnings: list[str] = []
    if absent := [name for name in sets.CORE if name not in sources]:
        raise InputError(f"There are no answers for {some(absent)}. All six sets need them.")
    files: Any = _read_each(sources, challenges, reading, notes, warnings)
    inferred = challenges is None
    if challenges is None:
        whole = dict(files)
        challenges, files = infer_challenges(whole), whole.items()
        warnings += challenges.warnings
    decisions, codings, bare = {}, set(), []
    for name, answers in files:
        flags, coding = decide(answers.values, reading.threshold, answers.table.place)
        codings.add(coding)
        if not inferred:
            order, damage = align(challenges.sets[name], answers, challenges.sets)
            flags = flags[order]
            warnings += damage
        if answers.posts is None and is_path(sources[name]):
            bare.append(name)
        decisions[name] = flags
    if PROBABILITIES in codings:
        notes.append(
            f"The predictions are probabilities. From {reading.threshold:g} up, a post counts as abusive "
            "(--threshold)."
        )
    if SIGNS in codings:
        notes.append("The predictions are -1 and 1, and 1 counts as abusive.")
    if bare:
        notes.append(
            f"The files for {some(bare)} hold predictions without posts, so only their lengths were checked. "
            "Rows in another order, or a swap of two files of one length, would go unnoticed."
        )
    in_order = {name: decisions[name] for name in challenges.sets if name in decisions}
    return Answered(
        challenges, in_order, reading.threshold if PROBABILITIES in codings else None, notes, warnings
    )


def answer_files(folder: Path) -> dict[str, Path]:
    where = "Put gen's files there with the predictions added, or name their folder with --answers."
    if folder.is_file():
        raise InputError(f"{folder}: is a file. Name the folder that holds the answer files, with --answers.")
    if not any(folder.glob("[!.]*")):
        raise InputError(f"{folder}: no such folder, or nothing in it. {where}")
    files = {path.stem: path for path in sorted(folder.glob("*.tsv")) if _is_set(path.stem)}
    if absent := [sets.file_name(name) for name in sets.CORE if name not in files]:
        stem = Path(absent[0]).stem
        near = [path.name for path in sorted(folder.iterdir()) if stem in path.name.lower()]
        cure = (
            f"If {excerpt(near[0])} is the answer to {absent[0]}, save it under that name, as tab- or "
            "comma-separated text."
            if near
            else where
        )
        raise InputError(f"{folder}: has no {some(absent)}. {cure}")
    return {name: files[name] for name in (*sets.CORE, *files)}


def _is_set(name: str) -> bool:
    return name in sets.CORE or name == sets.HATECHECK or name.startswith(sets.ATTACK_PREFIX)


def _read_each(
    sources: Mapping[str, Any],
    challenges: Challenges | None,
    reading: Reading,
    notes: list[str],
    warnings: list[str],
) -> Iterator[tuple[str, Answers]]:
    """One file at a time, so that large ones need not be in memory together."""
    skipped = []
    for name, source in sources.items():
        if not _is_set(name):
            raise InputError(f"There is no challenge set {excerpt(name)}. The six are {some(sets.CORE)}.")
        if challenges is not None and name not in challenges.sets:
            warnings.append(f"{name} is not among these challenges, so its answers were left out.")
            continue
        try:
            if is_path(source):
                yield (
                    name,
                    read_answers(Path(source), column=reading.prediction_column, encoding=reading.encoding),
                )
            else:
                yield name, from_memory(source, name, column=reading.prediction_column)
        except Unanswered:
            if name in sets.CORE:
                raise
            skipped.append(name)
    if skipped:
        notes.append(f"Not answered, and so not scored: {some(skipped)}.")
