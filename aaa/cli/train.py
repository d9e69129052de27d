"""aaa train"""

import shlex
from pathlib import Path
from typing import Any

import click

from aaa.cli import options
from aaa.cli.base import Command, note, show
from aaa.cli.options import FOLDER, option
from aaa.files.lookup import INPUT_DIR
from aaa.models.baselines import FEATURES


@click.command("train", cls=Command)
@click.argument("kind", type=click.Choice(list(FEATURES)))
@option(
    "--train", "The labelled posts: TSV, CSV, JSON Lines, Parquet or xlsx.", metavar="FILE", required=True
)
@option("--out", "The file to write.", type=FOLDER["type"], metavar="FILE.joblib", required=True)
@option("--force", "Overwrite that file.", is_flag=True)
@option("--input-dir", "Where files are looked for first.", default=INPUT_DIR, **FOLDER)
@options.labelled_table()
@option("--abusive-label", "A label that counts as abusive. Repeat it.", multiple=True, metavar="LABEL")
@option("--label-threshold", "Labels from this value up count as abusive.", type=float)
@option("--train-labels", "The labels, in a file of their own, line for line.", metavar="FILE")
def command(kind: str, out: Path, force: bool, **given: Any) -> None:
    """Train a simple abuse classifier that gives probabilities.

    It is a logistic regression on TF-IDF, of words and their pairs or of runs of two to four characters.
    """
    from aaa.abuse.training import train_model
    from aaa.files.labelled import Layout

    given = options.for_library(given)
    train, labels = given.pop("train"), given.pop("train_labels")
    data = train_model(kind, train, Layout(**given), out, labels=labels, force=force)
    note(*(f"{data.source}: {text}" for text in data.notes))
    show(f"Trained on {len(data.posts):,} posts, {sum(data.labels):,} of them abusive. To use the model:")
    show(f"  --model {shlex.quote(f'sklearn:{out}')}")
