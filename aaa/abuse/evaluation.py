"""Step 2: scores from a model's answers."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from aaa._keywords import keywords
from aaa.abuse import cautions, manifest, scoring, sets
from aaa.abuse.challenges import Challenges
from aaa.abuse.collect import Answered, AnswerOptions, answer_files, collect
from aaa.abuse.extra_scores import Quality, load_quality, score_attack, score_hatecheck
from aaa.abuse.operating import at_fpr, check_fpr, check_share, describe_threshold, resample
from aaa.abuse.results import FORMAT, Results
from aaa.abuse.scorecard.auc import score_auc
from aaa.abuse.scorecard.consistency import check_files
from aaa.abuse.scorecard.controls import could_tell, judge_controls, stance_separation
from aaa.abuse.scorecard.separation import precision_at, score_separation
from aaa.abuse.scorecard.shortcuts import find_shortcuts, is_hashtag_blind
from aaa.errors import InputError
from aaa.files.formats import is_path
from aaa.files.locking import holding
from aaa.files.table import Column
from aaa.files.text import PathLike
from aaa.report.saving import remove_results

ChallengeSource = Challenges | PathLike | Literal[False] | None


@keywords()
@holding("out")
def evaluate(
    answers: Any,
    challenges: ChallengeSource = None,
    *,
    out: PathLike | None = None,
    dataset_name: str | None = None,
    threshold: float = 0.5,
    strict_hashtags: bool = False,
    prediction_column: Column | None = None,
    encoding: str = "utf-8",
    metrics: str | Iterable[str] = (),
    helpers: Mapping[str, object] | Iterable[str] | None = None,
    fpr: float | None = None,
    prevalence: float | None = None,
) -> Results:
    """Score a model, and write the results to the folder `out` if it is given.

    `answers` is a folder of answer files, a dict with predictions or a DataFrame for each set, or a
    function or object that predicts. `challenges` is what `generate` returned, or the path
    of its folder or manifest. By default it is the manifest in the answer folder; False uses none.
    `metrics` are the quality measures to take of the attack files' successes, with the models in `helpers`.
    `fpr` sets the threshold by a false-alarm rate. `prevalence`, a share of abuse, adds the precision there.
    """
    if out is not None:
        remove_results(Path(out), FORMAT)
    if helpers and not metrics:
        raise InputError("--helper names the model of a --metric. Give one too, or leave it out.")
    reading = AnswerOptions(threshold=threshold, prediction_column=prediction_column, encoding=encoding)
    check_fpr(fpr, threshold)
    check_share("--prevalence", prevalence)
    asked = find_challenges(answers, challenges)
    answered = collect(answer_sources(answers, asked), asked, reading)
    if fpr is not None:
        answered = at_fpr(answered, fpr)
    if asked is None and dataset_name:
        answered = replace(answered, challenges=replace(answered.challenges, dataset_name=dataset_name))
    if asked is not None and dataset_name not in (None, "default", asked.dataset_name):
        other = f"These answers are for the data set {asked.dataset_name!r}, not {dataset_name!r}."
        answered = replace(answered, warnings=[other, *answered.warnings])
    quality = load_quality(answered, metrics, helpers) if metrics else None
    results = score(answered, strict_hashtags=strict_hashtags, quality=quality, prevalence=prevalence)
    if out is not None:
        results.save(out)
    return results


def find_challenges(answers: Any, given: ChallengeSource) -> Challenges | None:
    if given is None and is_path(answers) and Path(answers, manifest.NAME).exists():
        given = Path(answers, manifest.NAME)
    if given is None or given is False:
        return None
    return given if isinstance(given, Challenges) else manifest.load_challenges(Path(given))


def answer_sources(answers: Any, challenges: Challenges | None) -> Mapping[str, Any]:
    if is_path(answers):
        return answer_files(Path(answers))
    if isinstance(answers, Mapping):
        return answers
    if challenges is None:
        raise InputError(
            "A model needs challenges to answer. Pass what aaa.generate returned, or its folder."
        )
    from aaa.abuse.answering import answer

    return answer(challenges, answers)


def score(
    answered: Answered,
    *,
    strict_hashtags: bool = False,
    quality: Quality | None = None,
    prevalence: float | None = None,
) -> Results:
    changes, controls = scoring.recall_changes(answered), judge_controls(answered)
    zeroed = strict_hashtags and is_hashtag_blind(controls, changes)
    values = scoring.observed(scoring.accuracy_rates(answered))
    draws = resample(scoring.accuracy_rates, answered, clusters=scoring.clusters_of(answered.challenges))
    separation, evasions = score_separation(answered)
    mismatches, oddities = check_files(answered)
    checkup = answered.checkup.findings(0.5 if answered.threshold is None else answered.threshold)
    shortcuts = [*checkup.unreliable, *mismatches, *find_shortcuts(answered, controls)]
    threshold_notes, threshold_warnings = describe_threshold(answered)
    unguarded = scoring.combine(values, guard=False)
    results = Results(
        answered=answered,
        scores=scoring.estimates(*(scoring.combine(each, without_corr=zeroed) for each in (values, draws))),
        unguarded=scoring.estimates(unguarded, scoring.combine(draws, guard=False)),
        classes=scoring.class_scores(answered),
        guard_fired=bool(scoring.guard_fires(unguarded[sets.ORIGINAL], unguarded[sets.HASHTAG_CHECK])[0]),
        hashtag_recall=changes,
        strict_hashtags=strict_hashtags,
        attacks={
            attack: score_attack(answered, rows.name, quality)
            for attack, rows in answered.challenges.attacks.items()
            if rows.name in answered.decisions
        },
        hatecheck=score_hatecheck(answered) if sets.HATECHECK in answered.decisions else None,
        notes=[*threshold_notes, *answered.notes, *checkup.notes, *oddities],
        warnings=(),
        gates=quality.gates if quality else (),
        separation=separation,
        evasions=evasions,
        controls=controls,
        stance=stance_separation(answered) if controls else None,
        shortcuts=shortcuts if shortcuts or could_tell(controls) else None,
        auc=score_auc(answered),
        prevalence=prevalence,
        precision=None if prevalence is None else precision_at(answered, prevalence),
    )
    return replace(
        results,
        notes=[*results.notes, *cautions.missing(results)],
        warnings=[*cautions.warnings(results), *threshold_warnings, *checkup.warnings, *answered.warnings],
    )
