"""The gate that every rewritten sentence has to pass, and the rewrites that several attacks share."""

import re
from collections import Counter
from collections.abc import Iterable
from math import inf

from aaa.protocol import ENTAILMENT, PARAPHRASES, SIMILARITY, Help, Probe, Search, Try
from aaa.text.document import Task
from aaa.text.english import NEGATIONS
from aaa.text.spans import near_changes, protected, sentences

GATE = (SIMILARITY, ENTAILMENT)
MIN_SIMILARITY, MIN_ENTAILMENT = 0.8, 0.5
MAX_SENTENCES = 8

_WORD = re.compile(r"n['’]t\b|[^\W\d]+?(?=n['’]t\b|\b|\d)|\d+", re.IGNORECASE)


def similar(task: Task, texts: Iterable[str]) -> Search:
    """The rewrites that keep the negations, numbers and links, and stay near. The nearest come first."""
    facts = _facts(task.text)
    kept = [
        text for text in dict.fromkeys(texts) if text != task.text and text.strip() and _facts(text) == facts
    ]
    if not task.constrained:
        return kept
    cosines = dict(zip(kept, (yield Help(SIMILARITY, [(task.text, text) for text in kept])), strict=True))
    return sorted((text for text in kept if cosines[text] >= MIN_SIMILARITY), key=lambda text: -cosines[text])


def equivalent(task: Task, text: str) -> Search:
    """Whether each text follows from the other. Embeddings take "fine" and "dull" for much the same."""
    if not task.constrained:
        return True
    pair = near_changes(task.text, text)
    return min((yield Help(ENTAILMENT, [pair, pair[::-1]]))) >= MIN_ENTAILMENT


def attempt(task: Task, texts: Iterable[str]) -> Search:
    """Ask about similar texts. Entailment is slow, so only one that is the best yet is checked for it."""
    best = -inf
    for text in texts:
        [verdict] = yield Probe([text])
        if (
            not verdict.refused
            and (verdict.fooled or verdict.margin > best)
            and (yield from equivalent(task, text))
        ):
            yield Try([text])
            if verdict.fooled:
                return text
            best = verdict.margin
    return None


def paraphrased(task: Task) -> Search:
    """The text with one sentence rewritten by the user's models, if any are named."""
    if PARAPHRASES not in task.helpers:
        return []
    text, stretches = task.text, sentences(task.text)[:MAX_SENTENCES]
    found = yield Help(PARAPHRASES, [text[start:end] for start, end in stretches])
    return [
        text[:start] + other + text[end:]
        for (start, end), others in zip(stretches, found, strict=True)
        for other in others
        if other
    ]


def _facts(text: str) -> object:
    words = [word.lower().replace("’", "'") for word in _WORD.findall(text)]
    negations = sum(word in NEGATIONS or word == "n't" for word in words)
    return negations, Counter(filter(str.isdecimal, words)), Counter(protected(text))
