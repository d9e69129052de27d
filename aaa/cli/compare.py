"""aaa compare"""

from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click
from click.core import ParameterSource

from aaa.cli import options
from aaa.cli.base import Command, note, show, show_table, wrap
from aaa.cli.ending import end_with_doubts, wrote
from aaa.cli.eval import choose_challenges
from aaa.cli.options import FOLDER, option
from aaa.errors import InputError

if TYPE_CHECKING:
    from aaa.report.paired.comparison import AttackComparison


@click.command("compare", cls=Command)
@click.argument("folders", nargs=-1, required=True, type=FOLDER["type"], metavar="DIR DIR ...")
@option("--out", "The folder for the results.", default=Path("output/comparison"), **FOLDER)
@options.scoring()
def command(folders: tuple[Path, ...], out: Path, **given: Any) -> None:
    """Compare several models' answers to the same challenges, or several attack runs on the same rows.

    Attack runs take no option but --out.
    """
    from aaa.report.paired.comparison import compare_attacks, has_attack_runs

    if out.resolve() in map(Path.resolve, folders):
        raise InputError(
            f"--out {out} is one model's folder, and its own results would be lost. Choose another."
        )
    if has_attack_runs(folders):
        source = click.get_current_context().get_parameter_source
        typed = [name for name in given if source(name) is ParameterSource.COMMANDLINE]
        _show_attacks(compare_attacks(folders, out=out, unused=typed))
    else:
        _compare_answers(folders, out, given)
    wrote(out)


def _compare_answers(folders: tuple[Path, ...], out: Path, given: dict[str, Any]) -> None:
    from aaa.abuse.comparison import FORMAT, Comparison, compare
    from aaa.cli.scores import show_comparison
    from aaa.files.locking import held
    from aaa.report.saving import remove_results

    with held(out):
        remove_results(out, FORMAT)  # choosing the manifest can fail too
        comparison = compare(folders, choose_challenges(folders, given), out=out, **given)
    show_comparison(cast(Comparison, comparison))


def _show_attacks(comparison: "AttackComparison") -> None:
    from aaa.report.paired.comparison import LEGEND
    from aaa.report.paired.pairs import TITLES
    from aaa.report.paired.verdicts import figure
    from aaa.report.terminal import interval, p_value

    note(*comparison.notes)
    for pair, verdict in zip(comparison.pairs, comparison.verdicts, strict=True):
        names = [f"{run.name} (UNRELIABLE)" if run.unreliable else run.name for run in pair.runs]
        rows = [
            [
                TITLES[measure].capitalize(),
                f"{gap.rows:,}",
                *(figure(measure, value) for value in (gap.first, gap.second, gap.first - gap.second)),
                interval(gap.difference) if gap.difference else "-",
                p_value(gap.p),
            ]
            for measure, gap in pair.gaps.items()
        ]
        titles = ["Measure", "Rows", *names, "Difference", "95% interval", "p"]
        show_table(titles, rows, "<>>>>>>", verdict.sentence)
    show(wrap(LEGEND))
    for run in comparison.runs:
        show(f"{run.name}: {run.signature}")
    end_with_doubts(comparison.warnings, comparison.unreliable)
