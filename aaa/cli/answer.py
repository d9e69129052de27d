"""aaa answer"""

from functools import partial
from pathlib import Path
from typing import Any

import click

from aaa.cli import options
from aaa.cli.base import Command, note, show
from aaa.cli.options import FOLDER, option
from aaa.cli.progress import bars


@click.command("answer", cls=Command, resumes=True)
@click.argument("folder", **FOLDER)
@options.model()
@option(
    "--abusive-class",
    "A class of the model's that counts as abusive. Repeat it for several.",
    multiple=True,
    metavar="NAME",
)
@option("--out", "The folder for the answer files.  [default: DIR itself]", **FOLDER)
@option("--force", "Overwrite earlier answers, and start again.", is_flag=True)
@option("--resume", "Keep an unfinished run's answers even if the model seems to have changed.", is_flag=True)
def command(folder: Path, model: str, out: Path | None, **given: Any) -> None:
    """Have a model fill in the predictions for the challenge files in DIR."""
    from aaa.abuse.answering import answer

    out = out or (folder.parent if folder.is_file() else folder)
    with bars() as progress:
        found = answer(folder, model, out=out, progress=partial(progress, "Distinct posts"), **given)
    note(found.description)
    show(
        f"Answered {sum(map(len, found.values())):,} rows in {len(found)} files. Next: "
        f"aaa eval --answers {out}"
    )
