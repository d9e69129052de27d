"""Letters as a reader counts them: a vowel sign, an accent or a skin tone stays with what it is on."""

from functools import cache
from typing import Any


@cache
def pattern(source: str) -> Any:
    """A pattern that may name Unicode's properties. The library loads on first use, as `eval` needs none."""
    import regex

    return regex.compile(source, regex.VERSION1)


def graphemes(text: str) -> list[str]:
    return list(text) if text.isascii() else pattern(r"\X").findall(text)


def is_letters(text: str) -> bool:
    """Like `str.isalpha`, but a letter may carry marks."""
    return text.isalpha() or (not text.isascii() and bool(pattern(r"\p{L}[\p{L}\p{M}]*").fullmatch(text)))
