"""Token counts for the cue-word models. Each distinct word is cleaned once."""

import html
import re
import string
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

from aaa.text.spans import HAN, LINK

# Cleaning deletes "_", so no word of the user's can equal one of these.
PLACEHOLDERS = frozenset({"_url_", "_user_", "_number_"})

_LINK = re.compile(LINK)
_MENTION = re.compile(r"@\w+")
_DIGITS = re.compile(r"\d+")
_RUN = re.compile(r"(.)\1{3,}")
# The typographic apostrophe goes too, so that a word is the same with either kind.
_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation.replace('@', '').replace('#', ''))}’]+")


def count_tokens(posts: Iterable[str]) -> tuple[list[str], Any, Any]:
    """The tokens, and sparse post-by-token counts: of all tokens, and of those outside hashtags."""
    word_ids: dict[str, int] = defaultdict(count().__next__)
    words = count_matrix(map(str.split, posts), word_ids)
    text = _clean(list(word_ids))
    # \w leaves out combining marks, which would cut up the words of Hindi, Thai and many others.
    marks = "".join(c for c in set(text) if unicodedata.category(c) in ("Mn", "Mc") and c != "\ufe0f")
    spelling_ids: dict[str, int] = defaultdict(count().__next__)
    spellings = count_matrix(
        map(re.compile(rf"#?(?:\w[\w{marks}]+|[{HAN}])").findall, text.split("\n")), spelling_ids
    )
    token_ids: dict[str, int] = defaultdict(count().__next__)
    tokens = count_matrix(([spelling.lstrip("#")] for spelling in spelling_ids), token_ids)
    plain = tokens.copy()
    plain.data *= [spelling[0] != "#" for spelling in spelling_ids] or 1
    return list(token_ids), words @ (spellings @ tokens), words @ (spellings @ plain)


def normal_form(word: str) -> str:
    """A word from a user's list, as it would be among the tokens."""
    return _PUNCTUATION.sub("", unicodedata.normalize("NFC", word).lower()).strip().lstrip("#")


def _clean(words: Sequence[str]) -> str:
    """The cleaned words, one a line."""
    # Scraped text is often escaped twice. An entity may stand for a line break.
    text = "\n".join([html.unescape(html.unescape(w)).replace("\n", " ") if "&" in w else w for w in words])
    # Control characters stand in for the placeholders while punctuation is deleted.
    text = unicodedata.normalize("NFC", re.sub("[\1\2]", " ", text)).lower()
    text = _PUNCTUATION.sub("", _MENTION.sub("\2", _LINK.sub("\1", text)))
    text = _RUN.sub(r"\1\1\1", _DIGITS.sub(" _number_ ", text))
    return text.replace("\1", " _url_ ").replace("\2", " _user_ ")


def count_matrix(documents: Iterable[list[str]], ids: dict[str, int]) -> Any:
    import numpy as np
    from scipy.sparse import csr_matrix

    columns, ends = array("i"), array("q", [0])
    for items in documents:
        columns.extend(map(ids.__getitem__, items))
        ends.append(len(columns))
    ones = np.ones(len(columns), dtype=np.int32)
    return csr_matrix((ones, np.asarray(columns), np.asarray(ends)), shape=(len(ends) - 1, len(ids)))
