"""Stretches of a text: those that an attack leaves alone, and those that a helper model reads."""

import re
from collections.abc import Callable, Sequence

from rapidfuzz.distance import Postfix, Prefix

HAN = "\u3400-\u4dbf\u4e00-\u9fff"
LINK = r"(?i:https?://|www\.)\S+"
ENTITY = r"&#?\w{1,10};"
_ADDRESS = r"(?<![\w.+-])[\w.+-]++@\w+\.[\w.-]+"
_MARKED = rf"@\w+|{ENTITY}|\[[A-Z]+\]|</?[a-zA-Z]+>"
# Links, e-mail addresses, mentions, entities, and tokens such as [MASK] that a model reads as one.
PROTECTED = f"{LINK}|{_ADDRESS}|{_MARKED}"
# Characters that a helper model reads at once.
PASSAGE = 300

_PROTECTED = re.compile(f"({PROTECTED})")
# Looking for an address in every word takes most of the time, and few texts can hold one.
_MAY_HOLD_ADDRESS = re.compile(r"@(?<=[\w.+-]@)\w+\.")
_WITHOUT_ADDRESS = re.compile(f"(?=[hHwW@&\\[<])({LINK}|{_MARKED})")
_LAST, _STOP, _SPACE = r"(?<=\S)(?=\s*\Z)", r"(?:(?<=[.!?])(?=\s)|(?<=[。！？]))", r"(?<=\S)(?=\s)"
_PASSAGE = "|".join(rf"\S.{{0,{PASSAGE - 1}}}{end}" for end in (_LAST, _STOP, _SPACE, "(?<=，)", ""))
# What is shorter than this is seldom a sentence, as with "Mr." and "Well ...".
_SENTENCE = rf"\S.{{20,{PASSAGE - 1}}}?{_STOP}|{_PASSAGE}"


def edit_unprotected(text: str, edit: Callable[[str], str]) -> str:
    """Apply `edit` to each stretch between the protected parts."""
    parts = (_PROTECTED if _MAY_HOLD_ADDRESS.search(text) else _WITHOUT_ADDRESS).split(text)
    parts[::2] = map(edit, parts[::2])
    return "".join(parts)


def unprotected(text: str) -> str:
    return _PROTECTED.sub(" ", text)


def protected(text: str) -> list[str]:
    return _PROTECTED.findall(text)


def blotted(text: str) -> str:
    """The text with NUL for each protected character, so that offsets still hold."""
    return _PROTECTED.sub(lambda match: "\0" * len(match[0]), text)


def passages(text: str) -> list[tuple[int, int]]:
    """The text in short stretches, cut between sentences where that is possible, or else between words."""
    return [match.span() for match in re.finditer(_PASSAGE, text, re.DOTALL)]


def sentences(text: str) -> list[tuple[int, int]]:
    """The same, but cut after every sentence."""
    return [match.span() for match in re.finditer(_SENTENCE, text, re.DOTALL)]


def around(text: str, start: int, end: int, width: int) -> tuple[str, str]:
    """Up to `width` characters on each side of a span, without half words where there are spaces."""
    before, after = text[max(0, start - width) : start], text[end : end + width]
    if start > width and " " in before:
        before = before.partition(" ")[2]
    if end + width < len(text) and " " in after:
        after = after.rpartition(" ")[0]
    return before, after


def shared_ends(first: Sequence[str], second: Sequence[str]) -> tuple[int, int]:
    """How many items are the same at the start, and then at the end."""
    start = Prefix.similarity(first, second)
    return start, Postfix.similarity(first[start:], second[start:])


def near_changes(first: str, second: str) -> tuple[str, str]:
    """Both texts, less what they share far from any change. A helper model reads only a text's start."""
    start, end = (max(0, same - PASSAGE) for same in shared_ends(first, second))
    return first[start : len(first) - end], second[start : len(second) - end]
