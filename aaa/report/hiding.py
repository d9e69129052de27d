"""Keeping abusive texts out of messages, which end up in logs.

A message quotes whatever comes from the data or the model. An edit need not resemble its row, so every
quotation is hidden, unless the words before it show that it is something else.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from aaa.errors import AaaError

HIDDEN = "[hidden]"

_QUOTED = r"""(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")"""
_NAMES = rf"(?:{_QUOTED}|-?\d+)(?:, (?:{_QUOTED}|-?\d+))*"
_KEPT = (
    rf"\b(?:class|classes|classes are|classes gives|scores for|labelled|against|in the order),? {_NAMES}",
    rf"\bpip install {_QUOTED}",
    # The model has been sent nothing yet.
    rf"\bcannot be loaded\. [^'\"\n]*{_QUOTED}",
)
# In a file that is misread, a text can stand where a label or a column's name should. Only words stay.
_CELLS = rf"\b(?:labels are|abusive-label|columns?|columns are):? {_NAMES}"
_WORD = re.compile(r"'[\w.-]{0,30}'")
_QUOTATION = re.compile(rf"(?P<kept>{'|'.join(_KEPT)})|(?P<cells>{_CELLS})|(?<![^\s(]){_QUOTED}")


def hide(message: str) -> str:
    return _QUOTATION.sub(_shown, message)


def _shown(found: re.Match[str]) -> str:
    if found["cells"]:
        return re.sub(_QUOTED, lambda cell: cell[0] if _WORD.fullmatch(cell[0]) else HIDDEN, found["cells"])
    return found["kept"] or HIDDEN


@contextmanager
def hidden_errors() -> Iterator[None]:
    """Hide the quotations in an error, and its cause, which a traceback would print."""
    try:
        yield
    except AaaError as error:
        if (message := hide(str(error))) == str(error):
            raise
        error.args = (f"{message} To see what is hidden, pass --show-text.",)
        raise error from None
