"""aaa baselines"""

from pathlib import Path
from typing import Any

import click

from aaa.cli import options
from aaa.cli.base import Command, note, show, warn
from aaa.cli.ending import wrote
from aaa.cli.options import FOLDER, option
from aaa.cli.progress import bars
from aaa.files.names import split_names


@click.command("baselines", cls=Command, resumes=True)
@options.corpus()
@option(
    "--out",
    "The folder for the models, their answers and the results.",
    default=Path("output/baselines"),
    **FOLDER,
)
@option(
    "--baseline",
    "random, svm, svm-hardened, transformer or transformer-no-hashtags. Repeat it.  [default: all five]",
    multiple=True,
    metavar="NAME",
)
@option(
    "--base",
    "The transformer to fine-tune: a hub name or a folder.",
    default="distilbert/distilbert-base-uncased",
)
@option("--epochs", "Passes over its training posts.", default=3)
@option("--train-posts", "Fine-tune it on only this many posts.", type=int)
@options.hatecheck()
def command(
    out: Path, baseline: tuple[str, ...], base: str, epochs: int, train_posts: int | None, **given: Any
) -> None:
    """Train baseline models, and compare them on the challenges."""
    from aaa.abuse.corpus import read_corpus
    from aaa.abuse.experiment import BASELINES, Experiment
    from aaa.cli.scores import show_comparison
    from aaa.files.labelled import Layout
    from aaa.models.finetuning import Recipe

    given = options.for_library(given)
    train, test, hatecheck = map(given.pop, ("train", "test", "hatecheck"))
    splitting = {key: given.pop(key) for key in ("train_labels", "test_labels", "test_size", "seed")}
    recipe = Recipe(base=base, epochs=epochs, posts=train_posts, seed=splitting["seed"])
    training, testing, notes = read_corpus(train, test, Layout(**given), **splitting)
    note(*notes)
    names = split_names(baseline) or BASELINES
    with bars() as progress:
        comparison, specs, challenges = Experiment(training, testing, out, recipe, progress).run(
            names, hatecheck
        )
    warn(challenges.warnings)
    show_comparison(comparison)
    show("\nTo use a baseline in another command:")
    for name, spec in specs.items():
        show(f"  {name:25}--model {spec}")
    wrote(out)
