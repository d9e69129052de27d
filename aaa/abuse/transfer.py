"""Attack files for a model that is out of reach: the attack runs on a surrogate instead."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain
from math import tanh

import numpy as np

from aaa.abuse.tokens import count_matrix
from aaa.engine.lockstep import run_trials
from aaa.engine.shards import plan_shards
from aaa.engine.trial import ERROR, MODEL, Answer, trial
from aaa.errors import AaaError
from aaa.files.labelled import Labelled
from aaa.models.logistic import fit_logistic
from aaa.protocol import Goal, random_stream
from aaa.text.attacks import ATTACKS
from aaa.text.document import ENGLISH
from aaa.text.job import SHARD_CHARACTERS, Job
from aaa.text.languages import Language
from aaa.text.ready import make_ready
from aaa.text.rows import Row

# A text that only just fools the surrogate seldom fools another model, so go on to odds of 3 to 1.
MARGIN = 1.1
# More edits than this would put the label in doubt.
MAX_WORDS = 5
MAX_TRAINING_POSTS = 50_000

_WORD = re.compile(r"\w+")
_CACHED = 1 << 15
# Only helper models gain from large batches. Few rows at a time leave the garbage collector nothing to do.
_FEW_ROWS = 4


class _Weights(dict[str, int]):
    """A cache that is twice as quick as lru_cache, since a hit has no order to keep."""

    def __init__(self, weigh: Callable[[str], int]) -> None:
        self._weigh = weigh

    def __missing__(self, chunk: str) -> int:
        if len(self) == _CACHED:
            self.clear()
        return self.setdefault(chunk, self._weigh(chunk))


class Surrogate:
    """Logistic regression on the lower-case words that occur twice or more."""

    def __init__(self, train: Labelled, seed: int, language: Language = ENGLISH) -> None:
        self.language = language
        rows = sorted(
            random_stream(seed, "surrogate").sample(
                range(len(train.posts)), min(len(train.posts), MAX_TRAINING_POSTS)
            )
        )
        posts = [_WORD.findall(language.spaced(train.posts[row]).lower()) for row in rows]
        ids = {
            word: n
            for n, word in enumerate(word for word, count in Counter(chain(*posts)).items() if count > 1)
        }
        counts = count_matrix(([word for word in post if word in ids] for post in posts), ids)
        weights, intercept = fit_logistic(counts, np.array(train.labels, dtype=bool)[rows])
        # Whole thousandths add up exactly, so the files are the same on any machine.
        table = dict(zip(ids, (1000 * weights).round().tolist(), strict=True))
        self._intercept = round(1000 * intercept)
        self._weights = _Weights(
            lambda chunk: sum(table.get(word, 0) for word in _WORD.findall(language.spaced(chunk).lower()))
        )

    def __call__(self, texts: Sequence[str]) -> list[Answer]:
        weight = self._weights.__getitem__
        logits = [sum(map(weight, text.split()), self._intercept) / 1000 for text in texts]
        return [(int(logit > 0), (0.5 - (half := tanh(logit / 2) / 2), 0.5 + half)) for logit in logits]


def transferred(attack: str, data: Labelled, surrogate: Surrogate, seed: int) -> list[str]:
    """Each post as the attack leaves it: a success, or else the edit that came closest."""
    most = MAX_WORDS if ATTACKS[attack].counts_words else None
    job = Job(
        name=attack, attack=ATTACKS[attack], seed=seed, max_words=most, language=surrogate.language.code
    )
    ready, texts = make_ready(job), list(data.posts)
    goals = [Goal(label, margin=MARGIN) for label in (0, 1)]
    for shard in plan_shards(list(map(len, texts)), SHARD_CHARACTERS, None if ready.helpers else _FEW_ROWS):
        cases = [
            ready.case(Row(data.rows[at], texts[at], ""), goals[data.labels[at]], always=True) for at in shard
        ]
        outcomes = run_trials(
            [trial(case, job.budget) for case in cases], {**ready.helpers, MODEL: surrogate}
        )
        for at, outcome in zip(shard, outcomes, strict=True):
            if outcome.status == ERROR:
                raise AaaError(f"{job.name} failed on test post {data.rows[at] + 1}: {outcome.reason}")
            texts[at] = outcome.best or texts[at]
    return texts
