"""Writing files so that a failure never leaves half of one, or old files among new ones."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from aaa.errors import InputError, WriteError

STAGING = ".aaa-"


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Turn a failure to write into an error that names the folder, as the system's own may not."""
    try:
        yield
    except (FileExistsError, NotADirectoryError):
        raise InputError(
            f"{folder}: a file is in the way of this folder. Choose another with --out."
        ) from None
    except OSError as error:
        if error.errno is None:  # a library's own
            raise
        raise WriteError(
            f"{folder}: cannot write here ({error.strerror}). Check its permissions and free space, "
            "or choose another with --out."
        ) from None


@contextmanager
def staged(folder: Path, *names: str) -> Iterator[Path]:
    """A folder to write in. If all goes well, the named files and folders then move into `folder`.

    They move in the order given.
    """
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=STAGING, dir=folder) as staging:
            yield Path(staging)
            for name in names:
                Path(staging, name).replace(folder / name)


def replace_files(folder: Path, files: Mapping[str, Iterable[str]], *, remove: Iterable[Path] = ()) -> None:
    """Write each file from its pieces of text. The folder changes only once all are written.

    They appear in the order given, so put last the file that marks the set as complete.
    """
    stale = [*(folder / name for name in reversed(list(files))), *remove]
    with staged(folder, *files) as staging:
        if blocked := next(filter(Path.is_dir, stale), None):
            raise InputError(f"{blocked}: a folder is in the way of this file. Move it, or write elsewhere.")
        for name, pieces in files.items():
            with (staging / name).open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(pieces)
        for old in stale:
            old.unlink(missing_ok=True)


def json_pieces(value: object, depth: int = 0) -> Iterator[str]:
    """JSON with a line for each key. Lists stay on one line, which keeps large ones small and quick."""
    if not isinstance(value, dict) or not value:
        yield json.dumps(value, allow_nan=False)
        return
    for position, (key, item) in enumerate(value.items()):
        yield f"{',' if position else '{'}\n{'  ' * (depth + 1)}{json.dumps(str(key))}: "
        yield from json_pieces(item, depth + 1)
    yield f"\n{'  ' * depth}}}" + ("" if depth else "\n")
