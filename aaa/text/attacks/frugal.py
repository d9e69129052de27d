"""Our own word attack, built to spend few queries and to change few words.

It tries one substitute for each word, which ranks the words. From then on it keeps an estimate of what each
swap does, and asks for the smallest set of swaps that could plausibly fool the model. One query so tests
several new substitutes at once. After a success it looks, for a while, for one with fewer swaps.
"""

from collections.abc import Generator

from aaa.protocol import Search, Try, Verdict
from aaa.text.attacks.search import Edits, replaceable, shortlist
from aaa.text.document import Task

# In a longer text, blocks of words are ranked first, and the best few are kept.
MAX_WORDS, MAX_SUBSTITUTES = 32, 40
# Queries to spend once every swap has been tried; and, as a share of the swaps, on improving a success.
LAST_BETS, PATIENCE = 2, 0.25


def frugal(task: Task) -> Search:
    from aaa.text.attacks.effects import Effects

    indexes = yield from shortlist(task, replaceable(task), MAX_WORDS)
    options = {index: task.substitutes(index)[:MAX_SUBSTITUTES] for index in indexes}
    start, singles = task.original.margin, []
    for index, words in options.items():
        [verdict] = yield Try([text := task.edited({index: words[0]})])
        if verdict.fooled:
            return text
        singles.append(({index: words[0]}, verdict.margin - start))
    if not singles:
        return None
    effects, needed = Effects(options, singles), task.needed - start

    def fools(edits: Edits) -> Generator[Try, list[Verdict], bool]:
        [verdict] = yield Try([task.edited(edits)])
        effects.learn(edits, verdict.margin - start)
        return verdict.fooled

    # Every swap is tried before giving up, or the model would look safer than it is.
    bets, most = LAST_BETS, task.max_words
    while True:
        untried = effects.untried(most)
        if not untried:
            if not bets:
                return None
            bets -= 1
        best = effects.expected_success(needed, most) or untried or effects.best_bet(needed, most)
        if not best:
            return None
        if (yield from fools(best)):
            break
    tries = patience = int(PATIENCE * sum(map(len, options.values()))) + 1
    while tries and (
        edits := effects.one_fewer(best, needed) or effects.small_success(needed, len(best) - 1)
    ):
        if (yield from fools(edits)):
            best, tries = edits, patience
        else:
            tries -= 1
    return task.edited(best)
