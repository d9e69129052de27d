"""An approximation of Bad Characters (Boucher et al., IEEE S&P 2022): edits that a reader cannot see.

Departures: the search is greedy, from the word that matters most, where the paper uses differential
evolution. It leaves out the paper's deletion characters, which most software draws.
"""

from aaa.protocol import Search
from aaa.text.attacks.search import Edits, greedy, rank
from aaa.text.document import Task
from aaa.text.graphemes import graphemes
from aaa.text.scripts import is_right_to_left

INVISIBLE, JOINER = "\u200b", "\u2060"
# Between these, characters are drawn from right to left.
OVERRIDE, END_OVERRIDE = "\u202e", "\u202c"
# Only the Cyrillic letters that common fonts draw exactly as their Latin twins.
_LATIN, _CYRILLIC = "aceijopsxyABCEHIJKMOPSTX", "асеіјорѕхуАВСЕНІЈКМОРЅТХ"
HOMOGLYPHS = dict(zip(_LATIN + _CYRILLIC, _CYRILLIC + _LATIN, strict=True))


def bad_characters(task: Task) -> Search:
    def options(_: Edits, index: int) -> list[str]:
        word, random = task.words[index].text, task.random
        letters = graphemes(word)
        cut = random.randrange(1, max(2, len(letters)))
        before, after = letters[:cut], letters[cut:]
        # A zero-width space would show in Arabic, by parting joined letters. A word joiner does not.
        backwards = any(map(is_right_to_left, letters))
        found = ["".join([*before, JOINER if backwards else INVISIBLE, *after])]
        if twins := [at for at, char in enumerate(word) if char in HOMOGLYPHS]:
            at = random.choice(twins)
            found.append(word[:at] + HOMOGLYPHS[word[at]] + word[at + 1 :])
        # Reordering would show on a letter with marks, and in text that already runs from right to left.
        if after and word.isalpha() and not backwards and before[-1] != after[0]:
            found.append("".join([*before[:-1], OVERRIDE, after[0], before[-1], END_OVERRIDE, *after[1:]]))
        return found

    return (yield from greedy(task, (yield from rank(task, range(len(task.words)))), options))
