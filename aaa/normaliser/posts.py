"""Normalising a whole post: its characters, then its words, as far as its language makes that safe."""

import re
from functools import cache, lru_cache

from aaa.errors import InputError, excerpt
from aaa.normaliser.characters import tidy
from aaa.normaliser.dictionary import COMMON, ENGLISH, EVERYDAY, LISTED, Dictionary
from aaa.normaliser.tokens import Readings, readings, spaced_out
from aaa.normaliser.words import LONGEST, Needs

_CODE = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]+)*", re.IGNORECASE)
_MOST_REMEMBERED = 200_000
# One repair can uncover another, or show that the post is English.
_MOST_PASSES = 5
# The share of a post's other words that the dictionary must know, if the post is not foreign.
_KNOWN_SHARE = 0.7

_SPACES = re.compile(r"(\s+)")
_GAP = r"(?: [-./_] |[-./_]? {1,3})"
# A quick look first, since few posts hold anything like it.
_MAY_BE_SPACED = re.compile(rf" [^ ]{_GAP}[^ ](?!\w)")
_LONE = r"[\w@$*](?![\w*]|['’]\w\w|[-./]\w)"
_SPACED = re.compile(rf"(?<![\w'’@$*#&])(?<!\w[-./]|\d;)[\w@$]({_GAP}){_LONE}(?:\1{_LONE})+")
_PLAIN_WORD = re.compile(r"(?<![^\s\"“(¿¡])[^\W\d_]++(?:['’][^\W\d_]++)?(?![\w/]|[.:][\w/])")


def normalise(text: str, language: str = "en") -> str:
    """Undo the disguises in a post, such as "1d10t" and "i d i o t", and leave real language as it is.

    `language` is a code such as "de" or "pt-BR". The default is safe for text in any language.
    """
    return _normaliser(language)(text)


class _Tokens(dict[str, Readings | None]):
    """Each token's readings. Most tokens have been seen before, which is what makes this fast."""

    def __init__(self, dictionary: Dictionary) -> None:
        self.dictionary = dictionary

    def __missing__(self, token: str) -> Readings | None:
        found = readings(token, self.dictionary)
        if len(token) <= LONGEST:
            if len(self) >= _MOST_REMEMBERED:
                self.clear()
            self[token] = found
        return found


class _Normaliser:
    def __init__(self, tokens: _Tokens, most: Needs) -> None:
        """`most` is the most that can be known of a post in this language."""
        self._tokens, self._dictionary, self._most = tokens, tokens.dictionary, most

    def __call__(self, text: str) -> str:
        for _ in range(_MOST_PASSES):
            mended = self._mend(text)
            # Some models fail on a blank text.
            if mended == text or not mended.strip():
                break
            text = mended
        return text

    def _mend(self, text: str) -> str:
        if not (text.isascii() and text.isprintable()):
            text = tidy(text)
        if _MAY_BE_SPACED.search(text):
            text = self._join_letters(text)
        if not any(map(self._tokens.__getitem__, text.split())):
            return text
        parts = _SPACES.split(text)
        found = enumerate(map(self._tokens.__getitem__, parts))
        return self._choose(parts, {at: each for at, each in found if each})

    def _join_letters(self, text: str) -> str:
        parts, found, done = [], {}, 0
        for run in _SPACED.finditer(text):
            if each := spaced_out(run[0], run[1], self._dictionary):
                parts += [text[done : run.start()], run[0]]
                found[len(parts) - 1], done = each, run.end()
        return self._choose([*parts, text[done:]], found)

    def _choose(self, parts: list[str], found: dict[int, Readings]) -> str:
        """Join the parts, with the reading that the post's language allows for those that have readings."""
        known = Needs.NOTHING
        if any(each.anywhere != each[self._most] for each in found.values()):
            for at, each in found.items():
                parts[at] = each.anywhere if each.anywhere == each.english else " "
            known = min(self._most, self._known("".join(parts)))
        for at, each in found.items():
            parts[at] = each[known]
        return "".join(parts)

    def _known(self, text: str) -> Needs:
        """What the words that are not in doubt say of the post's language."""
        words = _PLAIN_WORD.findall(text.lower().replace("’", "'"))
        uses = [self._dictionary.uses.get(word, -1) for word in words]
        if len(uses) - uses.count(-1) < _KNOWN_SHARE * len(words):
            return Needs.NOTHING
        # Short English words are words of other languages too, as "no me" shows.
        is_telling = (
            count >= (COMMON if len(word) > 4 else EVERYDAY) and len(word) > 2
            for word, count in zip(words, uses, strict=True)
        )
        return Needs.ENGLISH if any(is_telling) else Needs.NOT_FOREIGN


@lru_cache(maxsize=256)
def _normaliser(language: str) -> _Normaliser:
    code = _CODE.fullmatch(language)
    if not code:
        raise InputError(f"The language {excerpt(language)} is not a code. Give one such as en, de or pt-BR.")
    main = code[1].lower()
    if main in LISTED:
        return _Normaliser(_tokens(main), Needs.NOT_FOREIGN)
    return _Normaliser(_tokens(ENGLISH), Needs.ENGLISH if main == ENGLISH else Needs.NOTHING)


@cache
def _tokens(language: str) -> _Tokens:
    return _Tokens(Dictionary(language))
