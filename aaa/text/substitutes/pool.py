"""The substitutes that fit a word's place in its sentence, and keep its meaning's direction."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from aaa.text.document import ENGLISH, Token, Word, like
from aaa.text.english import NEGATIONS, is_bound
from aaa.text.languages import Language
from aaa.text.substitutes import wordnet
from aaa.text.substitutes.sources import Source

PARTS = {"NOUN": "n", "VERB": "v", "ADJ": "a", "ADV": "r"}
_BASE_FORMS = ("NN", "VB", "VBP", "JJ", "RB")


class Pool:
    def __init__(self, source: Source, language: Language = ENGLISH) -> None:
        self.source, self._language = source, language
        self._loose = lru_cache(maxsize=1 << 14)(self._any_reading)
        self._fitting = lru_cache(maxsize=1 << 14)(self._inflected)

    def substitutes(
        self,
        text: str,
        word: Word,
        token: Token | None,
        *,
        constrained: bool,
        sense: Sequence[str] | None = None,
    ) -> Sequence[str]:
        """The words that may replace this one in the text.

        `token` is the tagger's for exactly this word, if any. `sense` has the only lemmas to use.
        """
        if self.source.spellings:
            return self.source.lookup(word.text, None)
        lower = word.text.lower()
        if not constrained:
            found = self._loose(lower)
        elif token is None or token.pos not in PARTS or token.name or is_bound(text, *word[1:], token.pos):
            return ()
        else:
            fitting = self._fitting(
                lower, token.lemma.lower(), token.pos, token.tag, sense if sense is None else tuple(sense)
            )
            # An article is no part of the edit, so the new word has to suit it.
            before = text[max(0, word.start - 9) : word.start]
            found = [other for other in fitting if self._language.follows(before, other)]
        return found if lower == word.text else [like(word.text, other) for other in found]

    def _any_reading(self, word: str) -> list[str]:
        found = self.source.lookup(word, None)
        if self.source.vetted and word not in NEGATIONS:
            return [other for other in found if other != word and other not in NEGATIONS]
        return self._same_direction(word, found)

    def _inflected(self, word: str, lemma: str, pos: str, tag: str, sense: Sequence[str] | None) -> list[str]:
        from lemminflect import getInflection

        part, lookup = PARTS[pos], self.source.lookup
        if self.source.tagged:
            lemmas = list(lookup(lemma, part) if sense is None else sense)
        else:
            lemmas = [
                base for other in (*lookup(word, None), *lookup(lemma, None)) for base in _lemma(other, part)
            ]
        forms: list[str] = []
        for other in self._same_direction(lemma, lemmas):
            # A form that is in no dictionary, such as "beautifuler", is left out.
            forms += [other] if tag in _BASE_FORMS else getInflection(other, tag, inflect_oov=False)[:1]
        return self._same_direction(word, forms)

    def _same_direction(self, word: str, others: Iterable[str]) -> list[str]:
        return [
            other
            for other in dict.fromkeys(others)
            if other != word and other.isprintable() and not self._language.reverses(word, other)
        ]


def _lemma(word: str, part: str) -> list[str]:
    """The word's lemma as this part of speech, if it can be one."""
    readings = wordnet.lemmas(word)
    # A user's phrase or slang that WordNet has never heard of is taken on trust.
    if not readings:
        return [word]
    own = [lemma for pos, lemma in readings if pos == part]
    return own[-1:] if part == "v" else own[:1]
