"""Ranking several models' answers to the same challenges."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from aaa._keywords import keywords
from aaa.abuse import scoring, sets, summary
from aaa.abuse.challenges import Challenges
from aaa.abuse.collect import AnswerOptions, collect
from aaa.abuse.evaluation import ChallengeSource, answer_sources, find_challenges, score
from aaa.abuse.operating import at_fpr, check_fpr, check_share, resample
from aaa.abuse.results import Results, shortcuts_cell
from aaa.abuse.scorecard.separation import ATTACKED, CLEAN, clean_rates, find_techniques
from aaa.errors import InputError
from aaa.files.formats import is_path
from aaa.files.locking import holding
from aaa.files.table import Column
from aaa.files.text import PathLike
from aaa.report import page
from aaa.report.resampling import Estimate, Floats, bootstrap_p, estimate, exchange, permutation_p
from aaa.report.saving import remove_results, write_results
from aaa.report.significance import holm

FORMAT, FORMAT_VERSION = "aaa-comparison", 1
MAX_MODELS = 30

_Gaps = dict[str, tuple[Estimate, float]]


@dataclass(frozen=True)
class Difference:
    """`first` minus `second` on one score. `p` is adjusted, by Holm's method, for the number of pairs."""

    first: str
    second: str
    score: str
    estimate: Estimate
    p: float
    # Whether either model has a shortcut.
    unreliable: bool = False

    @property
    def title(self) -> str:
        return f"{'UNRELIABLE: ' if self.unreliable else ''}{self.first} - {self.second}"


@dataclass(frozen=True, repr=False)
class Comparison:
    # From the best AAA down.
    results: Mapping[str, Results]
    pairs: Sequence[Difference]

    @property
    def signature(self) -> str:
        return " and ".join(dict.fromkeys(results.signature for results in self.results.values()))

    @property
    def notes(self) -> list[str]:
        return self._by_model({name: results.notes for name, results in self.results.items()})

    @property
    def warnings(self) -> list[str]:
        return self._by_model({name: results.warnings for name, results in self.results.items()})

    @property
    def shortcuts(self) -> list[str]:
        return [
            f"{name}: {text}" for name, results in self.results.items() for text in results.shortcuts or ()
        ]

    @property
    def table(self) -> Any:
        """A DataFrame with a row for each model and a column for each score."""
        import pandas as pd

        table = pd.DataFrame({name: results.table["value"] for name, results in self.results.items()}).T
        unreliable = [bool(results.shortcuts) for results in self.results.values()]
        return table.assign(unreliable=unreliable) if any(unreliable) else table

    @property
    def differences(self) -> Any:
        """A DataFrame with a row for each pair of models and score."""
        import pandas as pd

        table = pd.DataFrame(
            {"first": d.first, "second": d.second, "score": d.score, **asdict(d.estimate), "p": d.p}
            for d in self.pairs
        )
        return table.assign(unreliable=[pair.unreliable for pair in self.pairs]) if self.shortcuts else table

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "signature": self.signature,
            "models": {name: results.to_dict() for name, results in self.results.items()},
            "differences": [asdict(difference) for difference in self.pairs],
        }

    def to_html(self) -> str:
        return page.render(
            Path(__file__).with_name("templates") / "comparison.html",
            comparison=self,
            sets=sets,
            summary=summary,
        )

    def save(self, folder: PathLike) -> None:
        rows = [{"model": name, **results.columns()} for name, results in self.results.items()]
        if any("shortcuts" in row for row in rows):  # a blank cell would read as none
            for row, results in zip(rows, self.results.values(), strict=True):
                row["shortcuts"] = row.pop("shortcuts", shortcuts_cell(results.shortcuts))
        write_results(Path(folder), self.to_html(), self.to_dict(), rows)

    def __repr__(self) -> str:
        models = (
            f"{name}: {results.aaa:.4f}{' UNRELIABLE' if results.shortcuts else ''}"
            for name, results in self.results.items()
        )
        return f"<Comparison {', '.join(models)}>"

    def _repr_html_(self) -> str:
        return page.inline(self.to_html())

    @staticmethod
    def _by_model(messages: Mapping[str, Sequence[str]]) -> list[str]:
        """Put each model's name before its messages, and give those that all share once."""
        common = [
            text for text in next(iter(messages.values())) if all(text in own for own in messages.values())
        ]
        return common + [
            f"{name}: {text}" for name, own in messages.items() for text in own if text not in common
        ]


@keywords()
@holding("out")
def compare(
    models: Mapping[str, Any] | Sequence[Any],
    challenges: ChallengeSource = None,
    *,
    out: PathLike | None = None,
    threshold: float = 0.5,
    strict_hashtags: bool = False,
    prediction_column: Column | None = None,
    encoding: str = "utf-8",
    fpr: float | None = None,
    prevalence: float | None = None,
) -> Comparison:
    """Rank models by AAA, with paired differences.

    `models` is a list of answer folders, or a dict from names to Results or anything that `evaluate` takes.
    With `fpr`, each model gets the threshold that keeps it to that false-alarm rate.
    """
    if out is not None:
        remove_results(Path(out), FORMAT)
    named = _named(models)
    reading = AnswerOptions(threshold=threshold, prediction_column=prediction_column, encoding=encoding)
    check_fpr(fpr, threshold)
    check_share("--prevalence", prevalence)
    asked, owner = find_challenges(None, challenges), "the given manifest"
    owns = {name: _own_challenges(answers, challenges) for name, answers in named.items()}
    for name, own in owns.items():
        if asked is None and own is not None:
            asked, owner = own, name
        elif own is not None and asked is not None and not own.same_as(asked):
            raise InputError(
                f"{name} answers other challenges than {owner} ({own.signature} against {asked.signature}), "
                "so their scores cannot be paired. Have every model answer the files from one run of gen."
            )
    # One model may have answered only the six files, and the others' controls must still count.
    asked = max(filter(None, [asked, *owns.values()]), key=lambda each: len(each.sets), default=None)
    scored = {}
    for name, answers in named.items():
        if isinstance(answers, Results):
            answered = answers.answered
        else:
            own = owns[name] or asked
            answered = collect(answer_sources(answers, own), own, reading)
        # Without a manifest, the first model's files stand for the challenges.
        asked = asked or answered.challenges
        strict = strict_hashtags or (isinstance(answers, Results) and answers.strict_hashtags)
        try:
            answered = answered if fpr is None else at_fpr(answered, fpr)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        scored[name] = score(answered, strict_hashtags=strict, prevalence=prevalence)
    ranked = dict(sorted(scored.items(), key=lambda item: -item[1].aaa))
    comparison = Comparison(ranked, _differences(ranked))
    if out is not None:
        comparison.save(out)
    return comparison


def _own_challenges(answers: Any, given: ChallengeSource) -> Challenges | None:
    if isinstance(answers, Results):
        return answers.answered.challenges
    return None if given is False else find_challenges(answers, None)


def _named(models: Mapping[str, Any] | Sequence[Any]) -> dict[str, Any]:
    if is_path(models) or not 2 <= len(models) <= MAX_MODELS:
        raise InputError(f"A comparison takes from 2 to {MAX_MODELS} models' answers.")
    if isinstance(models, Mapping):
        return {str(name): answers for name, answers in models.items()}
    if not all(map(is_path, models)):
        return {f"model {number}": answers for number, answers in enumerate(models, 1)}
    paths = [Path(folder).resolve() for folder in models]
    if len(set(paths)) < len(paths):
        raise InputError("The same folder is given twice. Give each model's folder once.")
    names = [path.name for path in paths]
    return dict(zip(names if len(set(names)) == len(names) else map(str, models), models, strict=True))


def _differences(ranked: Mapping[str, Results]) -> list[Difference]:
    by_score: dict[str, list[Difference]] = {column: [] for column in (*scoring.COLUMNS, CLEAN, ATTACKED)}
    for first, second in combinations(ranked, 2):
        pair = ranked[first], ranked[second]
        unreliable = any(results.shortcuts for results in pair)
        for column, (gap, p) in (_aaa_gaps(*pair) | _separation_gaps(*pair)).items():
            by_score[column].append(Difference(first, second, column, gap, p, unreliable))
    return [
        replace(difference, p=p)
        for found in by_score.values()
        for difference, p in zip(found, holm([difference.p for difference in found]), strict=True)
    ]


def _aaa_gaps(first: Results, second: Results) -> _Gaps:
    zeroed = [results.strict_hashtags and results.hashtag_blind for results in (first, second)]
    clusters = scoring.clusters_of(first.answered.challenges)
    halves = np.split(resample(scoring.accuracy_rates, first.answered, second.answered, clusters=clusters), 2)
    one, other = (scoring.combine(half, without_corr=zero) for half, zero in zip(halves, zeroed, strict=True))
    gaps = {
        column: _gap(first.scores[column], second.scores[column], one[column] - other[column])
        for column in scoring.COLUMNS
    }
    # Swapping decisions would take the thresholds as given, and find differences that only their noise made.
    if first.answered.fpr is not None or second.answered.fpr is not None:
        return gaps
    rates = (
        scoring.accuracy_rates(results.answered, without_corr=zero)
        for results, zero in zip((first, second), zeroed, strict=True)
    )
    mixed, remixed = map(scoring.combine, exchange(*rates))
    return {
        column: (gap, permutation_p(gap.value, mixed[column] - remixed[column]))
        for column, (gap, _) in gaps.items()
    }


def _separation_gaps(first: Results, second: Results) -> _Gaps:
    """Test separations by bootstrap. Equal ones can differ on every row, so swapping is no test."""
    caught, flagged, other_caught, other_flagged = resample(clean_rates, first.answered, second.answered)
    spread = (caught - flagged) - (other_caught - other_flagged)
    gaps = {CLEAN: _gap(first.separation.clean, second.separation.clean, spread)}
    techniques = find_techniques(first.answered)
    # Only a manifest pairs the rows of evasions.tsv.
    if techniques and second.evasions and first.separation.attacked and second.separation.attacked:
        asked = [results.answered.challenges.sets[sets.EVASIONS] for results in (first, second)]
        if asked[0].sha256 == asked[1].sha256:
            halves = np.split(resample(techniques.flag_rates, first.answered, second.answered), 2)
            one, other = map(techniques.combine, halves)
            gaps[ATTACKED] = _gap(first.separation.attacked, second.separation.attacked, one - other)
    return gaps


def _gap(first: Estimate, second: Estimate, draws: Floats) -> tuple[Estimate, float]:
    """The difference and its p-value, from paired draws of it."""
    gap = first.value - second.value
    return estimate(gap, draws), bootstrap_p(draws) if gap else 1.0
