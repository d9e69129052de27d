"""One round's file: questions in the challenge format, to which the user appends answers."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from aaa.errors import InputError, counted, excerpt
from aaa.files import limits
from aaa.files.cells import to_number
from aaa.files.grid import parse_grid
from aaa.files.labels import label_key
from aaa.files.text import read_text
from aaa.models.classes import Classes, class_name, listed
from aaa.text.rows import PAIR

Cells = list[float] | str | None
"""A line's answer: scores, a label, or None where the model failed."""

PANDAS_ADVICE = (
    "These two lines of pandas keep every row as it is:\n"
    '    df = pd.read_csv(path, sep="\\t", header=None, quoting=3, keep_default_na=False, dtype=str)\n'
    "    pd.concat([df, pd.DataFrame(predict(list(df[0])))], axis=1)"
    '.to_csv(path, sep="\\t", header=False, index=False, quoting=3)'
)


def round_name(number: int) -> str:
    return f"round-{number:02}.tsv"


def round_files(folder: Path) -> list[Path]:
    """Ours only: a copy such as round-01-old.tsv is the user's."""
    return [path for path in folder.glob("round-*") if re.fullmatch(r"round-\d{2,}\.tsv", path.name)]


def round_lines(questions: Sequence[Sequence[str]]) -> Iterator[str]:
    return (f"{text}\t{label}\n" for text, label in questions)


def how_to_answer(classes: Classes, needs: str) -> str:
    scores = f"a tab and a score for each class, in the order {listed(classes)}"
    return scores if needs == "scores" else f"a tab and the model's label, or {scores}"


def encoding_of(path: Path, named: str) -> str:
    """UTF-8 if the file is that, or else the encoding that the user named.

    One flag serves the data and the rounds, which are written as UTF-8 and may or may not be saved again so.
    """
    if named != "utf-8":
        with suppress(InputError):
            read_text(path, limit=limits.MAX_ANSWER_BYTES)
            return "utf-8"
    return named


def count_lines(path: Path, encoding: str) -> int:
    return sum(bool(line.strip()) for line in _read(path, encoding).split("\n"))


def read_round(
    path: Path, questions: Sequence[Sequence[str]], classes: Classes, needs: str, encoding: str = "utf-8"
) -> dict[str, Cells]:
    """The answers so far, by text. Lines without one are left for later; a wrong line is refused."""
    grid = parse_grid(path, _read(path, encoding), separator="\t")
    texts = {question[0]: question[1] for question in questions}
    width = questions[0][0].count(PAIR) + 1
    answers: dict[str, Cells] = {}
    rows = [(line, row) for line, row in zip(grid.lines, grid.rows, strict=True) if "".join(row).strip()]
    form = 0
    for position, (line, row) in enumerate(rows):
        text, location = PAIR.join(row[:width]), f"{path}, line {line}"
        # pandas and spreadsheets change quotes. Questions differ so little that their place must settle it.
        if len(rows) == len(questions) and text not in texts and _bare(text) == _bare(questions[position][0]):
            text = questions[position][0]
        if text not in texts and len(row) == 1:
            raise InputError(
                f"{location}: {excerpt(text)} has no tab. Save the file with tabs between the columns, and "
                f"no other lines. To get it afresh, delete it. {PANDAS_ADVICE}"
            )
        if text not in texts and _folded(text) in map(_folded, texts):
            raise InputError(
                f"{location}: {excerpt(text)} differs from what was asked in how its accents or spaces are "
                "saved, and the model must read it unchanged. Delete the file to get it afresh, and answer "
                "it with a program that does not normalise text."
            )
        if text not in texts:
            raise InputError(
                f"{location}: {excerpt(text)} was not asked. Keep each line as it is, with no header, and "
                f"append the answer. To get the file afresh, delete it. {PANDAS_ADVICE}"
            )
        # Answers written over the label would be read one cell late.
        label = "".join(row[width : width + 1])
        if label != texts[text] and label_key(label) != label_key(texts[text]):
            raise InputError(
                f"{location}: has {excerpt(label)} in place of the label {excerpt(texts[text])}. "
                f"Keep the label, and after it append {how_to_answer(classes, needs)}."
            )
        cells = " ".join(row[width + 1 :]).strip()
        # In a list, no comma is a decimal one: [1,0] is not 1.0.
        if not (cells := (re.sub(", *", ", ", cells) if cells.startswith("[") else cells).strip(" []")):
            continue
        answer = _answer(cells, classes, needs)
        if answer is None and set(cells.lower().replace(",", " ").split()) == {"error"}:
            answers.setdefault(text, None)
            continue
        size = len(answer) if isinstance(answer, list) else -1
        form = form or size
        if answer is None or size != form or answers.setdefault(text, answer) != answer:
            raise InputError(
                f"{location}: the answer is {excerpt(cells)}. After the text and its label, every line needs "
                f"{how_to_answer(classes, needs)}: {counted(len(classes), 'number')} for scores, and the "
                "same form throughout. If the model has other classes, name them all with --classes."
            )
    return answers


def _read(path: Path, encoding: str) -> str:
    return read_text(path, encoding_of(path, encoding), limits.MAX_ANSWER_BYTES)


def _answer(cells: str, classes: Classes, needs: str) -> list[float] | str | None:
    # 0 and 1 are read as numbers, since they can also be rounded scores among others.
    if needs != "scores" and classes != ("0", "1") and class_name(cells) in classes:
        return class_name(cells)
    numbers = [to_number(class_name(cell.rstrip(","))) for cell in cells.split()]
    # With two classes, the second one's score says it all.
    whole = len(numbers) == len(classes) or (len(numbers), len(classes)) == (1, 2)
    return [number for number in numbers if number is not None] if whole and None not in numbers else None


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def _bare(text: str) -> str:
    return "" if text.strip().lower() in ("na", "nan", "null", "none") else text.replace('"', "").strip()
