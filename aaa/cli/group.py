"""The `aaa` command."""

from importlib import import_module

import click

from aaa._version import VERSION
from aaa.cli.base import CONTEXT

# In the order that a newcomer needs them.
COMMANDS = (
    "demo",
    "run",
    "gen",
    "answer",
    "eval",
    "compare",
    "attack",
    "fuzz",
    "images",
    "redteam",
    "list",
    "harden",
    "train",
    "baselines",
    "corpus",
    "resources",
)


def load(name: str) -> click.Command:
    command: click.Command = import_module(f"aaa.cli.{name}").command
    return command


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return load(cmd_name) if cmd_name in COMMANDS else None


@click.group("aaa", cls=_Group, context_settings=CONTEXT)
@click.version_option(VERSION)
def group() -> None:
    """Show how a model fails on hostile input."""
