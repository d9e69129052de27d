"""Writing images beside the results: all of them or none, and never over the user's own."""

import re
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from aaa.files.atomic import staged
from aaa.report.saving import in_the_way

FORMAT, FORMAT_VERSION = "aaa-images", 1


def check_images(folder: Path, name: str) -> None:
    """Refuse a NAME.npz, or a folder NAME of PNG files, that no run of ours wrote."""
    archive = folder / f"{name}.npz"
    ours = _is_ours(archive)
    if archive.exists() and not ours:
        raise in_the_way(archive)
    check_pictures(folder / name, ours=ours)


def check_pictures(folder: Path, *, ours: bool) -> None:
    if folder.exists():
        if not folder.is_dir() or folder.is_symlink():
            raise in_the_way(folder)
        for path in folder.iterdir():
            is_picture = ours and re.fullmatch(r"\d+(-\w+-\d)?\.png", path.name)
            if not (is_picture or path.name.startswith(".")):
                raise in_the_way(path)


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
