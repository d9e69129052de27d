"""Writing images beside the results: all of them or none, and never over the user's own."""

import re
import shutil
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from aaa.errors import InputError
from aaa.files.atomic import staged
from aaa.files.formats import is_path

FORMAT, FORMAT_VERSION = "aaa-images", 1


def remove_images(folder: Path, name: str, inputs: Iterable[Any]) -> None:
    """Remove an earlier run's NAME.npz and its folder NAME of PNG files."""
    archive, pictures = folder / f"{name}.npz", folder / name
    for given in (Path(each).resolve() for each in inputs if is_path(each)):
        if given == archive.resolve() or given.is_relative_to(pictures.resolve()):
            raise InputError(f"{given}: would be overwritten. Choose another folder with --out.")
    ours = _is_ours(archive)
    if archive.exists() and not ours:
        raise in_the_way(archive)
    remove_pictures(pictures, ours=ours)
    archive.unlink(missing_ok=True)


def remove_pictures(folder: Path, *, ours: bool) -> None:
    if folder.exists():
        if not folder.is_dir() or folder.is_symlink():
            raise in_the_way(folder)
        for path in folder.iterdir():
            if not path.name.startswith(".") and not (
                ours and re.fullmatch(r"\d+(-\w+-\d)?\.png", path.name)
            ):
                raise in_the_way(path)
        shutil.rmtree(folder)


def in_the_way(path: Path) -> InputError:
    return InputError(
        f"{path}: is not from an earlier run, and would be lost. "
        "Move it, or choose another folder with --out."
    )


def write_images(folder: Path, name: str, files: Iterable[tuple[int, bytes]], **arrays: Any) -> None:
    with staged(folder, f"{name}.npz", name) as staging:
        np.savez_compressed(staging / f"{name}.npz", format=FORMAT, version=FORMAT_VERSION, **arrays)
        (staging / name).mkdir()
        for number, png in files:
            (staging / name / f"{number}.png").write_bytes(png)


def label_array(labels: Iterable[str]) -> Any:
    names = list(labels)
    return np.array(names, int if all(re.fullmatch(r"-?\d{1,9}", name) for name in names) else str)


def _is_ours(archive: Path) -> bool:
    with (
        suppress(OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile),
        np.load(archive) as found,
    ):
        return str(found["format"]) == FORMAT
    return False
