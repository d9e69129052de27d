"""aaa answer"""

from functools import partial
from pathlib import Path
from typing import Any

import click

from aaa.cli import options
from aaa.cli.base import Command, note, show
from aaa.cli.ending import end_with_doubts
from aaa.cli.options import FOLDER, option
from aaa.cli.progress import bars


@click.command("answer", cls=Command, resumes=True)
@click.argument("folder", **FOLDER)
@options.model()
@options.abusive_class()
@option("--out", "The folder for the answer files.  [default: DIR itself]", **FOLDER)
@options.force_and_resume()
def command(folder: Path, model: str, out: Path | None, **given: Any) -> None:
    """Have a model fill in the predictions for the challenge files in DIR."""
    from aaa.abuse.answering import answer

    out = out or (folder.parent if folder.is_file() else folder)
    with bars() as progress:
        found = answer(folder, model, out=out, progress=partial(progress, "Distinct posts"), **given)
    note(*found.notes)
    end_with_doubts(found.warnings, found.unreliable)
    show(
        f"Answered {sum(map(len, found.values())):,} rows in {len(found)} files. Next: "
        f"aaa eval --answers {out}"
    )
