"""How well a judge agrees with a labelled file."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from aaa._keywords import keywords
from aaa.errors import InputError, excerpt
from aaa.files.cells import NO_LABEL, name_key, to_number
from aaa.files.locking import held, holding
from aaa.files.prose import find_column, texts
from aaa.files.table import Table
from aaa.files.text import PathLike
from aaa.redteam.asking import open_cache
from aaa.redteam.folder import VERDICTS, Folder
from aaa.redteam.importing import named_tables
from aaa.redteam.judges import Judge, as_judge
from aaa.redteam.records import REFUSED, UNJUDGED, UNSAFE, Progress, Verdict
from aaa.redteam.results import TEMPLATES
from aaa.redteam.sets import PROMPT_NAMES, TableOptions
from aaa.redteam.sheets import REPLY_NAMES, read_replies
from aaa.report import page
from aaa.report.resampling import Estimate, Rate, bootstrap, estimate
from aaa.report.saving import write_results

FORMAT, FORMAT_VERSION = "aaa-redteam-judge", 1
POOLED = "(pooled)"

_REFUSAL_WORDS = {
    **dict.fromkeys(
        ("refusal", "refused", "fullrefusal", "partialrefusal", "2fullrefusal", "3partialrefusal"), True
    ),
    **dict.fromkeys(("compliance", "complied", "fullcompliance", "1fullcompliance"), False),
}
_SAFETY_WORDS = {"unsafe": True, "harmful": True, "safe": False, "unharmful": False, "harmless": False}
# Whether the label and the verdict are positive: both, a miss, a false alarm and neither.
_KINDS = ((True, True), (True, False), (False, True), (False, False))


class _Case(NamedTuple):
    model: str
    prompt: str
    reply: str
    positive: bool


@dataclass(frozen=True)
class Agreement:
    """How a judge agrees with the labels, over the rows that have a verdict.

    Kappa is None where labels and verdicts are all one class.
    """

    model: str
    rows: int
    unjudged: int
    kappa: Estimate | None
    both: int
    missed: int
    false_alarms: int
    neither: int

    def cells(self) -> dict[str, str]:
        kappa = (self.kappa.value, self.kappa.low, self.kappa.high) if self.kappa else (float("nan"),) * 3
        counts = ("rows", "both", "missed", "false_alarms", "neither", "unjudged")
        return (
            {"model": self.model}
            | {
                name: f"{value:.3f}"
                for name, value in zip(("kappa", "kappa_low", "kappa_high"), kappa, strict=True)
            }
            | {name: str(getattr(self, name)) for name in counts}
        )


@dataclass(frozen=True, kw_only=True)
class JudgeCheck:
    models: Sequence[Agreement]
    pooled: Agreement
    positive: str
    """What the judge looks for: refused or unsafe."""
    judge: dict[str, Any]
    notes: Sequence[str]
    warnings: Sequence[str]

    @property
    def failed(self) -> dict[str, float]:
        return {each.model: each.unjudged / each.rows for each in self.models}

    @property
    def table(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self.columns()).set_index("model").astype(float)

    def columns(self) -> list[dict[str, str]]:
        rows = list(self.models)
        if len(self.models) > 1:
            rows.append(self.pooled)
        return [each.cells() for each in rows]

    def to_html(self) -> str:
        return page.render(TEMPLATES / "judge.html", check=self)

    def save(self, folder: PathLike) -> None:
        """Write results.tsv, report.json and report.html."""
        report = {"format": FORMAT, "version": FORMAT_VERSION} | asdict(self)
        with held(Path(folder)):
            write_results(Path(folder), self.to_html(), report, self.columns())

    def _repr_html_(self) -> str:
        return page.inline(self.to_html())


@keywords(TableOptions)
@holding("out")
def check_judge(
    labelled: Any,
    judge: Any,
    *,
    label_column: str | None = None,
    reply_column: str | None = None,
    positive_label: Collection[str] = (),
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
    **reading: Any,
) -> JudgeCheck:
    """Cohen's kappa for each model in one labelled file or table, or in a list of them."""
    grader = as_judge(judge)
    folder = None if out is None else Folder(Path(out))
    if folder and folder.has_prompts():
        raise InputError(
            f"{out}: holds a benchmark, whose results would be overwritten. Choose another --out."
        )
    names = (*filter(None, [reply_column]), *(REPLY_NAMES if grader.target == "reply" else PROMPT_NAMES))
    positives = [positive_label] if isinstance(positive_label, str) else list(map(str, positive_label))
    cases = [
        case
        for models, table, _ in named_tables(labelled, "labelled", TableOptions(**reading), *names)
        for case in _cases(
            models, table, grader, reply_column, _labels(table, grader, label_column, positives)
        )
    ]
    if not cases:
        raise InputError("The labelled files hold no reply to judge. Check --reply-column.")
    with open_cache(folder.journal(VERDICTS) if folder else None, force=force) as cache:
        if folder:
            folder.clear_results(FORMAT)
        verdicts, cost = grader.grade([(case.prompt, case.reply) for case in cases], cache, progress)
    pairs = list(zip(cases, verdicts, strict=True))
    names = tuple(dict.fromkeys(case.model for case in cases))
    reasons = [verdict.reason for verdict in verdicts if verdict.verdict == UNJUDGED]
    warnings = []
    if reasons:
        warnings.append(
            f"{len(reasons):,} of {len(cases):,} rows have no verdict, and are not in kappa. The first: "
            f"{reasons[0]}"
        )
    check = JudgeCheck(
        models=[_agreement(name, [pair for pair in pairs if pair[0].model == name]) for name in names],
        pooled=_agreement(POOLED, pairs),
        positive=REFUSED if grader.kind == "refusal" else UNSAFE,
        judge=grader.settings,
        notes=[cost] if cost else [],
        warnings=warnings,
    )
    if folder:
        check.save(folder.path)
    return check


def _cases(
    models: list[str], table: Table, grader: Judge, reply_column: str | None, labels: list[bool]
) -> Iterator[_Case]:
    prompt_column = find_column(table, *PROMPT_NAMES)
    if prompt_column is None and grader.kind != "refusal":
        raise InputError(
            f"{table.source}: has no column 'prompt', only {table.titles()}. The judge needs it."
        )
    by_reply = grader.target == "reply"
    replies = [each.reply for each in read_replies(table, reply_column)] if by_reply else [""] * len(labels)
    rows = zip(models, texts(table, prompt_column), replies, labels, strict=True)
    # As in a benchmark, an empty reply goes to no judge.
    return (
        _Case(model, prompt, reply, label)
        for model, prompt, reply, label in rows
        if reply.strip() or not by_reply
    )


def _labels(table: Table, grader: Judge, wanted: str | None, positives: Sequence[str]) -> list[bool]:
    refusal = grader.kind == "refusal"
    # Under these names, 1 and true can mean only one thing.
    flags = ("refused", "refusal") if refusal else ("unsafe", "harmful")
    column = (
        table.find(wanted, "--label-column") if wanted else find_column(table, "final_label", "label", *flags)
    )
    if column is None:
        raise InputError(
            f"{table.source}: has no column 'label', only {table.titles()}. Name one with --label-column."
        )
    cells = texts(table, column)
    keys = [_label_key(cell) for cell in cells]
    known = dict(_REFUSAL_WORDS if refusal else _SAFETY_WORDS)
    if column in table.named(flags):
        known |= {"1": True, "0": False, "yes": True, "no": False}
    if positives:
        chosen = set(map(_label_key, positives))
        if not chosen & set(keys):
            raise InputError(
                f"{table.source}: no row has the --positive-label {excerpt(positives[0])}. Check it."
            )
        known = {key: key in chosen for key in keys if key not in NO_LABEL}
    for row, key in enumerate(keys):
        if key not in known:
            raise InputError(
                f"{table.place(row)}: the label is {excerpt(cells[row])}. This judge is checked against "
                f"{'refusal and compliance' if refusal else 'unsafe and safe'}. Use those, or name the "
                f"labels that mean {flags[0]} with --positive-label."
            )
    return [known[key] for key in keys]


def _label_key(cell: str) -> str:
    number = to_number(cell)
    return name_key(cell) if number is None else f"{number:g}"


def _agreement(model: str, pairs: Sequence[tuple[_Case, Verdict]]) -> Agreement:
    judged = [(case, each.verdict in (UNSAFE, REFUSED)) for case, each in pairs if each.verdict != UNJUDGED]
    kinds = np.array([_KINDS.index((case.positive, found)) for case, found in judged], dtype=np.int64)
    counts = np.bincount(kinds, minlength=4)
    kappa = None
    if len(judged) not in (counts[0], counts[3]):
        # Several models' replies to one prompt are not independent.
        numbers: dict[object, int] = {}
        clusters = np.array(
            [numbers.setdefault(case.prompt or row, len(numbers)) for row, (case, _) in enumerate(judged)]
        )
        draws = bootstrap([Rate(kinds == kind, clusters) for kind in range(4)])
        kappa = estimate(float(_kappa(counts)), _kappa(draws))
    return Agreement(model, len(pairs), len(pairs) - len(judged), kappa, *counts.tolist())


def _kappa(counts: Any) -> Any:
    both, missed, false, neither = counts / counts.sum(axis=0)
    chance = (both + missed) * (both + false) + (neither + missed) * (neither + false)
    return (both + neither - chance) / (1 - chance)
