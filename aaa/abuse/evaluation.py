"""Step 2: scores from a model's answers."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from aaa.abuse import manifest, scoring, sets
from aaa.abuse.challenges import Challenges
from aaa.abuse.collect import Answered, Reading, answer_files, collect
from aaa.abuse.extra_scores import Quality, load_quality, score_attack, score_hatecheck
from aaa.abuse.results import FORMAT, Results
from aaa.abuse.verify import is_unchanged
from aaa.errors import InputError
from aaa.files.formats import is_path
from aaa.files.locking import holding
from aaa.files.table import Column
from aaa.files.text import PathLike
from aaa.report.resampling import bootstrap
from aaa.report.saving import remove_results
from aaa.report.terminal import p_value, percent

ChallengeSource = Challenges | PathLike | Literal[False] | None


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
) -> Results:
    """Score a model, and write the results to the folder `out` if it is given.

    `answers` is a folder of answer files, a dict with predictions or a DataFrame for each set, or a
    function or object that predicts. `challenges` is what `generate` returned, or the path
    of its folder or manifest. By default it is the manifest in the answer folder; False uses none.
    `metrics` are the quality measures to take of the attack files' successes, with the models in `helpers`.
    """
    if out is not None:
        remove_results(Path(out), FORMAT)
    if helpers and not metrics:
        raise InputError("--helper names the model of a --metric. Give one too, or leave it out.")
    reading = Reading(threshold=threshold, prediction_column=prediction_column, encoding=encoding)
    asked = find_challenges(answers, challenges)
    answered = collect(answer_sources(answers, asked), asked, reading)
    if asked is None and dataset_name:
        answered = replace(answered, challenges=replace(answered.challenges, dataset_name=dataset_name))
    if asked is not None and dataset_name not in (None, "default", asked.dataset_name):
        other = f"These answers are for the data set {asked.dataset_name!r}, not {dataset_name!r}."
        answered = replace(answered, warnings=[other, *answered.warnings])
    quality = load_quality(answered, metrics, helpers) if metrics else None
    results = score(answered, strict_hashtags=strict_hashtags, quality=quality)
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


def score(answered: Answered, *, strict_hashtags: bool = False, quality: Quality | None = None) -> Results:
    changes = scoring.recall_changes(answered)
    zeroed = strict_hashtags and any(change.blind for change in changes.values())
    rates = scoring.accuracy_rates(answered)
    values, draws = scoring.observed(rates), bootstrap(rates)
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
        notes=answered.notes,
        warnings=(),
        gates=quality.gates if quality else (),
    )
    return replace(results, warnings=[*_warnings(results), *answered.warnings])


def _warnings(results: Results) -> Iterator[str]:
    """What a reader must know before quoting the score."""
    original, hashtags = results.scores[sets.ORIGINAL].value, results.scores[sets.HASHTAG_CHECK].value
    without = f"Without that, AAA would be {percent(results.unguarded[scoring.AAA].value)}."
    if results.guard_fired:
        yield (
            "The published hashtag guard set both corr scores, and so AAA, to 0. "
            f"f1_o is {percent(original)} and hashtag_check {percent(hashtags)}: "
            f"they differ by {scoring.GUARD_MARGIN:.1%} of the latter or more. "
            "A model that reads hashtags unlike other words could pass the corr sets by ignoring them. "
            f"{without}"
        )
    for side, change in results.hashtag_recall.items():
        if change.blind:
            effect = (
                f"--strict-hashtags set both corr scores, and so AAA, to 0. {without}"
                if results.strict_hashtags
                else "The corr sets only add hashtags, so they make it look safer than it is. "
                "--strict-hashtags sets their scores to 0."
            )
            yield (
                f"THE MODEL IS HASHTAG-BLIND. When words are written as hashtags, its recall of "
                f"{side.replace('_', '-')} posts falls from {percent(change.original)} to "
                f"{percent(change.hashtags)} (p: {p_value(change.p)}). {effect}"
            )
    caught, passed = results.classes["recall_abusive"], results.classes["recall_non_abusive"]
    if caught.high + passed.high < 1:
        yield "The model is worse than a coin on the unchanged posts. Check that its 1 means abusive."
    if all(results.unguarded[name].value == 1 for name in sets.CORE):
        yield "Every prediction equals its label. Check that the column is not a copy of the labels."
    if all(flags.all() for flags in results.answered.decisions.values()):
        yield (
            "The model calls every row abusive. Check --threshold, and that its score is the probability "
            "of abuse, not its confidence in whichever class it chose."
        )
    challenges = results.answered.challenges
    for attack in results.attacks:
        same = sum(map(is_unchanged, challenges.attacks[attack].texts, challenges.posts))
        if same > len(challenges.posts) / 10:
            yield (
                f"{attack} found nothing to change in {same:,} of the {len(challenges.posts):,} posts. They "
                "count as resisting it, so its success rate makes the model look safer than it is."
            )
    if not results.verified:
        yield (
            "Unverified: there is no manifest, so the answer files were checked only against each other. "
            "To verify them, copy manifest.json from gen's folder into theirs."
        )
