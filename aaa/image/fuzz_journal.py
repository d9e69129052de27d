"""What the model has told an unfinished fuzzing run.

The loop depends only on its seed and on these answers, so the next run makes the same mutants again and asks
only about new ones.
"""

from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import Any, TypeVar

import numpy as np

from aaa._run.folder import WORK
from aaa.files.journal import Journal
from aaa.image.coverage import Bounds

JOURNAL = "fuzz.journal", "aaa-fuzz-journal", 1

T = TypeVar("T")


class Memory:
    """Without a journal, it remembers nothing."""

    def __init__(self, journal: Journal | None = None, earlier: Sequence[Any] = ()) -> None:
        self._journal, self._key = journal, sha256()
        self._kept = {record[WORK]: record["result"] for record in earlier if WORK in record}

    def recall(self, question: Sequence[bytes], work: Callable[[], T]) -> T:
        """The work's result, which JSON must be able to hold. Its key covers every question before it too."""
        if self._journal is None:
            return work()
        for piece in question:
            self._key.update(piece)
        key = self._key.hexdigest()[:24]
        if key in self._kept:
            kept: T = self._kept.pop(key)
            return kept
        result = work()
        self._journal.append({WORK: key, "result": result})
        return result

    def bounds(self, find: Callable[[], Bounds]) -> Bounds:
        low, high = np.array(self.recall([b"bounds"], lambda: [each.tolist() for each in find()]), np.float32)
        return low, high
