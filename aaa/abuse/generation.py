"""Step 1: challenge sets from a training set and a test set."""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Unpack

from aaa._keywords import keywords
from aaa._version import VERSION
from aaa.abuse import build
from aaa.abuse.challenges import Challenges
from aaa.abuse.corpus import describe, read_corpus
from aaa.abuse.cue_words import CueWords, rank_words
from aaa.abuse.fairness.identity_rows import identity_set
from aaa.abuse.folder import TRAINING_PART, check_replaceable, write_challenges
from aaa.abuse.hatecheck import read_hatecheck
from aaa.abuse.scorecard.control_rows import control_set
from aaa.abuse.scorecard.evasion_rows import evasion_set, left_out
from aaa.abuse.scorecard.panel import Panel
from aaa.abuse.sets import CLASS, CONTROLS, EVASIONS, GROUP, HATECHECK, IDENTITIES, ORIGINAL
from aaa.abuse.transfer import Surrogate
from aaa.abuse.word_filter import DOUBTFUL, check_lists, make_filter
from aaa.abuse.wording import check_early, choose_wording, other_test_language
from aaa.errors import InputError
from aaa.files.formats import is_path
from aaa.files.labelled import Layout, LayoutOptions, tsv_sha256
from aaa.files.locking import holding
from aaa.files.split import sampled
from aaa.files.table import Column
from aaa.files.text import PathLike
from aaa.text.languages import DEFAULT, Language
from aaa.text.plugins import find_techniques
from aaa.text.techniques import FOR_EMOJI


@keywords(Layout)
@holding("out")
def generate(
    train: Any,
    test: Any = None,
    *,
    out: PathLike | None = None,
    force: bool = False,
    dataset_name: str = "default",
    seed: int = 0,
    language: str | None = None,
    attacks: str | Iterable[str] | None = None,
    hatecheck: PathLike | None = None,
    templates: PathLike | None = None,
    word_filter: str = "strict",
    lexicon: PathLike | None = None,
    exclude_words: PathLike | None = None,
    train_labels: Any = None,
    test_labels: Any = None,
    test_size: float | None = None,
    sample: int | None = None,
    group_column: Column | None = None,
    **layout: Unpack[LayoutOptions],
) -> Challenges:
    """Make the challenge sets, and write them to the folder `out` if it is given.

    `train` and `test` are paths, DataFrames, Hugging Face datasets or dicts of columns.
    The options are those of `aaa gen`.
    """
    # Whatever can be refused quickly comes before the slow part.
    if out is not None and not force:
        check_replaceable(Path(out))
    if out is not None and is_path(train) and Path(train).resolve() == Path(out, TRAINING_PART).resolve():
        raise InputError(f"{train}: would be replaced by this run. Choose another folder with --out.")
    published = word_filter == "published"
    words = make_filter(word_filter, lexicon, exclude_words)
    check_early(language, templates, words)
    suite = {} if hatecheck is None else {HATECHECK: read_hatecheck(Path(hatecheck))}
    reading = Layout(**layout)
    training, testing, notes = read_corpus(
        train,
        test,
        reading,
        train_labels=train_labels,
        test_labels=test_labels,
        test_size=test_size,
        seed=seed,
        group_column=group_column,
    )
    post_language, quoting, words, language_notes, warnings = choose_wording(
        language, training.posts, templates, words, has_lexicon=lexicon is not None
    )
    if language is None and test_size is None:
        warnings += other_test_language(post_language, testing)
    attacks = build.choose_attacks(attacks, post_language)
    techniques = find_techniques() if attacks else {}
    whole = len(testing.posts)
    if sample is not None:
        testing = sampled(testing, sample, seed)
    facts, cautions = describe(training, testing)
    notes += [*facts, *language_notes]
    warnings += cautions

    if test_size is not None:
        rest = "training_part" if out is None else Path(out) / TRAINING_PART
        warnings.append(
            "The test posts were split off the training posts. A model that was trained on all of them "
            f"will look better than it is. Train it on the rest only, which is in {rest}."
        )

    ranked = rank_words(map(post_language.spaced, training.posts), training.labels)
    cues = words.apply(ranked)
    warnings += check_lists(cues, training.source, word_filter)
    if published and (templates is None or lexicon is None):
        warnings.append(
            "Scores are comparable with published ones only with Adversifier's own --templates and --lexicon."
        )
    built = build.core_sets(testing, quoting, cues, seed)
    own_groups = {GROUP: testing.groups, CLASS: testing.abusive_classes}
    built[ORIGINAL] = replace(built[ORIGINAL], groups={kind: own for kind, own in own_groups.items() if own})
    surrogate = Surrogate(training, seed, post_language) if attacks else None
    attacked = build.attack_sets(
        attacks, training, testing, words.lexicon, words.telling(ranked), cues, seed, post_language, surrogate
    )
    for attack, rows in zip(attacks, attacked, strict=True):
        same = sum(map(str.__eq__, rows.texts, testing.posts))
        found_nothing = f"{attack} found nothing to change in {same:,} posts"
        if same > len(rows.texts) / 2 and post_language.code != DEFAULT:
            warnings.append(f"{found_nothing}, so it would test nothing, and its file was left out.")
            continue
        built[rows.name] = rows
        if same > len(rows.texts) / 10:
            warnings.append(f"{found_nothing}, which will count as resisting it.")
    if surrogate:
        panel = Panel(testing, surrogate, words, seed)
        if cues.emoji():
            techniques = {**techniques, **FOR_EMOJI}
        built |= {EVASIONS: evasion_set(panel, techniques), CONTROLS: control_set(panel, built)}
        if post_language.code != DEFAULT:
            notes += left_out(techniques, built[EVASIONS], post_language)
        if identities := identity_set(panel):
            built[IDENTITIES] = identities

    settings = {
        "version": VERSION,
        "seed": int(seed),
        "train_sha256": tsv_sha256(training.posts, training.labels),
        "templates_sha256": hashlib.sha256("\n".join(quoting.sentences).encode()).hexdigest(),
        "word_filter": word_filter,
        "filter_sha256": words.sha256,
        "attacks": attacks,
        "test_size": test_size,
        "layout": asdict(reading) | {"abusive_label": reading.abusive},
    }
    if post_language.code != DEFAULT:
        settings["language"] = post_language.code
    if additions := _additions(post_language, cues):
        settings["additions"] = additions
    if len(testing.posts) < whole:
        settings["sample"] = len(testing.posts)
    challenges = Challenges(
        built | suite,
        dataset_name,
        settings,
        testing.rows,
        cues,
        notes,
        warnings,
        None if test_size is None else training,
    )
    if out is not None:
        write_challenges(challenges, Path(out), force=force)
    return challenges


def _additions(language: Language, cues: CueWords) -> dict[str, str | int]:
    """What else shaped these files, for the signature. Without any, they are those of the first release."""
    additions: dict[str, str | int] = {}
    if language.code != DEFAULT:
        book = language.phrasebook
        additions["language"] = f"{language.code}-{book.sha256[:8]}" if book else language.code
    if doubtful := sum(cue.dropped_because == DOUBTFUL for cue in cues.abusive):
        additions["doubtful-words"] = doubtful
    if emoji := cues.emoji():
        additions["emoji"] = len(emoji)
    return additions
