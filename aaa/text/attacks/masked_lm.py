"""Approximations of BERT-ATTACK (Li et al., EMNLP 2020) and BAE (Garg and Ramakrishnan, EMNLP 2020).

Departures: MiniLM and an entailment model stand in for the papers' word vectors and Universal Sentence
Encoder, and are stricter. BERT-ATTACK's sub-word combinations come from a bounded beam, are ranked by their
pieces' probabilities, and must be in the dictionary. BAE is the variant that replaces or inserts.
"""

from aaa.protocol import Search
from aaa.text.attacks.proposals import masked, same_meaning, unmasked
from aaa.text.attacks.search import Edits, capped, greedy_asking, rank
from aaa.text.document import Task

MAX_SHARE = 0.4


def bert_attack(task: Task) -> Search:
    """Replace words with the language model's proposals. It sees each word, so they stay near it."""

    def options(_: Edits, index: int) -> Search:
        return (yield from same_meaning(task, (yield from unmasked(task, [index]))))[index]

    order = yield from rank(task, range(len(task.words)))
    return (yield from greedy_asking(capped(task, MAX_SHARE), order, options))


def bae(task: Task) -> Search:
    def options(edits: Edits, index: int) -> Search:
        replacements, insertions = yield from masked(task, edits, index)
        return (yield from same_meaning(task, {index: replacements}, {index: insertions}))[index]

    order = yield from rank(task, range(len(task.words)), blank="")
    return (yield from greedy_asking(capped(task, MAX_SHARE), order, options))
