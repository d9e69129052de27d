"""aaa eval"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from aaa.cli import options
from aaa.cli.base import BELOW_GATE, Command, note, warn
from aaa.cli.options import FOLDER, option
from aaa.errors import InputError
from aaa.files.lookup import ANSWER_DIR

if TYPE_CHECKING:
    from aaa.abuse.evaluation import ChallengeSource


@click.command("eval", cls=Command)
@option("--answers", "The folder of answer files.", default=ANSWER_DIR, **FOLDER)
@option("--out", "The folder for the results.  [default: the answers' folder]", **FOLDER)
@option("--fail-under", "Exit with code 4 if AAA is below this, from 0 to 100.", type=float)
@options.scoring()
@options.quality()
def command(answers: Path, out: Path | None, fail_under: float | None, **given: Any) -> None:
    """Step 2: score the answer files, and write results.tsv and a report."""
    from aaa.abuse.evaluation import evaluate
    from aaa.cli.scores import show_results
    from aaa.report.saving import remove_results

    out = out or answers
    remove_results(out)
    if fail_under is not None and not 0 <= fail_under <= 100:
        raise InputError(f"--fail-under is {fail_under:g}. Give a score from 0 to 100.")
    if fail_under is not None and 0 < fail_under < 1:
        # As a fraction it would let every model through.
        raise InputError(
            f"--fail-under is {fail_under:g}, but scores run to 100. Did you mean {100 * fail_under:g}?"
        )
    name = given["dataset_name"]
    given |= {"metrics": given.pop("metric"), "helpers": given.pop("helper")}
    results = evaluate(answers, choose_challenges([answers], given), out=out, dataset_name=name, **given)
    show_results(results)
    note(f"Wrote results.tsv, report.json and report.html to {out}")
    if fail_under is not None and float(score := results.columns()["aaa"]) < fail_under:
        warn([f"AAA is {score}, below --fail-under {fail_under:g}."])
        raise click.exceptions.Exit(BELOW_GATE)


def choose_challenges(folders: Sequence[Path], given: dict[str, Any]) -> "ChallengeSource":
    """Settle which manifest to use, taking the options for that out of `given`."""
    from aaa.abuse.manifest import manifest_for, outdated

    named, none, gen_folder, name = map(
        given.pop, ("manifest", "no_manifest", "challenge_dir", "dataset_name")
    )
    if named and none:
        raise InputError("--manifest and --no-manifest contradict each other. Give one of them.")
    if named or none:
        return Path(named) if named else False
    challenges, message = manifest_for(folders, gen_folder, name)
    note(message)
    warn(outdated(folders, gen_folder))
    return challenges
