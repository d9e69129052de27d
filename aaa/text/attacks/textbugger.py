"""An approximation of TextBugger (Li et al., NDSS 2019).

Departures: words are ranked over the whole text, not sentence by sentence; the word bug draws on the
substitute source, not GloVe; and there is no similarity check.
"""

from collections.abc import Sequence

from aaa.protocol import Search
from aaa.text.attacks.gradients import steepest
from aaa.text.attacks.search import Edits, greedy, rank
from aaa.text.document import Task

NEIGHBOURS = 5


def textbugger(task: Task) -> Search:
    return (yield from _bug(task, (yield from rank(task, _long_enough(task), blank=""))))


def textbugger_whitebox(task: Task) -> Search:
    return (yield from _bug(task, (yield from steepest(task, _long_enough(task)))))


def _long_enough(task: Task) -> list[int]:
    return [index for index, word in enumerate(task.words) if len(word.text) > 2 or not task.language.space]


def _bug(task: Task, order: Sequence[int]) -> Search:
    def bugs(_: Edits, index: int) -> list[str]:
        word = task.words[index].text
        found = [*task.language.bugs(word, task.random), *task.substitutes(index)[:NEIGHBOURS]]
        return [bug for bug in dict.fromkeys(found) if bug != word]

    return (yield from greedy(task, order, bugs))
