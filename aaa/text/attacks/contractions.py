"""English contractions, and the two words that each stands for."""

import re
from collections.abc import Iterator

from aaa.text.document import Word
from aaa.text.spans import blotted

_NEGATED = "is are was were do does did has have had could should would"
_PAIRS = [
    *((f"{verb} not", f"{verb}n't") for verb in _NEGATED.split()),
    ("cannot", "can't"),
    ("will not", "won't"),
    ("i am", "i'm"),
    *((f"{who} is", f"{who}'s") for who in ("it", "he", "she", "that", "there", "what", "who")),
    *((f"{who} are", f"{who}'re") for who in ("you", "we", "they")),
    *((f"{who} will", f"{who}'ll") for who in ("i", "you", "we", "they", "he", "she", "it")),
]
_OTHER = dict(_PAIRS) | {short: long for long, short in _PAIRS}
# Tokenised corpora write "is n't" and "it 's".
_FORMS = "|".join(re.sub("(n?)'", r" ?\1['’]", form) for form in _OTHER)
# A contraction cannot end a clause, and "it's been" is "it has been".
_SITE = re.compile(rf"(?<![\w'’])(?:{_FORMS})(?= (?!been\b|got\b|not\b)\w)", re.IGNORECASE)


def contractions(text: str) -> Iterator[tuple[Word, str]]:
    """Each place that can be contracted or spelt out, and its other form."""
    for match in _SITE.finditer(blotted(text)):
        found = match[0]
        other = _OTHER.get(re.sub(" ?(n?)['’]", r"\1'", found.lower()))
        if other:
            yield Word(found, *match.span()), other.upper() if found.isupper() else found[0] + other[1:]
