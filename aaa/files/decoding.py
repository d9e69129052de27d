"""One message for a file that a library cannot decode, whatever the library raises."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from aaa.errors import AaaError, InputError, excerpt
from aaa.files import limits
from aaa.files.text import read_text


@contextmanager
def decoding(path: Path, problem: str, advice: str) -> Iterator[None]:
    """Turn a library's error on a damaged file into an InputError.

    zipfile, NumPy, openpyxl, Arrow and Pillow meet damage with errors of any class.
    """
    try:
        yield
    except (AaaError, ImportError, MemoryError):
        raise
    except Exception as error:
        # Pillow names the file again, as the repr of an object.
        cause = getattr(error, "strerror", None) or str(error).partition(" <_io")[0]
        raise InputError(f"{path}: {problem} ({cause.strip()[:200]}). {advice}") from None


def parse_json(text: str | bytes) -> Any:
    """JSON as aaa writes it, so without NaN. Every fault is a ValueError."""
    try:
        return json.loads(text, parse_constant=_refuse)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def read_json(path: Path, problem: str, advice: str, limit: int = limits.MAX_DATA_BYTES) -> Any:
    text = read_text(path, limit=limit)
    try:
        return parse_json(text)
    except json.JSONDecodeError as error:
        found = excerpt(rest, 20) if (rest := text[error.pos : error.pos + 21]) else "the end"
        raise InputError(
            f"{path}, line {error.lineno}: {problem} ({error.msg.removesuffix(' at')} at {found}). {advice}"
        ) from None
    except ValueError as error:
        # Python's advice on long numbers, after the colon, is for programmers.
        raise InputError(f"{path}: {problem} ({str(error).partition(':')[0]}). {advice}") from None


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a number")
