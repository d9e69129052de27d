"""Token counts for the cue-word models. Each distinct word is cleaned once."""

import html
import re
import string
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count, islice
from typing import Any

from aaa.text.emoji import EMOJI, bare, is_emoji
from aaa.text.graphemes import pattern
from aaa.text.spans import HAN, LINK

# Cleaning deletes "_", so no word of the user's can equal one of these.
PLACEHOLDERS = frozenset({"_url_", "_user_", "_number_"})
# Marks the end of a text. No post holds it, since reading turns it into a space.
END = "\0"

_TEXTS_AT_ONCE = 200
_LINK = re.compile(LINK)
_MENTION = re.compile(r"@\w+")
_DIGITS = re.compile(r"\d+")
_RUN = re.compile(r"(.)\1{3,}")
# The typographic apostrophe goes too, so that a word is the same with either kind.
_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation.replace('@', '').replace('#', ''))}’]+")


def emoji_of(words: Sequence[str], by_word: Any) -> tuple[list[str], Any]:
    """The emoji in these counted words, and a sparse post-by-emoji matrix with 1 where a post has one.

    An emoji that is written as an HTML entity is not one to the model either, so it does not count.
    """
    places = [place for place, word in enumerate(words) if not word.isascii()]
    if not places:
        return [], by_word[:, :0]
    emoji, by_emoji = count_matrix((words[place] for place in places), pattern(f"{EMOJI}|{END}").findall)
    return emoji, (by_word[:, places] @ by_emoji).sign()


def tokens_of(words: Sequence[str], by_word: Any) -> tuple[list[str], Any, Any]:
    """The tokens in these counted words, and post-by-token counts: of all, and of those outside hashtags."""
    text = _clean(words)
    # \w leaves out combining marks, which would cut up the words of Hindi, Thai and many others.
    marks = "".join(c for c in set(text) if unicodedata.category(c) in ("Mn", "Mc") and c != "\ufe0f")
    token = re.compile(rf"#?(?:\w[\w{marks}]+|[{HAN}])|{END}")
    spellings, by_spelling = count_matrix(text.split("\n"), token.findall)
    tokens, by_token = count_matrix(spellings, lambda text: text.replace("#", "").split())
    plain = by_token.copy()
    plain.data *= [spelling[0] != "#" for spelling in spellings] or 1
    return tokens, by_word @ (by_spelling @ by_token), by_word @ (by_spelling @ plain)


def normal_form(word: str) -> str:
    """A word from a user's list, as it would be among the tokens."""
    plain = _PUNCTUATION.sub("", unicodedata.normalize("NFC", word).lower()).strip().lstrip("#")
    return bare(plain) if is_emoji(plain) else plain


def _clean(words: Sequence[str]) -> str:
    """The cleaned words, one a line."""
    # Scraped text is often escaped twice. An entity may stand for a line break.
    text = "\n".join([html.unescape(html.unescape(w)).replace("\n", " ") if "&" in w else w for w in words])
    # Control characters stand in for the placeholders while punctuation is deleted.
    text = unicodedata.normalize("NFC", re.sub("[\1\2]", " ", text)).lower()
    text = _PUNCTUATION.sub("", _MENTION.sub("\2", _LINK.sub("\1", text)))
    text = _RUN.sub(r"\1\1\1", _DIGITS.sub(" _number_ ", text))
    return text.replace("\1", " _url_ ").replace("\2", " _user_ ")


def count_matrix(texts: Iterable[str], split: Callable[[str], list[str]]) -> tuple[list[str], Any]:
    """The distinct items in order of appearance, and sparse text-by-item counts.

    Texts are split many at a time, which is twice as quick. So `split` must give END as an item too.
    """
    import numpy as np
    from scipy.sparse import csr_matrix

    ids: dict[str, int] = defaultdict(count().__next__, {END: -1})
    parts, rest = [np.empty(0, np.int32)], iter(texts)
    while batch := list(islice(rest, _TEXTS_AT_ONCE)):
        items = split(f" {END} ".join([*batch, ""]))
        parts.append(np.fromiter(map(ids.__getitem__, items), np.int32, len(items)))
    columns = np.concatenate(parts)
    ends = np.flatnonzero(columns < 0)
    starts = np.append(0, ends - np.arange(len(ends)))
    ones = np.ones(starts[-1], dtype=np.int32)
    return list(ids)[1:], csr_matrix((ones, columns[columns >= 0], starts), shape=(len(ends), len(ids) - 1))
