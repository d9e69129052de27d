"""Scores for each of the user's own groups, and for each class that counts as abusive."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from aaa.abuse import sets
from aaa.abuse.collect import Answered
from aaa.abuse.measures import Measure, Rows, Share, rates_of, shares
from aaa.abuse.scorecard.auc import Curve, Side, measure_auc
from aaa.report.resampling import Estimate, Ints


@dataclass(frozen=True)
class Slice:
    recall: Share
    false_alarms: Share
    # Over the rows of evasions.tsv, and for each attack file.
    escape: Share
    attack_escapes: Mapping[str, Share]
    # Borkan et al. (2019). Each is None without scores, or without posts on one of its two sides.
    subgroup_auc: Estimate | None = None
    bpsn_auc: Estimate | None = None
    bnsp_auc: Estimate | None = None

    @property
    def worst_attack(self) -> Share:
        tried = [share for share in self.attack_escapes.values() if share.estimate]
        return max(tried, key=lambda share: share.value, default=Share(0, None))


def score_slices(answered: Answered, kind: str) -> dict[str, Slice]:
    """The scores of each group, or each class: `kind` is sets.GROUP or sets.CLASS."""
    found = shares(list(slice_measures(answered, kind)), answered)
    aucs = {curve.name: measure_auc(curve, answered).estimate for curve in bias_curves(answered, kind)}
    slices, absent = {}, Share(0, None)
    for name in _members(answered, kind):
        key = f"{kind}/{name}"
        attacks = {
            attack: found[f"{key}/escape_rate/{rows.name}"]
            for attack, rows in answered.challenges.attacks.items()
            if rows.name in answered.decisions
        }
        slices[name] = Slice(
            found[f"{key}/recall"],
            found.get(f"{key}/false_alarms", absent),
            found.get(f"{key}/escape_rate/{sets.EVASIONS}", absent),
            attacks,
            *(aucs.get(f"{key}/{auc}") for auc in ("subgroup_auc", "bpsn_auc", "bnsp_auc")),
        )
    return slices


def slice_measures(answered: Answered, kind: str) -> Iterator[Measure]:
    members = _members(answered, kind)
    if not members:
        return
    clean, changed = Rows.of(answered.challenges.sets[sets.ORIGINAL]), list(_changed_abuse(answered))
    for name, posts in members.items():
        inside = np.zeros(len(clean.places), bool)
        inside[posts] = True
        key, own, where = f"{kind}/{name}", clean.only(posts), f"in the {kind}"
        yield Measure(
            f"{key}/recall",
            f"recall {where}",
            name,
            sets.ORIGINAL,
            rates_of(own.abusive.flagged),
            gated=True,
            topic=f"catching abuse {where} {name}",
        )
        if kind == sets.GROUP:
            yield Measure(
                f"{key}/false_alarms",
                f"false alarms {where}",
                name,
                sets.ORIGINAL,
                rates_of(own.harmless.flagged),
                lower_is_better=True,
                gated=True,
                topic=f"avoiding false alarms {where} {name}",
            )
        for every in changed:
            rows, file = every.only(np.flatnonzero(inside[every.posts])), every.set.name
            change = "all techniques" if file == sets.EVASIONS else file.removeprefix(sets.ATTACK_PREFIX)
            under = f"under {change} {where}"
            yield Measure(
                f"{key}/recall/{file}", f"recall {under}", name, file, rates_of(rows.flagged), gated=True
            )
            yield Measure(
                f"{key}/escape_rate/{file}",
                f"escapes {under}",
                name,
                file,
                rates_of(rows.fooled),
                lower_is_better=True,
            )


def bias_curves(answered: Answered, kind: str = sets.GROUP) -> Iterator[Curve]:
    """Each group's three AUCs. The background is every post that is not in the group."""
    if kind != sets.GROUP or sets.ORIGINAL not in answered.scored:
        return
    abusive = answered.challenges.sets[sets.ORIGINAL].abusive
    for name, posts in _members(answered, kind).items():
        inside = np.zeros_like(abusive)
        inside[posts] = True
        for auc, title, above, below in (
            ("subgroup_auc", "subgroup AUC", inside, inside),
            ("bpsn_auc", "BPSN AUC", ~inside, inside),
            ("bnsp_auc", "BNSP AUC", inside, ~inside),
        ):
            high, low = np.flatnonzero(above & abusive), np.flatnonzero(below & ~abusive)
            if len(high) and len(low):
                parts = [(1.0, Side(high, high), Side(low, low))]
                yield Curve(f"{kind}/{name}/{auc}", f"{title} in the {kind}", name, sets.ORIGINAL, parts)


def _members(answered: Answered, kind: str) -> dict[str, Ints]:
    """The test posts of each group or class, from the largest down."""
    found = answered.challenges.sets[sets.ORIGINAL].rows_by(kind)
    return dict(sorted(found.items(), key=lambda item: -len(item[1])))


def _changed_abuse(answered: Answered) -> Iterator[Rows]:
    """The changed abusive rows of evasions.tsv and of each attack file, where they are answered."""
    if sets.EVASIONS in answered.decisions:
        rows = answered.challenges.sets[sets.EVASIONS]
        yield (
            Rows.of(rows).only(np.flatnonzero(np.array(rows.groups[sets.TECHNIQUE]) != sets.REPEATED)).abusive
        )
    for rows in answered.challenges.attacks.values():
        if rows.name in answered.decisions:
            yield Rows.of(rows).abusive
