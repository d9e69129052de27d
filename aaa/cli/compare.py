"""aaa compare"""

from pathlib import Path
from typing import Any

import click

from aaa.cli import options
from aaa.cli.base import Command
from aaa.cli.ending import wrote
from aaa.cli.eval import choose_challenges
from aaa.cli.options import FOLDER, option
from aaa.errors import InputError


@click.command("compare", cls=Command)
@click.argument("folders", nargs=-1, required=True, type=FOLDER["type"], metavar="DIR DIR ...")
@option("--out", "The folder for the results.", default=Path("output/comparison"), **FOLDER)
@options.scoring()
def command(folders: tuple[Path, ...], out: Path, **given: Any) -> None:
    """Rank several models' answers to the same challenges."""
    from aaa.abuse.comparison import FORMAT, compare
    from aaa.cli.scores import show_comparison
    from aaa.files.locking import held
    from aaa.report.saving import remove_results

    if out.resolve() in map(Path.resolve, folders):
        raise InputError(
            f"--out {out} is one model's folder, and its own results would be lost. Choose another."
        )
    with held(out):
        remove_results(out, FORMAT)  # choosing the manifest can fail too
        show_comparison(compare(folders, choose_challenges(folders, given), out=out, **given))
    wrote(out)
