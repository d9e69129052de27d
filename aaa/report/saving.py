"""The three files that every scoring command writes."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from aaa.errors import InputError
from aaa.files.atomic import json_pieces, replace_files
from aaa.report.visible import visible

RESULT_FILES = ("report.html", "report.json", "results.tsv")
# The folder for an attack's or the fuzzer's results while a later run is unfinished.
EARLIER = "earlier-results"
# The AAA evaluation adds these, which are known by their first bytes.
FAILURES, SUMMARY, SUMMARY_START = "failures.tsv", "summary.md", "<!-- aaa-summary -->\n"
_STARTS = {FAILURES: b"set\trow\ttechnique\t", SUMMARY: SUMMARY_START.encode()}

_NEGATIVE = re.compile(r"-[\d.]+")
_RUNS = {
    "aaa-report": "`aaa eval`",
    "aaa-comparison": "a comparison",
    "aaa-attack-comparison": "a comparison of attack runs",
    "aaa-attack": "a text attack",
    "aaa-image-attack": "an image attack",
    "aaa-fuzz": "`aaa fuzz`",
    "aaa-image-scores": "`aaa images eval`",
    "aaa-redteam": "a safety benchmark",
    "aaa-redteam-judge": "a judge's check",
}


def write_results(
    folder: Path,
    html: str,
    report: dict[str, Any],
    rows: Sequence[Mapping[str, str]],
    own: Mapping[str, Iterable[str]] | None = None,
) -> None:
    """Write the three files, after the AAA evaluation's `own`. One of those that is left over goes."""
    old = check_results(folder, report["format"])
    files = dict(own or {})
    check_own(folder, *files)
    files |= zip(RESULT_FILES, ([html], json_pieces(report), _tsv(rows)), strict=True)
    replace_files(folder, files, remove=[path for path in old if path.name not in files])


def remove_results(folder: Path, kind: str) -> None:
    """Remove the result files, so that a run that fails leaves nothing that looks current."""
    for path in reversed(check_results(folder, kind)):
        path.unlink(missing_ok=True)


def check_results(folder: Path, kind: str) -> list[Path]:
    """The folder's result files, of this format. Another command's are refused, and another program's."""
    starts = {}
    for path in filter(Path.is_file, (folder / name for name in (*_STARTS, *RESULT_FILES))):
        with path.open("rb") as file:
            starts[path] = file.read(200)
    for name, start in _STARTS.items():
        if not starts.get(folder / name, b"").startswith(start):
            starts.pop(folder / name, None)
    ours = re.search(rb'"format": "(aaa-[\w-]+)', starts.get(folder / "report.json", b""))
    if ours and (found := ours[1].decode()) != kind:
        raise InputError(
            f"{folder}: holds the results of {_RUNS.get(found, found)}, which would be lost. "
            "Check the command, or choose another folder with --out."
        )
    if not ours:
        for path, start in starts.items():
            # Adversifier writes results.tsv alone.
            if start and path.name not in _STARTS and not re.match(rb"(model\t)?f1_o\t", start):
                raise in_the_way(path)
    return list(starts)


def check_own(folder: Path, *names: str) -> None:
    """Refuse to write over a user's file that has the name of one of the AAA evaluation's."""
    for path in filter(Path.is_file, (folder / name for name in names)):
        with path.open("rb") as file:
            if not file.read(200).startswith(_STARTS[path.name]):
                raise in_the_way(path)


def in_the_way(path: Path) -> InputError:
    return InputError(
        f"{path}: is not among the results of an earlier run, and would be overwritten. "
        "Move it, or choose another folder with --out."
    )


def _tsv(rows: Sequence[Mapping[str, str]]) -> Iterator[str]:
    names = list(dict.fromkeys(name for row in rows for name in row))
    for cells in (names, *([row.get(name, "") for name in names] for row in rows)):
        yield "\t".join(map(cell, cells)) + "\n"


def cell(text: str) -> str:
    """Escape the user's text, so that it stays one cell and is not run as a formula."""
    if not text.isprintable():
        text = visible(text).replace("\n", " ")
    is_formula = text.lstrip().startswith(("=", "+", "@", '"', "-")) and not _NEGATIVE.fullmatch(text)
    return f"'{text}" if is_formula else text
