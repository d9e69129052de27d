"""Replacement rules such as `what VERB -> which VERB`: made from one rewrite, and applied to any text.

A side is lower-case tokens with spaces between. A part of speech in capitals matches any such token. What
the two sides share at their ends is context, and stays as it is in the text.
"""

from collections.abc import Iterator, Sequence
from itertools import product

from aaa.text.document import Rule, Token, like
from aaa.text.english import STOP_WORDS
from aaa.text.spans import blotted, shared_ends

MAX_TOKENS = 3

_PARTS = frozenset(
    "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split()  # noqa: SIM905
)


class Tagged:
    def __init__(self, text: str, tokens: Sequence[Sequence[object]]) -> None:
        self.text, hidden = text, blotted(text)
        self.tokens = [token for each in tokens if (token := Token._make(each)).pos != "SPACE"]
        self.words = [hidden[token.start : token.end].lower().replace("’", "'") for token in self.tokens]

    def rules_to(self, other: "Tagged") -> Iterator[Rule]:
        """The rules that would make the other text of this one, with more or less context."""
        start, end = shared_ends(self.words, other.words)
        stop = len(self.words) - end
        old, new = self.words[start:stop], other.words[start : len(other.words) - end]
        if old == new or max(len(old), len(new)) > MAX_TOKENS or not all(map(_is_plain, old + new)):
            return
        lefts, rights = self._contexts(start - 1), self._contexts(stop)
        # Whether "is" can become "'s" depends on the very word before it.
        if any("'" in word for word in old + new) or (old and set(old) <= STOP_WORDS):
            lefts = [[]] if start == 0 else lefts[2:]
        for left, right in product(lefts, rights):
            if (old or (left and right)) and (new or left or right):
                yield Rule(" ".join([*left, *old, *right]), " ".join([*left, *new, *right]))

    def applied(self, rule: Rule) -> Iterator[str]:
        """The text with the rule applied in one place, for each place where it matches."""
        left, right = _side(rule.left), _side(rule.right)
        start, end = shared_ends(left, right)
        for at in range(len(self.words)):
            if cuts := self._matched(left, at):
                yield self._replaced(cuts[start], cuts[len(left) - end], right[start : len(right) - end])

    def _matched(self, parts: Sequence[str], at: int) -> list[int]:
        """The token at which each part starts, and the one after the last; or nothing, if one differs."""
        cuts, words, tokens = [at], self.words, self.tokens
        for part in parts:
            if at == len(words):
                return []
            found, at = part if part == tokens[at].pos else words[at], at + 1
            # People write "don't" and "well-made" as one word, and the tagger as several.
            while len(found) < len(part) and at < len(words) and tokens[at - 1].end == tokens[at].start:
                found, at = found + words[at], at + 1
            if found != part:
                return []
            cuts.append(at)
        return cuts

    def _contexts(self, at: int) -> list[list[str]]:
        usable = 0 <= at < len(self.words) and _is_plain(self.words[at])
        return [[], [self.tokens[at].pos], [self.words[at]]] if usable else [[]]

    def _replaced(self, first: int, stop: int, words: Sequence[str]) -> str:
        text, tokens = self.text, self.tokens
        before = text[: tokens[first - 1].end] if first else ""
        after = text[tokens[stop - 1].end :] if stop else " " + text
        # Tokenised corpora keep a space before punctuation.
        spaced = text.endswith((" .", " ?", " !")) or " ," in text
        new = ""
        for word in words:
            if spaced or (word[0].isalnum() and word != "n't"):
                new += " "
            new += word
        if (
            first < stop
            and words
            and words[0][0].isalnum() == self.words[first][0].isalnum()
            and "n't" not in (words[0], self.words[first])
        ):
            old = text[tokens[first].start : tokens[first].end]
            return text[: tokens[first].start] + like(old, new.lstrip()) + after
        return (before + new + after).lstrip()


def fault(rule: Rule) -> str | None:
    left, right = _side(rule.left), _side(rule.right)
    start, end = shared_ends(left, right)
    if stray := [part for part in right[start : len(right) - end] if part in _PARTS]:
        return f"would write {stray[0]} into the text. Keep a part of speech at the same end of both sides"
    return None


def _side(text: str) -> list[str]:
    return [part if part in _PARTS else part.lower().replace("’", "'") for part in text.split()]


def _is_plain(word: str) -> bool:
    return word.replace("'", "").isalpha() or not word.strip(".,!?")
