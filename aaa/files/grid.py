"""Rows of cells from delimited text, before anything is known about a header."""

import csv
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from aaa.errors import InputError, excerpt
from aaa.files import limits
from aaa.files.text import split_lines

QUOTING = ("auto", "none", "csv")

PANDAS_ADVICE = (
    "These two lines of pandas keep every row as it is:\n"
    '    df = pd.read_csv(path, sep="\\t", header=None, quoting=3, keep_default_na=False, dtype={0: str})\n'
    "    df.assign(prediction=predict(df[0]))"
    '.to_csv(answer_path, sep="\\t", header=False, index=False, quoting=3)'
)

# A whole cell in quotes, or else a quote that no CSV writer would have left bare.
_QUOTED_CELL_OR_BARE_QUOTE = re.compile(r'"(?<![^\t\n]")(?:[^"]++|"")*+"(?![^\t\n])|"')
_SWALLOWED_ROW = re.compile(r"\t[01]\n")


@dataclass(frozen=True)
class Grid:
    source: str
    rows: list[list[str]]
    lines: Sequence[int]
    separator: str = ""
    notes: tuple[str, ...] = ()
    unit: str = "line"


def parse_grid(
    path: Path, text: str, quoting: str = "auto", *, separator: str | None = None, prose: bool = False
) -> Grid:
    """Split text at tabs, commas or semicolons. Blank lines stay, as rows.

    `prose` says that a cell may be long and hold anything, even what looks like labelled rows.
    """
    if hint := re.match(r"sep=([,;\t])\n", text):
        separator, text = hint[1], text[hint.end() - 1 :]
    elif separator is None:
        separator = _find_separator(text, "," if path.suffix.lower() == ".csv" else "\t")
    limits.check_shape(path, cells=text.count(separator))
    if text.count("\n") > limits.MAX_ROWS:
        # Quicker than parsing. A quoted post may span lines, so those do not count.
        limits.check_shape(path, rows=re.sub('"[^"]*"', "", text).count("\n") - limits.SPARE_LINES)
    notes: tuple[str, ...] = ()
    quoted = quoting == "csv" or (quoting == "auto" and separator != "\t")
    if quoting == "auto" and separator == "\t" and _written_with_quotes(text):
        quoted = True
        notes = (
            "removed the quotes that pandas or a spreadsheet put around cells (--quoting none keeps them)",
        )
    if not quoted:
        lines = split_lines(path, text)
        return Grid(str(path), [line.split(separator) for line in lines], range(1, len(lines) + 1), separator)
    rows, starts = _parse_quoted(path, text, separator, prose)
    return Grid(str(path), rows, starts, separator, notes)


def _find_separator(text: str, default: str) -> str:
    """The separator that gives most of the first lines the same number of cells."""
    sample = [line for line in text[:200_000].split("\n")[:200] if line.strip()]
    if all(re.fullmatch(r"[01](,\d+)?", line) for line in sample):
        # One column with decimal commas, unless it is two columns of 0 and 1.
        is_pair = all(re.fullmatch("[01],[01]", line) for line in sample)
        return "," if is_pair and any(line.endswith("1") for line in sample) else "\t"

    def agreement(separator: str) -> float:
        if separator == "\t":
            widths = Counter(line.count("\t") + 1 for line in sample)
        else:
            try:
                widths = Counter(map(len, csv.reader(sample, delimiter=separator, skipinitialspace=True)))
            except csv.Error:
                return 0
        return max((count for width, count in widths.items() if width > 1), default=0) / widths.total()

    # Posts often hold commas and seldom tabs, so tabs need only be common, and commas lose a tie.
    tabs = agreement("\t")
    if tabs >= 0.5 and default == "\t":
        return "\t"
    best = max(";,", key=agreement)
    if tabs >= max(0.5, agreement(best)):
        return "\t"
    if default == "\t" and "\t" in text[:200_000] and agreement(best) < 0.9:
        return "\t"
    return best if agreement(best) > 0.5 else default


def _written_with_quotes(text: str) -> bool:
    """Whether a CSV writer made this TSV. In a plain one, a quote is an ordinary character.

    A writer leaves no quote bare, and has a reason for each pair that it adds.
    """
    if '"' not in text:
        return False
    spans = []
    for match in _QUOTED_CELL_OR_BARE_QUOTE.finditer(text):
        if match[0] == '"':
            return False
        spans.append(match.span())
    lines = [line for line in text.split("\n") if line.strip()]
    tabs = Counter(line.count("\t") for line in lines if "\t" in line) or Counter([0])
    # Tabs inside posts only ever raise a count, and the first line may be a header, which has none.
    usual = min(next(iter(tabs)), tabs.most_common(1)[0][0])

    @cache
    def odd_lines() -> tuple[list[int], list[bool]]:
        """Where each line ends, and whether it is no complete row."""
        ends = [match.start() for match in re.finditer("\n", text)]
        return ends, [bool(line.strip()) and line.count("\t") != usual for line in text.split("\n")]

    def is_cell(start: int, end: int) -> bool:
        """Whether the quotes enclose one cell. With only complete rows between, they are two posts' own."""
        if text.find("\t", start, end) < 0 or text.find('"', start + 1, end - 1) >= 0:
            return True
        ends, is_odd = odd_lines()
        return any(is_odd[bisect_left(ends, start) : bisect_left(ends, end) + 1])

    whole = [text[start + 1 : end - 1] for start, end in spans if is_cell(start, end)]
    if any(re.search('["\t\n]', cell) for cell in whole):
        return True
    if len(whole) < 2:
        return False
    rows = len(lines)
    if '"' not in lines[0]:  # a header may be bare
        rows -= 1
    quotes_all_text = len(whole) >= rows
    quotes_commas = all("," in cell for cell in whole) and sum(c.count(",") for c in whole) == text.count(",")
    return quotes_all_text or quotes_commas


def _parse_quoted(path: Path, text: str, separator: str, prose: bool) -> tuple[list[list[str]], list[int]]:
    reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows, starts, start = [], [], 1
    usual = csv.field_size_limit(limits.MAX_PROSE_CHARACTERS) if prose else csv.field_size_limit()
    try:
        for row in reader:
            if reader.line_num > start and not prose and any(map(_SWALLOWED_ROW.search, row)):
                raise InputError(
                    f"{path}, line {start}: lines {start} to {reader.line_num} were merged into one row. "
                    "By default, pandas and spreadsheets do that after a post that starts with a quote. "
                    + PANDAS_ADVICE
                )
            rows.append(row)
            starts.append(start)
            start = reader.line_num + 1
    except csv.Error as error:
        found = excerpt(text.split("\n", start)[start - 1])
        raise InputError(
            f"{path}, line {start}: cannot read the row that starts {found} ({error}). Close its quote and "
            "double the quotes inside it, or pass --quoting none if quotes are ordinary characters here."
        ) from None
    finally:
        csv.field_size_limit(usual)
    return rows, starts


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r"[^\n]*\n|[^\n]+", text))
