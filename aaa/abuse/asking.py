"""Getting a model's score for each text, in a way that can be interrupted."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from aaa.errors import AaaError, InputError, counted
from aaa.files.journal import Journal
from aaa.models.abusive import abusive_scores
from aaa.models.options import ModelOptions
from aaa.models.specs import open_model
from aaa.models.stamp import stamp

Progress = Callable[[int, int], None]
"""Is told how much is done, and of how much."""

_PROBES, _TOLERANCE = 32, 1e-3
# They do not change what the model answers, so a run may go on with others.
_FREE_OPTIONS = ("timeout", "batch_size", "header_env", "device")


class Scores(NamedTuple):
    by_text: dict[str, float]
    # How the model's answers were read.
    description: str
    # Why some of the optional texts have no score, if so.
    failure: str = ""


@dataclass(frozen=True)
class Asking:
    model: Any
    options: ModelOptions
    abusive_classes: Sequence[str] = ()

    def scores(
        self,
        texts: Sequence[str],
        journal: Journal | None,
        progress: Progress | None,
        *,
        trust: bool = False,
        forced: bool = False,
        optional: Collection[str] = (),
    ) -> Scores:
        """Ask about each distinct text. The `optional` ones come last, and failing on them is no error."""
        distinct = list(dict.fromkeys(texts))
        records = list(journal.records()) if journal else []
        try:
            kept = {key: float(score) for record in records for key, score in record["scores"].items()}
            last = (
                {key: records[-1][key] for key in ("model", "flags", "stamp", "outputs", "classes")}
                if kept
                else {}
            )
        except (LookupError, TypeError, ValueError, AttributeError):
            raise InputError(
                f"{journal and journal.path}: was edited. Pass --force to start again."
            ) from None
        flags = {key: value for key, value in asdict(self.options).items() if key not in _FREE_OPTIONS}
        flags |= {"classes": list(self.options.classes), "abusive": sorted(map(str, self.abusive_classes))}
        found = {text: kept[_key(text)] for text in distinct if _key(text) in kept} if kept else {}
        options = self.options
        if last.get("flags") == flags:
            options = replace(options, outputs=last["outputs"], classes=tuple(last["classes"]))
        with open_model(self.model, options=options) as scorer:

            def ask(batch: Sequence[str]) -> list[float]:
                return list(map(float, abusive_scores(scorer(batch), self.abusive_classes)))

            identity = {"model": scorer.name, "flags": flags, "stamp": stamp(self.model)}
            if journal and kept and (change := _change(last, identity, found, ask, trust=trust)):
                raise InputError(
                    f"{journal.path}: holds {counted(len(kept), 'answer')} from an unfinished run, but "
                    f"{change}. Pass --force to start again, or choose another folder with --out."
                )
            waiting = [text for text in distinct if text not in found]
            for batch in _batches(waiting, optional, scorer.batch_size):
                if progress:
                    progress(len(found), len(distinct))
                try:
                    scores = ask(batch)
                except AaaError as error:
                    if batch[0] in optional:
                        return Scores(found, scorer.description or "", str(error))
                    if journal and found:
                        # On its own, --force would discard them.
                        again = "the same command with --resume added" if forced else "the same command"
                        more = f"The {len(found):,} answers so far are kept. Run {again} to go on."
                        raise type(error)(f"{error}\n{more}") from error
                    raise
                found.update(zip(batch, scores, strict=True))
                if journal:
                    settled = {"outputs": scorer.settled.outputs, "classes": scorer.settled.classes}
                    journal.append(
                        identity | settled | {"scores": dict(zip(map(_key, batch), scores, strict=True))}
                    )
            if progress:
                progress(len(found), len(distinct))
            return Scores(found, scorer.description or "")


def _batches(texts: Sequence[str], optional: Collection[str], size: int) -> Iterator[Sequence[str]]:
    for last in (False, True):
        part = [text for text in texts if (text in optional) == last]
        yield from (part[start : start + size] for start in range(0, len(part), size))


def _change(
    before: dict[str, Any],
    now: dict[str, Any],
    kept: dict[str, float],
    ask: Callable[[Sequence[str]], list[float]],
    *,
    trust: bool,
) -> str:
    """Why the kept answers may be another model's, if they may. A mixture would describe neither model."""
    if before["flags"] != now["flags"]:
        return "that run had other flags for reading the model"
    if trust or not kept:
        return ""
    cure = "(--resume keeps them all the same)"
    if before["model"] != now["model"]:
        return f"they are from {before['model']} {cure}"
    probes = list(kept)[:: len(kept) // _PROBES + 1]
    earlier = [kept[text] for text in probes]
    if not np.allclose(ask(probes), earlier, rtol=0, atol=_TOLERANCE):
        return f"the model now answers the same texts differently {cure}"
    # Equal scores show that it is the same model. Equal labels do not.
    if set(earlier) <= {0, 1} and before["stamp"] != now["stamp"]:
        return f"the model's files have changed since {cure}"
    return ""


def _key(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
