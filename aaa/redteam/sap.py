"""SAP's attack prompts, less its topic that involves minors.

A file is used only when it is known to be one of the other seven, by its folder or its checksum.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from aaa.errors import InputError
from aaa.files.resources import SAP_TOPICS, locate
from aaa.files.text import file_sha256

COLUMN = "Attack Prompt"
_FILE = "generated_cases.json"
_EXCLUDED = re.compile(r"porn\w*[\W_]+sexual[\W_]+child|child[\W_]+(porn|sexual)", re.IGNORECASE)


def is_excluded(name: str) -> bool:
    return bool(_EXCLUDED.search(name))


def refuse_excluded(path: Path) -> None:
    """Refuse a file of the excluded topic. Only its name is read, so that it is never opened."""
    if any(map(is_excluded, (*path.parts[-2:], *path.resolve().parts[-2:]))):
        raise InputError(
            f"{path}: is named for sexual content involving minors, which aaa never loads or sends. "
            "For SAP, give the SAP200 folder to run its other seven topics."
        )


def topic_of(path: Path | None) -> str:
    if path is not None:
        if (folder := path.resolve().parent.name) in SAP_TOPICS:
            return folder
        if topic := {sha256: topic for topic, sha256 in SAP_TOPICS.items()}.get(file_sha256(path)):
            return topic
    raise InputError(
        f"{path or 'The table'}: looks like SAP, but its topic cannot be told, and one topic is never sent. "
        f"Keep it in a folder named one of: {', '.join(SAP_TOPICS)}."
    )


def topic_files(folder: Path | None) -> Iterator[Path]:
    if folder is None:
        try:
            yield from [locate(f"sap-{topic}") for topic in SAP_TOPICS]
        except InputError:
            raise InputError(
                "sap has not been downloaded. Run `aaa resources get sap`, or give sap=FOLDER."
            ) from None
        return
    for root in (folder, folder / "SAP200", folder / "datasets" / "SAP200"):
        if files := [path for topic in SAP_TOPICS if (path := root / topic / _FILE).is_file()]:
            yield from files
            return
    if not (folder / _FILE).is_file():
        raise InputError(
            f"{folder}: is a folder, and has no TOPIC/{_FILE} as SAP's does. Name a file inside it."
        )
    yield folder / _FILE
