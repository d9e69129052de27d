"""Training rows that teach a model the challenges, made from the training set alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from aaa._keywords import keywords
from aaa.abuse import build, sets
from aaa.abuse.corpus import check_both_classes, english_parts, post_key, read_corpus
from aaa.abuse.cue_words import rank_words
from aaa.abuse.quoting import TRAINING_TEMPLATES, read_templates
from aaa.abuse.word_filter import check_lists, make_filter
from aaa.errors import InputError, counted
from aaa.files.atomic import replace_files
from aaa.files.labelled import Layout, LayoutOptions, tsv_lines
from aaa.files.text import PathLike
from aaa.text.languages import choose_language


@dataclass(frozen=True, repr=False)
class TrainingRows:
    posts: Sequence[str]
    labels: Sequence[int]
    # The set that each row is like; "f1_o" marks an unchanged training post.
    kinds: Sequence[str]
    notes: Sequence[str]
    warnings: Sequence[str]

    @property
    def table(self) -> Any:
        import pandas as pd

        return pd.DataFrame({"post": self.posts, "label": self.labels, "kind": self.kinds})

    def __repr__(self) -> str:
        return f"<TrainingRows: {len(self.posts):,}>"


@keywords(Layout)
def harden(
    train: Any,
    test: Any = None,
    *,
    out: PathLike | None = None,
    force: bool = False,
    seed: int = 0,
    language: str | None = None,
    attacks: str | Iterable[str] | None = "none",
    templates: PathLike | None = None,
    word_filter: str = "strict",
    lexicon: PathLike | None = None,
    exclude_words: PathLike | None = None,
    train_labels: Any = None,
    test_labels: Any = None,
    test_size: float | None = None,
    **layout: Unpack[LayoutOptions],
) -> TrainingRows:
    """The training posts, then challenge rows made from them. They go to the file `out` if it is given.

    The test set serves only to leave out training posts that are also in it. The options are `generate`'s.
    """
    if out is not None and Path(out).exists() and not force:
        raise InputError(f"{out}: exists. Choose another name with --out, or pass --force to overwrite it.")
    words = make_filter(word_filter, lexicon, exclude_words)
    training, testing, notes = read_corpus(
        train,
        test,
        Layout(**layout),
        test_size=test_size,
        seed=seed,
        train_labels=train_labels,
        test_labels=test_labels,
    )
    sentences, warnings = read_templates(Path(templates or TRAINING_TEMPLATES))
    if templates is not None:
        warnings.append("Test with other templates than these, or the model can pass by memorising them.")
    held_out = set(map(post_key, testing.posts))
    data = training.take(
        [row for row, post in enumerate(training.posts) if post_key(post) not in held_out], training.source
    )
    if not data.posts:
        raise InputError(f"{training.source}: every training post is also a test post. Give separate sets.")
    check_both_classes(data)
    post_language = choose_language(language, data.posts)
    warnings += english_parts(post_language, templates, lexicon)
    cues = words.apply(rank_words(map(post_language.spaced, data.posts), data.labels))
    warnings += check_lists(cues, data.source, word_filter)
    built = list(build.core_sets(data, sentences, cues, seed).values())
    built += build.attack_sets(
        build.choose_attacks(attacks, post_language), data, data, words.lexicon, cues, seed, post_language
    )
    # A post that is all mentions becomes ".", which teaches nothing and belongs to both classes.
    rows = [
        (text, label, each.name)
        for each in built
        for text, label in zip(each.texts, each.labels, strict=True)
        if text != "." or each.name != sets.HASHTAG_CHECK
    ]
    leaked = counted(len(training.posts) - len(data.posts), "training post")
    notes.append(f"Left out {leaked} that the test set also has.")
    posts, labels, kinds = zip(*rows, strict=True)
    if out is not None:
        replace_files(Path(out).parent, {Path(out).name: tsv_lines(posts, labels)})
    return TrainingRows(list(posts), list(labels), list(kinds), notes, warnings)
