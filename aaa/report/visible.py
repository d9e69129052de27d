"""Keeping the user's text from acting on a terminal or a page."""

import re

# Control characters, those that hide or reorder text, and bytes of a file name that were not text.
_ACTIVE = re.compile("[\0-\t\v-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    """Like `visible`, where a line break would pass for the end of a row."""
    return visible(text).replace("\n", "\\n")
