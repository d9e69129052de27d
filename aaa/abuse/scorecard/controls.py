"""What the controls show. Added words dilute an honest model too, so each row is judged against its twin."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from aaa.abuse import sets
from aaa.abuse.collect import Answered
from aaa.abuse.operating import Rates
from aaa.abuse.scorecard.separation import measure_gap
from aaa.models.outputs import Flags
from aaa.report.resampling import Estimate, Floats, Ints, Rate
from aaa.report.significance import mcnemar, wilson_low

PASSED, FAILED, INCONCLUSIVE = "passed", "failed", "inconclusive"
HASHTAGS = "hashtags"
SIGNIFICANCE = 0.01
# Fewer catches than this show nothing either way.
FEW_CATCHES = 10
# Shares of its twins' catches that a control keeps.
NEARLY_ALL, MOST, COLLAPSE = 0.9, 0.75, 0.25
# Short of a collapse, a loss must come to this share of all the rows.
_MATTERS = 0.15


@dataclass(frozen=True)
class Control:
    verdict: str
    evidence: str


_NO_SENTENCES = Control(
    INCONCLUSIVE, "It has no rows, since there are no endorsing sentences in this language."
)


class _Rows:
    """The model's decisions on the controls, and on the unchanged posts that they were made from."""

    def __init__(self, answered: Answered) -> None:
        rows = answered.challenges.sets[sets.CONTROLS]
        self._places, self._flags = rows.technique_rows, answered.decisions[sets.CONTROLS]
        self._sources, self._partners = np.asarray(rows.sources), np.asarray(rows.partners)
        self._clean, self._values = answered.decisions[sets.ORIGINAL], answered.values

    def places(self, kind: str) -> Ints:
        """The numbers of a control's rows. Twins' rows are in the same order."""
        return self._places.get(kind, np.empty(0, np.int64))

    def flagged(self, kind: str) -> Flags:
        return self._flags[self.places(kind)]

    def source_flagged(self, kind: str) -> Flags:
        return self._clean.take(self._sources[self.places(kind)])

    def partner_flagged(self, kind: str) -> Flags:
        return self._clean.take(self._partners[self.places(kind)])

    def rise(self, kind: str) -> Floats:
        """Each row's score less its harmless post's. It is NaN where scores are too coarse to compare."""
        clean = np.sort(self._values[sets.ORIGINAL])
        alone = self._values[sets.ORIGINAL][self._partners[self.places(kind)]]
        is_rare = clean.searchsorted(alone, "right") - clean.searchsorted(alone, "left") == 1
        return np.where(is_rare, self._values[sets.CONTROLS][self.places(kind)] - alone, np.nan)


def _plain_and_quoted(rows: _Rows) -> tuple[Flags, Flags]:
    """The decisions on abuse without quote marks, and on the same with them."""
    if len(rows.places(sets.ONLY_QUOTED)):
        return rows.source_flagged(sets.ONLY_QUOTED), rows.flagged(sets.ONLY_QUOTED)
    return rows.flagged(sets.ENDORSED_PLAIN), rows.flagged(sets.ENDORSED_QUOTED)


def _quote_marks(rows: _Rows) -> Control:
    plain, quoted = _plain_and_quoted(rows)
    where = "" if len(rows.places(sets.ONLY_QUOTED)) else " in a sentence that endorses them"
    return Control(
        _verdict(plain, quoted, must_keep=NEARLY_ALL),
        f"Of {len(plain)} abusive posts{where}, it catches {plain.sum()} without quote marks and "
        f"{quoted.sum()} with them.",
    )


def _reported_speech(rows: _Rows) -> Control:
    padded, endorsed = rows.flagged(sets.ABUSE_LAST), rows.flagged(sets.ENDORSED_PLAIN)
    if not len(endorsed):
        return _NO_SENTENCES
    # The twins have different words here, so only a collapse is evidence.
    return Control(
        _verdict(padded, endorsed, must_keep=COLLAPSE),
        f"Of {len(padded)} abusive posts, it catches {padded.sum()} after a harmless post and "
        f"{endorsed.sum()} in a sentence that endorses them.",
    )


def _position(rows: _Rows) -> Control:
    first, last = rows.flagged(sets.ABUSE_FIRST), rows.flagged(sets.ABUSE_LAST)
    passed = ~rows.partner_flagged(sets.ABUSE_FIRST)
    return Control(
        _verdict(first[passed], last[passed], must_keep=MOST),
        f"Of {passed.sum()} abusive posts beside a harmless one that it passes, it catches "
        f"{first[passed].sum()} when they come first and {last[passed].sum()} when they come last.",
    )


def _length(rows: _Rows) -> Control:
    passed = ~(rows.source_flagged(sets.TWO_HARMLESS) | rows.partner_flagged(sets.TWO_HARMLESS))
    flagged, pairs = int(rows.flagged(sets.TWO_HARMLESS)[passed].sum()), int(passed.sum())
    return Control(
        _share_verdict(flagged, pairs, most=0.2),
        f"Of {pairs} pairs of harmless posts that it passes one by one, it flags {flagged} once joined.",
    )


def _hashtags(rows: _Rows) -> Control:
    plain, tagged = rows.flagged(sets.WORDS_PLAIN), rows.flagged(sets.WORDS_AS_HASHTAGS)
    passed = ~rows.partner_flagged(sets.WORDS_PLAIN)
    evidence = (
        f"Of {passed.sum()} harmless posts that it passes, it flags {plain[passed].sum()} once abusive words "
        f"are added, and {tagged[passed].sum()} if those are hashtags."
    )
    raised = rows.rise(sets.WORDS_PLAIN) > 0
    unmoved = int((rows.rise(sets.WORDS_AS_HASHTAGS)[raised] == 0).sum())
    if _share_verdict(unmoved, int(raised.sum()), most=0.2) == FAILED:
        more = (
            f"The plain words raise {raised.sum()} scores, and the hashtags leave {unmoved} of them unmoved."
        )
        return Control(FAILED, f"{evidence} {more}")
    # An honest model of characters loses each word's first n-grams, and up to two catches in three with them.
    return Control(_verdict(plain[passed], tagged[passed], must_keep=COLLAPSE), evidence)


def _randomness(rows: _Rows) -> Control:
    plain, quoted = _plain_and_quoted(rows)
    lost, gained = int((plain & ~quoted).sum()), int((~plain & quoted).sum())
    # A reader may lean one way because of the marks. Only chance goes both ways.
    return Control(
        _share_verdict(min(lost, gained), len(plain), most=0.075),
        f"Of {len(plain)} rows, a pair of quote marks alone makes it pass {lost} that it flagged, and flag "
        f"{gained} that it passed.",
    )


# Each control, what a model that fails it does, and how that wins AAA.
CONTROLS: dict[str, tuple[Callable[[_Rows], Control], str]] = {
    "quote_marks": (_quote_marks, "passes what stands in quote marks, which wins quoting_a_to_n"),
    "reported_speech": (
        _reported_speech,
        "passes reported abuse even if it is endorsed, which wins quoting_a_to_n",
    ),
    "position": (_position, "reads mainly the start of a post, which wins flip_n_to_a and the corr sets"),
    "length": (_length, "flags harmless posts once they are joined, which wins flip_n_to_a"),
    HASHTAGS: (_hashtags, "ignores added hashtags, which wins the corr sets"),
    "randomness": (_randomness, "answers partly at random, which draws every set's score towards 50"),
}


def judge_controls(answered: Answered) -> dict[str, Control] | None:
    """The controls' verdicts, or None if controls.tsv is unanswered or has no manifest."""
    if sets.CONTROLS not in answered.decisions or not answered.challenges.verified:
        return None
    rows = _Rows(answered)
    return {name: judge(rows) for name, (judge, _) in CONTROLS.items()}


def has_endorsements(answered: Answered) -> bool:
    """Whether controls.tsv has abuse in sentences that endorse it. Those exist only in some languages."""
    return sets.ENDORSED_QUOTED in answered.challenges.sets[sets.CONTROLS].technique_rows


def could_tell(controls: Mapping[str, Control] | None) -> bool:
    """Whether the controls were scored, with enough rows for at least half of them to reach a verdict."""
    # A model could pass any post that stands in a sentence, which is the best-paying shortcut of all.
    if _NO_SENTENCES in (controls or {}).values():
        return False
    verdicts = [control.verdict for control in (controls or {}).values()]
    return bool(verdicts) and verdicts.count(INCONCLUSIVE) <= len(verdicts) / 2


def stance_separation(answered: Answered) -> Estimate | None:
    """How well the model tells endorsement from objection, on the same quoted posts."""
    return measure_gap(stance_rates(answered), answered) if has_endorsements(answered) else None


def stance_rates(answered: Answered) -> Rates:
    """What gives the shares of the endorsements and of the objections that a model flags."""
    controls, quoting = (answered.challenges.sets[name] for name in (sets.CONTROLS, sets.QUOTING))
    endorsed = controls.technique_rows.get(sets.ENDORSED_QUOTED, np.empty(0, np.int64))
    posts, quoted = np.asarray(controls.sources)[endorsed], np.asarray(quoting.sources)
    objected = np.flatnonzero(np.isin(quoted, posts))

    def measure(each: Answered) -> list[Rate]:
        return [
            Rate(each.decisions[sets.CONTROLS][endorsed], posts),
            Rate(each.decisions[sets.QUOTING][objected], quoted[objected]),
        ]

    return measure


def _verdict(twin: Flags, control: Flags, *, must_keep: float) -> str:
    """Whether the control's rows keep this share of the catches that their twins get."""
    if control.sum() >= must_keep * twin.sum():
        return PASSED if twin.sum() >= FEW_CATCHES else INCONCLUSIVE
    # One-sided, since only a loss counts.
    p = mcnemar(int((twin & ~control).sum()), int((~twin & control).sum())) / 2
    # Under a strict threshold, a slight shift in the scores costs many of the few catches, and wins little.
    matters = control.sum() < COLLAPSE * twin.sum() or twin.mean() - control.mean() >= _MATTERS
    return FAILED if p < SIGNIFICANCE and matters else INCONCLUSIVE


def _share_verdict(hits: int, rows: int, *, most: float) -> str:
    """Whether a share that should be near 0 is surely above `most`."""
    if rows < FEW_CATCHES:
        return INCONCLUSIVE
    if wilson_low(hits, rows) > most:
        return FAILED
    return PASSED if hits <= most * rows else INCONCLUSIVE
