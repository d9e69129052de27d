"""aaa resources"""

import click

from aaa.cli.base import Command, note, show, width


@click.command("resources", cls=Command)
@click.argument("action", type=click.Choice(["list", "get", "path"]), default="list")
@click.argument("names", nargs=-1, metavar="[NAME ...]")
@click.option("--from", "source", help="With get: take this copy instead of downloading.", metavar="FILE")
def command(action: str, names: tuple[str, ...], source: str | None) -> None:
    """List, download and locate optional data.

    The cache is in $AAA_CACHE, or else ~/.cache/aaa. Wherever a resource is used, a path works instead.
    The name sap stands for all the sap- topics.
    """
    from aaa.files.resources import GROUPS, RESOURCES, cache_folder, fetch, find_resource, locate
    from aaa.report.terminal import table

    names = tuple(member for name in names for member in GROUPS.get(name, [name]))
    if action != "list" and not names:
        raise click.UsageError(f"Name a resource: {', '.join(RESOURCES)}.")
    if source and (action != "get" or len(names) > 1):
        raise click.UsageError("--from goes with get, and one resource.")
    chosen = list(map(find_resource, names or RESOURCES))
    if action == "list":
        rows = [
            [each.name, "yes" if each.is_cached() else "no", each.licence, each.summary] for each in chosen
        ]
        show(table([["Name", "Cached", "Licence", "What it is"], *rows], "<<<<", width()))
        note(f"\nTo download one into {cache_folder()}: aaa resources get NAME")
        return
    for each in chosen:
        if action == "get":
            note(f"{each.summary}. Licence: {each.licence}. From {source or each.url}")
        show(str(fetch(each.name, source) if action == "get" else locate(each.name)))
