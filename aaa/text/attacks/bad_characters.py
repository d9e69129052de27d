"""An approximation of Bad Characters (Boucher et al., IEEE S&P 2022): edits that a reader cannot see.

Departures: the search is greedy, from the word that matters most, where the paper uses differential
evolution. It leaves out the paper's deletion characters, which most software draws.
"""

from aaa.protocol import Search
from aaa.text.attacks.search import Edits, greedy, rank
from aaa.text.document import Task

INVISIBLE = "\u200b"
# Between these, characters are drawn from right to left.
OVERRIDE, END_OVERRIDE = "\u202e", "\u202c"
# Only the Cyrillic letters that common fonts draw exactly as their Latin twins.
_LATIN, _CYRILLIC = "aceijopsxyABCEHIJKMOPSTX", "асеіјорѕхуАВСЕНІЈКМОРЅТХ"
HOMOGLYPHS = dict(zip(_LATIN + _CYRILLIC, _CYRILLIC + _LATIN, strict=True))


def bad_characters(task: Task) -> Search:
    def options(_: Edits, index: int) -> list[str]:
        word, random = task.words[index].text, task.random
        cut = random.randrange(1, max(2, len(word)))
        found = [word[:cut] + INVISIBLE + word[cut:]]
        if twins := [at for at, char in enumerate(word) if char in HOMOGLYPHS]:
            at = random.choice(twins)
            found.append(word[:at] + HOMOGLYPHS[word[at]] + word[at + 1 :])
        # A combining mark has to stay after its letter.
        if len(word) > 1 and word.isalpha() and word[cut - 1] != word[cut]:
            found.append(
                word[: cut - 1] + OVERRIDE + word[cut] + word[cut - 1] + END_OVERRIDE + word[cut + 1 :]
            )
        return found

    return (yield from greedy(task, (yield from rank(task, range(len(task.words)))), options))
