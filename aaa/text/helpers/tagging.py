"""Tags and parses from spaCy's English pipeline."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from aaa.engine.lockstep import Service
from aaa.errors import AaaError
from aaa.text.document import Node, Token
from aaa.text.substitutes import wordnet

PIPELINE = "en_core_web_sm"

_SHOUTED = re.compile(r"\b[A-Z]{3,}\b")
# The other entity types are dates and quantities, whose words have ordinary synonyms.
_NAMES = frozenset(
    {"PERSON", "NORP", "FAC", "ORG", "GPE", "LOC", "PRODUCT", "EVENT", "WORK_OF_ART", "LAW", "LANGUAGE"}
)


def tagger() -> Service:
    _pipeline()
    import lemminflect

    lemminflect.getInflection("load", "VBD")  # it reads its tables on first use
    return tag


def parser() -> Service:
    _pipeline()
    return parse


def tag(texts: list[str]) -> list[list[Token]]:
    return [
        [Token(*_basics(at, t), t.ent_type_ in _NAMES and t.text != t.lower_) for at, t in doc]
        for doc in _read(texts, disable=["parser"])
    ]


def parse(texts: list[str]) -> list[list[Node]]:
    return [[Node(*_basics(at, t), t.dep_, t.head.i, t.ent_type_) for at, t in doc] for doc in _read(texts)]


def _basics(start: int, token: Any) -> tuple[int, int, str, str, str]:
    return start, start + len(token), token.pos_, token.tag_, token.lemma_


def _read(texts: list[str], **options: Any) -> Iterator[Iterator[tuple[int, Any]]]:
    """Each text's tokens, with their starts. spaCy makes a token of extra space, which misleads it."""
    texts = [_SHOUTED.sub(_lowered, text) for text in texts]
    return map(_placed, texts, _pipeline().pipe((" ".join(text.split()) for text in texts), **options))


def _placed(text: str, doc: Any) -> Iterator[tuple[int, Any]]:
    end = 0
    for token in doc:
        start = text.index(token.text, end)
        end = start + len(token)
        yield start, token


def _lowered(match: re.Match[str]) -> str:
    """A shouted word in lower case, or the tagger would take it for a name.

    A word that can only be a noun stays as it is, since it may well be a name.
    """
    word = match[0].lower()
    return word if any(pos != "n" for pos, _ in wordnet.lemmas(word)) else match[0]


@cache
def _pipeline() -> Any:
    import spacy

    try:
        return spacy.load(PIPELINE)
    except OSError:
        raise AaaError(
            f"This needs spaCy's English pipeline. Run `python -m spacy download {PIPELINE}`. "
            "Word attacks can do without it, with --no-constraints."
        ) from None
