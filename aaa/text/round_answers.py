"""The answers to all rounds so far. Each round repeats a few texts, to show that one model gave them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from aaa._run.checkup import SAME_BATCH, differ
from aaa._run.survey import spread
from aaa.engine.trial import Answer
from aaa.errors import InputError, counted, excerpt
from aaa.files import limits
from aaa.models.backend import Backend
from aaa.models.options import ModelOptions
from aaa.models.scorer import Scorer
from aaa.protocol import Goal
from aaa.text.flagging import Flagging
from aaa.text.job import Job
from aaa.text.round_file import Cells, how_to_answer
from aaa.text.victim import Victim

Lines = Sequence[Sequence[str]]
"""Each question's text and label."""

# A round repeats this many texts that the model got right, and as many that it got wrong.
_REPEATS = 6
# Files get rounded, and half precision moves a score about this far.
_ROUNDING = 0.01
# No model gets this many texts right, hostile ones among them, and is certain of each.
_TOO_GOOD = 200


@dataclass
class RoundAnswers:
    options: ModelOptions
    job: Job
    # What the files must hold: "labels" or "scores".
    needs: str
    flagging: Flagging | None = None
    # The first answer to each text, or None if the model failed on it.
    known: dict[str, Answer | None] = field(default_factory=dict)
    # How the answers were read.
    description: str = ""
    _cells: dict[str, Cells] = field(default_factory=dict)

    def add(self, path: Path, cells: Mapping[str, Cells]) -> None:
        """Take in a round's answers, or refuse them."""
        for text in [text for text, answer in cells.items() if answer is None]:
            self.known.setdefault(text, None)
        cells = {text: answer for text, answer in cells.items() if answer is not None}
        if not cells:
            return
        repeated = [text for text in cells if text in self._cells]
        for text in repeated:
            if _form(cells[text]) != _form(self._cells[text]):
                raise InputError(
                    f"{path}: has {_form(cells[text])} for each line, where an earlier round has "
                    f"{_form(self._cells[text])}. Answer every round with the same code, and the same model."
                )
        options = replace(self.options, batch_size=limits.MAX_ROWS)
        scorer = Scorer(str(path), Backend(partial(_look_up, cells)), options)
        answers = dict(zip(cells, Victim(scorer, flagging=self.flagging)(list(cells)).rows(), strict=True))
        before, now = [self.known[text] for text in repeated], [answers[text] for text in repeated]
        if differ(before, now, SAME_BATCH, _ROUNDING):
            raise self._mismatch(path, cells, answers, repeated)
        if self.job.needs == "scores" and next(iter(answers.values()))[1] is None:
            form = how_to_answer(self.options.classes, self.needs)
            raise InputError(f"{path}: holds labels, but {self.job.name} needs scores. Append {form}.")
        for text, answer in answers.items():
            self.known[text] = self.known.get(text) or answer
            self._cells.setdefault(text, cells[text])
        self.options, self.description = scorer.settled, scorer.description or ""

    def with_repeats(self, lines: Lines, earlier: Sequence[Lines], goals: Mapping[str, Goal]) -> Lines:
        """The lines, with earlier ones spread among them. The model's errors show a copy of the labels."""
        labels = {text: label for each in earlier for text, label in each}
        chosen = {(text, label): answer[0] for text, label in labels.items() if (answer := self.known[text])}
        wrong = [(text, label) for (text, label), index in chosen.items() if index != goals[label].gold]
        right = [(text, label) for (text, label), index in chosen.items() if index == goals[label].gold]
        repeats = spread(wrong, _REPEATS)
        repeats += spread(right, 2 * _REPEATS - len(repeats))
        mixed = list(lines)
        for number, line in enumerate(repeats):
            mixed.insert(number + (number + 1) * len(lines) // len(repeats), line)
        return mixed

    def faults(self, asked: Sequence[Lines], goals: Mapping[str, Goal]) -> list[str]:
        """The reason, if there is one, to take the answers for a copy of the labels."""
        lines = [
            (answer, goals[label].gold)
            for each in asked
            for text, label in each
            if (answer := self.known[text])
        ]
        is_copy = all(label == gold and max(scores or [1]) == 1 for (label, scores), gold in lines)
        if not is_copy or len(lines) < _TOO_GOOD:
            return []
        return [
            f"All {len(lines):,} answers equal their labels, which is too good to be true. Check that the "
            "column is not a copy of the labels. If it is the model's own, give its scores in full."
        ]

    def _mismatch(
        self, path: Path, cells: Mapping[str, Cells], answers: Mapping[str, Answer], repeated: Sequence[str]
    ) -> InputError:
        changed = [
            text for text in repeated if differ([self.known[text]], [answers[text]], SAME_BATCH, _ROUNDING)
        ]
        first = changed[0]
        return InputError(
            f"{path}: repeats {counted(len(repeated), 'text')} from earlier rounds, and gives other answers "
            f"to {len(changed)}. {excerpt(first)} has {cells[first]}, and had {self._cells[first]}. Check "
            "that one steady model answers every round, with its classes in one order and each answer on "
            "its own line. Then answer this file again, or correct the earlier one."
        )


def _form(answer: Cells) -> str:
    return counted(len(answer), "number") if isinstance(answer, list) else "a label"


def _look_up(cells: Mapping[str, Cells], texts: list[str]) -> list[object]:
    found = map(cells.__getitem__, texts)
    return [answer[0] if isinstance(answer, list) and len(answer) == 1 else answer for answer in found]
