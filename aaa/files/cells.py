"""What a cell means, however a program or a person spelt it."""

import math
import re
import unicodedata
from functools import lru_cache

_TRUTH = {"true": 1.0, "false": 0.0}
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.ASCII)
MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "<na>", "null"})
# What a failed formula leaves. As a label it would otherwise be a class of its own, or not abusive.
NO_LABEL = MISSING | frozenset(
    "inf -inf #div/0! #value! #ref! #name? #num! #null! #spill! #calc! #error!".split()  # noqa: SIM905
)


class Nested(str):
    """A list or object in a cell. It may stand in a spare column, but is no post."""

    value: object


def to_number(cell: str) -> float | None:
    """The finite value of `1`, `1.0`, `0,5`, `"1"` or `True`; None for anything else."""
    return _parse(cell) if len(cell) < 50 else None


@lru_cache(maxsize=1024)
def _parse(cell: str) -> float | None:
    plain = unicodedata.normalize("NFKC", cell).strip().strip('"').lower().replace("\u2212", "-")
    if not _NUMBER.fullmatch(plain):
        return _TRUTH.get(plain)
    value = float(plain.replace(",", "."))
    return value if math.isfinite(value) else None


def name_key(name: str) -> str:
    """A column's name, without the case and separators that people vary."""
    return re.sub(r"[\s_\-\"\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold())


def to_cell(value: object) -> str:
    """A value from a typed format, as the text that a TSV would hold."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, list | tuple | dict) or getattr(value, "ndim", 0) > 0:
        cell = Nested(value)
        cell.value = value
        return cell
    return str(value)
