"""aaa demo"""

from pathlib import Path

import click

from aaa.cli.base import Command, note, wrap
from aaa.cli.options import FOLDER, option


@click.command("demo", cls=Command)
@option("--out", "The folder for the demo's files.", default=Path("output/demo"), **FOLDER)
def command(out: Path) -> None:
    """Run both steps on a small synthetic sample."""
    from aaa.abuse.demo import run_demo
    from aaa.cli.scores import show_results

    note(
        wrap(
            "Testing a word SVM on synthetic posts, whose abuse is mild insults. "
            "The scores only show the format."
        )
        + "\n"
    )
    show_results(run_demo(out), out / "demo_answers")
    note(
        f"\nOpen {out / 'demo_answers' / 'report.html'} in a browser. "
        "Beside that folder are the input and the challenge files.\nFor your own model, start with: "
        "aaa gen --train FILE --test FILE"
    )
