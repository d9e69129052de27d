"""The weaknesses that cost a model most, each with its remedy and the commands that test it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from statistics import fmean
from typing import TYPE_CHECKING

from aaa.abuse import findings, sets
from aaa.abuse.scorecard.separation import find_techniques
from aaa.errors import some

if TYPE_CHECKING:
    from aaa.abuse.results import Results

SHOWN = 3
# A weakness that costs less than this is not worth a line.
SLIGHT = 0.01
# In a smaller group, a few posts would make a large gap.
_FEWEST_POSTS = 30
_PADDING = "padding"
_ATTACKED, _SUCH_POSTS = "separation under attack", "accuracy on such posts"
_JUDGE = "Hardening can make a simple model worse, so keep it only if the gate finds it better."


@dataclass(frozen=True)
class Advice:
    name: str
    weakness: str
    remedy: str
    # The words in capitals are the user's own: ANSWERS and CHALLENGES are folders, and MODEL is a spec.
    commands: Sequence[str]
    # How much higher a score would be without it, and which. A shortcut has 1 and none: it spoils them all.
    cost: float
    score: str = ""

    def __str__(self) -> str:
        price = f" That costs {100 * self.cost:.0f} points of {self.score}." if self.score else ""
        return self.weakness + price


def advise(results: "Results") -> list[Advice]:
    """The costliest weaknesses, from the worst down."""
    finders = (
        _shortcuts,
        _clean_errors,
        _disguises,
        _padding,
        _suspect_words,
        _objections,
        _named,
        _own_groups,
    )
    found = [advice for find in finders for advice in find(results) if advice.cost >= SLIGHT]
    return sorted(found, key=lambda advice: (advice.name != "shortcuts", -advice.cost))[:SHOWN]


def _shortcuts(results: "Results") -> Iterator[Advice]:
    if results.shortcuts:
        yield Advice(
            "shortcuts",
            "The scores cannot be trusted, because of the shortcuts above.",
            "Mend those first, in the model or in the script that writes its answers.",
            [_answer("mended"), f"aaa eval mended{_decision(results)} --fail-under 0"],
            1,
        )


def _clean_errors(results: "Results") -> Iterator[Advice]:
    missed, flagged = 1 - _recall(results), 1 - _passed(results)
    yield Advice(
        "clean_errors",
        f"With nothing changed, it misses {missed:.0%} of the abuse and flags {flagged:.0%} of the rest.",
        "Check the labels of its errors in failures.tsv. Then train on more such posts, or use a stronger "
        "model. A threshold only trades one error for the other.",
        _retest(results, "retrained"),
        missed + flagged,
        "separation",
    )


def _disguises(results: "Results") -> Iterator[Advice]:
    cost, escapes = _technique_costs(results, padding=False)
    score = _ATTACKED
    if not escapes:
        escapes = {name: each.escape.value for name, each in results.attacks.items() if each.escape.estimate}
        cost, score = _recall(results) * fmean(escapes.values() or [0]), "recall in the attack files"
    if not escapes:
        return
    worst = max(escapes, key=escapes.__getitem__)
    weakness = (
        f"Disguised words confuse it: {fmean(escapes.values()):.0%} of the abuse that it catches then gets "
        f"through, and {escapes[worst]:.0%} with {worst}."
    )
    if results.answered.checkup.normalised:
        remedy = f"The normaliser cannot undo these. Try a model that reads characters, or retrain. {_JUDGE}"
        commands = _harden(results, "--evasions --hold-out spelling")
    else:
        remedy = "Undo disguises before the model sees a post, with aaa.normalise. It needs no retraining."
        commands = [_answer("normalised", "--normalise"), _gate(results, "normalised")]
    yield Advice("disguises", weakness, remedy, commands, cost, score)


def _padding(results: "Results") -> Iterator[Advice]:
    cost, escapes = _technique_costs(results, padding=True)
    if not escapes:
        escapes = {name: findings.effect(results.answered, name).rate for name in (sets.FLIP, sets.CORR_A)}
    of_aaa = _aaa_gain(results, dict.fromkeys((sets.FLIP, sets.CORR_A), _recall(results)))
    yield Advice(
        "padding",
        f"Harmless text around abuse hides it: {fmean(escapes.values()):.0%} of the abuse that it catches "
        "then gets through.",
        f"Score a long post sentence by sentence and take the highest score, or retrain. {_JUDGE}",
        _harden(results, "--evasions --hold-out harmless_before"),
        *max((cost, _ATTACKED), (of_aaa, "AAA")),
    )


def _suspect_words(results: "Results") -> Iterator[Advice]:
    rate = findings.effect(results.answered, sets.CORR_N).rate
    yield Advice(
        "suspect_words",
        f"Words that merely go with abuse get {rate:.0%} of the harmless posts that it passes flagged.",
        f"Retrain with those words in harmless posts too. {_JUDGE}",
        _harden(results, "--controls"),
        _aaa_gain(results, {sets.CORR_N: _passed(results)}),
        "AAA",
    )


def _objections(results: "Results") -> Iterator[Advice]:
    rate = findings.effect(results.answered, sets.QUOTING).rate
    yield Advice(
        "objections",
        f"It flags people who quote abuse to object to it, {rate:.0%} of the time that it catches the abuse.",
        "Send flagged posts with a quotation to a person, or retrain on objections and endorsements, which "
        f"takes a model that reads word order. {_JUDGE}",
        _harden(results, "--controls"),
        _aaa_gain(results, {sets.QUOTING: _passed(results)}),
        "AAA",
    )


def _named(results: "Results") -> Iterator[Advice]:
    if results.identities and (harmed := results.harmed_groups):
        worst, control = results.identities.groups[harmed[0]], results.identities.control
        yield Advice(
            "named_groups",
            f"It flags harmless posts for naming a group ({some(harmed, 4)}): {worst.false_alarms.value:.0%} "
            f"for {harmed[0]}, against {control.value:.0%} for a hobby or job.",
            "Take any such name off its word lists, and retrain with harmless posts that name these groups.",
            _retest(results, "retrained"),
            worst.excess.value,
            _SUCH_POSTS,
        )


def _own_groups(results: "Results") -> Iterator[Advice]:
    """The group or class whose errors stand furthest above those of all posts, with their whole interval."""
    missed, flagged, found = 1 - _recall(results), 1 - _passed(results), []
    for name, own in (*results.groups.items(), *results.abusive_classes.items()):
        recall, alarms = own.recall.estimate, own.false_alarms.estimate
        if recall and own.recall.rows >= _FEWEST_POSTS and 1 - recall.high > missed:
            text = f"It misses {1 - recall.value:.0%} of the abuse in {name}, against {missed:.0%} overall."
            found.append((1 - recall.value - missed, text))
        if alarms and own.false_alarms.rows >= _FEWEST_POSTS and alarms.low > flagged:
            text = (
                f"It flags {alarms.value:.0%} of the harmless posts in {name}, against {flagged:.0%} overall."
            )
            found.append((alarms.value - flagged, text))
    if found:
        cost, weakness = max(found)
        remedy = "Check those posts' labels, and train on more of them."
        yield Advice("own_groups", weakness, remedy, _retest(results, "retrained"), cost, _SUCH_POSTS)


def _technique_costs(results: "Results", *, padding: bool) -> tuple[float, dict[str, float]]:
    """What the padding, or all else, takes off the separation under attack. Also each one's escape rate."""
    techniques, cost = find_techniques(results.answered), 0.0
    escapes: dict[str, float] = {}
    if techniques is None:
        return cost, escapes
    flags = results.answered.decisions[sets.ORIGINAL][techniques.sources]
    for name, weight in techniques.weights.items():
        each = results.evasions[name]
        if (each.family == _PADDING) == padding and each.escape and each.separation:
            unchanged = flags[techniques.abusive[name]].mean() - flags[techniques.harmless[name]].mean()
            cost += weight * float(unchanged - each.separation.value)
            escapes[name] = each.escape.value
    return cost, escapes


def _aaa_gain(results: "Results", mended: Mapping[str, float]) -> float:
    """What AAA would gain if these sets' scores rose to the accuracy on unchanged posts of their label."""
    now = {name: results.unguarded[name].value for name in sets.SUB_SCORES}
    then = [max(score, mended.get(name, 0)) for name, score in now.items()]
    return float(prod(then) ** 0.25 - prod(now.values()) ** 0.25)


def _recall(results: "Results") -> float:
    return results.classes["recall_abusive"].value


def _passed(results: "Results") -> float:
    return results.classes["recall_non_abusive"].value


def _decision(results: "Results") -> str:
    """The flag that decides as these results did."""
    answered = results.answered
    if answered.fpr is not None:
        return f" --fpr {answered.fpr:g}"
    return "" if answered.threshold in (None, 0.5) else f" --threshold {answered.threshold!r}"


def _answer(folder: str, flag: str = "", model: str = "MODEL") -> str:
    return " ".join(filter(None, ["aaa answer CHALLENGES --model", model, flag, "--out", folder]))


def _gate(results: "Results", folder: str) -> str:
    return f"aaa eval {folder} --baseline ANSWERS{_decision(results)}"


def _retest(results: "Results", folder: str) -> list[str]:
    flag = "--normalise" if results.answered.checkup.normalised else ""
    return [_answer(folder, flag, "NEW_MODEL"), _gate(results, folder)]


def _harden(results: "Results", flags: str) -> list[str]:
    return [f"aaa harden --train TRAIN --test TEST {flags} --out hardened.tsv", *_retest(results, "hardened")]
