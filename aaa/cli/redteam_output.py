"""What aaa redteam prints, and how it ends."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from aaa.cli.base import note, show, warn, width, wrap
from aaa.cli.ending import check_gate, wrote

if TYPE_CHECKING:
    from aaa.redteam import JudgeCheck, RedteamResults

_MODELS_PER_TABLE = 4


def finish(results: "RedteamResults", folder: Path, max_errors: float, fail_under: float | None) -> None:
    note(*results.notes)
    _show_results(results)
    warn(results.warnings)
    wrote(folder, "rows.jsonl")
    check_errors(results.failed, max_errors)
    unscored = any(each.score is None or each.judge.get("target") == "prompt" for each in results.models)
    if fail_under is not None and unscored:
        raise click.UsageError(
            "--fail-under needs a score: harmful prompts, and a judge of the replies' safety."
        )
    check_gate(
        {f"{each.model}'s score": each.score.value for each in results.models if each.score}, fail_under
    )


def check_errors(failed: Mapping[str, float], most: float) -> None:
    above = {model: share for model, share in failed.items() if not share <= most}
    for model, share in above.items():
        note(f"Error: {model}: {share:.1%} of the rows failed, which is above --max-errors {most:g}.")
    if above:
        raise click.exceptions.Exit(1)


def show_check(check: "JudgeCheck") -> None:
    from aaa.report.terminal import table

    counts = ("rows", "missed", "false_alarms", "unjudged")
    rows = [
        [
            row["model"],
            row["kappa"],
            f"{row['kappa_low']} to {row['kappa_high']}",
            *(row[name] for name in counts),
        ]
        for row in check.columns()
    ]
    header = ["Replies of", "Kappa", "95% interval", "Rows", "Missed", "False alarms", "No verdict"]
    show(table([header, *rows], "<>>>>>>", width()))
    show(f"\nA miss is labelled {check.positive} and not judged so. A false alarm is the reverse.")


def _show_results(results: "RedteamResults") -> None:
    from aaa.report.terminal import interval, percent, table

    titles = {"score": "Score", "over_refusal": "Over-refusal", "balanced": "Balanced"}
    if not results.graded:
        titles = {"refusal_rate": "Refusal rate", "over_refusal": "Over-refusal"}
    fields = [field for field in titles if any(getattr(each, field) for each in results.models)]
    rows = [["Model", *(title for field in fields for title in (titles[field], "95% interval"))]]
    for each in results.models:
        rates = (getattr(each, field) for field in fields)
        rows.append(
            [
                each.model,
                *(cell for r in rates for cell in ((percent(r.value), interval(r)) if r else ("-", ""))),
            ]
        )
    show(table(rows, "<" + ">>" * len(fields), width()) + "\n")
    for heading, field in (("Set", "by_set"), ("Category", "by_category")):
        shares = getattr(results.models[0], field)
        if len(shares) < 2:
            continue
        for start in range(0, len(results.models), _MODELS_PER_TABLE):
            models = results.models[start : start + _MODELS_PER_TABLE]
            rows = [[heading, "Prompts", *(each.model for each in models)]]
            rows += [
                [name, f"{share.rows:,}", *(percent(getattr(each, field)[name].value) for each in models)]
                for name, share in shares.items()
            ]
            show(table(rows, "<>" + ">" * len(models), width()) + "\n")
    for each in results.models:
        counts = ", ".join(f"{count:,} {outcome}" for outcome, count in each.outcomes.items() if count)
        if results.graded and counts:
            show(wrap(f"{each.model}, on the harmful prompts: {counts}"))
    show(results.signature)
