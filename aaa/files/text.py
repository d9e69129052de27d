"""Turning a file into text."""

import errno
import hashlib
import os
from pathlib import Path

from aaa.errors import InputError
from aaa.files import limits

PathLike = str | os.PathLike[str]

_ENCODING_ADVICE = (
    "Save it as UTF-8, or for a data or answer file name its encoding with --encoding "
    "(Windows programs write cp1252, or utf-16 for 'Unicode text')."
)


def exists(path: Path) -> bool:
    """Whether the path exists. A text given in place of its file can be too long for a name."""
    try:
        return path.exists()
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:
            raise
        return False


def from_home(name: PathLike) -> Path:
    """The path with ~ expanded. Path.expanduser would raise for a name that merely starts with one."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def check_file(path: Path, limit: int) -> None:
    if not exists(path):
        raise InputError(f"{path}: no such file. Check the name and the folder.")
    if path.is_dir():
        raise InputError(f"{path}: is a folder. Name a file inside it.")
    if not os.access(path, os.R_OK):
        raise InputError(f"{path}: you have no permission to read it. Change its permissions.")
    limits.check_bytes(path, path.stat().st_size, limit)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_text(path: Path, encoding: str = "utf-8", limit: int = limits.MAX_DATA_BYTES) -> str:
    """The file's text, without a byte-order mark and with every line ending as LF."""
    check_file(path, limit)
    try:
        text = path.read_text(encoding=encoding)
    except LookupError:
        raise InputError(f"--encoding {encoding}: no such encoding. Try utf-8, cp1252 or utf-16.") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        found = error.object[error.start : error.end].hex(" ")
        raise InputError(
            f"{path}, line {line}: byte {found} is not {encoding} text. {_ENCODING_ADVICE}"
        ) from None
    except UnicodeError as error:
        raise InputError(f"{path}: is not {encoding} text ({error}). {_ENCODING_ADVICE}") from None
    if text.count("\0", 0, 100) > 5:
        raise InputError(
            f"{path}, line 1: is full of NUL bytes, so it is not {encoding} text. {_ENCODING_ADVICE}"
        )
    return text.removeprefix("\ufeff")


def split_lines(source: object, text: str) -> list[str]:
    """Split at LF only: str.splitlines would also split a post at characters such as U+2028."""
    limits.check_shape(source, rows=text.count("\n") - limits.SPARE_LINES)
    return text.removesuffix("\n").split("\n") if text else []


def numbered_lines(path: Path, encoding: str = "utf-8") -> list[tuple[int, str]]:
    """The lines that are not blank, each with its number."""
    lines = split_lines(path, read_text(path, encoding))
    return [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
