"""Successful attacks as rows to train on."""

from pathlib import Path

from aaa.errors import InputError
from aaa.files.atomic import replace_files
from aaa.files.posts import BREAK
from aaa.text.results import AttackResults

_FORMATS = (".tsv", ".csv", ".jsonl")


def check_export(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"--export {path}: give a name that ends in {', '.join(_FORMATS)}.")
    # Not even with --force: the likeliest file of that name is the training set itself.
    if path.exists():
        raise InputError(f"--export {path}: exists. Delete it, or choose another name.")


def write_training_rows(path: Path, results: AttackResults) -> int:
    """Write the successes for training, with a header if the data had one, and return their number."""
    table, suffix, header = results.training_rows, path.suffix.lower(), any(results.column_names.values())
    if suffix == ".tsv":
        rows = list(table.itertuples(index=False))
        if header:
            rows.insert(0, table.columns)
        text = "".join("\t".join(BREAK.sub(" ", cell) for cell in row) + "\n" for row in rows)
    elif suffix == ".csv":
        text = table.to_csv(index=False, header=header, lineterminator="\n")
    else:
        text = table.to_json(orient="records", lines=True, force_ascii=False)
    check_export(path)
    replace_files(path.parent, {path.name: [text]})
    return len(table)
