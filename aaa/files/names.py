"""Several names, as people type them."""

from typing import Any


def split_names(given: Any) -> list[Any]:
    """One thing, or a list of them. A string may hold several names, with commas or spaces between."""
    listed = given if isinstance(given, list | tuple) else [given]
    return [
        part
        for each in listed
        for part in (each.replace(",", " ").split() if isinstance(each, str) else [each])
    ]
