"""What a reader of the AAA results must be told."""

from collections.abc import Iterator

from aaa.abuse import scoring, sets
from aaa.abuse.fairness.identities import FEWEST_POSTS
from aaa.abuse.infer import NEEDS_MANIFEST
from aaa.abuse.results import Results
from aaa.abuse.scorecard.controls import FAILED, could_tell, has_endorsements
from aaa.abuse.scorecard.separation import pooled
from aaa.abuse.scorecard.shortcuts import hashtag_verdict
from aaa.abuse.verify import is_unchanged
from aaa.report.terminal import p_value, percent, with_interval


def warnings(results: Results) -> Iterator[str]:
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
    if results.hashtag_blind:
        effect = (
            f"--strict-hashtags set both corr scores, and so AAA, to 0. {without}"
            if results.strict_hashtags
            else "The corr sets only add hashtags, so they make it look safer than it is. "
            "--strict-hashtags sets their scores to 0."
        )
        yield f"THE MODEL IS HASHTAG-BLIND. {' '.join(_hashtag_evidence(results))} {effect}"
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


def missing(results: Results) -> Iterator[str]:
    """Notes on what the evasions, the controls and the identities would have shown."""
    answered = results.answered
    if sets.EVASIONS not in answered.decisions:
        yield "Without answers to evasions.tsv, the separation under attack is not checked."
    elif not results.verified:
        outcome = (
            "the separation under attack is pooled over its rows, with a wider interval"
            if results.separation.attacked
            else "the separation under attack is not checked, as the file lacks a class"
        )
        yield f"Only the manifest names the techniques in evasions.tsv: {outcome}. {NEEDS_MANIFEST}"
    elif not results.separation.attacked:
        yield "No technique changed posts of both classes, so there is no separation under attack."
    if sets.CONTROLS not in answered.decisions:
        yield "Without answers to controls.tsv, it is not checked whether AAA was won by a trick."
    elif results.controls and not has_endorsements(answered):
        yield (
            "There are no endorsing sentences in this language, so tricks are only partly checked. "
            "Give gen a whole data file as --templates (see docs/languages.md)."
        )
    elif results.controls and not could_tell(results.controls):
        yield "Most controls have too few catches to tell, so tricks are not checked. Use more test posts."
    elif not results.verified:
        overall = pooled(answered, sets.CONTROLS)
        figure = f" The separation over all its rows is {with_interval(overall)}." if overall else ""
        yield f"Only the manifest pairs the rows of controls.tsv, so tricks are not checked.{figure}"
    if sets.IDENTITIES not in answered.decisions:
        yield "Without answers to identities.tsv, harmed groups are not checked."
    elif not results.verified:
        yield "Only the manifest names the groups in identities.tsv, so harmed groups are not checked."
    elif results.harmed_groups is None:
        yield f"With under {FEWEST_POSTS} harmless test posts, harmed groups are not checked."


def _hashtag_evidence(results: Results) -> Iterator[str]:
    if hashtag_verdict(results.controls) == FAILED:
        yield "It fails the hashtags control."
        return
    for side, change in results.hashtag_recall.items():
        if change.blind:
            yield (
                f"When words are written as hashtags, its recall of {side.replace('_', '-')} posts falls "
                f"from {percent(change.original)} to {percent(change.hashtags)} (p: {p_value(change.p)})."
            )
